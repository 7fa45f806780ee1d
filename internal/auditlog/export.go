package auditlog

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/mnemowatch/mnemowatch/internal/audit"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Export writes the tenant's whole log as JSON lines, for Verify. It gives the rows as they are
// stored, so that tampering with the database shows in the export.
func (s *Service) Export(ctx context.Context, p rbac.Principal, to io.Writer) error {
	sealed, err := s.sealFor(ctx, p, "audit.exported")
	if err != nil {
		return err
	}
	return s.write(ctx, p.TenantID, sealed, to)
}

// Check verifies the stored log, as an outsider would its export. A *Break says what is wrong with it.
func (s *Service) Check(ctx context.Context, p rbac.Principal) (Report, error) {
	sealed, err := s.sealFor(ctx, p, "audit.checked")
	if err != nil {
		return Report{}, err
	}
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(s.write(ctx, p.TenantID, sealed, to)) }()
	return Verify(s.PublicKey(), from, nil)
}

func (s *Service) sealFor(ctx context.Context, p rbac.Principal, action string) (int64, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return 0, err
	}
	if err := s.db.Write(ctx, func(tx *database.Tx) error { return audit.Record(tx, p.Did(action, "audit log", "")) }); err != nil {
		return 0, err
	}
	return s.Seal(ctx)
}

func (s *Service) write(ctx context.Context, tenantID, sealed int64, to io.Writer) error {
	end, err := latest(s.db.Read(ctx).Where("last_event_id <= ?", sealed), tenantID)
	if err != nil {
		return err
	}
	header, err := s.sign(exportKind, end)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(to, 64<<10)
	fmt.Fprintf(out, "%s\n", header)
	lines, head := json.NewEncoder(out), Head{}
	// From below zero, so that no id can hide a planted row.
	for after := int64(math.MinInt64); after < sealed; {
		events, checkpoints, upTo, err := s.readBatch(ctx, tenantID, after, sealed)
		if err != nil {
			return err
		}
		for len(events)+len(checkpoints) > 0 {
			if len(events) > 0 && (len(checkpoints) == 0 || events[0].ID <= checkpoints[0].LastEventID) {
				event := EventOf(events[0])
				head.add(event)
				err, events = lines.Encode(eventLine{eventKind, head.Events, event, head.Hash}), events[1:]
			} else {
				_, err = fmt.Fprintln(out, checkpoints[0].Document)
				checkpoints = checkpoints[1:]
			}
			if err != nil {
				return err
			}
		}
		after = upTo
	}
	return out.Flush()
}

// readBatch reads the next events, and the checkpoints among them. No query stays open while a
// slow client reads.
func (s *Service) readBatch(ctx context.Context, tenantID, after, sealed int64) (events []*models.AuditEvent, checkpoints []*models.AuditCheckpoint, upTo int64, err error) {
	events, err = database.Find[models.AuditEvent](models.Of[models.AuditEvent](s.db.Read(ctx), tenantID).
		Where("id > ? AND id <= ?", after, sealed).Order("id").Limit(batchSize))
	if upTo = sealed; len(events) == batchSize {
		upTo = events[batchSize-1].ID
	}
	checkpoints, checkpointErr := database.Find[models.AuditCheckpoint](models.Of[models.AuditCheckpoint](s.db.Read(ctx), tenantID).
		Where("last_event_id > ? AND last_event_id <= ?", after, upTo).Order("last_event_id"))
	return events, checkpoints, upTo, errors.Join(err, checkpointErr)
}
