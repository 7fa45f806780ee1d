package proxy_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/mnemowatch/mnemowatch/internal/proxy"
	"github.com/mnemowatch/mnemowatch/internal/proxy/proxytest"
)

// A door is a proxy, hosted or local, whose memory holds the fact.
type door struct {
	url, key string
	provider *proxytest.Provider
}

var talker = proxytest.Script{Text: []string{"At ", "seven."}, Thinking: "Let me see.", ToolInput: "hours"}

func (d door) openAI() openai.Client {
	return openai.NewClient(option.WithBaseURL(d.url+"/v1"), option.WithAPIKey(d.key), option.WithMaxRetries(0))
}

func (d door) anthropic() anthropic.Client {
	return anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(d.url), anthropicoption.WithAPIKey(d.key), anthropicoption.WithMaxRetries(0))
}

func (d door) wantRecalled(t *testing.T, text string, err error) {
	t.Helper()
	sent := d.provider.Last()
	if err != nil || text != "At seven." || strings.Count(sent.Body, fact) != 1 || !strings.HasSuffix(sent.Header.Get("Authorization")+sent.Header.Get("X-Api-Key"), credential) {
		t.Fatalf("got %q, %v; the provider got %s", text, err, sent.Body)
	}
}

func (d door) streamChat(t *testing.T, params openai.ChatCompletionNewParams) (openai.ChatCompletionMessage, error) {
	client := d.openAI()
	stream := client.Chat.Completions.NewStreaming(t.Context(), params)
	defer stream.Close()
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		whole.AddChunk(stream.Current())
	}
	if len(whole.Choices) == 0 {
		t.Fatal(stream.Err())
	}
	return whole.Choices[0].Message, stream.Err()
}

func (d door) checkChat(t *testing.T) {
	client := d.openAI()
	d.provider.Play(talker)
	params := openai.ChatCompletionNewParams{Model: "stand-in", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)}}
	message, err := d.streamChat(t, params)
	d.wantRecalled(t, message.Content, err)
	params.Messages = append(params.Messages, message.ToParam(), openai.ToolMessage("saved", message.ToolCalls[0].ID))
	d.wantRecalled(t, must(client.Chat.Completions.New(t.Context(), params)).Choices[0].Message.Content, nil)
	for _, broken := range []proxytest.Script{{Text: talker.Text, Fail: true}, {Text: talker.Text, Cut: true}} {
		d.provider.Play(broken)
		if message, err := d.streamChat(t, params); err == nil || message.Content != "At seven." || broken.Fail && !strings.Contains(err.Error(), "Overloaded") {
			t.Errorf("%+v: %q, %v", broken, message.Content, err)
		}
	}
}

func (d door) checkResponses(t *testing.T) {
	client := d.openAI()
	d.provider.Play(talker)
	params := responses.ResponseNewParams{Model: "stand-in", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(question)}}
	d.wantRecalled(t, must(client.Responses.New(t.Context(), params)).OutputText(), nil)
	stream, text := client.Responses.NewStreaming(t.Context(), params), ""
	for stream.Next() {
		if event := stream.Current(); event.Type == "response.output_text.delta" {
			text += event.Delta
		}
	}
	d.wantRecalled(t, text, stream.Err())
	if models := must(client.Models.List(t.Context())); models.Data[0].ID != "stand-in" {
		t.Errorf("models: %v", models)
	}
}

// A claudeChat is a conversation by way of Anthropic's client, with thinking and tools.
type claudeChat struct {
	door
	history []anthropic.MessageParam
}

func (c *claudeChat) say(t *testing.T, stream bool, block anthropic.ContentBlockParamUnion) (message anthropic.Message, header http.Header, err error) {
	client := c.anthropic()
	params := anthropic.MessageNewParams{Model: "stand-in", MaxTokens: 100, Messages: append(c.history, anthropic.NewUserMessage(block))}
	var response *http.Response
	if keep := anthropicoption.WithResponseInto(&response); stream {
		events := client.Messages.NewStreaming(t.Context(), params, keep)
		for events.Next() {
			err = errors.Join(err, message.Accumulate(events.Current()))
		}
		err = errors.Join(err, events.Err())
	} else {
		message = *must(client.Messages.New(t.Context(), params, keep))
	}
	if err != nil {
		return message, nil, err
	}
	c.history = append(params.Messages, message.ToParam())
	return message, response.Header, nil
}

func (d door) checkMessages(t *testing.T) *claudeChat {
	d.provider.Play(talker)
	chat, next := &claudeChat{door: d}, anthropic.NewTextBlock(question)
	for turn := range 4 {
		message, header, err := chat.say(t, turn != 1, next)
		if err != nil || header.Get(proxy.ThinkingHeader) != "" || thoughts(d.provider.Last().Body) != turn {
			t.Fatalf("turn %d: %v, %v", turn, header, err)
		}
		d.wantRecalled(t, message.Content[1].Text, nil)
		next = anthropic.NewToolResultBlock(message.Content[2].ID, "saved", false)
	}
	for _, broken := range []proxytest.Script{{Text: talker.Text, Fail: true}, {Text: talker.Text, Cut: true}} {
		d.provider.Play(broken)
		if _, _, err := chat.say(t, true, next); err == nil || broken.Fail && !strings.Contains(err.Error(), "Overloaded") {
			t.Errorf("%+v: %v", broken, err)
		}
	}
	d.provider.Play(talker)
	return chat
}

func (d door) checkWrongKey(t *testing.T) {
	d.key = "wrong"
	first, second := d.openAI(), d.anthropic()
	_, err := first.Models.List(t.Context())
	if refusal, ok := errors.AsType[*openai.Error](err); !ok || refusal.StatusCode != http.StatusUnauthorized || !strings.HasPrefix(refusal.Message, "mnemowatch: ") {
		t.Errorf("OpenAI's client got %v", err)
	}
	_, err = second.Models.List(t.Context(), anthropic.ModelListParams{})
	if refusal, ok := errors.AsType[*anthropic.Error](err); !ok || refusal.StatusCode != http.StatusUnauthorized {
		t.Errorf("Anthropic's client got %v", err)
	}
}

// checkClients returns a conversation that is under way.
func (d door) checkClients(t *testing.T) *claudeChat {
	d.checkWrongKey(t)
	d.checkChat(t)
	d.checkResponses(t)
	return d.checkMessages(t)
}
