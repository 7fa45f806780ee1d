// Package auditview holds the audit log's page.
package auditview

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/auditlog"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/views"
)

// Path is the page's address.
const Path = "/security/audit"

// Log is one page of the audit log.
type Log struct {
	Query  url.Values
	Events []*models.AuditEvent
	Next   int64
	Latest auditlog.Checkpoint
}

// with returns the address of the list's first page, with one parameter changed.
func (l Log) with(name, value string) string {
	pairs := []string{name, value}
	for _, kept := range []string{"show", "q", "actor", "action", "from", "to"} {
		if kept != name {
			pairs = append(pairs, kept, l.Query.Get(kept))
		}
	}
	return views.URL(Path, pairs...)
}

func (l Log) tab(label, show string) views.Tab {
	return views.Tab{Label: label, URL: l.with("show", show), Current: l.Query.Get("show") == show}
}

func (l Log) firstURL() string {
	if !l.Query.Has("before") {
		return ""
	}
	return l.with("before", "")
}

func (l Log) nextURL() string {
	if l.Next == 0 {
		return ""
	}
	return l.with("before", strconv.FormatInt(l.Next, 10))
}

// targetPage is the page of what an event is about, if it has one.
func targetPage(target string) string {
	thing, id, _ := strings.Cut(target, " ")
	list := map[string]string{"finding": "findings", "entry": "memory", "rule": "rules", "integration": "integrations"}[thing]
	if _, err := strconv.ParseUint(id, 10, 63); err != nil || list == "" {
		return ""
	}
	return "/security/" + list + "/" + id
}
