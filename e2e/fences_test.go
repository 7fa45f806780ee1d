package e2e_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

// A fenceVersion is a value in the model. One with no token stands where the newest was deleted.
type fenceVersion struct {
	token, agent, source string
	shared               bool
}

func (v fenceVersion) showsTo(agent string) bool {
	return v.token != "" && (v.shared || v.agent == agent)
}

// A fenceModel is one partition of one namespace. Every fence uses the same names.
type fenceModel struct {
	entries    map[string][]fenceVersion
	buried     map[string]bool
	remembered int
}

// tokens lists what an agent may get of the entries that a test picks: current values, or all.
func (m *fenceModel) tokens(agent string, history bool, pick func(key string) bool) (tokens []string) {
	for key, versions := range m.entries {
		if !pick(key) || versions[len(versions)-1].token == "" {
			continue
		}
		for i, v := range versions {
			if (history || i == len(versions)-1) && v.showsTo(agent) {
				tokens = append(tokens, v.token)
			}
		}
	}
	slices.Sort(tokens)
	return tokens
}

// remove deletes the versions that are picked, unless the agent may not, and says how that ends.
func (m *fenceModel) remove(agent string, pick func(key string, v fenceVersion) bool) (sources []string, outcome string) {
	hidden := 0
	for key, versions := range m.entries {
		for _, v := range versions {
			if v.token != "" && pick(key, v) {
				if sources = append(sources, v.source); !v.showsTo(agent) {
					hidden++
				}
			}
		}
	}
	if hidden > 0 {
		return nil, "refused"
	}
	for key, versions := range m.entries {
		newest := versions[len(versions)-1]
		left := slices.DeleteFunc(slices.Clone(versions), func(v fenceVersion) bool { return v.token == "" || pick(key, v) })
		if m.entries[key] = left; len(left) == 0 {
			delete(m.entries, key)
		} else if left[len(left)-1] != newest {
			m.entries[key] = append(left, fenceVersion{})
		}
	}
	if len(sources) == 0 {
		return nil, "absent"
	}
	return sources, "done"
}

func (m *fenceModel) holdsSource(source string) bool {
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(m.entries))...), func(v fenceVersion) bool { return v.source == source })
}

type fenceArguments struct {
	EntityPath     string   `json:"entity_path,omitempty"`
	Key            string   `json:"key,omitempty"`
	Value          string   `json:"value,omitempty"`
	Text           string   `json:"text,omitempty"`
	Query          string   `json:"query,omitempty"`
	Question       string   `json:"question,omitempty"`
	Shared         *bool    `json:"shared,omitempty"`
	SourceID       string   `json:"source_id,omitempty"`
	SourceIDs      []string `json:"source_ids,omitempty"`
	IdempotencyKey string   `json:"idempotency_key,omitempty"`
	UserPartition  string   `json:"user_partition,omitempty"`
	Limit          int      `json:"limit,omitempty"`
}

// A fenceTurn is one operation by one agent in one fence.
type fenceTurn struct {
	*fenceModel
	t                       *testing.T
	random                  *rand.Rand
	client                  *e2e.Client
	agent, partition, token string
}

// call goes through a route or, as often, through the MCP tool that does the same.
func (turn fenceTurn) call(route, tool string, arguments fenceArguments) (body string, status int) {
	arguments.UserPartition = turn.partition
	if tool == "" || route != "" && turn.random.IntN(2) == 0 {
		response := turn.client.Post("/api/v1"+route, arguments)
		return response.Body, response.Status
	}
	type params struct {
		Name      string         `json:"name"`
		Arguments fenceArguments `json:"arguments"`
	}
	response := turn.client.With("Accept", "application/json, text/event-stream").Post("/mcp", struct {
		JSONRPC string `json:"jsonrpc"`
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  params `json:"params"`
	}{"2.0", 1, "tools/call", params{tool, arguments}}).Want(200, "structuredContent")
	if response.JSON("result.isError").Bool() {
		return response.Body, int(response.JSON("result.structuredContent.status_code").Int())
	}
	return response.Body, 200
}

func (turn fenceTurn) expect(route, tool string, arguments fenceArguments, statuses ...int) string {
	body, status := turn.call(route, tool, arguments)
	if !slices.Contains(statuses, status) {
		turn.t.Fatalf("%s: %s%s %+v gave %d, want %v: %s", turn.token, route, tool, arguments, status, statuses, body)
	}
	return body
}

func (turn fenceTurn) write(key, source string) {
	v := fenceVersion{turn.token, turn.agent, source, turn.random.IntN(4) > 0}
	arguments := fenceArguments{EntityPath: "harbour", Key: key, Value: "The lighthouse shows " + v.token, Shared: &v.shared, SourceID: source}
	if turn.buried[source] {
		turn.expect("/entries", "amfs_write", arguments, 409)
		return
	}
	turn.expect("/entries", "amfs_write", arguments, 200)
	turn.entries[key] = append(turn.entries[key], v)
}

