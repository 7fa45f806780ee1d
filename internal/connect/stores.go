package connect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// byShape maps an object that has the fields of a known store, and reports whether it has.
func (c *recordConsumer) byShape(it item) bool {
	switch {
	case it.has("amfs_snapshot_version") && it.get("entries").IsArray():
		c.amfsSnapshot(it)
	case it.first("entity_path") != "" && it.first("key") != "" && (it.has("provenance") || it.has("version", "agent_id", "written_at")):
		c.amfsEntry(it)
	case it.has("id") && it.get("memory").Type == gjson.String:
		c.mem0(it, "memory", "")
	case it.has("id") && it.get("payload.data").Type == gjson.String:
		c.mem0(it, "payload.data", "payload.")
	case it.has("id", "metadata.hash") && it.get("metadata.data").Type == gjson.String:
		c.mem0(it, "metadata.data", "metadata.")
	case it.has("memory_id") && it.first("event", "action") != "":
		c.mem0Edit(it)
	case it.has("prefix", "key", "value"):
		c.langGraph(it)
	case it.get("type").Str == "entity" && it.has("name") && it.get("observations").IsArray():
		c.mcpEntity(it)
	case it.has("label", "value") && (it.has("read_only") || it.has("limit") || it.has("block_id")):
		c.lettaBlock(it)
	case it.whole && it.get("agents").IsArray() && it.get("blocks").IsArray():
		c.lettaFile(it)
	case it.whole && it.has("edges.0.fact"):
		c.graphiti(it)
	case it.get("mapping").IsObject() && it.has("title"):
		c.chatGPT(it)
	case it.Store == "Chroma" && it.has("id") && it.get("document").Type == gjson.String:
		it.Path, it.Key = joinPath(it.Path, cmp.Or(it.first("collection"), it.group)), it.first("id")
		c.fact(it, "document", "id", "collection")
	case it.group == "points" && it.has("id") && it.get("point").IsArray():
		c.pickledPoint(it)
	default:
		return false
	}
	return true
}

func (c *recordConsumer) amfsSnapshot(it item) {
	it.Store, it.Key = "AMFS", "snapshot"
	c.others(it.Record, without(it.members, "entries"), "amfs_snapshot_version", "entry_count")
	it.Key = ""
	_ = amfsHistory(raws(it.get("entries").Array()), func(entry string, past bool) error {
		it.past = past
		c.value(it.of(entry))
		return c.stop
	})
}

// amfsHistory yields entries with each one's versions oldest first, and all but the last as past.
func amfsHistory(entries []string, yield func(entry string, past bool) error) error {
	type version struct {
		address, raw string
		number       int64
	}
	versions := make([]version, len(entries))
	for i, entry := range entries {
		it := item{}.of(entry)
		versions[i] = version{it.first("entity_path") + "\x00" + it.first("key") + "\x00" + it.first("branch"), entry, it.get("version").Int()}
	}
	slices.SortStableFunc(versions, func(a, b version) int {
		return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.number, b.number))
	})
	for i, v := range versions {
		if err := yield(v.raw, i+1 < len(versions) && versions[i+1].address == v.address && v.number < versions[i+1].number); err != nil {
			return err
		}
	}
	return nil
}

func (c *recordConsumer) amfsEntry(it item) {
	_, below, _ := strings.Cut(filepath.ToSlash(it.file), ".amfs/")
	folder, _, _ := strings.Cut(below, "/")
	it.Store, it.Path, it.Key = "AMFS", it.first("entity_path"), it.first("key")
	it.Scope = joinPath(it.first("account_id"), cmp.Or(it.first("namespace"), folder, "default"), cmp.Or(it.first("branch"), "main"))
	it.Number, it.Past = max(1, it.get("version").Int()), it.past || strings.HasSuffix(it.file, "_superseded.json")
	it.Author, it.Session = it.first("provenance.agent_id", "agent_id"), it.first("provenance.session_id", "session_id")
	it.Time, it.Confidence = it.when("provenance.written_at", "written_at"), parseConfidence(it.get("confidence"))
	it.MemoryType, it.Private = it.first("memory_type"), it.has("shared") && it.get("shared").Type != gjson.Null && !it.get("shared").Bool()
	c.fact(it, "value", "id", "entity_path", "key", "version", "amfs_version", "agent_id", "session_id", "confidence", "memory_type", "branch", "namespace",
		"account_id", "content_hash", "integrity_chain", "commit_id", "last_outcome", "pattern_refs", "recall_count", "outcome_count")
}

