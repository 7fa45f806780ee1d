package importer

import (
	"cmp"
	"context"
	"path"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// documentExpansion is how many times the largest request a document may unpack to.
const documentExpansion = 4

// A Document is a file that someone sends. Sending one of the same name again updates it.
type Document struct {
	// Name may be empty or only an extension, and the document is then named after its content.
	Name     string
	Content  []byte
	SourceID string
}

// A Scanned document is in the store, a paragraph or record to an entry.
type Scanned struct {
	OriginID             int64
	Name                 string
	EntityPath, SourceID string
	// Entries counts them all, and Held those that policy keeps from agents.
	Entries, Held int64
	// Skipped says what was not scanned or not stored.
	Skipped []string
	// Findings are the gravest of its OpenFindings.
	Findings     []*models.Finding
	OpenFindings int64
}

// Upload stores a person's document among the imports, where no agent reads it by accident.
func (s *Service) Upload(ctx context.Context, p rbac.Principal, document Document) (*Scanned, error) {
	if err := rbac.Require(ctx, s.DB, p, rbac.Investigate); err != nil {
		return nil, err
	}
	err := s.DB.Write(ctx, func(tx *database.Tx) error {
		namespace, err := models.EnsureNamespace(tx.DB, p.TenantID, DefaultNamespace)
		if err == nil {
			p = p.In(namespace)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.AddDocument(ctx, memory.Caller{Principal: p}, document)
}

// AddDocument scans a document and stores it in the caller's namespace. One with no readable text
// is refused as not scanned.
func (s *Service) AddDocument(ctx context.Context, caller memory.Caller, document Document) (*Scanned, error) {
	source := Source{Kind: models.DocumentsOrigin, Location: "Uploads"}
	if caller.KeyID != 0 {
		source.Location = "Documents from " + caller.Name
	}
	session, err := s.begin(ctx, caller, source)
	if err != nil {
		return nil, err
	}
	name := strings.Trim(path.Clean("/"+strings.ReplaceAll(document.Name, `\`, "/")), "/ ")
	if name == path.Ext(name) {
		name = "document-" + stampOfBytes(s.salt(caller.NamespaceID), document.Content)[:12] + name
	}
	file := connect.Bytes(name, document.Content, time.Now(), documentExpansion*s.Limits.RequestBytes)
	opening := Opening{Ref: s.hashes.ID("document", name, document.SourceID), Name: name, Location: name, Modified: file.ModTime, sourceID: document.SourceID}
	recorder := &documentSession{session: session}
	if _, err := sendFile(ctx, recorder, opening, file, nil, ""); err != nil {
		return nil, err
	}
	if err := session.end(ctx, Ending{}); err != nil {
		return nil, err
	}
	return s.scanned(ctx, recorder.last, session.stored)
}

// A documentSession keeps a document from choosing where its entries go or whose they are.
type documentSession struct {
	*session
	last *fileState
}

func (d *documentSession) Send(ctx context.Context, event Event) error {
	if record := event.Record; record != nil {
		if record.Scope, record.Role = "", ""; d.access.KeyID != 0 {
			record.Author = d.access.AgentID
		}
	}
	if event.Close != nil {
		if d.last = d.file; d.last.Entries == 0 && len(event.Close.Skips) == 0 {
			event.Close.note("no readable text", false)
		}
	}
	return d.session.Send(ctx, event)
}

func (s *Service) scanned(ctx context.Context, file *fileState, stored Stored) (*Scanned, error) {
	const shownFindings = 100
	if file.Entries == 0 {
		return nil, fault.Invalid("file", "Not scanned: %s (%s). Send text, Markdown, HTML, JSON, CSV, DOCX, or a PDF that has a text layer.",
			file.Location, strings.TrimSuffix(cmp.Or(file.Skips.V...), ", not scanned")).WithCode("NOT_SCANNED")
	}
	result := &Scanned{OriginID: file.OriginID, Name: file.Location, EntityPath: file.EntityPath, SourceID: s.Memory.CleanName(file.sourceID), Skipped: file.Skips.V}
	const ofFile = "IN (SELECT id FROM origin_records WHERE file_id = ? AND gone_at = 0)"
	err := s.DB.Read(ctx).Raw(`SELECT count(*), count(*) FILTER (WHERE v.state = 'held') FROM entries e
		JOIN versions v ON v.entry_id = e.id AND v.number = e.latest_number WHERE v.state <> 'gone' AND e.id `+ofFile, file.ID).Row().Scan(&result.Entries, &result.Held)
	switch {
	case err != nil:
		return nil, err
	case result.Entries == 0 && stored.refusal != nil:
		return nil, stored.refusal
	case result.Entries == 0:
		return nil, fault.Conflict("This document was deleted, and cannot be stored again until the namespace is cleared.").WithCode("SOURCE_ID_PURGED")
	}
	open := func() *gorm.DB {
		return models.Of[models.Finding](s.DB.Read(ctx), file.TenantID).Where("closed_at = 0 AND entry_id "+ofFile, file.ID)
	}
	if err := open().Count(&result.OpenFindings).Error; err != nil {
		return nil, err
	}
	result.Findings, err = database.Find[models.Finding](open().Order("severity DESC, id").Limit(shownFindings))
	return result, err
}
