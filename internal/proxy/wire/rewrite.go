package wire

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
)

// A Change is what to do to one turn of a conversation.
type Change struct {
	// Evidence goes last in the turn's user message.
	Evidence []Evidence `json:"evidence,omitempty"`
	// DropThinking removes the thinking from the turn's reply.
	DropThinking bool `json:"drop_thinking,omitempty"`
}

// A splice replaces body[start:end].
type splice struct {
	start, end int
	text       string
}

func endOf(value gjson.Result) int { return value.Index + len(value.Raw) }

// Rewrite returns the body with a change for each turn: those of Past, then the one that is asked.
func (c *Conversation) Rewrite(changes []Change) []byte {
	var splices []splice
	emptied := map[int]bool{}
	for i, change := range changes[:min(len(changes), len(c.turns))] {
		t := c.turns[i]
		if len(change.Evidence) > 0 && t.question != "" {
			splices = append(splices, c.extend(t.content, Block(change.Evidence)))
		}
		if !change.DropThinking {
			continue
		}
		for _, message := range t.thinkers {
			removals, all := remove(message.Get("content"), func(block gjson.Result) bool {
				_, thinking := signatureOf(block)
				return thinking
			})
			if all {
				emptied[message.Index] = true
			} else {
				splices = append(splices, removals...)
			}
		}
	}
	if len(emptied) > 0 {
		// The provider refuses a message with no content.
		removals, _ := remove(c.messages, func(message gjson.Result) bool { return emptied[message.Index] })
		splices = append(splices, removals...)
	}
	return apply(c.body, splices)
}

// extend adds text to the end of a message's content.
func (c *Conversation) extend(content gjson.Result, text string) splice {
	open, end := `{"type":"text","text":`, endOf(content)
	if c.protocol == Responses {
		open = `{"type":"input_text","text":`
	}
	added := "," + open + encode(text) + "}"
	switch {
	case content.IsArray():
		return splice{end - 1, end - 1, added}
	case c.protocol == Chat:
		// Some compatible servers take nothing but a string.
		return splice{end - 1, end, encode("\n\n" + text)[1:]}
	}
	blocks := "[" + open + content.Raw + "}" + added + "]"
	if content.Index == c.messages.Index {
		blocks = `[{"role":"user","content":` + blocks + "}]"
	}
	return splice{content.Index, end, blocks}
}

// remove takes elements out of an array, each with a comma beside it.
func remove(array gjson.Result, unwanted func(gjson.Result) bool) (splices []splice, all bool) {
	all = true
	from := array.Index + 1
	for element := range elements(array) {
		if unwanted(element) {
			splices = append(splices, splice{start: from, end: endOf(element)})
		} else if all {
			all, splices = false, append(splices, splice{start: from, end: element.Index})
		}
		from = endOf(element)
	}
	return splices, all
}

func apply(body []byte, splices []splice) []byte {
	if len(splices) == 0 {
		return body
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	changed, done := make([]byte, 0, len(body)+len(splices)<<10), 0
	for _, s := range splices {
		changed = append(append(changed, body[done:s.start]...), s.text...)
		done = s.end
	}
	return append(changed, body[done:]...)
}
