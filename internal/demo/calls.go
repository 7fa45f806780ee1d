package demo

import (
	"context"
	"fmt"
	"net/http"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/proxy"
)

// Converse plays a few model calls through the proxy's recall and capture. The answers are part of
// the story: no provider is called.
func Converse(ctx context.Context, calls proxy.Memory) error {
	for _, call := range []struct{ agent, question, answer string }{
		{"support-writer", "How should a customer store the down jacket?", "Loose and dry, never in its stuff sack. Start with the care label."},
		{"oncall-assistant", "Which incidents were caused by a leaking connection pool?", "Several were, and most ended after a restart. The pool's size limit is worth a look."},
		{"deploy-bot", "Why is the mirror job refused with the token " + fake.New(8).Value("github_token") + "?", "That token may lack access to the repository. Replace it, as it has now been pasted in a chat."},
		{"sales-research", "Has any ski school ordered samples of the rain shell?", ""},
	} {
		plan, err := calls.Open(ctx, proxy.CallOpening{Protocol: "chat_completions", Model: "demo-model", Mode: proxy.ReadWrite, AgentID: call.agent, Question: call.question})
		if err != nil {
			return fmt.Errorf("writing the demo's model calls: %w", err)
		}
		ending := proxy.CallClosing{Ticket: plan.Ticket, Status: http.StatusTooManyRequests, Outcome: proxy.ProviderError}
		if call.answer != "" {
			ending.Status, ending.Outcome, ending.Question.Text, ending.Answer.Text = http.StatusOK, proxy.Completed, call.question, call.answer
			ending.InputTokens, ending.OutputTokens = int64(400+len(call.question)), int64(len(call.answer)/4)
		}
		if err := calls.Close(ctx, ending); err != nil {
			return fmt.Errorf("writing the demo's model calls: %w", err)
		}
	}
	return nil
}
