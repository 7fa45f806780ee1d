package importer

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	// editLikeness is the share of their words that an edit and its original have in common. Being in
	// the same place counts for samePlace of it.
	editLikeness = 0.6
	samePlace    = 0.35
	// commonWord is how many records a word may be in and still tell them apart.
	commonWord = 100
	// editWindow is how long after a record went that one like it is taken as its edit. Some
	// programs save a file by emptying it first.
	editWindow = time.Hour
)

// A stranger is a record with no key whose content is new.
type stranger struct {
	*connect.Record
	digest int64
	// formerLine is where it would have been before the file changed.
	formerLine int64
}

func (t *tracked) editable() bool {
	return t.ByContent && (t.GoneAt == 0 || t.GoneAt > models.Now().Add(-editWindow))
}

// An original is a record that its file no longer shows as it was.
type original struct {
	*tracked
	path  string
	words []string
}

// align makes each stranger a new version of the record that it is an edit of, or else a new entry.
func (s *session) align(ctx context.Context) error {
	strangers := s.file.strangers
	if len(strangers) == 0 {
		return nil
	}
	originals, err := s.originals(ctx)
	if err != nil {
		return err
	}
	paths := map[string]string{}
	edited := pairEdits(strangers, originals, func(r *connect.Record) string {
		if paths[r.Path] == "" {
			paths[r.Path] = s.Memory.CleanName(s.file.pathOf(r))
		}
		return paths[r.Path]
	})
	for i, r := range strangers {
		if t := edited[i]; t != nil {
			s.put(t, r.Record, r.digest, "", "")
		} else {
			s.insert(r.Record, r.digest)
		}
		if err := s.flushIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

// originals loads what each unseen record last said in its source.
func (s *session) originals(ctx context.Context) (originals []original, err error) {
	unseen := s.file.unseen((*tracked).editable)
	for some := range slices.Chunk(unseen[:min(len(unseen), maxStrangers)], database.MaxList) {
		byID, ids := map[int64]*tracked{}, make([]int64, len(some))
		for i, t := range some {
			byID[t.ID], ids[i] = t, t.ID
		}
		query := s.DB.Read(ctx).Table("entries").Where("entries.id IN ?", ids).Order("entries.id").Joins(`JOIN versions ON versions.id =
			(SELECT id FROM versions v WHERE v.entry_id = entries.id AND v.remedy = '' AND v.state <> 'gone' ORDER BY number DESC LIMIT 1)`)
		err := memory.EachItem(query, func(item memory.Item) error {
			value, err := s.reveal(item)
			originals = append(originals, original{byID[item.Entry.ID], item.Entry.EntityPath, wordsOf(value)})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return originals, nil
}

// reveal returns a version's value as it was written, secrets and all.
func (s *Service) reveal(item memory.Item) ([]byte, error) {
	pieces, err := s.Memory.Pieces(item)
	value, _ := seal.Reveal(item.Version.Value, pieces, seal.NoLimit)
	return value, err
}

// wordsOf returns the distinct words of a value, sorted. In scripts written without spaces, each
// character is a word.
func wordsOf(value []byte) (words []string) {
	const firstIdeograph = 0x2e80
	for word := range strings.FieldsFuncSeq(strings.ToLower(seal.Text(value)), isSeparator) {
		if strings.ContainsFunc(word, func(r rune) bool { return r >= firstIdeograph }) {
			words = append(words, strings.Split(word, "")...)
		} else {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func likeness(a, b []string) float64 {
	shared := 0
	for _, word := range a {
		if _, found := slices.BinarySearch(b, word); found {
			shared++
		}
	}
	// The mean of the two shares, so that a sentence that was added to is still like what it was.
	return (float64(shared)/float64(max(len(a), 1)) + float64(shared)/float64(max(len(b), 1))) / 2
}

// pairEdits returns, for each stranger, the record that it is an edit of, or nil. The likest pairs go first.
func pairEdits(strangers []stranger, originals []original, pathOf func(*connect.Record) string) []*tracked {
	const candidatesEach = 8
	byWord, byLine := map[string][]int{}, map[int64][]int{}
	for i, o := range originals {
		for _, word := range o.words {
			byWord[word] = append(byWord[word], i)
		}
		byLine[o.Line] = append(byLine[o.Line], i)
	}
	type pair struct {
		stranger, original int
		score              float64
	}
	var pairs []pair
	for i, r := range strangers {
		words, votes := wordsOf([]byte(r.Value)), map[int]int{}
		vote := func(holders []int, weight int) {
			for _, holder := range holders[:min(len(holders), commonWord)] {
				votes[holder] += weight * (1 + commonWord/len(holders))
			}
		}
		for _, word := range words {
			if len(byWord[word]) <= commonWord {
				vote(byWord[word], 1)
			}
		}
		vote(byLine[r.formerLine], len(words)+1)
		var candidates []int
		for candidate := range votes {
			if originals[candidate].path == pathOf(r.Record) {
				candidates = append(candidates, candidate)
			}
		}
		slices.SortFunc(candidates, func(a, b int) int { return cmp.Or(votes[b]-votes[a], a-b) })
		for _, candidate := range candidates[:min(len(candidates), candidatesEach)] {
			o := originals[candidate]
			score := likeness(words, o.words)
			if o.Line == r.formerLine && o.GoneAt == 0 {
				score += samePlace
			}
			if score >= editLikeness {
				pairs = append(pairs, pair{i, candidate, score})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.score, a.score) })
	edited := make([]*tracked, len(strangers))
	for _, p := range pairs {
		if t := originals[p.original].tracked; edited[p.stranger] == nil && !t.seen {
			edited[p.stranger], t.seen = t, true
		}
	}
	return edited
}
