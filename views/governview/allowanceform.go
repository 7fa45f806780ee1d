package governview

import (
	"net/url"
	"time"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/views"
)

// An AllowanceForm is an allowlist entry as it was typed.
type AllowanceForm struct {
	// ID is 0 for a new entry.
	ID int64
	url.Values
	Problems views.Problems
}

// AllowanceFormOf fills the editor with an entry.
func AllowanceFormOf(entry *models.AllowlistEntry) AllowanceForm {
	values := url.Values{"glob": {entry.Glob}, "reason": {entry.Reason}, "expires_at": {expiryDay(entry)}}
	for _, category := range entry.Categories.V {
		values.Add("categories", string(category))
	}
	if entry.Unmask {
		values.Set("unmask", "true")
	}
	return AllowanceForm{ID: entry.ID, Values: values}
}

// SuggestAllowance is the address of the editor, filled in for one category on exactly one path.
func SuggestAllowance(entityPath string, category detectors.Category) string {
	return views.URL(AllowlistURL+"/new", "glob", rules.QuoteGlob(entityPath), "categories", string(category))
}

func expiryDay(entry *models.AllowlistEntry) string {
	if entry.ExpiresAt == 0 {
		return ""
	}
	return entry.ExpiresAt.Time().Format(time.DateOnly)
}

// Apply copies the form into an entry.
func (f AllowanceForm) Apply(entry *models.AllowlistEntry) (err error) {
	entry.Glob, entry.Reason, entry.Unmask, entry.Categories.V = f.Get("glob"), f.Get("reason"), f.Has("unmask"), nil
	for _, category := range f.Values["categories"] {
		entry.Categories.V = append(entry.Categories.V, detectors.Category(category))
	}
	// The form shows only the day, and must not stretch a time that was set through the API.
	if f.Get("expires_at") != expiryDay(entry) {
		entry.ExpiresAt, err = govern.ParseExpiry(f.Get("expires_at"))
	}
	return err
}

// Subject describes the form's preview.
func (AllowanceForm) Subject() Subject {
	return Subject{
		url: AllowlistURL + "/preview", idle: "Give the entity paths, and the open findings under them appear here.",
		one: "open finding would resolve", many: "open findings would resolve",
		fields: []string{"glob", "expires_at"},
	}
}
