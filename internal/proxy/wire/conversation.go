package wire

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// A Conversation is a request, seen as the turns that were answered and the one that is asked.
type Conversation struct {
	Model string
	// Question is the newest user text. It is empty when the request only returns tools' results.
	Question string
	// Past has a mark for each reply in the history, oldest first.
	Past []Mark
	// Said has the Fingerprints of the latest text, the user's and the model's.
	Said []uint64
	// ChoseBinding says that the client itself decides what becomes of thinking that no longer fits.
	ChoseBinding bool

	protocol Protocol
	body     []byte
	messages gjson.Result
	// turns has one more than Past: the turn that is asked.
	turns []turn
}

type turn struct {
	// asked is a digest of the conversation up to the reply.
	asked    string
	question string
	// content is that of the message with the question.
	content gjson.Result
	replied bool
	reply   utterance
	// thinkers are the reply's messages that hold thinking.
	thinkers []gjson.Result
}

// Parse reads a request's body. One that it cannot read is a conversation with nothing in it, for
// the provider to judge.
func Parse(protocol Protocol, body []byte) *Conversation {
	request, _ := parse(body)
	c := &Conversation{
		Model: request.Get("model").Str, ChoseBinding: protocol == Messages && request.Get("thinking.block_binding").Exists(),
		protocol: protocol, body: body, turns: []turn{{asked: string(protocol)}},
	}
	field := "messages"
	if protocol == Responses {
		field = "input"
	}
	// Taken from the body, not from request, so that indexes count leading spaces.
	if request.IsObject() {
		c.messages = gjson.GetBytes(body, field)
	}
	if protocol == Responses && c.messages.Type == gjson.String {
		c.readUser(c.messages)
	}
	for message := range elements(c.messages) {
		switch role := message.Get("role").Str; {
		case role == "user":
			c.readUser(message.Get("content"))
		case role == "assistant", role == "" && isModelItem(message.Get("type").Str):
			c.readReply(message)
		default:
			c.nextTurn()
		}
	}
	// Bare text at the end is the start of the reply, which the client wants continued.
	if last := c.last(); last.reply.call != "" || len(last.thinkers) > 0 {
		c.nextTurn()
	}
	const latestLines = 8 << 10
	c.Question, c.Said = c.last().question, c.Said[max(0, len(c.Said)-latestLines):]
	return c
}

// isModelItem reports whether the model, not the client, made an item of the Responses API.
func isModelItem(kind string) bool { return kind == "reasoning" || strings.HasSuffix(kind, "_call") }

func (c *Conversation) last() *turn { return &c.turns[len(c.turns)-1] }

// nextTurn ends the last turn, if it has its reply.
func (c *Conversation) nextTurn() {
	if last := c.last(); last.replied {
		mark := last.reply.mark(last.asked)
		c.Past, c.Said = append(c.Past, mark), append(c.Said, Fingerprints(last.reply.text)...)
		c.turns = append(c.turns, turn{asked: mark.Plain})
	}
}

// clientNote matches what coding agents put in a user's message themselves, such as whole files.
// The user did not say it, so it is neither asked nor captured.
var clientNote = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)(?:<system-reminder>.*?</system-reminder>|<environment_context>.*?</environment_context>|<environment_details>.*?</environment_details>)\s*`)
})

func (c *Conversation) readUser(content gjson.Result) {
	c.nextTurn()
	if text := textOf(content, "\n\n"); strings.TrimSpace(text) != "" {
		last := c.last()
		last.asked = digest(last.asked, squeeze(text))
		if typed := clientNote().ReplaceAllString(text, ""); strings.TrimSpace(typed) != "" {
			last.question, last.content = typed, content
		}
		c.Said = append(c.Said, Fingerprints(text)...)
	}
}

func (c *Conversation) readReply(message gjson.Result) {
	last, content := c.last(), message.Get("content")
	reply := &last.reply
	last.replied = true
	if len(reply.text) < MaxTextBytes {
		reply.text += textOf(content, "")
	}
	reply.call = cmp.Or(reply.call, message.Get("tool_calls.0.id").Str, message.Get("call_id").Str)
	if c.protocol != Messages {
		return
	}
	thinks := false
	for block := range elements(content) {
		if signature, thinking := signatureOf(block); thinking {
			thinks, reply.signature = true, cmp.Or(reply.signature, signature)
		} else if block.Get("type").Str == "tool_use" {
			reply.call = cmp.Or(reply.call, block.Get("id").Str)
		}
	}
	if thinks {
		last.thinkers = append(last.thinkers, message)
	}
}

// Thinks reports whether the history holds thinking, which is bound to all that came before it.
func (c *Conversation) Thinks() bool {
	for _, t := range c.turns {
		if len(t.thinkers) > 0 {
			return true
		}
	}
	return false
}

// Marks returns the mark that each of a reply's choices will have in the client's next request.
func (c *Conversation) Marks(reply Reply) []Mark {
	last := c.last()
	marks := make([]Mark, len(reply.choices))
	for i, choice := range reply.choices {
		choice.text = last.reply.text + choice.text
		marks[i] = choice.mark(last.asked)
	}
	return marks
}
