package wire

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

var note = []Evidence{{From: "user", Text: "Deploys are on Tuesdays."}}

func TestEvidenceGoesLastInTheNewestUserMessage(t *testing.T) {
	block := encode(Block(note))
	for name, c := range map[string]struct {
		protocol   Protocol
		body, want string
	}{
		"chat string": {Chat, ` { "x":1.10, "messages":[ {"role":"system","content":"s"}, {"content":"\u0051" ,"role":"user"} ] }`,
			` { "x":1.10, "messages":[ {"role":"system","content":"s"}, {"content":"\u0051\n\n` + block[1:] + ` ,"role":"user"} ] }`},
		"chat parts": {Chat, `{"messages":[{"role":"user","content":[{"type":"text","text":"Q"},{"type":"image_url"} ]}]}`,
			`{"messages":[{"role":"user","content":[{"type":"text","text":"Q"},{"type":"image_url"} ,{"type":"text","text":` + block + `}]}]}`},
		"responses string": {Responses, `{"input":"Q","store":false}`,
			`{"input":[{"role":"user","content":[{"type":"input_text","text":"Q"},{"type":"input_text","text":` + block + `}]}],"store":false}`},
		"after a tool's result": {Messages, `{"messages":[{"role":"user","content":[{"type":"tool_result","content":"r"},{"type":"text","text":"Q"}]}]}`,
			`{"messages":[{"role":"user","content":[{"type":"tool_result","content":"r"},{"type":"text","text":"Q"},{"type":"text","text":` + block + `}]}]}`},
		"before a prefill": {Messages, `{"messages":[{"role":"user","content":"Q"},{"role":"assistant","content":"{"}]}`,
			`{"messages":[{"role":"user","content":[{"type":"text","text":"Q"},{"type":"text","text":` + block + `}]},{"role":"assistant","content":"{"}]}`},
	} {
		conversation := Parse(c.protocol, []byte(c.body))
		if got := string(conversation.Rewrite([]Change{{Evidence: note}})); got != c.want || conversation.Question != "Q" {
			t.Errorf("%s: question %q, body\n%s\nwant\n%s", name, conversation.Question, got, c.want)
		}
		if got := string(conversation.Rewrite([]Change{{}})); got != c.body {
			t.Errorf("%s changed with no evidence: %s", name, got)
		}
	}
}

func TestToolResultsAskNothing(t *testing.T) {
	for protocol, body := range map[Protocol]string{
		Chat:      `{"messages":[{"role":"user","content":"Q"},{"role":"assistant","content":null,"tool_calls":[{"id":"c"}]},{"role":"tool","content":"r"}]}`,
		Responses: `{"input":[{"role":"user","content":"Q"},{"type":"reasoning"},{"type":"function_call","call_id":"c"},{"type":"function_call_output","call_id":"c","output":"r"}]}`,
		Messages:  `{"messages":[{"role":"user","content":"Q"},{"role":"assistant","content":[{"type":"tool_use","id":"c"}]},{"role":"user","content":[{"type":"tool_result","content":[{"type":"text","text":"r"}]}]}]}`,
	} {
		if c := Parse(protocol, []byte(body)); c.Question != "" || len(c.Past) != 1 {
			t.Errorf("%s: question %q after %d replies", protocol, c.Question, len(c.Past))
		}
	}
}

func TestMarksSurviveRespelling(t *testing.T) {
	first := Parse(Messages, []byte(`{"messages":[{"role":"user","content":[{"type":"text","text":"é?","cache_control":{"type":"ephemeral"}}]},{"role":"assistant","content":"Well,"}]}`))
	observer := NewObserver(Messages)
	observer.Whole([]byte(`{"content":[{"type":"text","text":" one"},{"type":"text","text":" two\n"}]}`))
	next := Parse(Messages, []byte(`{"messages":[{"content":"\u00e9?","role":"user"},{"role":"assistant","content":"Well, one two"},{"role":"user","content":"and?"}]}`))
	if marks := first.Marks(observer.Reply()); !slices.Equal(marks, next.Past) {
		t.Errorf("marks %v, then %v", marks, next.Past)
	}
}

