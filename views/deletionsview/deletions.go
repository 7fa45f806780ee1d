// Package deletionsview holds the pages that delete memory and show receipts.
package deletionsview

import (
	"strconv"

	"github.com/mnemowatch/mnemowatch/internal/purge"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/views"
)

// Home is the list of deletions.
const Home = "/security/deletions"

var crumb = views.Link{Label: "Deletions", URL: Home}

type wording struct{ title, effect string }

var wordings = map[models.PurgeKind]wording{
	models.PurgeSource:     {"Delete a source", "Every version that came from it goes. Its id is refused until the namespace is cleared, and no older version comes back."},
	models.PurgeEntry:      {"Delete an entry", "Every version goes, with its findings and their notes. To hide it and keep the evidence, quarantine it instead."},
	models.PurgePartition:  {"Erase a user partition", "Everything stored for this user goes: entries, findings, traces and outcomes."},
	models.PurgeNamespace:  {"Clear a namespace", "Everything in it goes, in every user partition. Its API keys keep working."},
	models.PurgeCredential: {"Purge a credential", "It is cut out of every version that holds it, in every namespace, and out of copies that no detector recognised. The rest of each value stays. This does not revoke it: rotate it too."},
}

func kinds() (options []views.Option) {
	for _, kind := range []models.PurgeKind{models.PurgeSource, models.PurgeEntry, models.PurgePartition, models.PurgeNamespace} {
		options = append(options, views.Option{Value: string(kind), Label: wordings[kind].title})
	}
	return options
}

func namespaceOptions(namespaces []models.Namespace) (options []views.Option) {
	for _, namespace := range namespaces {
		options = append(options, views.Option{Value: namespace.Name, Label: namespace.Name})
	}
	return options
}

// Confirmation is what a person types to go on.
func Confirmation(target purge.Target) string {
	if target.Kind == models.PurgeNamespace {
		return "clear " + target.Namespace
	}
	return "delete " + string(target.Kind)
}

// FileName is what a receipt is saved as.
func FileName(p *models.Purge) string { return "receipt-" + p.ReceiptID[:8] + ".json" }

func link(p *models.Purge) string { return Home + "/" + p.ReceiptID }

func digits(id int64) string { return strconv.FormatInt(id, 10) }

func pageURL(wanted bool, before int64) string {
	switch {
	case !wanted:
		return ""
	case before == 0:
		return Home
	}
	return views.URL(Home, "before", digits(before))
}

func describe(target models.PurgeTarget) string {
	switch target.Kind {
	case models.PurgeSource:
		return "Source " + target.SourceID
	case models.PurgeEntry:
		return "Entry " + digits(target.EntryID)
	case models.PurgePartition:
		return "A user partition"
	case models.PurgeNamespace:
		return "Namespace " + target.Namespace
	}
	return "Credential " + target.Credential[:min(8, len(target.Credential))]
}

type count struct {
	store string
	rows  int64
}

func counts(c models.PurgeCounts) []count {
	return []count{
		{"Entries", c.Entries}, {"Versions removed", c.Versions}, {"Versions rewritten", c.VersionsRewritten}, {"Sealed originals", c.SealedOriginals},
		{"Word index rows", c.IndexRows}, {"Vectors", c.Vectors}, {"Findings", c.Findings}, {"Excerpts in other findings", c.Excerpts}, {"Notes", c.Notes},
		{"Traces and outcomes", c.Activities}, {"Reads", c.Reads}, {"Names of imported files", c.ImportedFiles},
	}
}
