package respond

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\[REDACTED:[\w.-]+):[\w-]+\]`) })

// withoutIDs shortens the placeholders in a text, for showing it.
func withoutIDs(text string) string { return placeholder().ReplaceAllString(text, "$1]") }

// texts reads versions for comparing. A sealed value has another placeholder in each entry; here it
// has one everywhere, and a different value never has the same.
type texts struct {
	memory *memory.Service
	// first holds the placeholder under which each value was first met, and same leads to it from the others.
	first, same map[string]string
}

func (s *Service) newTexts() texts {
	return texts{s.store.Memory, map[string]string{}, map[string]string{}}
}

// of needs the entry only if the version has something sealed.
func (t texts) of(entry *models.Entry, v *models.Version) string {
	text := seal.Text(v.Value)
	if !strings.Contains(text, "[REDACTED:") {
		return text
	}
	// Pieces that do not open belong to a tampered version, whose placeholders then match only themselves.
	pieces, _ := t.memory.Pieces(memory.Item{Entry: entry, Version: v})
	for _, piece := range pieces {
		if t.first[piece.Raw] == "" {
			t.first[piece.Raw] = piece.Placeholder
		}
		t.same[piece.Placeholder] = t.first[piece.Raw]
	}
	return placeholder().ReplaceAllStringFunc(text, func(found string) string { return cmp.Or(t.same[found], found) })
}