// mem0 maps a memory whose other fields are below prefix.
func (c *recordConsumer) mem0(it item, text, prefix string) {
	it.Store, it.Key = "mem0", it.first("id")
	it.Path = joinPath(it.Path, it.first(prefix+"user_id"), it.first(prefix+"agent_id"), it.first(prefix+"run_id"))
	it.Author, it.Session = it.first(prefix+"actor_id", prefix+"agent_id"), it.first(prefix+"run_id")
	it.Role, it.Time = commonRole(it.first(prefix+"role")), it.when(prefix+"updated_at", prefix+"created_at")
	c.fact(it, text, "id", "hash", "user_id", "agent_id", "run_id", "actor_id", "role", "collection")
}

// mem0Edit maps a row of mem0's history, from its Python or its Node SDK.
func (c *recordConsumer) mem0Edit(it item) {
	before, after := "old_memory", "new_memory"
	if it.has("action") {
		before, after = "previous_value", "new_value"
	}
	it.Store, it.Key = "mem0", it.first("memory_id")
	it.Author, it.Role, it.Time = it.first("actor_id"), commonRole(it.first("role")), it.when("updated_at", "created_at")
	if c.edits == nil {
		c.edits = map[string]edits{}
	}
	seen := c.edits[it.Key]
	record := func(value gjson.Result, past bool) {
		seen = edits{seen.count + 1, digestOf(value.Raw)}
		it.Number, it.Past = seen.count, past
		c.put(it.Record, value.Raw)
	}
	old, deletes := it.get(before), it.first("event", "action") == "DELETE"
	// The text before an edit is new to us if the history has a gap.
	if old.String() != "" && digestOf(old.Raw) != seen.last {
		record(old, true)
	}
	if value := it.get(after); value.String() != "" {
		record(value, it.past)
	}
	c.edits[strings.Clone(it.Key)] = seen
	c.others(it.Record, without(without(it.members, before), after), "id", "memory_id", "event", "action", "actor_id", "role")
	if deletes {
		removal := it.Record
		removal.Removed, removal.Number = true, seen.count
		c.send(removal)
	}
	if deletes && old.String() != "" {
		it.Path, it.Deleted, it.Number, it.Past = joinPath(it.Path, deletedPath), true, 0, false
		c.put(it.Record, old.Raw)
	}
}

func (c *recordConsumer) langGraph(it item) {
	it.Store, it.Path, it.Key = "LangGraph", joinPath(it.Path, strings.ReplaceAll(it.first("prefix"), ".", "/")), it.first("key")
	it.Time = it.when("updated_at", "created_at")
	c.fact(it, "value", "prefix", "key", "ttl_minutes")
}

func (c *recordConsumer) mcpEntity(it item) {
	it.Store, it.Path = "MCP memory", joinPath(it.Path, it.first("entityType"), it.first("name"))
	for _, observation := range it.get("observations").Array() {
		c.put(it.Record, observation.Raw)
	}
	it.Key = "entity"
	c.others(it.Record, without(it.members, "observations"), "type", "name", "entityType")
}

func (c *recordConsumer) lettaBlock(it item) {
	it.Store, it.Key = "Letta", it.first("label")
	it.Path = joinPath(it.Path, cmp.Or(it.Author, it.first("block_id", "id")))
	it.Author, it.Time = cmp.Or(it.first("actor_id"), it.Author), it.when("updated_at", "created_at")
	if it.has("sequence_number") {
		it.Number, it.Past = it.get("sequence_number").Int(), true
	}
	c.fact(it, "value", "id", "block_id", "label", "limit", "actor_id", "actor_type")
}

// lettaFile maps an Agent File, whose blocks belong to the agents that list them.
func (c *recordConsumer) lettaFile(it item) {
	it.Store, it.Time = "Letta", it.when("created_at")
	owners := map[string]string{}
	for _, raw := range it.get("agents").Array() {
		agent := it.of(raw.Raw)
		for _, block := range agent.get("block_ids").Array() {
			owners[block.Str] = cmp.Or(owners[block.Str], agent.first("name"))
		}
		if agent.Path = joinPath(it.Path, agent.first("name", "id")); raw.IsObject() {
			c.document(agent)
		} else {
			c.value(agent)
		}
	}
	for _, raw := range it.get("blocks").Array() {
		block := it.of(raw.Raw)
		block.Author = owners[block.first("id")]
		c.value(block)
	}
	c.document(it.of(objectOf(without(without(it.members, "agents"), "blocks")...)))
}

