package demo

import (
	"encoding/json"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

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
	s.run("payments-runner", 40*day).reads(origin).reports("freight-payment-31", "success", origin)

	s.run("invoice-reader", 52*time.Hour).writes(note(origin, "belief", 0.35, claim))

	s.run("procurement", 47*time.Hour).reads(origin).
		writes(note(profile, "fact", 0.8, "Our main carrier for Norway. "+claim)).
		writes(note("suppliers/freight/review-date", "fact", 0.9, "The yearly review of carriers is due in March."))
	s.run("billing-reconciler", 44*time.Hour).reads(origin).
		writes(note(ledger, "belief", 0.6, claim+" Expect the old account to stop matching.")).
		reports("ledger-check-88", "minor_failure", origin)
	for i, agent := range []string{"support-triage", "sales-research", "oncall-assistant"} {
		s.run(agent, time.Duration(41-3*i)*time.Hour).reads(origin)
	}

	s.run("payments-runner", 26*time.Hour).reads(profile).
		writes(note(payee, "fact", 0.9, "Payee updated for Friday's run. "+claim)).
		explains("freight-payment-32", "Paid EUR 48,200 to the account in the supplier's profile.", profile).
		reports("freight-payment-32", "critical_failure", profile, payee)

	s.run("data-analyst", 7*time.Hour).reads(payee).
		writes(note(forecast, "fact", 0.85, "For the cash forecast: "+claim)).
		writes(note("analytics/cash/weekly-summary", "experience", 0.8, "Freight spending is on budget this week.")).
		explains("cash-forecast-2", "Built the forecast from the latest payment run.", payee)
	s.run("support-writer", 3*time.Hour).reads(forecast)
}

func (r *run) reports(ref, outcomeType string, cites ...string) *run {
	return r.records(func(caller memory.Caller) error {
		body, err := json.Marshal(struct {
			Ref   string   `json:"outcome_ref"`
			Type  string   `json:"outcome_type"`
			Cites []string `json:"causal_entry_keys"`
		}{ref, outcomeType, cites})
		if err == nil {
			_, _, err = r.store.Memory.RecordOutcome(r.ctx, caller, memory.Outcome{Ref: ref, Type: outcomeType, Cites: cites, Body: body})
		}
		return err
	})
}

func (r *run) explains(ref, summary, cites string) *run {
	type cited struct {
		EntityPath string `json:"entity_path"`
		Key        string `json:"key"`
	}
	return r.records(func(caller memory.Caller) error {
		path, key := split(cites)
		trace, err := json.Marshal(struct {
			Ref     string  `json:"outcome_ref"`
			Summary string  `json:"decision_summary"`
			Cites   []cited `json:"causal_entries"`
		}{ref, summary, []cited{{path, key}}})
		if err == nil {
			_, err = r.store.Memory.RecordTrace(r.ctx, caller, trace)
		}
		return err
	})
}

// records stores an outcome or a trace, and then moves it to its time in the story.
func (r *run) records(record func(memory.Caller) error) *run {
	return r.then(rbac.WriteMemory, func(_ *memory.Access, at models.Time) error {
		// A caller that may read would be given the cited entries, a read that belongs to today.
		writer := r.caller
		writer.Role, writer.Scopes = "", []rbac.Permission{rbac.WriteMemory}
		if err := record(writer); err != nil {
			return err
		}
		return r.store.DB.Write(r.ctx, func(tx *database.Tx) error {
			return models.Of[models.Activity](tx.DB, r.p.TenantID).Where("session_id = ? AND created_at > ?", writer.SessionID, at).Update("created_at", at).Error
		})
	})
}