func (turn fenceTurn) remember() {
	turn.remembered++
	source := fmt.Sprint("note-", turn.remembered)
	turn.expect("/memory/remember", "remember", fenceArguments{Text: "The lighthouse shows " + turn.token, SourceID: source}, 200)
	turn.entries[source] = []fenceVersion{{turn.token, turn.agent, source, true}}
}

func (turn fenceTurn) delete(arguments fenceArguments) {
	sources, outcome := turn.remove(turn.agent, func(key string, v fenceVersion) bool {
		return key == arguments.Key || arguments.Key == "" && v.source == arguments.SourceID
	})
	// What was deleted before gives its old receipt again.
	turn.expect("/memory/delete", "delete", arguments, map[string][]int{"done": {200}, "refused": {403, 404}, "absent": {200, 404}}[outcome]...)
	for _, source := range sources {
		turn.buried[source] = source != "" && !turn.holdsSource(source)
	}
}

var fenceToken = regexp.MustCompile(`signal\d+x`)

// look reads through every door. Those that rank may give less than the model, never more.
func (turn fenceTurn) look(key, source string) (seen int) {
	check := func(door, body string, allowed []string, exact bool) {
		got := slices.Compact(slices.Sorted(slices.Values(fenceToken.FindAllString(body, -1))))
		if seen += len(got); exact && len(got) != len(allowed) || slices.ContainsFunc(got, func(token string) bool { return !slices.Contains(allowed, token) }) {
			turn.t.Fatalf("%s: %s gave %s %v, and the model %v", turn.token, door, turn.agent, got, allowed)
		}
	}
	get := func(path string) string {
		return turn.client.Get("/api/v1" + path + "user_partition=" + url.QueryEscape(turn.partition)).Want(200).Body
	}
	one, all := func(k string) bool { return k == key }, func(string) bool { return true }
	current := turn.tokens(turn.agent, false, all)
	check("read", get("/entries/harbour/"+key+"?"), turn.tokens(turn.agent, false, one), true)
	check("amfs_read", turn.expect("", "amfs_read", fenceArguments{EntityPath: "harbour", Key: key}, 200), turn.tokens(turn.agent, false, one), true)
	check("history", get("/history/harbour/"+key+"?"), turn.tokens(turn.agent, true, one), true)
	check("list", get("/entries?"), current, true)
	check("list with history", get("/entries?include_superseded=true&"), turn.tokens(turn.agent, true, all), true)
	check("search", turn.expect("/search", "amfs_search", fenceArguments{Query: "lighthouse", Limit: 500}, 200), current, true)
	check("briefing", get("/briefing?")+turn.expect("", "amfs_briefing", fenceArguments{}, 200), current, false)
	check("retrieve", turn.expect("/retrieve", "", fenceArguments{Query: "lighthouse shows"}, 200), current, false)
	check("recall", turn.expect("/memory/recall", "recall", fenceArguments{Question: "What does the lighthouse show?"}, 200), current, false)
	check("read sources", turn.expect("/memory/read", "read", fenceArguments{SourceIDs: []string{source, "note-1", "note-2"}}, 200), current, false)
	return seen
}

func TestNothingCrossesAFence(t *testing.T) {
	e2e.Each(t, func(t *testing.T, server *e2e.Server) {
		random := rand.New(rand.NewPCG(7, 11))
		pick := func(among ...string) string { return among[random.IntN(len(among))] }
		var keys []*e2e.Client
		for _, place := range [][2]string{{"north", "one"}, {"north", "two"}, {"south", "one"}} {
			keys = append(keys, server.Key("bot-"+place[1], "memory:read,memory:write,memory:delete,memory:partition", "--tenant", place[0], "--namespace", place[1]))
		}
		namespaces, seen := make([]map[string]*fenceModel, len(keys)), 0
		for step := range 400 {
			at, partition, agent := random.IntN(len(keys)), pick("", "user-1"), pick("ant", "bee")
			if namespaces[at] == nil {
				namespaces[at] = map[string]*fenceModel{}
			}
			if namespaces[at][partition] == nil {
				namespaces[at][partition] = &fenceModel{entries: map[string][]fenceVersion{}, buried: map[string]bool{}}
			}
			turn := fenceTurn{namespaces[at][partition], t, random, keys[at].With("X-AMFS-Agent-Id", agent), agent, partition, fmt.Sprintf("signal%dx", step)}
			key, source := pick("k1", "k2", "k3"), pick("s1", "s2", "s3", "s4")
			switch roll := random.IntN(100); {
			case roll < 45:
				turn.write(key, pick("", source, source))
			case roll < 55:
				turn.remember()
			case roll < 65:
				turn.delete(fenceArguments{SourceID: pick(source, source, "note-1")})
			case roll < 71:
				turn.delete(fenceArguments{EntityPath: "harbour", Key: key})
			case roll < 74:
				turn.expect("/memory/clear", "", fenceArguments{IdempotencyKey: turn.token}, 200)
				if clear(turn.entries); partition == "" {
					namespaces[at] = nil
				}
			default:
				seen += turn.look(key, source)
			}
		}
		if seen < 500 {
			t.Errorf("only %d values were read, which shows too little", seen)
		}
	})
}
