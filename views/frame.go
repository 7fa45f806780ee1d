// Package views holds the dashboard's layout and the components that its pages are built from.
package views

import (
	"context"
	"strings"

	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Viewer is the person who is signed in.
type Viewer struct {
	Email, Role, Tenant string
	Admin               bool
	// Tenants lists those the viewer can switch to.
	Tenants []Option
}

// A Frame is what the layout needs to know about a request.
type Frame struct {
	Viewer Viewer
	// Theme is "light" or "dark", or "system" to follow the browser.
	Theme string
	Path  string
	Toast *Toast
}

// A Toast reports what an action did.
type Toast struct {
	Message string
	// UndoURL, if set, is posted to by an Undo button.
	UndoURL string
	Failed  bool
}

type frameKey struct{}

// WithFrame returns a context to render pages in.
func WithFrame(ctx context.Context, frame Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, frame)
}

// FrameOf returns the frame that a page is being rendered in.
func FrameOf(ctx context.Context) Frame {
	frame, _ := ctx.Value(frameKey{}).(Frame)
	return frame
}

const home = "/security"

type navLink struct{ label, icon, path string }

func (l navLink) holds(path string) bool {
	return path == l.path || l.path != home && strings.HasPrefix(path, l.path+"/")
}

type navGroup struct {
	heading string
	links   []navLink
}

func navigation(viewer Viewer) []navGroup {
	if viewer.Role == string(rbac.Member) {
		return nil
	}
	manage := []navLink{{"Integrations", "plug", home + "/integrations"}}
	if viewer.Admin {
		manage = append(manage, navLink{"Access", "users", home + "/access"})
	}
	manage = append(manage, navLink{"Audit log", "scroll-text", home + "/audit"}, navLink{"Settings", "settings", home + "/settings"})
	return []navGroup{
		{"", []navLink{
			{"Overview", "layout-dashboard", home},
			{"Findings", "shield-alert", home + "/findings"},
			{"Secrets", "key-round", home + "/secrets"},
			{"Agents", "bot", home + "/agents"},
		}},
		{"Data", []navLink{
			{"Memory", "database", home + "/memory"},
			{"Recall", "search", home + "/recall"},
			{"Sources", "folder-input", home + "/sources"},
			{"Proxy", "arrow-left-right", home + "/proxy"},
			{"Deletions", "trash-2", home + "/deletions"},
		}},
		{"Policy", []navLink{
			{"Rules", "scale", home + "/rules"},
			{"Allowlist", "list-checks", home + "/allowlist"},
		}},
		{"Manage", manage},
	}
}

// htmxConfig keeps htmx within a self-only CSP and keeps pages out of the browser's storage.
const htmxConfig = `{"allowEval":false,"allowScriptTags":false,"includeIndicatorStyles":false,` +
	`"historyCacheSize":0,"historyRestoreAsHxRequest":false,"refreshOnHistoryMiss":true,"attributesToSettle":[],` +
	`"responseHandling":[{"code":"204","swap":false},{"code":"[23]..","swap":true},{"code":"422","swap":true},{"code":"...","swap":false,"error":true}]}`
