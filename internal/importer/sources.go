package importer

import (
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Status is a source, and how its last reading went.
type Status struct {
	*models.Origin
	Namespace string
	// Stores names the programs or formats that were recognised.
	Stores []string
	Totals
}

// Totals add up a source's files.
type Totals struct {
	// Of its Files, SkippedFiles were not all read as usual, and FailedFiles may have had text missed.
	Files, SkippedFiles, FailedFiles int64
	// Of its Entries, Authored name who wrote them and Rated have a confidence.
	Entries, Authored, Rated int64
}

// Incomplete reports whether text may have been missed.
func (s *Status) Incomplete() bool { return s.Failed || s.FailedFiles > 0 }

// Sources lists a tenant's sources, the last read first.
func (s *Service) Sources(ctx context.Context, p rbac.Principal) ([]*Status, error) {
	return s.statuses(ctx, p, models.Of[models.Origin](s.DB.Read(ctx), p.TenantID))
}

func (s *Service) statuses(ctx context.Context, p rbac.Principal, query *gorm.DB) (statuses []*Status, err error) {
	if err := rbac.Require(ctx, s.DB, p, rbac.Investigate); err != nil {
		return nil, err
	}
	origins, err := database.Find[models.Origin](query.
		Where("generation = (SELECT generation FROM namespaces WHERE namespaces.id = origins.namespace_id)").Order("read_at DESC, id"))
	for _, origin := range origins {
		status := &Status{Origin: origin}
		if err := s.total(ctx, status); err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	return statuses, err
}

func (s *Service) files(ctx context.Context, origin *models.Origin) *gorm.DB {
	return models.Of[models.OriginFile](s.DB.Read(ctx), origin.TenantID).Where("origin_id = ? AND NOT gone", origin.ID)
}

const hasSkips = "skips <> 'null'"

func (s *Service) total(ctx context.Context, status *Status) error {
	var byStore []struct {
		Store string
		Totals
	}
	err := s.files(ctx, status.Origin).Select(`store, count(*) AS files, count(*) FILTER (WHERE ` + hasSkips + `) AS skipped_files,
		count(*) FILTER (WHERE failed) AS failed_files, CAST(sum(entries) AS BIGINT) AS entries, CAST(sum(authored) AS BIGINT) AS authored,
		CAST(sum(rated) AS BIGINT) AS rated`).Group("store").Order("entries DESC, store").Scan(&byStore).Error
	if err != nil {
		return err
	}
	for _, row := range byStore {
		status.Files, status.SkippedFiles, status.FailedFiles = status.Files+row.Files, status.SkippedFiles+row.SkippedFiles, status.FailedFiles+row.FailedFiles
		status.Entries, status.Authored, status.Rated = status.Entries+row.Entries, status.Authored+row.Authored, status.Rated+row.Rated
		if row.Store != "" {
			status.Stores = append(status.Stores, row.Store)
		}
	}
	if known := slices.DeleteFunc(slices.Clone(status.Stores), connect.IsGeneric); len(known) > 0 {
		status.Stores = known
	}
	return models.Of[models.Namespace](s.DB.Read(ctx), status.TenantID).Where("id = ?", status.NamespaceID).Select("name").Row().Scan(&status.Namespace)
}

// FilesPerPage is how many of a source's files are listed at once.
const FilesPerPage = 50

// A Detail is a source with a page of its files, those with problems first.
type Detail struct {
	*Status
	OpenFindings int64
	Page         []*models.OriginFile
}

// Source returns one of a tenant's sources, with its files from an offset on.
func (s *Service) Source(ctx context.Context, p rbac.Principal, id int64, offset int) (*Detail, error) {
	statuses, err := s.statuses(ctx, p, models.Of[models.Origin](s.DB.Read(ctx), p.TenantID).Where("id = ?", id))
	if err != nil {
		return nil, err
	}
	if len(statuses) == 0 {
		return nil, fault.NotFound("source")
	}
	detail := &Detail{Status: statuses[0]}
	err = models.Of[models.Finding](s.DB.Read(ctx), p.TenantID).Where(`closed_at = 0 AND EXISTS (SELECT 1 FROM origin_records r
		JOIN origin_files f ON f.id = r.file_id WHERE r.id = findings.entry_id AND f.origin_id = ?)`, id).Count(&detail.OpenFindings).Error
	if err != nil {
		return nil, err
	}
	detail.Page, err = database.Find[models.OriginFile](s.files(ctx, detail.Origin).Order("failed DESC, " + hasSkips + " DESC, entity_path").Offset(max(offset, 0)).Limit(FilesPerPage))
	return detail, err
}
