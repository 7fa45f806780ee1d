package mcp

import (
	"context"
	"encoding/json"

	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/purge"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/seal"
)

// Services are what the tools call.
type Services struct {
	Memory *memory.Service
	Recall *recall.Service
	Purge  *purge.Service
}

func (s *Server) addMemoryTools(services Services) {
	add(s, tool{"remember", "add_memory", "Store a text for later recall. Secrets in it are masked.", adds}, services.Recall.Remember)
	add(s, tool{"recall", "search_memory", "Answer a question from memory, with evidence. Answers UNKNOWN if nothing stored supports it.", reads}, services.Recall.Recall)
	add(s, tool{"read", "", "Read the whole text of sources that recall cited.", reads}, services.Recall.Read)
	add(s, tool{"status", "", "Learn whether sources can be recalled.", reads}, services.Recall.Status)
	add(s, tool{"delete", "delete_memory", "Delete a source or an entry for good, and get a signed receipt.", destroys}, services.Purge.Delete)
}

func (s *Server) addAMFSTools(store *memory.Service) {
	t := amfsTools{store}
	add(s, tool{"amfs_write", "", "Write a new version of the entry at an entity path and key. A value that is valid JSON is stored as JSON.", adds}, t.write)
	add(s, tool{"amfs_read", "", "Read the entry at an entity path and key.", reads}, t.read)
	add(s, tool{"amfs_search", "", "Find the entries that hold every word of a query. agent_id keeps those that one agent wrote.", reads}, t.search)
	add(s, tool{"amfs_briefing", "", "Sum up what is known about an entity path, before starting work on it.", reads}, t.briefing)
}

type amfsTools struct{ memory *memory.Service }

type writtenEntry struct {
	Entry amfs.Entry `json:"entry"`
}

func (t amfsTools) write(ctx context.Context, caller memory.Caller, request amfs.WriteRequest) (*writtenEntry, error) {
	if inner := []byte(seal.Text(request.Value)); json.Valid(inner) {
		request.Value = inner
	}
	write, err := request.Write()
	if err != nil {
		return nil, err
	}
	written, err := t.memory.Write(ctx, as(caller, request.AgentID, request.SessionID, request.UserPartition), write)
	if err != nil {
		return nil, err
	}
	return &writtenEntry{amfs.EntryWritten(written)}, nil
}

type entryName struct {
	EntityPath string `json:"entity_path"`
	Key        string `json:"key"`
	recall.Asker
}

// read returns an amfs.Entry or an amfs.Missing.
func (t amfsTools) read(ctx context.Context, caller memory.Caller, request entryName) (any, error) {
	if request.EntityPath == "" || request.Key == "" {
		return nil, fault.Invalid("key", "Name both an entity_path and a key.")
	}
	name := memory.Name{EntityPath: request.EntityPath, Key: request.Key}
	served, err := t.memory.Read(ctx, as(caller, request.AgentID, "", request.UserPartition), name)
	if err != nil || served == nil {
		return amfs.NotFound(name), err
	}
	return amfs.EntryOf(*served), nil
}

type foundEntries struct {
	Status  string       `json:"status,omitempty"`
	Count   int          `json:"count"`
	Entries []amfs.Entry `json:"entries"`
}

func (t amfsTools) search(ctx context.Context, caller memory.Caller, request amfs.SearchRequest) (*foundEntries, error) {
	search, err := request.Search()
	if err != nil {
		return nil, err
	}
	served, err := t.memory.Search(ctx, as(caller, "", "", request.UserPartition), search)
	found := &foundEntries{Count: len(served), Entries: amfs.EntriesOf(served)}
	if found.Count == 0 {
		found.Status = "empty"
	}
	return found, err
}

type briefingRequest struct {
	EntityPath string `json:"entity_path,omitempty"`
	Limit      int    `json:"limit,omitempty"`
	recall.Asker
}

func (t amfsTools) briefing(ctx context.Context, caller memory.Caller, request briefingRequest) (amfs.Briefing, error) {
	digests, err := t.memory.Briefing(ctx, as(caller, request.AgentID, "", request.UserPartition), request.EntityPath, request.Limit)
	return amfs.BriefingOf(digests), err
}
