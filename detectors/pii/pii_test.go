package pii_test

import (
	"fmt"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/detectors/pii"
)

var detect = pii.New().Detect

func TestEveryTypeIsFoundInAnyFrame(t *testing.T) {
	g := fake.New(1)
	for _, info := range pii.Types() {
		for _, frame := range []string{"%s", "It is %s.", "(%s)", `{"note":"one\n%s\ntwo"}`, `"\u003c%s\u003e"`, "号码%s。", "a,%s,b", "x=%s&y=2"} {
			for range 100 {
				value := g.Value(info.Type)
				text := fmt.Sprintf(frame, value)
				if m := detect(text); len(m) != 1 || m[0].Type != info.Type || text[m[0].Start:m[0].End] != value {
					t.Fatalf("%s in %q: got %+v", info.Type, text, m)
				}
			}
		}
	}
}

func inFours(text, separator string) string {
	if len(text) <= 4 {
		return text
	}
	return text[:4] + separator + inFours(text[4:], separator)
}

func TestSpellingsShareAValueAndProofConfirms(t *testing.T) {
	g := fake.New(2)
	card, iban := g.Value("credit_card"), g.Value("iban")
	for _, c := range []struct {
		text, value string
		confirmed   bool
	}{
		{card, card, false},
		{"pays with card " + card, card, true},
		{inFours(card, " ") + " 12/29", card, true},
		{inFours(card, "-"), card, true},
		{inFours(card, "\u00a0"), card, true},
		{inFours(iban, " ") + " is hers", iban, true},
		{"412-60-7731", "412607731", false},
		{"SSN: 412 60 7731", "412607731", true},
		{`{"userSsn":"412607731"}`, "412607731", true},
		{"(415) 555-0134", "4155550134", false},
		{"+44 (0)20 7946 0123", "4402079460123", false},
		{"020 7946 0123", "02079460123", false},
		{"her mobile is 5550134987", "5550134987", false},
		{"[2a00:1450::8a]:443", "2a00:1450::8a", false},
		{"10.4.0.12:5432", "10.4.0.12", false},
	} {
		if m := detect(c.text); len(m) != 1 || m[0].Value != c.value || m[0].Verification.Confirmed() != c.confirmed {
			t.Errorf("%q: got %+v", c.text, m)
		}
	}
}

func TestQuietOnOtherNumbers(t *testing.T) {
	card := fake.New(3).Value("credit_card")
	for _, text := range []string{
		"card 4242 4242 4242 4242", "card 9999999999999995", "card " + card[:15] + string('0'+(card[15]-'0'+1)%10), "order " + card, "0." + card,
		`"trace_id": ` + card, "SSN 123-45-6789", "SSN 666-12-3456", "part 412-60-7731", "412607731", "DE00 3704 0044 0532 0130 00",
		"2026-11-03 09:00:00", "contact on 2026-11-03", "+0.123456789", "version 1.2.3.4", "1.2.3.4.5", "127.0.0.1", "255.255.255.0", "999.1.1.1",
		"2007-2009, Torch Mobile", "{12, " + card + "}", "std::vector", "a[1000::2x]", "12:30:45", "00:1a:2b:3c:4d:5e", "logo@2x.png", "git@github.com:a/b", "react@18.2.0", "https://mira@host.org/a",
	} {
		if m := detect(text); m != nil {
			t.Errorf("%q: got %+v", text, m)
		}
	}
}

func FuzzDetect(f *testing.F) {
	g := fake.New(4)
	for _, kind := range fake.PersonalTypes() {
		f.Add(`\u003c` + g.Value(kind) + `\n(1) 2`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, m := range detect(text) {
			if m.Start < end || m.End <= m.Start || m.End > len(text) {
				t.Fatalf("bad match %+v after %d", m, end)
			}
			end = m.End
		}
	})
}
