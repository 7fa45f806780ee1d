package wire

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// chat reads a completion or a chunk of one, whose choices have their content under field.
func (o *Observer) chat(completion gjson.Result, field string) {
	for name, value := range completion.ForEach {
		switch name.Str {
		case "error":
			o.reply.Failed = o.reply.Failed || value.Type != gjson.Null
		case "usage":
			o.count(value.Get("prompt_tokens").Int(), value.Get("completion_tokens").Int())
		case "choices":
			for choice := range elements(value) {
				index, said := choice.Get("index").Int(), choice.Get(field)
				o.say(index, textOf(said.Get("content"), ""))
				o.call(index, said.Get("tool_calls.0.id").Str)
				o.finished = o.finished || choice.Get("finish_reason").Str != ""
			}
		}
	}
}

func (o *Observer) count(input, output int64) {
	o.reply.InputTokens, o.reply.OutputTokens = max(o.reply.InputTokens, input), max(o.reply.OutputTokens, output)
}

func (o *Observer) responsesEvent(event gjson.Result) {
	switch event.Get("type").Str {
	case "response.output_text.delta":
		o.say(event.Get("output_index").Int(), event.Get("delta").Str)
	case "response.output_item.added":
		o.call(event.Get("output_index").Int(), event.Get("item.call_id").Str)
	case "response.completed", "response.incomplete":
		o.reply.Complete = true
		o.countUsage(event.Get("response.usage"))
	case "response.failed", "error":
		o.reply.Failed = true
	}
}

func (o *Observer) response(response gjson.Result) {
	var index int64
	for item := range elements(response.Get("output")) {
		if index++; item.Get("type").Str == "message" {
			o.say(index, textOf(item.Get("content"), ""))
		}
		o.call(index, item.Get("call_id").Str)
	}
	o.reply.Failed = response.Get("status").Str == "failed"
	o.countUsage(response.Get("usage"))
}

// countUsage reads the counts of Responses and Messages. Only the second has cached tokens apart.
func (o *Observer) countUsage(usage gjson.Result) {
	cached := usage.Get("cache_read_input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int()
	o.count(usage.Get("input_tokens").Int()+cached, usage.Get("output_tokens").Int())
}

func (o *Observer) messagesEvent(event gjson.Result) {
	switch event.Get("type").Str {
	case "content_block_delta":
		switch delta := event.Get("delta"); delta.Get("type").Str {
		case "text_delta":
			o.say(o.run, delta.Get("text").Str)
		case "signature_delta":
			o.signature = cmp.Or(o.signature, delta.Get("signature").Str)
		}
	case "content_block_start":
		o.block(event.Get("content_block"))
	case "message_start":
		o.message(event.Get("message"))
	case "message_delta":
		o.ended = true
		o.countUsage(event.Get("usage"))
	case "message_stop":
		o.reply.Complete = true
	case "error":
		o.reply.Failed = true
	}
}

func (o *Observer) message(message gjson.Result) {
	for block := range elements(message.Get("content")) {
		o.block(block)
	}
	o.countUsage(message.Get("usage"))
}

func (o *Observer) block(block gjson.Result) {
	switch block.Get("type").Str {
	case "text":
		o.say(o.run, block.Get("text").Str)
		return
	case "tool_use":
		o.call(o.run, block.Get("id").Str)
	}
	signature, _ := signatureOf(block)
	o.signature = cmp.Or(o.signature, signature)
	o.run++
}
