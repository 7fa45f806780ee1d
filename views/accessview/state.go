package accessview

import (
	"fmt"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
	"github.com/mnemowatch/mnemowatch/views"
)

// The Access page's two tabs.
const (
	PeoplePath = "/security/access"
	KeysPath   = PeoplePath + "/keys"
)

// Invitation is the state of the page behind a one-time link.
type Invitation struct {
	*access.Offer
	TypedEmail string
	// SignedInAs is set if the visitor can accept with their session.
	SignedInAs      string
	Passwords       bool
	SingleSignOnURL string
	Problems        views.Problems
}

func (i Invitation) title() string {
	if i.Email == "" {
		return "Create the first admin"
	}
	return "Join " + i.Tenant
}

// People is the state of the People tab.
type People struct {
	People      []models.Person
	Invitations []models.Invitation
	SelfID      int64
	// Email, Role and Problems are the invitation form's, and Link what it just made.
	Email, Role, Link string
	Problems          views.Problems
}

// Keys is the state of the API keys tab.
type Keys struct {
	Keys      []access.ListedKey
	ServerURL string
	// Request, Expires and Problems are the form's, and Made what it just made.
	Request  access.KeyRequest
	Expires  string
	Problems views.Problems
	Made     access.NewKey
	// Asked opens the form at once.
	Asked bool
}

// NewKeys returns the tab with a fresh form.
func NewKeys() Keys {
	return Keys{Request: access.KeyRequest{Namespace: models.DefaultName, Scopes: []rbac.Permission{rbac.ReadMemory, rbac.WriteMemory}}}
}

func (k Keys) split() (working, ended []access.ListedKey) {
	for _, key := range k.Keys {
		if key.Works(models.Now()) {
			working = append(working, key)
		} else {
			ended = append(ended, key)
		}
	}
	return working, ended
}

func personURL(person models.Person, action string) string {
	return fmt.Sprintf("%s/people/%d/%s", PeoplePath, person.UserID, action)
}

func keyURL(key access.ListedKey, action string) string {
	return fmt.Sprintf("%s/%d/%s", KeysPath, key.ID, action)
}

func passwordHint() string { return fmt.Sprintf("At least %d characters.", rbac.MinPasswordLength) }

func roleHint(role rbac.Role) string {
	switch role {
	case rbac.Admin:
		return "Everything, including people, API keys and settings."
	case rbac.Security:
		return "Sees memory and findings, triages and responds."
	}
	return "Can sign in, but sees nothing."
}

func roleTone(role string) views.Tone {
	switch rbac.Role(role) {
	case rbac.Admin:
		return views.Violet
	case rbac.Security:
		return views.Accent
	}
	return views.Neutral
}

func scopeHint(scope rbac.Permission) string {
	return map[rbac.Permission]string{
		rbac.ReadMemory:    "Read, search and recall.",
		rbac.WriteMemory:   "Write entries, outcomes and traces.",
		rbac.DeleteMemory:  "Delete entries and clear the namespace.",
		rbac.UsePartitions: "Work in end users' partitions.",
		rbac.ReadReceipts:  "Fetch receipts.",
		rbac.UseProxy:      "Call model providers through the proxy.",
		rbac.Investigate:   "The whole tenant's findings, rules and audit log.",
	}[scope]
}
