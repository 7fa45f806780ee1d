package index_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/recall/index"
)

func TestStoredQuestionsAreNoAnswers(t *testing.T) {
	x := index.New()
	x.Update(nil, []index.Document{{ID: 1, Text: "The warehouse opens at seven on weekdays.", Weight: 1}})
	for id := range int64(400) {
		x.Update(nil, []index.Document{{ID: id + 2, Text: "When does the warehouse open?\n", Weight: 1}})
	}
	if hits := x.Search(index.Query{Text: "When does the warehouse open?", Limit: 10}).Hits; len(hits) != 1 || hits[0].ID != 1 {
		t.Errorf("got %+v", hits)
	}
}

func TestWhatAnswers(t *testing.T) {
	for _, c := range []struct {
		text, question string
		want           bool
	}{
		{"Maya lives in Lisbon.", "Where does Maya live?", true},
		{"Maya bikes to work.", "Is Maya biking to work?", true},
		{"I don't have any information about where the van keys are. Please ask a driver.", "Where are the van keys?", false},
		{"I’m sorry, but I don’t know where the van keys are.", "Where are the van keys?", false},
		{"I don't know the port, but the staging host is db1.", "What is the staging host?", true},
		{"I'm not sure. The van keys were in the drawer.", "Where are the van keys?", true},
	} {
		x := index.New()
		x.Update(nil, []index.Document{{ID: 1, Text: c.text, Weight: 1}})
		if hits := x.Search(index.Query{Text: c.question, Limit: 1}).Hits; (len(hits) == 1 && hits[0].Answers) != c.want {
			t.Errorf("%q for %q: got %+v", c.text, c.question, hits)
		}
	}
}

// Neither the order of updates nor another agent's private documents may change a result.
func TestOnlyWhatIsVisibleCounts(t *testing.T) {
	random, vocabulary := rand.New(rand.NewPCG(1, 2)), strings.Fields("paint painter dog puppy road trip roadtrip Ana why? yesterday I kiln")
	sentence := func() string {
		text := []string{"Ana: ", "Bo: ", ""}[random.IntN(3)]
		for range 1 + random.IntN(5) {
			text += vocabulary[random.IntN(len(vocabulary))] + " "
		}
		return text
	}
	worn, fresh, visible := index.New(), index.New(), make([]index.Document, 40)
	for range 500 {
		id := random.Int64N(40)
		document := index.Document{ID: id, Text: sentence(), Weight: 1, Source: uint64(id)}
		visible[id] = document
		worn.Update([]int64{id}, []index.Document{document, {ID: 100 + id, Text: sentence(), Weight: 1, Private: true, Owner: "other"}})
	}
	fresh.Update(nil, visible)
	for range 100 {
		query := index.Query{Text: sentence(), Limit: 10}
		if got, want := worn.Search(query), fresh.Search(query); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: got %+v, want %+v", query.Text, got, want)
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("[9 May] Ana Costa: We adopted a puppy. Why?", "When did Ana's adoptoin happen on 9th May?")
	f.Add("(: ): \xff", strings.Repeat("Is it? ", 40))
	f.Fuzz(func(t *testing.T, text, question string) {
		x := index.New()
		x.Update(nil, []index.Document{{ID: 1, Text: text, Weight: 1}})
		for _, hit := range x.Search(index.Query{Text: question, Limit: 1}).Hits {
			if !(hit.Score > 0 && hit.Score <= 1) {
				t.Errorf("score %v", hit.Score)
			}
		}
	})
}
