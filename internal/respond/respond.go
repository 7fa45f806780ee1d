// Package respond finds what a bad entry or a compromised agent touched, and takes it back.
package respond

import (
	"context"
	"database/sql"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Service serves those who may investigate.
type Service struct {
	store *core.Core
	// Bounds keep one blast radius quick.
	Bounds Bounds
}

// Bounds say where a blast radius stops. One that reaches any of them says so.
type Bounds struct {
	Hops, Copies, Followed, Outcomes int
	// Reads bounds the rows of reads, and of lists, that are looked at.
	Reads int
	// AfterRead is how many of an agent's writes, at least, are looked at after each read.
	AfterRead int
	// Bytes bounds the text that is loaded and compared.
	Bytes int
}

// New makes the service.
func New(store *core.Core) *Service {
	return &Service{store, Bounds{Hops: 25, Copies: 5000, Followed: 2000, Outcomes: 2000, Reads: 200_000, AfterRead: 1000, Bytes: 128 << 20}}
}

func (s *Service) authorise(ctx context.Context, p rbac.Principal) error {
	return rbac.Require(ctx, s.store.DB, p, rbac.Investigate)
}

// rowsOf runs a kept statement that selects database.Columns of T.
func rowsOf[T any](db database.Reader, query string, args ...any) (found []*T, err error) {
	err = db.Each(query, args, func(row *sql.Rows) error {
		found = append(found, new(T))
		return row.Scan(database.Targets(found[len(found)-1])...)
	})
	return found, err
}
