package shield

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// A section is one file in a snapshot, or one part of a file that is not plain text.
type section struct{ name, part string }

func (s section) String() string {
	if s.part == "" {
		return s.name
	}
	return s.name + " (" + s.part + ")"
}

// A snapshotVisitor hears what a snapshot holds, in order.
type snapshotVisitor interface {
	section(section) error
	// content is the next piece of the section's text.
	content(string) error
	// status says why the section's text is absent or partial.
	status(string) error
}

var (
	errNotSnapshot = errors.New("not a snapshot: it does not start with “" + titlePrefix + "”")
	errCutShort    = errors.New("the snapshot is cut short: its end mark is missing")
)

// readSnapshot streams a snapshot, ours or memory-shield's.
func readSnapshot(ctx context.Context, path string, visitor snapshotVisitor) error {
	parser := snapshotParser{visitor: visitor}
	if err := parser.read(ctx, path); err != nil {
		return fmt.Errorf("%s: %w", printable(path), err)
	}
	return nil
}

type snapshotParser struct {
	visitor snapshotVisitor
	unescaper
	current section

	titled, crlf, versioned, inBody, ended bool
	// midLine says that the next piece continues a line.
	midLine bool
	// held is text that is not content if a structural line follows it.
	held string
}

func (p *snapshotParser) read(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err != nil {
		return cause(err)
	} else if info.IsDir() {
		return errors.New("is a folder: name one snapshot in it")
	}
	var unread error
	skipped := func(skip connect.Skip) {
		if skip.Failed() {
			unread = errors.New(skip.Reason)
		}
	}
	err := connect.Walker{Skipped: skipped}.Walk(ctx, []string{path}, func(file connect.File) error {
		return file.Texts(ctx, func(text connect.Text) error { return p.feed(text.Own()) }, skipped)
	})
	if err := errors.Join(err, unread); err != nil {
		return err
	}
	return p.close()
}

// feed takes the next piece of the snapshot. Only a line too long to be structural may be cut.
func (p *snapshotParser) feed(piece string) error {
	for line := range strings.Lines(piece) {
		line, whole := strings.CutSuffix(line, "\n")
		continued := p.midLine
		p.midLine = !whole
		if whole && p.crlf {
			line = strings.TrimSuffix(line, "\r")
		}
		var err error
		switch {
		case !p.titled:
			err = p.title(line)
		case p.ended && strings.TrimSpace(line) != "":
			err = errors.New("there is text after the snapshot's end mark")
		case !continued && p.structural(line):
			err = p.structure(line)
		case !p.inBody:
			err = p.header(line)
		case !p.ended:
			err = p.text(line, whole)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *snapshotParser) title(line string) error {
	p.titled, p.crlf = strings.HasPrefix(line, titlePrefix), strings.HasSuffix(line, "\r")
	if p.titled && strings.Contains(strings.TrimRight(line, "\r"), "\r") {
		return errors.New("the snapshot's lines end in CR alone: convert them to LF or CRLF")
	}
	if !p.titled && strings.TrimSpace(line) != "" {
		return errNotSnapshot
	}
	return nil
}

func (p *snapshotParser) header(line string) error {
	if version, ok := strings.CutPrefix(strings.TrimSpace(line), formatPrefix); ok {
		if version != formatVersion {
			return fmt.Errorf("the snapshot has format %s, and this build reads format %s: upgrade mnemowatch", shorten(printable(version), 20), formatVersion)
		}
		p.versioned = true
	}
	return nil
}

func (p *snapshotParser) structural(line string) bool {
	if !looksStructural(line) {
		return false
	}
	// memory-shield escapes nothing, so only what it would have written in this place counts.
	switch line = strings.TrimRight(line, " \t\r"); {
	case p.versioned:
		return true
	case strings.HasPrefix(line, filePrefix):
		return strings.HasSuffix(line, markSuffix)
	case line == missingStatus:
		return strings.Contains(p.held, "## ")
	default:
		return p.inBody && p.held == "" && line[0] == '('
	}
}

func (p *snapshotParser) structure(line string) error {
	line = strings.TrimRight(line, " \t\r")
	if line == missingStatus && !p.versioned {
		p.held = p.held[:strings.Index(p.held, "## ")]
		return nil
	}
	if err := p.flush(); err != nil {
		return err
	}
	if name, ok := p.marked(line, filePrefix); ok {
		p.current, p.inBody = section{name: name}, true
		return p.visitor.section(p.current)
	}
	part, isPart := p.marked(line, partPrefix)
	switch {
	case line == endMark:
		p.ended = true
		return nil
	case !p.inBody, line[0] == '<' && !isPart:
		return errors.New("the snapshot is damaged: it has a mark that is incomplete or out of place")
	case isPart:
		p.current.part = part
		return p.visitor.section(p.current)
	default:
		return p.visitor.status(line)
	}
}

func (p *snapshotParser) marked(line, prefix string) (name string, ok bool) {
	name, starts := strings.CutPrefix(line, prefix)
	name, ends := strings.CutSuffix(name, markSuffix)
	if p.versioned {
		name = new(unescaper).unescape(name)
	}
	return name, starts && ends
}

func (p *snapshotParser) text(line string, whole bool) error {
	if p.versioned {
		line = p.unescape(line)
	} else if strings.HasPrefix(line, "## ") && whole {
		// memory-shield writes a missing path as a heading, with the status on the next line.
		err := p.emit(strings.TrimSuffix(p.held, "\n"))
		p.held = p.held[len(strings.TrimSuffix(p.held, "\n")):] + line + "\n"
		return err
	}
	held := p.held
	if p.held = ""; whole {
		p.held = "\n"
	}
	if err := p.emit(held); err != nil {
		return err
	}
	return p.emit(line)
}

// flush ends a section's text, without the newline that belongs to what follows.
func (p *snapshotParser) flush() error {
	held := strings.TrimSuffix(p.held, "\n")
	p.held, p.quoted = "", false
	return p.emit(held)
}

func (p *snapshotParser) emit(text string) error {
	if text == "" {
		return nil
	}
	return p.visitor.content(text)
}

func (p *snapshotParser) close() error {
	switch {
	case !p.titled:
		return errNotSnapshot
	case p.ended:
		return nil
	}
	if err := p.emit(p.held); err != nil || !p.versioned {
		return err
	}
	return errCutShort
}
