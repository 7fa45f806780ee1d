package auditlog

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mnemowatch/mnemowatch/internal/signed"
)

// A Report describes an export that verified.
type Report struct {
	// Checkpoint is the export's header.
	Checkpoint
	Checkpoints int
	// LongestWait is the longest that an event lay unsealed, open to change.
	LongestWait time.Duration
}

// A Break is where an export stops being what the server signed.
type Break struct {
	// Line counts the export's records from 1.
	Line   int
	Reason string
}

func (b *Break) Error() string { return fmt.Sprintf("line %d: %s", b.Line, b.Reason) }

type verifier struct {
	Report
	key          ed25519.PublicKey
	earlier      *Checkpoint
	head, sealed Head
	// oldest is the time of the oldest event since the last checkpoint.
	oldest string
}

// Verify checks an export, in constant memory. If an earlier export's header is given, the log
// must still begin with all that it held then.
func Verify(key ed25519.PublicKey, export io.Reader, earlier *Checkpoint) (Report, error) {
	v, records := verifier{key: key, earlier: earlier}, jsontext.NewDecoder(export)
	for line := 1; ; line++ {
		record, err := records.ReadValue()
		_, malformed := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case malformed:
			err = errors.New("it is not valid JSON: the file was cut short or edited")
		case errors.Is(err, io.EOF):
			if err = v.finish(); err == nil {
				return v.Report, nil
			}
		case err != nil:
			return Report{}, err
		case line == 1:
			err = v.header(record)
		default:
			err = v.record(record)
		}
		if err != nil {
			return Report{}, &Break{line, err.Error()}
		}
	}
}

func (v *verifier) open(record []byte, kind string) (checkpoint Checkpoint, err error) {
	envelope, err := signed.Verify(v.key, record)
	if err != nil {
		return checkpoint, err
	}
	if envelope.Kind != kind {
		return checkpoint, fmt.Errorf("it is an %s where an %s belongs: lines were removed or moved", envelope.Kind, kind)
	}
	err = json.Unmarshal(record, &checkpoint)
	return checkpoint, err
}

func (v *verifier) header(record []byte) (err error) {
	if v.Checkpoint, err = v.open(record, exportKind); err != nil || v.earlier == nil {
		return err
	}
	if v.earlier.Tenant != v.Tenant {
		return fmt.Errorf("it is tenant %q's log, and the earlier export is tenant %q's", v.Tenant, v.earlier.Tenant)
	}
	if v.earlier.Events > v.Events {
		return fmt.Errorf("it has %d events, and the earlier export had %d: events were removed, or the files are the wrong way round", v.Events, v.earlier.Events)
	}
	return nil
}

func (v *verifier) record(record []byte) error {
	var line eventLine
	if json.Unmarshal(record, &line, json.RejectUnknownMembers(true)) != nil || line.Kind != eventKind {
		return v.checkpoint(record)
	}
	v.head.add(line.Event)
	v.oldest = min(cmp.Or(v.oldest, line.At), line.At)
	switch {
	case line.Number != v.head.Events:
		return fmt.Errorf("it holds event %d where event %d belongs: events were removed, added or reordered", line.Number, v.head.Events)
	case line.Hash != v.head.Hash:
		return fmt.Errorf("event %d does not match its hash: it was altered", line.Number)
	case v.earlier != nil && v.earlier.Events == v.head.Events && v.earlier.Head != v.head:
		return fmt.Errorf("the first %d events are not those of the earlier export: the log was rewritten in between", line.Number)
	}
	return nil
}

func (v *verifier) checkpoint(record []byte) error {
	checkpoint, err := v.open(record, checkpointKind)
	if err != nil {
		return fmt.Errorf("it is neither an event nor a sound checkpoint: %w", err)
	}
	span := fmt.Sprintf("between event %d and the checkpoint of %s", v.sealed.Events, checkpoint.SignedAt.Format(time.RFC3339))
	switch {
	case checkpoint.Tenant != v.Tenant:
		return errors.New("it is another tenant's checkpoint")
	case checkpoint.Events > v.head.Events:
		return fmt.Errorf("events were removed %s (%d missing)", span, checkpoint.Events-v.head.Events)
	case checkpoint.Events < v.head.Events:
		return fmt.Errorf("events were added or moved %s (%d too many)", span, v.head.Events-checkpoint.Events)
	case checkpoint.Hash != v.head.Hash:
		return fmt.Errorf("events were altered or reordered %s", span)
	case checkpoint.Number != v.Checkpoints+1:
		return fmt.Errorf("it is checkpoint %d where checkpoint %d belongs: one was removed or repeated", checkpoint.Number, v.Checkpoints+1)
	}
	if oldest, err := time.Parse(timeLayout, v.oldest); err == nil {
		v.LongestWait = max(v.LongestWait, checkpoint.SignedAt.Sub(oldest))
	}
	v.sealed, v.oldest = v.head, ""
	v.Checkpoints++
	return nil
}

func (v *verifier) finish() error {
	switch {
	case v.SignedAt.IsZero():
		return errors.New("the file is empty")
	case v.head.Events > v.Events:
		return fmt.Errorf("events were added after event %d, the last that was signed", v.Events)
	case v.head != v.Head || v.sealed != v.Head:
		return fmt.Errorf("the export ends early: %d of its %d events are under a checkpoint", v.sealed.Events, v.Events)
	}
	return nil
}
