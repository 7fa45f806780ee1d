package cli

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mnemowatch/mnemowatch/internal/auditlog"
	"github.com/mnemowatch/mnemowatch/internal/signed"
)

// maxDocumentBytes bounds a key, a receipt or an export's header.
const maxDocumentBytes = 16 << 20

// verifyCommands check what the server signed.
type verifyCommands struct {
	Verify verifyCommand `cmd:"" help:"Check a receipt or an audit export, offline."`
}

type verifyCommand struct {
	File      string `arg:"" help:"A receipt, or an export of the audit log."`
	PublicKey string `required:"" placeholder:"FILE" help:"The server's public key, saved from /api/v1/signing-key."`
	Extends   string `placeholder:"FILE" help:"An earlier audit export, all of which this one must begin with."`
}

func (*verifyCommand) Help() string {
	return `The exit status is 0 only if the file is exactly what the server signed.

Example:

	curl -o signing-key.pem http://127.0.0.1:8741/api/v1/signing-key
	mnemowatch verify audit.jsonl --public-key signing-key.pem`
}

func (c *verifyCommand) Run(console *console) error {
	var key ed25519.PublicKey
	err := readSaved(c.PublicKey, func(text io.Reader) error {
		encoded, err := io.ReadAll(io.LimitReader(text, maxDocumentBytes))
		if err == nil {
			key, err = signed.DecodeKey(encoded)
		}
		return err
	})
	if err != nil {
		return err
	}
	var earlier *auditlog.Checkpoint
	if c.Extends != "" {
		err = readSaved(c.Extends, func(text io.Reader) error {
			report, err := auditlog.Verify(key, text, nil)
			earlier = &report.Checkpoint
			return err
		})
		if err != nil {
			return err
		}
	}
	return readSaved(c.File, func(text io.Reader) error { return verifyFile(console.Out, key, text, earlier) })
}

// asSaved reads text as a browser, an editor or PowerShell saved it, in UTF-8 or UTF-16.
func asSaved(text io.Reader) io.Reader {
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop))
}

func readSaved(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := read(asSaved(file)); err != nil {
		return fmt.Errorf("%s is not valid: %w", path, err)
	}
	return nil
}

func verifyFile(out io.Writer, key ed25519.PublicKey, text io.Reader, earlier *auditlog.Checkpoint) error {
	var start bytes.Buffer
	values := jsontext.NewDecoder(io.TeeReader(io.LimitReader(text, maxDocumentBytes), &start))
	document, err := values.ReadValue()
	var first struct {
		Kind    string
		Receipt json.RawMessage
	}
	if err != nil || json.Unmarshal(document, &first) != nil {
		return errors.New("it is neither a receipt nor an audit export: it does not begin with a sound JSON object")
	}
	if auditlog.IsLine(first.Kind) || earlier != nil {
		report, err := auditlog.Verify(key, io.MultiReader(&start, text), earlier)
		if err == nil {
			printAuditReport(out, report, earlier)
		}
		return err
	}
	what := ""
	if first.Kind == "" && first.Receipt != nil {
		// The whole answer to a deletion was saved, of which only the receipt is signed.
		document, what = jsontext.Value(first.Receipt), `the "receipt" field, and only that, is `
	}
	envelope, err := signed.Verify(key, document)
	if err != nil {
		return err
	}
	if _, err := values.ReadValue(); !errors.Is(err, io.EOF) {
		return errors.New("something that is not signed follows the document")
	}
	fmt.Fprintf(out, "Valid: %sa %s signed by key %s, unchanged.\n", what, envelope.Kind, envelope.KeyID)
	return nil
}

func printAuditReport(out io.Writer, report auditlog.Report, earlier *auditlog.Checkpoint) {
	fmt.Fprintf(out, "Valid: the audit log of tenant %s as of %s, with %s under %s.\n", report.Tenant, report.SignedAt.Format(time.RFC3339),
		english.Plural(int(report.Events), "event", ""), english.Plural(report.Checkpoints, "signed checkpoint", ""))
	fmt.Fprintf(out, "The longest that an event waited to be signed was %s.\n", report.LongestWait.Round(time.Second))
	if earlier != nil {
		fmt.Fprintf(out, "It begins with the earlier export's %s.\n", english.Plural(int(earlier.Events), "event", ""))
	}
}
