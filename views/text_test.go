package views

import (
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/a-h/templ"
)

func parsed(t *testing.T, component templ.Component) *goquery.Selection {
	t.Helper()
	var html strings.Builder
	if err := component.Render(t.Context(), &html); err != nil {
		t.Fatal(err)
	}
	page, err := goquery.NewDocumentFromReader(strings.NewReader("<div>" + html.String() + "</div>"))
	if err != nil {
		t.Fatal(err)
	}
	return page.Find("body")
}

func TestTextShowsWhatAReaderWouldMiss(t *testing.T) {
	for text, want := range map[string]string{
		"<b>bold</b> & more":                 "<b>bold</b> & more",
		"pay\u202e321":                       "payU+202E321",
		"a\x00b\xff":                         "aU+0000b\uFFFD",
		"line\r\nline\rline":                 "line\nlineU+000Dline",
		"hi\U000E0067\U000E006F":             "hi2 invisible characters spelling: go",
		strings.Repeat("\u200b", 6):          "U+200B U+200B U+200B U+200B and 2 more",
		"key [REDACTED:github_token:ab12cd]": "key •••github_token",
	} {
		if got := parsed(t, Text(text)).Text(); got != want {
			t.Errorf("%q is shown as %q, want %q", text, got, want)
		}
	}
}

func TestDiffKeepsAChangeInALongTextInView(t *testing.T) {
	padding := strings.Repeat("ünchanged words ", 20_000)
	page := parsed(t, wordDiff(padding+"use db.example.com now "+padding, padding+"use db.example.net now "+padding))
	if removed, added := page.Find("del").Text(), page.Find("ins").Text(); removed != "db.example.com" || added != "db.example.net" || len(page.Text()) > 1000 {
		t.Errorf("%q became %q in %d bytes", removed, added, len(page.Text()))
	}
}

// FuzzDiff checks that a diff adds no markup but its own, and that each side can be read from it.
func FuzzDiff(f *testing.F) {
	f.Add("pay account 1 today", "pay the account 2 </ins><script>")
	f.Add("", "[REDACTED:a:b] \U000E003C\U000E0062\U000E003E")
	f.Add("one two three", "uno dos three four")
	f.Fuzz(func(t *testing.T, before, after string) {
		if foreign := parsed(t, wordDiff(before, after)).Find("div *:not(ins, del, span.invisible, span.placeholder)"); foreign.Length() > 0 {
			t.Fatalf("text became a %s element", goquery.NodeName(foreign))
		}
		if both := before + after; len(both) > 400 || Visible(both) != both || strings.Contains(both, "\r") {
			return
		}
		for other, side := range map[string]string{"ins": before, "del": after} {
			page := parsed(t, wordDiff(before, after))
			if page.Find(other).Remove(); page.Text() != parsed(t, Text(side)).Text() {
				t.Errorf("without %s the diff reads %q, want %q", other, page.Text(), side)
			}
		}
	})
}

func TestShortPathKeepsBothEnds(t *testing.T) {
	const long = "a-folder-with-a-very-long-name"
	for path, want := range map[string]string{
		"": "", "shop/checkout/cards": "shop/checkout/cards", long: long, long + "/notes.md": long + "/notes.md",
		"docs/" + long + "/2026/notes.md": "docs/…/notes.md", "/srv/" + long + "/notes.md": "/srv/…/notes.md",
	} {
		if got := ShortPath(path); got != want {
			t.Errorf("%q became %q", path, got)
		}
	}
}
