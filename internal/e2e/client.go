package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/tidwall/gjson"
)

// A Client calls one server. It keeps cookies and follows no redirect.
type Client struct {
	URL  string
	Key  string
	HTTP *http.Client
	// Header is sent with every request.
	Header http.Header

	t testing.TB
}

// Anonymous returns a client with no key and no session.
func (s *Server) Anonymous() *Client {
	jar, _ := cookiejar.New(nil)
	return &Client{URL: s.URL, Header: http.Header{}, t: s.t, HTTP: &http.Client{
		Jar: jar, Timeout: Patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// WithKey returns a client that sends an API key.
func (s *Server) WithKey(key string) *Client {
	client := s.Anonymous().With("Authorization", "Bearer "+key)
	client.Key = key
	return client
}

// SignIn returns a client with a session.
func (s *Server) SignIn(email, password string) *Client {
	s.t.Helper()
	client := s.Anonymous()
	client.Form("/login", url.Values{"email": {email}, "password": {password}}).Want(http.StatusSeeOther)
	return client
}

// With returns a copy of the client that also sends a header.
func (c *Client) With(name, value string) *Client {
	copied := *c
	copied.Header = c.Header.Clone()
	copied.Header.Set(name, value)
	return &copied
}

// Get fetches a path.
func (c *Client) Get(path string) *Response {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil)
}

// Post sends a body as Do does.
func (c *Client) Post(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body)
}

// Form submits a form.
func (c *Client) Form(path string, fields url.Values) *Response {
	c.t.Helper()
	return c.With("Content-Type", "application/x-www-form-urlencoded").Post(path, fields.Encode())
}

// Do sends a request. A string or a reader is sent as it is, and any other body as JSON.
func (c *Client) Do(method, path string, body any) *Response {
	c.t.Helper()
	response, err := c.Try(method, path, body)
	if err != nil {
		c.t.Fatal(err)
	}
	return response
}

// Try is Do for a server that may be gone, and for other goroutines than the test's.
func (c *Client) Try(method, path string, body any) (*Response, error) {
	var content io.Reader
	switch body := body.(type) {
	case nil:
	case string:
		content = strings.NewReader(body)
	case io.Reader:
		content = body
	default:
		encoded, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		content = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, content)
	if err != nil {
		return nil, err
	}
	if request.Header = c.Header.Clone(); body != nil && request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	return &Response{Status: response.StatusCode, Header: response.Header, Body: string(answer), request: method + " " + path, t: c.t}, nil
}

// A Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   string

	request string
	t       testing.TB
}

// Want fails the test unless the answer has this status and holds each text.
func (r *Response) Want(status int, texts ...string) *Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: status %d, want %d: %.2000s", r.request, r.Status, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			r.t.Fatalf("%s: no %q in %.6000s", r.request, text, r.Body)
		}
	}
	return r
}

// JSON picks a part of the body by a gjson path, such as "findings.0.id".
func (r *Response) JSON(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Find picks elements of a page by a CSS selector.
func (r *Response) Find(selector string) *goquery.Selection {
	r.t.Helper()
	document, err := goquery.NewDocumentFromReader(strings.NewReader(r.Body))
	if err != nil {
		r.t.Fatal(err)
	}
	return document.Find(selector)
}
