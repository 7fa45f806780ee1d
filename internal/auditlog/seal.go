package auditlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/jobs"
	"github.com/mnemowatch/mnemowatch/internal/signed"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	sealEvery = 5 * time.Second
	// batchSize is how many events are read at a time, and so the most under one checkpoint.
	batchSize = 2000
	sealLock  = 0x6175646974
)

type sealArgs struct{}

func (sealArgs) Kind() string { return "audit.seal" }

// InsertOpts allows no retry: the next run is seconds away.
func (sealArgs) InsertOpts() river.InsertOpts { return river.InsertOpts{MaxAttempts: 1} }

// RegisterWorkers has the queue seal new events every few seconds.
func (s *Service) RegisterWorkers(queue *jobs.Queue) {
	river.AddWorker(queue.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[sealArgs]) error {
		// Each run ends before the next begins, which takes up whatever is left.
		ctx, cancel := context.WithTimeout(ctx, sealEvery)
		defer cancel()
		if _, err := s.Seal(ctx); !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return err
		}
		return nil
	}))
	queue.Every(sealEvery, sealArgs{})
}

// Seal chains and signs every event committed so far, and returns the id up to which the log is sealed.
func (s *Service) Seal(ctx context.Context) (int64, error) {
	reached := s.reached.Load()
	sealed, err := sealedUpTo(s.db.Read(ctx))
	if err != nil {
		return 0, err
	}
	if sealed < reached {
		s.log.Error("audit checkpoints have vanished: the database was restored or tampered with", "sealed_up_to", sealed, "was", reached)
	}
	defer func() { s.reached.Store(sealed) }()
	last, err := s.settledID(ctx, sealed)
	for err == nil && sealed < last {
		var further int64
		if further, err = s.sealBatch(ctx, sealed, last); err != nil || further == sealed {
			break
		}
		sealed = further
	}
	return sealed, err
}

func sealedUpTo(db *gorm.DB) (id int64, err error) {
	err = db.Raw("SELECT COALESCE(MAX(last_event_id), 0) FROM audit_checkpoints").Scan(&id).Error
	return id, err
}

// settledID returns the newest event's id once no event with a lower one can still appear. On
// Postgres ids commit out of order, but a transaction locks the table before it draws one. So it is
// enough to outwait those that hold the lock now, which delays none of them.
func (s *Service) settledID(ctx context.Context, sealed int64) (last int64, err error) {
	if err := s.db.Read(ctx).Raw("SELECT COALESCE(MAX(id), 0) FROM audit_events").Scan(&last).Error; err != nil || !s.db.Postgres || last <= sealed {
		return last, err
	}
	writers := func() (names []string, err error) {
		err = s.db.Read(ctx).Raw(`SELECT virtualtransaction FROM pg_locks WHERE relation = 'audit_events'::regclass AND mode = 'RowExclusiveLock'
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`).Scan(&names).Error
		return names, err
	}
	awaited, err := writers()
	for pause := time.Millisecond; err == nil && len(awaited) > 0; pause = min(2*pause, 200*time.Millisecond) {
		time.Sleep(pause)
		var still []string
		still, err = writers()
		awaited = slices.DeleteFunc(awaited, func(name string) bool { return !slices.Contains(still, name) })
	}
	return last, err
}

// sealBatch seals the next events after sealed, up to last, with a checkpoint for each tenant among them.
func (s *Service) sealBatch(ctx context.Context, sealed, last int64) (int64, error) {
	events, err := database.Find[models.AuditEvent](s.db.Read(ctx).Where("id > ? AND id <= ?", sealed, last).Order("id").Limit(batchSize))
	if err != nil || len(events) == 0 {
		return sealed, err
	}
	byTenant := map[int64][]*models.AuditEvent{}
	for _, event := range events {
		byTenant[event.TenantID] = append(byTenant[event.TenantID], event)
	}
	var rows []*models.AuditCheckpoint
	for tenantID, events := range byTenant {
		checkpoint, err := latest(s.db.Read(ctx), tenantID)
		if err != nil {
			return sealed, err
		}
		for _, event := range events {
			checkpoint.add(EventOf(event))
		}
		checkpoint.Number++
		document, err := s.sign(checkpointKind, checkpoint)
		if err != nil {
			return sealed, err
		}
		rows = append(rows, &models.AuditCheckpoint{TenantID: tenantID, LastEventID: events[len(events)-1].ID, Document: string(document)})
	}
	var further int64
	err = s.db.Write(ctx, func(tx *database.Tx) (err error) {
		if err := tx.Lock(sealLock); err != nil {
			return err
		}
		// If another node got there first, its checkpoints stand.
		if further, err = sealedUpTo(tx.DB); err != nil || further != sealed {
			return err
		}
		further = events[len(events)-1].ID
		return database.Insert(tx, rows, "")
	})
	return further, err
}

func (s *Service) sign(kind string, checkpoint Checkpoint) (signed.Document, error) {
	checkpoint.SignedAt = models.Now().Time()
	return signed.Sign(s.key, kind, checkpoint)
}
