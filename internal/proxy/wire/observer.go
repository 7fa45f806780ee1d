package wire

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxParts bounds the choices and blocks that one reply is followed in.
const maxParts = 1024

// A Reply is what an observer saw.
type Reply struct {
	// Text is the visible text, up to MaxTextBytes. Truncated says that there was more.
	Text      string
	Truncated bool
	// Complete says that the provider finished the reply, and Failed that it reported an error.
	Complete, Failed bool
	// The provider's counts, cached tokens included, or 0 if it gave none.
	InputTokens, OutputTokens int64

	choices []utterance
}

// An Observer reads a copy of a reply. It keeps only what its protocol lists as visible text, so a
// kind of event or block that it does not know is never captured.
type Observer struct {
	protocol Protocol
	events   eventReader
	reply    Reply
	// ended says that the model has said all it will, though counts may follow.
	ended bool
	// finished says that a choice has its finish reason, after which some servers send no [DONE].
	finished bool
	// parts are by choice (Chat) or by output item. Anthropic's text blocks share one until a block
	// of another kind comes between them: citations split blocks in mid-sentence.
	parts     map[int64]*part
	run       int64
	signature string
	kept      int
}

type part struct {
	text []byte
	call string
}

// NewObserver makes an observer for one reply.
func NewObserver(protocol Protocol) *Observer {
	return &Observer{protocol: protocol, parts: map[int64]*part{}}
}

// Stream takes the next bytes of an event stream.
func (o *Observer) Stream(chunk []byte) { o.events.feed(chunk, o.event) }

// EndStream says that the stream was closed properly. Its last event may lack the blank line.
func (o *Observer) EndStream() {
	o.Stream([]byte("\n\n\n"))
	o.reply.Complete = o.reply.Complete || o.finished
}

// Ended reports whether a client could now hold the whole reply.
func (o *Observer) Ended() bool { return o.ended || o.reply.Complete || o.reply.Failed }

func (o *Observer) event(data []byte) {
	if data == nil {
		o.reply.Truncated = true
		return
	}
	event, ok := parse(data)
	switch {
	case !ok:
		o.reply.Complete = o.reply.Complete || o.protocol == Chat && string(data) == "[DONE]"
	case o.protocol == Chat:
		o.chat(event, "delta")
	case o.protocol == Responses:
		o.responsesEvent(event)
	default:
		o.messagesEvent(event)
	}
}

// Whole takes a reply that was not streamed.
func (o *Observer) Whole(body []byte) {
	reply, ok := parse(body)
	o.reply.Complete, o.reply.Truncated = ok, len(body) >= MaxEventBytes
	switch o.protocol {
	case Chat:
		o.chat(reply, "message")
	case Responses:
		o.response(reply)
	default:
		o.message(reply)
	}
}

func (o *Observer) part(index int64) *part {
	found := o.parts[index]
	if found == nil {
		if found = (&part{}); len(o.parts) < maxParts {
			o.parts[index] = found
		}
	}
	return found
}

func (o *Observer) say(index int64, text string) {
	if text == "" || o.reply.Truncated {
		return
	}
	if room := MaxTextBytes - o.kept; len(text) > room {
		text, o.reply.Truncated = text[:room], true
	}
	p := o.part(index)
	p.text, o.kept = append(p.text, text...), o.kept+len(text)
}

func (o *Observer) call(index int64, id string) {
	if id != "" && len(id) <= markedBytes {
		p := o.part(index)
		p.call = cmp.Or(p.call, strings.Clone(id))
	}
}

// Reply returns what has been seen so far.
func (o *Observer) Reply() Reply {
	reply, whole := o.reply, utterance{signature: o.signature}
	reply.Complete = reply.Complete && !reply.Failed
	var visible []string
	for _, index := range slices.Sorted(maps.Keys(o.parts)) {
		said := utterance{text: string(o.parts[index].text), call: o.parts[index].call}
		if o.protocol == Chat {
			reply.choices = append(reply.choices, said)
		} else {
			whole.text, whole.call = whole.text+said.text, cmp.Or(whole.call, said.call)
		}
		text := withoutReasoning(said.text)
		if reply.Truncated {
			text = toLastBreak(text)
		}
		if text = strings.TrimSpace(text); text != "" {
			visible = append(visible, text)
		}
	}
	if len(reply.choices) == 0 {
		reply.choices = []utterance{whole}
	}
	reply.Text = strings.Join(visible, "\n\n")
	return reply
}
