package importer

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// The routes that a Remote calls, below /api/v1. The first takes a Source as JSON. The second takes
// JSON lines compressed with zstd: a Source, and then the events of whole files.
const (
	KnownRoute  = "/imports/known"
	EventsRoute = "/imports/events"
)

const (
	// requestBytes of events are sent as soon as a file ends.
	requestBytes = 4 << 20
	// expansion is how many times the largest request a request may expand to.
	expansion = 32
	// maxEventBytes is more than the largest record, with every character escaped twice.
	maxEventBytes = 16 << 20
)

// A Remote is a server that takes imports.
type Remote struct{ URL, Key string }

func (r Remote) post(ctx context.Context, route, contentType string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(r.URL, "/")+"/api/v1"+route, bytes.NewReader(body))
	if err != nil {
		return errors.New("the server's URL is not valid")
	}
	request.Header.Set("Authorization", "Bearer "+r.Key)
	request.Header.Set("Content-Type", contentType)
	client := http.Client{Timeout: 15 * time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the server: %w", failed.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case gjson.GetBytes(text, "code").Str == neverImportedCode:
		return errNeverImported
	case response.StatusCode != http.StatusOK:
		return fault.New(response.StatusCode, "the server answered %d: %s", response.StatusCode, gjson.GetBytes(text, "detail").Str)
	case json.Unmarshal(text, answer) != nil:
		return errors.New("that is not a mnemowatch server: give its base URL")
	}
	return nil
}

// Begin asks the server what it has of a source.
func (r Remote) Begin(ctx context.Context, source Source) (Session, Known, error) {
	var known Known
	body, err := json.Marshal(source)
	if err == nil {
		err = r.post(ctx, KnownRoute, "application/json", body, &known)
	}
	return &remoteSession{Remote: r, source: append(body, '\n')}, known, err
}

type remoteSession struct {
	Remote
	source []byte
	stored Stored

	// body holds the events not sent yet, which took size bytes before they were compressed.
	body       bytes.Buffer
	compressor *zstd.Encoder
	size       int
}

func (s *remoteSession) Send(ctx context.Context, event Event) error {
	line, err := json.Marshal(event)
	if err != nil {
		return err
	}
	if s.size == 0 {
		s.body.Reset()
		if s.compressor, err = zstd.NewWriter(&s.body, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true)); err != nil {
			return err
		}
		line = append(bytes.Clone(s.source), line...)
	}
	s.size += len(line)
	if _, err = s.compressor.Write(append(line, '\n')); err == nil && event.Close != nil && s.size >= requestBytes {
		_, err = s.Finish(ctx)
	}
	return err
}

func (s *remoteSession) Finish(ctx context.Context) (Stored, error) {
	if s.size == 0 {
		return s.stored, nil
	}
	s.size = 0
	var stored Stored
	err := s.compressor.Close()
	if err == nil {
		err = s.post(ctx, EventsRoute, "application/zstd", s.body.Bytes(), &stored)
	}
	s.stored.add(stored)
	return s.stored, err
}

func (s *Service) beginRemote(ctx context.Context, p rbac.Principal, source Source) (*session, error) {
	if source.Host == "" || source.Location == "" || source.Kind != models.PathOrigin && source.Kind != models.URLOrigin {
		return nil, fault.Invalid("source", "A source needs a host, a location and the kind path or url.")
	}
	return s.begin(ctx, memory.Caller{Principal: p}, source)
}

// Known tells an importer on another machine what is stored of its source. The source's location
// is only a label here: nothing is ever read from it.
func (s *Service) Known(ctx context.Context, p rbac.Principal, source Source) (Known, error) {
	session, err := s.beginRemote(ctx, p, source)
	if err != nil {
		return Known{}, err
	}
	return session.known(ctx)
}

// Receive stores what an importer on another machine sent to EventsRoute.
func (s *Service) Receive(ctx context.Context, p rbac.Principal, body []byte) (Stored, error) {
	malformed := fault.Invalid("body", "The body is not an importer's events. Send it with mnemowatch import --server, of the server's version.")
	expanded, err := zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(16<<20))
	if err != nil {
		return Stored{}, err
	}
	defer expanded.Close()
	limited := &io.LimitedReader{R: expanded, N: expansion * s.Limits.RequestBytes}
	lines := bufio.NewScanner(limited)
	lines.Buffer(nil, maxEventBytes)
	var source Source
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), &source) != nil {
		return Stored{}, malformed
	}
	session, err := s.beginRemote(ctx, p, source)
	for err == nil && lines.Scan() {
		var event Event
		if json.Unmarshal(lines.Bytes(), &event) != nil || event.Open != nil && !event.Open.wellFormed() {
			err = malformed
		} else {
			err = session.Send(ctx, event)
		}
	}
	switch {
	case limited.N == 0:
		return Stored{}, fault.TooLarge("body", "A file is over %d times the limit of a request (--max-request-bytes).", expansion)
	case err != nil:
		return Stored{}, err
	case lines.Err() != nil || session.file != nil:
		return Stored{}, malformed
	}
	return session.Finish(ctx)
}

// wellFormed reports whether the fields that are stored as they are can hold only a digest.
func (o *Opening) wellFormed() bool {
	return len(o.Ref) == 32 && len(o.Stamp) <= 32 && strings.Trim(o.Ref+o.Stamp, "0123456789abcdef") == ""
}
