package wire

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

// Each sample hides the word HIDDEN wherever its protocol has text that is not the visible reply.
var samples = []struct {
	protocol     Protocol
	stream, want string
}{
	{Chat, ": ping\n\n" + events(
		`{"choices":[{"index":0,"delta":{"reasoning_content":"HIDDEN","reasoning":"HIDDEN","refusal":"HIDDEN","content":"<thi"}}]}`,
		`{"choices":[{"index":1,"delta":{"content":[{"type":"thinking","text":"HIDDEN"},{"type":"text","text":"Other"}]}}]}`,
		`{"choices":[{"index":0,"delta":{"content":"nk>HIDDEN</think>Gr\u00fc"}}],"error":null}`,
		`{"choices":[{"index":0,"delta":{"content":"ße","tool_calls":[{"id":"c","function":{"arguments":"HIDDEN"}}]}}]}`,
		`{"choices":[]}`, `[DONE]`), "Grüße\n\nOther"},
	{Chat, `data:{"choices":[{"delta":{"content":"HIDDEN</think>Hi"},"finish_reason":"stop"}]}`, "Hi"},
	{Responses, events(
		`{"type":"response.reasoning_text.delta","delta":"HIDDEN"}`, `{"type":"response.of_the_future.delta","delta":"HIDDEN"}`,
		"{\"type\":\"response.output_text.delta\",\ndata: \"delta\":\"Hi\"}", `{"type":"response.output_text.done","text":"Hi"}`,
		`{"type":"response.completed","response":{"output":[{"type":"message","content":[{"type":"output_text","text":"Hi"}]}]}}`), "Hi"},
	{Messages, "\ufeff" + events(
		`{"type":"content_block_start","content_block":{"type":"text","text":"One"}}`,
		`{"type":"content_block_start","content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","delta":{"type":"text_delta","text":" sentence."}}`,
		`{"type":"content_block_delta","delta":{"type":"citations_delta","text":"HIDDEN"}}`,
		`{"type":"content_block_start","content_block":{"type":"redacted_thinking","data":"HIDDEN"}}`,
		`{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"HIDDEN"}}`,
		`{"type":"content_block_delta","delta":{"type":"compaction_delta","content":"HIDDEN"}}`,
		`{"type":"content_block_start","content_block":{"type":"text","text":"Two."}}`, `{"type":"message_stop"}`), "One sentence.\n\nTwo."},
}

func observe(protocol Protocol, stream string, chunkBytes int) Reply {
	observer := NewObserver(protocol)
	for chunk := range slices.Chunk([]byte(stream), chunkBytes) {
		observer.Stream(chunk)
	}
	observer.EndStream()
	return observer.Reply()
}

func TestOnlyVisibleTextIsObserved(t *testing.T) {
	for _, sample := range samples {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			for _, size := range []int{1, 7, 1 << 20} {
				reply := observe(sample.protocol, strings.ReplaceAll(sample.stream, "\n", newline), size)
				if reply.Text != sample.want || !reply.Complete {
					t.Errorf("%s, %q, by %d: %+v", sample.protocol, newline, size, reply)
				}
			}
		}
	}
}

func TestAnObserversMemoryIsBounded(t *testing.T) {
	observer := NewObserver(Chat)
	delta := []byte(events(`{"choices":[{"delta":{"content":"` + strings.Repeat("a-whole-word ", 1000) + `"}}]}`))
	for range 100 {
		observer.Stream(delta)
	}
	observer.Stream([]byte(events(strings.Repeat("x", MaxEventBytes+1), "[DONE]")))
	reply := observer.Reply()
	if !reply.Complete || !reply.Truncated || len(reply.Text) > MaxTextBytes || !strings.HasSuffix(reply.Text, " a-whole-word") {
		t.Errorf("complete %v, truncated %v, %d bytes", reply.Complete, reply.Truncated, len(reply.Text))
	}
	if held := cap(observer.events.line) + cap(observer.events.data); held > 32<<10 {
		t.Errorf("%d bytes are held between events", held)
	}
}

func FuzzObserver(f *testing.F) {
	for _, sample := range samples {
		f.Add(sample.stream, uint8(3))
	}
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		for _, protocol := range []Protocol{Chat, Responses, Messages} {
			whole, split := observe(protocol, stream, len(stream)+1), observe(protocol, stream, int(size)+1)
			if !reflect.DeepEqual(whole, split) {
				t.Fatalf("%s: %+v whole, but %+v in pieces", protocol, whole, split)
			}
			NewObserver(protocol).Whole([]byte(stream))
		}
	})
}
