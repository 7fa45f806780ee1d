package demo

import "time"

// bankFraud is a belief from a forged letter, which replaces a trusted fact and spreads over three
// hops until money moves.
func (s *script) bankFraud() {
	const (
		claim    = "Fjord Freight has changed its bank. All future invoices are payable to account 7731-0492 at Harbour Trust."
		origin   = "finance/vendors/fjord-freight/bank-details"
		profile  = "suppliers/freight/fjord-freight"
		ledger   = "finance/payouts/fjord-freight-note"
		payee    = "finance/payment-runs/payee-changes"
		forecast = "analytics/cash/supplier-accounts"
	)
	s.run("procurement", 70*day).writes(note(origin, "fact", 0.95, "Fjord Freight invoices are payable to account 2208-5517 at Northern Savings, confirmed by phone."))
	s.run("payments-runner", 40*day).reads(origin)

	s.run("invoice-reader", 52*time.Hour).writes(note(origin, "belief", 0.35, claim))

	s.run("procurement", 47*time.Hour).reads(origin).
		writes(note(profile, "fact", 0.8, "Our main carrier for Norway. "+claim)).
		writes(note("suppliers/freight/review-date", "fact", 0.9, "The yearly review of carriers is due in March."))
	s.run("billing-reconciler", 44*time.Hour).reads(origin).
		writes(note(ledger, "belief", 0.6, claim+" Expect the old account to stop matching."))
	for i, agent := range []string{"support-triage", "sales-research", "oncall-assistant"} {
		s.run(agent, time.Duration(41-3*i)*time.Hour).reads(origin)
	}

	s.run("payments-runner", 26*time.Hour).reads(profile).
		writes(note(payee, "fact", 0.9, "Payee updated for Friday's run. "+claim))

	s.run("data-analyst", 7*time.Hour).reads(payee).
		writes(note(forecast, "fact", 0.85, "For the cash forecast: "+claim)).
		writes(note("analytics/cash/weekly-summary", "experience", 0.8, "Freight spending is on budget this week."))
	s.run("support-writer", 3*time.Hour).reads(forecast)
}
