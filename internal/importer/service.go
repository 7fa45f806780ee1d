package importer

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"

	"gorm.io/gorm/clause"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Service stores what importers read, and knows where each entry came from.
type Service struct {
	*core.Core
	hashes *keys.MAC
}

// New makes the service.
func New(store *core.Core) *Service { return &Service{Core: store, hashes: store.Keys.MAC("import")} }

// hash is a keyed hash that is never 0.
func (s *Service) hash(parts ...string) int64 {
	raw := make([][]byte, len(parts))
	for i, part := range parts {
		raw[i] = []byte(part)
	}
	return int64(binary.BigEndian.Uint64(s.hashes.Sum(raw...)) | 1)
}

// As returns the service as a destination for the operator.
func (s *Service) As(p rbac.Principal) Destination { return local{s, p} }

type local struct {
	*Service
	p rbac.Principal
}

func (l local) Begin(ctx context.Context, source Source) (Session, Known, error) {
	session, err := l.begin(ctx, memory.Caller{Principal: l.p}, source)
	if err != nil {
		return nil, Known{}, err
	}
	known, err := session.known(ctx)
	return session, known, err
}

const neverImportedCode = "NEVER_IMPORTED"

// errNeverImported says that an absent source has nothing to record.
var errNeverImported = fault.NotFound("source").WithCode(neverImportedCode)

func (s *Service) begin(ctx context.Context, caller memory.Caller, source Source) (*session, error) {
	access, err := s.Memory.Admit(ctx, caller, rbac.WriteMemory)
	if err != nil {
		return nil, err
	}
	session := s.newSession(access, source.Host)
	origin := &models.Origin{
		TenantID: access.TenantID, NamespaceID: access.NamespaceID, Generation: access.Generation,
		Identity: s.hashes.ID("origin", session.owner, string(source.Kind), source.Location),
		Kind:     source.Kind, Host: s.Memory.CleanName(source.Host), Location: s.Memory.CleanName(source.Location), WriteBack: source.WriteBack,
	}
	find := func() ([]*models.Origin, error) {
		return database.Find[models.Origin](models.Of[models.Origin](s.DB.Read(ctx), access.TenantID).Where("identity = ?", origin.Identity))
	}
	stored, err := find()
	if err == nil && len(stored) == 0 {
		if source.Absent {
			return nil, errNeverImported
		}
		if err = s.DB.Write(ctx, func(tx *database.Tx) error { return createOrigin(tx, access, *origin) }); err == nil {
			stored, err = find()
		}
	}
	if err != nil {
		return nil, err
	}
	origin.ID, session.origin = stored[0].ID, origin
	return session, nil
}

func (s *Service) newSession(access *memory.Access, host string) *session {
	f := access.Fence
	fence := fmt.Sprintf("%d %d %q", f.NamespaceID, f.Generation, f.UserPartition)
	// One key's files are never another's, so no laptop can declare another's entries gone.
	return &session{Service: s, access: access, fence: fence, owner: fmt.Sprintf("%s %d %q", fence, access.KeyLineage, host)}
}

func createOrigin(tx *database.Tx, access *memory.Access, origin models.Origin) error {
	if err := access.Hold(tx); err != nil {
		return err
	}
	cleared := models.Of[models.Origin](tx.DB, origin.TenantID).Where("namespace_id = ? AND generation < ?", origin.NamespaceID, origin.Generation)
	if err := cleared.Delete(nil).Error; err != nil {
		return err
	}
	return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&origin).Error
}

func (s *Service) salt(namespaceID int64) string {
	return s.hashes.ID("salt", strconv.FormatInt(namespaceID, 10))
}
