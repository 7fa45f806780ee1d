package seal_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/policy"
	"github.com/mnemowatch/mnemowatch/internal/seal"
)

func newSealer(t testing.TB) *seal.Sealer {
	store := dbtest.SQLite(t)
	ring, err := keys.Open(t.Context(), dbtest.Open(t, store), store.Dir)
	if err != nil {
		t.Fatal(err)
	}
	return seal.New(ring)
}

func span(start, end int) seal.Secret {
	return seal.Secret{Problem: policy.Problem{Type: "test", Severity: 1}, Start: start, End: end}
}

func TestSealHidesTheSpanAndKeepsJSONValid(t *testing.T) {
	sealer := newSealer(t)
	for _, c := range []struct{ value, secret, hidden string }{
		{`"caf\u00e9 \ud83d\ude00\n pin hunter2 end"`, "hunter2", "hunter2"},
		{`"\ud800 lone hunter2"`, "hunter2", "hunter2"},
		{`{"card": 4929000011112222, "n": 1}`, "4929000011112222", "4929"},
		{`["first-half", "second-half"]`, `half", "second`, "second"},
		{`{"a": "x\u0041hunter2"}`, `041hunter2`, "hunter2"},
	} {
		at := strings.Index(seal.Text([]byte(c.value)), c.secret)
		sealed, pieces := sealer.Seal("scope", []byte(c.value), []seal.Secret{span(at, at+len(c.secret))})
		if !json.Valid(sealed) || bytes.Contains(sealed, []byte(c.hidden)) {
			t.Errorf("%s was sealed as %s", c.value, sealed)
		}
		if back, _ := seal.Reveal(sealed, pieces, seal.NoLimit); string(back) != c.value {
			t.Errorf("%s came back as %s", c.value, back)
		}
	}
}

func TestRevealStopsAtItsLimit(t *testing.T) {
	sealed, pieces := newSealer(t).Seal("scope", seal.Quote(strings.Repeat("x", 1000)), []seal.Secret{span(0, 1000)})
	if _, ok := seal.Reveal(seal.Quote(strings.Repeat(seal.Text(sealed), 100)), pieces, 50_000); ok {
		t.Error("100,000 bytes were revealed under a limit of 50,000")
	}
}

func roundTrip(t interface{ Fatalf(string, ...any) }, sealer *seal.Sealer, value []byte, secrets []seal.Secret) {
	sealed, pieces := sealer.Seal("scope", value, secrets)
	pieces, err := sealer.Decrypt(sealer.Encrypt(pieces, "owner"), "owner")
	back, _ := seal.Reveal(sealed, pieces, seal.NoLimit)
	if err != nil || !json.Valid(sealed) || !bytes.Equal(back, value) {
		t.Fatalf("%s was sealed as %s and came back as %s (%v)", value, sealed, back, err)
	}
}

func TestAnySpansOfAnyValueComeBack(t *testing.T) {
	sealer := newSealer(t)
	rapid.Check(t, func(t *rapid.T) {
		type nested struct {
			Words   []string
			Numbers map[string]float64
		}
		value, _ := json.Marshal(rapid.Make[nested]().Draw(t, "object"))
		if rapid.Bool().Draw(t, "plain") {
			value, _ = json.Marshal(rapid.String().Draw(t, "text") + "<end>")
		}
		size := len(seal.Text(value))
		var secrets []seal.Secret
		for range rapid.IntRange(1, 4).Draw(t, "spans") {
			start := rapid.IntRange(0, size-1).Draw(t, "start")
			secrets = append(secrets, span(start, rapid.IntRange(start+1, size).Draw(t, "end")))
		}
		roundTrip(t, sealer, value, secrets)
	})
}

func FuzzSeal(f *testing.F) {
	sealer := newSealer(f)
	f.Add([]byte(`{"a\"":[-1.5e3,"\ud83d\ude00\\",true]}`), 3, 20)
	f.Add([]byte(`"a\u0000b"`), 0, 0)
	f.Fuzz(func(t *testing.T, value []byte, start, end int) {
		if value = bytes.TrimSpace(value); json.Valid(value) && utf8.Valid(value) {
			roundTrip(t, sealer, value, []seal.Secret{span(start, end)})
		}
	})
}