func TestStoredTextCannotEndTheBlock(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{blockEnd, blockStart, "\n", `"}`, `\`, "\u2028"}))
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "text"), "")
		line := strings.TrimSuffix(strings.TrimPrefix(Block([]Evidence{{Entry: text, Text: text}}), blockStart), "\n"+blockEnd)
		var read Evidence
		if strings.ContainsAny(line, "<\n\r\u2028") || json.Unmarshal([]byte(line), &read) != nil || read.Text != text {
			t.Fatalf("%q became %q", text, line)
		}
	})
}

func TestDroppingThinkingLeavesEverythingElse(t *testing.T) {
	const thinking, redacted, text = `{"type":"thinking","signature":"s"}`, `{"type":"redacted_thinking","data":"d"}`, `{"type":"text","text":"t"}`
	rapid.Check(t, func(t *rapid.T) {
		comma := rapid.SampledFrom([]string{",", " ,\n "}).Draw(t, "comma")
		var sent, want []string
		var changes []Change
		for range rapid.IntRange(1, 4).Draw(t, "turns") {
			blocks := rapid.SliceOfN(rapid.SampledFrom([]string{thinking, redacted, text}), 1, 4).Draw(t, "blocks")
			sent = append(sent, `{"role":"assistant","content":[ `+strings.Join(blocks, comma)+` ]}`, `{"role":"user","content":"q"}`)
			if blocks = slices.DeleteFunc(blocks, func(block string) bool { return block != text }); len(blocks) > 0 {
				want = append(want, `{"role":"assistant","content":[`+strings.Join(blocks, ",")+`]}`)
			}
			want, changes = append(want, `{"role":"user","content":"q"}`), append(changes, Change{DropThinking: true})
		}
		got := Parse(Messages, []byte(`{"messages":[`+strings.Join(sent, comma)+`]}`)).Rewrite(changes)
		if !json.Valid(got) || gjson.GetBytes(got, "@ugly").Raw != `{"messages":[`+strings.Join(want, ",")+`]}` {
			t.Fatalf("got %s", got)
		}
	})
}

func TestRepeatedEvidenceIsTakenOut(t *testing.T) {
	got := WithoutEvidence("I was told: "+Block(note)+"So: Deploys are on Tuesdays. Anything else?", note...)
	if got != "I was told: So: […]. Anything else?" {
		t.Errorf("got %q", got)
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(`{"input":"q","messages":[{"role":"user","content":"q"},{"role":"assistant","content":[{"type":"thinking"},{"type":"text"}]},{"role":"user","content":[{"type":"text","text":"q"}]}]}`)
	f.Add(strings.Repeat("[", 20_000))
	f.Fuzz(func(t *testing.T, body string) {
		for _, protocol := range []Protocol{Chat, Responses, Messages} {
			c := Parse(protocol, []byte(body))
			got := c.Rewrite(slices.Repeat([]Change{{Evidence: note, DropThinking: true}}, len(c.Past)+2))
			if valid := json.Valid([]byte(body)); valid != json.Valid(got) || !valid && string(got) != body {
				t.Fatalf("%s: %q became %q", protocol, body, got)
			}
		}
	})
}

func TestClientsNotesAreNoQuestion(t *testing.T) {
	const note = `{"type":"text","text":"<system-reminder>\nA file.\n</system-reminder>"}`
	for content, want := range map[string]string{
		note + `,{"type":"text","text":"Q"}`:                              "Q",
		`{"type":"tool_result","tool_use_id":"t","content":"ok"},` + note: "",
		`{"type":"text","text":"What is <system-reminder>?"}`:             "What is <system-reminder>?",
	} {
		if got := Parse(Messages, []byte(`{"messages":[{"role":"user","content":[`+content+`]}]}`)).Question; got != want {
			t.Errorf("%s: got %q", content, got)
		}
	}
}
