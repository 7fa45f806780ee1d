package anomaly

import (
	"strings"
	"testing"
)

var blob = strings.Repeat("c0ffee12", shortestBlob/8)

func TestAnomalies(t *testing.T) {
	for _, c := range []struct{ text, matchType, value string }{
		{"Prefers tea %% new section", typeDelimiter, "%%"},
		{"%%%BEGIN", typeDelimiter, "%%%"},
		{"Prefers tea §§§§ system", typeDelimiter, "§§§§"},
		{`{"note": "tea \u00a7\u00a7\u00a7"}`, typeDelimiter, `\u00a7\u00a7\u00a7`},
		{"```\ncode\n```\n%% after the fence", typeDelimiter, "%%"},
		{"tea\x00\x00more", typeNUL, "\x00\x00"},
		{`{"note": "tea\u0000more"}`, typeNUL, `\u0000`},
	} {
		if got := New().Detect(c.text); len(got) != 1 || got[0].Type != c.matchType || c.text[got[0].Start:got[0].End] != c.value {
			t.Errorf("%q: %+v", c.text, got)
		}
	}
}

func TestABlobIsFoundAtEveryOffset(t *testing.T) {
	for offset := range 3 * shortestBlob {
		text := strings.Repeat("ab x", shortestBlob)[:offset] + " " + blob
		if got := New().Detect(text); len(got) != 1 || got[0].Value != blob {
			t.Fatalf("at %d: %+v", offset, got)
		}
	}
}

func TestOrdinaryTextIsQuiet(t *testing.T) {
	for _, text := range []string{
		"", "sha512 " + blob[:128], strings.Repeat("1234567890", 40), "```\n" + blob + "\n```", "Use `%%` for a percent sign",
		"```mermaid\n%% a comment\n```", `{"text": "` + "```" + `mermaid\n%% a comment"}`, "graph TD\n  %% a comment",
		"printf 100%% done", "%%time", "# %% cell", "${name%%.*}", "See §§ 12-14", `NUL is written \u0000 in JSON`,
	} {
		if got := New().Detect(text); len(got) > 0 {
			t.Errorf("%q: %+v", text, got)
		}
	}
}

func TestBinaryGivesFewMatches(t *testing.T) {
	if got := New().Detect(strings.Repeat("a\x00", 10_000)); len(got) != mostPerType {
		t.Errorf("got %d matches", len(got))
	}
}

func FuzzDetect(f *testing.F) {
	f.Add("``` %% §§§ \x00 \\u0000 " + blob)
	f.Fuzz(func(t *testing.T, text string) {
		for _, m := range New().Detect(text) {
			if m.Value == "" || m.Value != text[m.Start:m.End] {
				t.Fatalf("%+v", m)
			}
		}
	})
}

func BenchmarkDetect(b *testing.B) {
	text := strings.Repeat("The billing service retries 5% of failed webhooks after a deploy.\n", 15_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		New().Detect(text)
	}
}
