package api

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type entryList struct {
	Entries []amfs.Entry `json:"entries"`
	Total   int64        `json:"total"`
}

type entryHistory struct {
	EntityPath   string       `json:"entity_path"`
	Key          string       `json:"key"`
	VersionCount int          `json:"version_count"`
	Versions     []amfs.Entry `json:"versions"`
}

type entryRoutes struct{ memory *memory.Service }

// reading describes a route by which agents read memory.
func reading(path, summary string, response any, query ...string) Route {
	return Route{Method: http.MethodGet, Path: V1 + path, Permission: rbac.ReadMemory, Summary: summary, Tag: "Memory", Response: response, Query: query}
}

// MountEntries mounts the routes by which agents write and read entries.
func MountEntries(a *API, store *memory.Service) {
	r := entryRoutes{store}
	a.Raw(Route{Method: http.MethodPost, Path: V1 + "/entries", Permission: rbac.WriteMemory, Summary: "Write a version of an entry", Tag: "Memory",
		Request: amfs.WriteRequest{}, Response: amfs.Entry{}}, r.write)
	a.Raw(Route{Method: http.MethodPost, Path: V1 + "/search", Permission: rbac.ReadMemory, Summary: "Search entries", Tag: "Memory",
		Request: amfs.SearchRequest{}, Response: []amfs.Entry{}}, r.search)
	a.Raw(reading("/entries/{path_and_key...}", "Read an entry", amfs.Entry{}), r.read)
	a.Raw(reading("/entry", "Read an entry whose key has slashes", amfs.Entry{}, "entity_path", "key"), r.read)
	a.Raw(reading("/entries", "List entries", entryList{}, "entity_path", "include_superseded", "limit", "offset", "sort", "fields"), r.list)
	a.Raw(reading("/history/{path_and_key...}", "List an entry's versions", entryHistory{}, "since", "until"), r.history)
	a.Raw(reading("/briefing", "Sum up entity paths", amfs.Briefing{}, "entity_path", "agent_id", "limit"), r.briefing)
	a.Raw(reading("/stats", "Count entries", amfs.Stats{}), r.stats)
}

func (r entryRoutes) write(c echo.Context, p rbac.Principal) error {
	var request amfs.WriteRequest
	if err := Decode(c, &request); err != nil {
		return err
	}
	write, err := request.Write()
	if err != nil {
		return err
	}
	caller := Caller(c, p, request.AgentID, request.SessionID)
	caller.Partition = cmp.Or(request.UserPartition, caller.Partition)
	written, err := r.memory.Write(c.Request().Context(), caller, write)
	if err != nil {
		return err
	}
	return answer(c, amfs.EntryWritten(written))
}

// namesIn returns the entries that a URL could mean.
func namesIn(c echo.Context) ([]memory.Name, error) {
	names := memory.Readings(Segments(c))
	if path, key := c.QueryParam("entity_path"), c.QueryParam("key"); path != "" && key != "" {
		names = []memory.Name{{EntityPath: path, Key: key}}
	}
	if len(names) == 0 {
		return nil, fault.Invalid("key", "Name both an entity_path and a key.")
	}
	return names, amfs.CheckBranch(c.QueryParam("branch"))
}

func (r entryRoutes) read(c echo.Context, p rbac.Principal) error {
	names, err := namesIn(c)
	if err != nil {
		return err
	}
	served, err := r.memory.Read(c.Request().Context(), Caller(c, p, "", ""), names...)
	switch {
	case err != nil:
		return err
	case served == nil:
		return answer(c, amfs.NotFound(names[0]))
	}
	return answer(c, amfs.EntryOf(*served))
}

func (r entryRoutes) history(c echo.Context, p rbac.Principal) error {
	query := queryReader{Context: c}
	since, until := query.time("since"), query.time("until")
	names, err := namesIn(c)
	if err = cmp.Or(err, query.err); err != nil {
		return err
	}
	served, err := r.memory.History(c.Request().Context(), Caller(c, p, "", ""), since, until, names...)
	if err != nil {
		return err
	}
	history := entryHistory{names[0].EntityPath, names[0].Key, len(served), amfs.EntriesOf(served)}
	if len(served) > 0 {
		history.EntityPath, history.Key = served[0].Entry.EntityPath, served[0].Entry.Key
	}
	return answer(c, history)
}

func (r entryRoutes) list(c echo.Context, p rbac.Principal) error {
	query := queryReader{Context: c}
	listing := memory.Listing{
		EntityPath: c.QueryParam("entity_path"), Superseded: query.flag("include_superseded"), Limit: query.count("limit"), Offset: query.count("offset"),
		Sort: c.QueryParam("sort"), NoValues: c.QueryParam("fields") == "meta",
	}
	if err := cmp.Or(query.err, amfs.CheckBranch(c.QueryParam("branch"))); err != nil {
		return err
	}
	served, total, err := r.memory.List(c.Request().Context(), Caller(c, p, "", ""), listing)
	if err != nil {
		return err
	}
	return answer(c, entryList{amfs.EntriesOf(served), total})
}

func (r entryRoutes) search(c echo.Context, p rbac.Principal) error {
	var request amfs.SearchRequest
	if err := Decode(c, &request); err != nil {
		return err
	}
	search, err := request.Search()
	if err != nil {
		return err
	}
	caller := Caller(c, p, "", "")
	caller.Partition = cmp.Or(request.UserPartition, caller.Partition)
	served, err := r.memory.Search(c.Request().Context(), caller, search)
	if err != nil {
		return err
	}
	return answer(c, amfs.EntriesOf(served))
}

func (r entryRoutes) briefing(c echo.Context, p rbac.Principal) error {
	query := queryReader{Context: c}
	limit := query.count("limit")
	if query.err != nil {
		return query.err
	}
	caller := Caller(c, p, "", "")
	caller.AgentID = cmp.Or(caller.AgentID, c.QueryParam("agent_id"))
	digests, err := r.memory.Briefing(c.Request().Context(), caller, c.QueryParam("entity_path"), limit)
	if err != nil {
		return err
	}
	return answer(c, amfs.BriefingOf(digests))
}

func (r entryRoutes) stats(c echo.Context, p rbac.Principal) error {
	tallies, err := r.memory.Stats(c.Request().Context(), Caller(c, p, "", ""))
	if err != nil {
		return err
	}
	return answer(c, amfs.StatsOf(tallies))
}
