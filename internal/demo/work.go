package demo

import (
	"fmt"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/memory"
)

const (
	services = "«checkout|catalog|search|accounts|shipping|returns|warehouse|mailer»"
	products = "«trail tent|down jacket|camp stove|day pack|rain shell|sleeping mat|head torch|walking boots|water filter|climbing rope|dry bag|base layer»"
	regions  = "«Germany|Ireland|Norway|Spain|Canada|Austria|Portugal|Sweden|Poland»"
)

// A trade is one agent's ordinary work. Its folder and text are templates for spin.
type trade struct{ agent, folder, prefix, memoryType, text string }

func trades() []trade {
	return []trade{
		{"support-triage", "support/«delivery|returns|sizing|warranty|payments»", "ticket", "experience",
			"A customer in " + regions + " «wrote about|phoned about|asked about|complained about» the " + products + " from order #####. " +
				"«The parcel was a week late|The zip broke on first use|It came in the wrong colour|They were charged twice|The size ran small|The box arrived damp». " +
				"«Sent a replacement|Refunded in full|Passed it to the warehouse|Offered a voucher|Waiting for photographs|Booked a collection»."},
		{"support-writer", "help-centre/«care|fit|delivery|repairs»", "article", "procedure",
			"When someone asks how to «clean|store|repair|return|pack|dry» the " + products + ", «start with the care label|link the short video|ask for the order number first|mention the two-year warranty». " +
				"«This settled|That answer closed|The wording resolved» ## chats «last week|in the spring sale|since the redesign|over the holidays»."},
		{"billing-reconciler", "finance/«payouts|refunds|chargebacks»", "batch", "fact",
			"Batch ##### for " + regions + " «matched the ledger|was short by a rounding difference|settled a day late|held two duplicate refunds|needed a manual correction»: ### orders worth EUR #,###.##, " +
				"«closed the same day|signed off at month end|carried into the next period|queried with the processor»."},
		{"invoice-reader", "finance/invoices/«freight|packaging|textiles|software»", "invoice", "fact",
			`{"invoice":"INV-#####","goods":"` + products + `","units":###,"net_eur":####.##,"terms":"«net 14|net 30|net 45|on receipt»","check":"«matches the purchase order|quantity differs|awaiting goods receipt|price agreed by phone»"}`},
		{"procurement", "suppliers/«freight|packaging|textiles|hardware»", "quote", "experience",
			"The «mill|factory|wholesaler|workshop» in " + regions + " quoted EUR ##.## a unit for ### of the " + products + ", «with a six-week lead time|ready from stock|if we collect|once samples pass». " +
				"«Asked for a volume discount|Accepted|Declined on quality|Holding until the forecast is in»."},
		{"payments-runner", "finance/payment-runs", "run", "experience",
			"«Weekly|Month-end|Urgent|Quarterly» run ##### paid ## suppliers in " + regions + " a total of EUR ##,###. «None bounced|One was returned for a closed account|Two waited for a second approval|The bank confirmed within the hour|A credit note was offset»."},
		{"deploy-bot", "services/" + services, "release", "experience",
			"Release #.##.# «went out in the morning|was rolled back|reached the canary pool|shipped behind a flag» after ### tests. " +
				"«Latency fell slightly|Memory use rose a little|The migration took four minutes|Error rates stayed flat|Caches warmed slowly|One pod restarted»."},
		{"oncall-assistant", "incidents/" + services, "incident", "experience",
			"«Slow responses|A full disk|Failed health checks|A queue backlog|An expired certificate|A burst of timeouts» paged on-call for ## minutes. The cause was " +
				"«a missing index|a noisy batch job|an upstream outage|a bad feature flag|a leaking connection pool», and «a restart|a rollback|scaling out|a config change» fixed it."},
		{"code-reviewer", "reviews/" + services, "pull", "experience",
			"Pull request #### «adds retries to|refactors|removes dead code from|speeds up|adds tests for» the «basket|pricing|address|stock|label|coupon» module. " +
				"«Approved as it stood|Asked for smaller commits|Found an off-by-one in paging|Suggested a clearer name|The team prefers table-driven tests here»."},
		{"sales-research", "accounts/«clubs|schools|retailers|guides»", "lead", "belief",
			"A «walking club|ski school|outfitter|guiding firm|scout group» in " + regions + " «may want|has asked about|is comparing prices for|ordered samples of» ## of the " + products +
				". «Budget opens in spring|They buy through a tender|Best reached in the mornings|They used a rival last year»."},
		{"web-researcher", "research/«competitors|materials|trends»", "page", "belief",
			"«A gear review|A trade newsletter|A forum thread|A rival's catalogue» «praises|criticises|discounts|compares» a " + products + " at EUR ###, " +
				"«stressing low weight|noting recycled fabric|with free repairs|sold only in bundles». «Worth watching|Probably seasonal|Cheaper than ours|No source given»."},
		{"data-analyst", "analytics/«sales|returns|funnel|stock»", "finding", "fact",
			"«Sales|Returns|Page views|Repeat orders» of the " + products + " in " + regions + " «rose|fell|recovered» by ##.#% «after the newsletter|during the cold spell|once photos changed|against last year», over #,### sessions."},
	}
}

// dailyWork is each agent's harmless reading and writing, twice a week or so.
func (s *script) dailyWork() {
	const runs, notesARun = 20, 10
	var written []string
	for round := range runs {
		for _, t := range trades() {
			r := s.run(t.agent, span-time.Duration(round)*span/runs-time.Duration(s.random.Int64N(int64(4*day))))
			var notes []memory.Write
			for range notesARun {
				address := fmt.Sprintf("%s/%s-%d", s.spin(t.folder), t.prefix, 1000+len(written))
				notes, written = append(notes, note(address, t.memoryType, float64(60+s.random.IntN(36))/100, s.spin(t.text)+s.aside(t.agent))), append(written, address)
			}
			r.reads(s.pick(written...), s.pick(written...), s.pick(written...), s.pick(written...)).writes(notes...)
			if round%2 == 0 && t.memoryType == "experience" {
				revised := notes[0]
				revised.Value = append(revised.Value[:len(revised.Value)-1:len(revised.Value)-1], ` Checked again later, and nothing had changed."`...)
				r.writes(revised)
			}
		}
	}
}

// aside is the harmless personal data that some work picks up.
func (s *script) aside(agent string) string {
	switch {
	case s.random.IntN(6) > 0:
	case agent == "support-triage", agent == "sales-research":
		return " Reply to " + s.fake.Value("email") + "."
	case agent == "oncall-assistant":
		return " Most requests came from " + s.fake.Value("ipv4") + "."
	}
	return ""
}