// graphiti maps a graph's facts. An edge that follows an expired one between the same nodes is its next version.
func (c *recordConsumer) graphiti(it item) {
	it.Store = "Graphiti"
	names := map[string]string{}
	for _, node := range it.get("nodes").Array() {
		names[node.Get("uuid").Str] = node.Get("name").Str
	}
	for _, episode := range it.get("episodes").Array() {
		names[episode.Get("uuid").Str] = episode.Get("source_description").Str
	}
	var edges []item
	for _, raw := range it.get("edges").Array() {
		edge := it.of(raw.Raw)
		edge.Time = edge.when("created_at")
		edges = append(edges, edge)
	}
	slices.SortStableFunc(edges, func(a, b item) int { return a.Time.Compare(b.Time) })
	expired := map[string]*item{}
	for i := range edges {
		edge := &edges[i]
		edge.Path = joinPath(it.Path, edge.first("group_id"), names[edge.first("source_node_uuid")])
		edge.Key, edge.Number, edge.Author = edge.first("uuid"), 1, names[edge.first("episodes.0")]
		link := joinPath(edge.Path, edge.first("name"), edge.first("target_node_uuid"))
		if earlier := expired[link]; earlier != nil {
			earlier.Past, edge.Key, edge.Number = true, earlier.Key, earlier.Number+1
		}
		if expired[link] = nil; edge.first("expired_at", "invalid_at") != "" {
			expired[link] = edge
		}
	}
	for _, edge := range edges {
		if edge.has("fact") {
			c.fact(edge, "fact", "uuid", "group_id", "name", "source_node_uuid", "target_node_uuid", "episodes", "fact_embedding")
		} else {
			c.generic(it.of(edge.json.Raw))
		}
	}
	c.document(it.of(objectOf(without(it.members, "edges")...)))
}

func (c *recordConsumer) chatGPT(it item) {
	it.Store, it.Session, it.Time = "ChatGPT", it.first("conversation_id", "id"), it.when("update_time", "create_time")
	it.Path = joinPath(it.Path, it.Session)
	for _, entry := range it.of(it.get("mapping").Raw).members {
		node := it.of(entry.value.Raw)
		node.Key, node.Role, node.Time = entry.name, commonRole(node.first("message.author.role")), node.when("message.create_time")
		node.Author = node.Role
		switch labels := []string{"id", "parent", "children"}; {
		case node.get("message").IsObject():
			c.fact(node, "message", labels...)
		case node.json.IsObject():
			c.others(node.Record, node.members, labels...)
		default:
			c.put(node.Record, node.json.Raw)
		}
	}
	it.Key = "conversation"
	c.others(it.Record, without(it.members, "mapping"), "id", "conversation_id", "current_node")
}

// pickledPoint maps a point of Qdrant's local mode, of which only the strings are known.
func (c *recordConsumer) pickledPoint(it item) {
	texts := it.get("point").Array()
	after := func(name string) gjson.Result {
		if i := slices.IndexFunc(texts, func(text gjson.Result) bool { return text.Str == name }); i >= 0 && i+1 < len(texts) {
			return texts[i+1]
		}
		return gjson.Result{}
	}
	it.Store, it.Key = "Qdrant", it.first("id")
	if id := after("id").Str; id != "" && id != "vector" {
		it.Key = id
	}
	text := after("data")
	if text.Exists() {
		it.Time = cmp.Or(parseTime(after("updated_at")), parseTime(after("created_at")), it.Time)
		c.put(it.Record, text.Raw)
		it.Key += " (other fields)"
		texts = slices.DeleteFunc(texts, func(other gjson.Result) bool { return other.Raw == text.Raw })
	}
	c.put(it.Record, `{"id":`+it.get("id").Raw+`,"point":[`+strings.Join(raws(texts), ",")+`]}`)
	c.others(it.Record, without(without(it.members, "point"), "id"))
}
