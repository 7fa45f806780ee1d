package connect

import "strings"

// transcriptStore names the program whose log has lines like this one, if any.
func transcriptStore(it *item) string {
	switch kind := it.get("type").Str; {
	case it.has("sessionId", "uuid"), it.has("leafUuid"):
		return "Claude Code"
	case it.has("timestamp", "type", "payload"), it.has("raw_memory", "rollout_summary"):
		return "Codex"
	case it.has("projectHash"), it.has("$set"), it.has("$rewindTo"), (kind == "gemini" || kind == "user") && it.has("id", "timestamp", "content"):
		return "Gemini CLI"
	case it.has("id", "timestamp") && (kind == "session" || it.has("parentId")), it.group == "transcript_events", strings.HasPrefix(it.group, "memory_index_"):
		return "OpenClaw"
	case it.group == "messages" && it.has("session_id", "role", "timestamp"):
		return "Hermes"
	case kind == "relation" && it.has("relationType"):
		return "MCP memory"
	}
	return ""
}

// roleOf says who spoke a line of a transcript. Claude Code files what tools return under the user.
func roleOf(it *item) string {
	if it.has("toolUseResult") || it.get("message.content.0.type").Str == "tool_result" {
		return "tool"
	}
	return commonRole(it.first("role", "message.role", "payload.role", "event_json.message.role", "event_zstd.message.role", "payload.type", "type"))
}

func commonRole(role string) string {
	switch role {
	case "user", "human", "user_message":
		return "user"
	case "assistant", "gemini", "model", "ai", "agent_message", "function_call", "reasoning":
		return "assistant"
	case "tool", "toolResult", "function", "function_call_output", "custom_tool_call_output":
		return "tool"
	}
	return ""
}
