package connect

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// IsURL reports whether a path names a server.
func IsURL(path string) bool {
	scheme, _, found := strings.Cut(path, "://")
	return found && scheme != "" && !strings.ContainsAny(scheme, `/\. `)
}

// ShownURL returns a URL without anything that could be a credential.
func ShownURL(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || strings.Contains(parsed.Path+parsed.Fragment, "@") || parsed.User == nil && strings.Contains(parsed.RawQuery, "@") {
		// A password with a bare / or # spills into other parts.
		scheme, _, _ := strings.Cut(address, "://")
		return scheme + "://…"
	}
	shown := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: strings.TrimSuffix(parsed.Path, "/")}
	kept := url.Values{}
	for _, name := range []string{"table", "tenant", "database", "search_path"} {
		if values := parsed.Query()[name]; values != nil {
			kept[name] = values
		}
	}
	shown.RawQuery = kept.Encode()
	return shown.String()
}

func (r *reading) remote() error {
	address, err := url.Parse(r.file.address)
	if err != nil || strings.HasSuffix(r.file.Path, "…") {
		return errors.New("the URL is not valid: percent-encode any / # ? or @ in its password")
	}
	// SQLAlchemy names its driver after a plus.
	switch address.Scheme, _, _ = strings.Cut(address.Scheme, "+"); address.Scheme {
	case "postgres", "postgresql":
		return r.postgres(address)
	case "http", "https":
		tables, err := r.apiTables(address)
		if err != nil {
			return err
		}
		return r.into.tables(place{}, tables)
	}
	return errors.New("only postgres://, http:// and https:// URLs can be read; give a file by its path")
}

const (
	pageRows     = 250
	maxPageBytes = 256 << 20
)

// An api is a store's HTTP server.
type api struct {
	*reading
	base string
	// header carries the key, which is in the environment under variable.
	header, variable string
}

// apiTables asks a server what it is before sending any key, so that none goes to the wrong kind.
func (r *reading) apiTables(address *url.URL) ([]table, error) {
	query := address.Query()
	address.RawQuery, address.Fragment = "", ""
	open := api{reading: r, base: strings.TrimSuffix(strings.TrimSuffix(address.String(), "/"), "/api/v1")}
	keyed := func(header, variable string) api { return api{r, open.base, header, variable} }
	root, err := open.call("/", "")
	if failed, unreachable := errors.AsType[*url.Error](err); unreachable {
		return nil, failed.Err
	}
	if strings.Contains(root.Get("title").Str, "qdrant") {
		return keyed("api-key", "QDRANT_API_KEY").qdrant()
	}
	if beat, _ := open.call("/api/v2/heartbeat", ""); beat.Get("nanosecond heartbeat").Exists() {
		return keyed("x-chroma-token", "CHROMA_API_KEY").chroma(query)
	}
	if health, _ := open.call("/health", ""); health.Get("status").Exists() {
		return keyed("X-AMFS-API-Key", "AMFS_API_KEY").amfs(), nil
	}
	// Qdrant Cloud answers nothing without a key.
	if strings.HasSuffix(address.Hostname(), ".qdrant.io") {
		return keyed("api-key", "QDRANT_API_KEY").qdrant()
	}
	return nil, errors.New("no AMFS, Qdrant or Chroma server answers there; give the server's base URL")
}

// call gets a path, or posts body to it.
func (a api) call(path, body string) (gjson.Result, error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(a.ctx, method, a.base+path, strings.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if key := os.Getenv(a.variable); key != "" {
		request.Header.Set(a.header, key)
	}
	// A redirect would carry the key elsewhere.
	client := http.Client{Timeout: 2 * time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		return gjson.Result{}, fmt.Errorf("the server refused access; put a key that may read in %s", a.variable)
	}
	if response.StatusCode != http.StatusOK {
		return gjson.Result{}, fmt.Errorf("the server answered with status %d", response.StatusCode)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes))
	if err != nil {
		return gjson.Result{}, err
	}
	compact, valid := appendJSON(nil, frozen(answer))
	if !valid {
		return gjson.Result{}, errors.New("the server's answer is not JSON")
	}
	return gjson.Parse(frozen(compact)), nil
}

// list calls a path whose answer has an array at field.
func (a api) list(path, body, field string) (answer gjson.Result, rows []gjson.Result, err error) {
	if answer, err = a.call(path, body); err == nil && !answer.Get(field).IsArray() {
		err = errors.New("the server's answer is not the list that was asked for")
	}
	return answer, answer.Get(field).Array(), err
}

// paged streams pages until an empty one, since a server may send fewer rows than it was asked for.
func paged(page func(offset int) ([]string, error)) func(func(string, bool) error) error {
	return func(yield func(string, bool) error) error {
		var previous string
		for offset := 0; ; {
			rows, err := page(offset)
			if err != nil || len(rows) == 0 {
				return err
			}
			if rows[0] == previous {
				return errors.New("the server sends the same page again, so there may be more than was read")
			}
			for _, row := range rows {
				if err := yield(row, false); err != nil {
					return err
				}
			}
			previous, offset = rows[0], offset+len(rows)
		}
	}
}

func raws(results []gjson.Result) []string {
	rows := make([]string, len(results))
	for i, result := range results {
		rows[i] = result.Raw
	}
	return rows
}
