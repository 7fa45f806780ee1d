package siem

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Condition is a destination's health in a word.
type Condition string

// The conditions.
const (
	Unused  Condition = "unused"
	Healthy Condition = "healthy"
	Failing Condition = "failing"
	Stopped Condition = "stopped"
	Paused  Condition = "paused"
)

// An Integration is a destination as people see it: with its health, and without its credentials.
type Integration struct {
	ID               int64          `json:"id"`
	Kind             string         `json:"kind"`
	Name             string         `json:"name"`
	Origin           string         `json:"origin" doc:"The URL's scheme and host. The rest is never shown."`
	Site             string         `json:"site,omitempty"`
	HasSecret        bool           `json:"has_secret"`
	CACertificate    string         `json:"ca_certificate,omitempty"`
	Index            string         `json:"index,omitempty"`
	MinSeverity      string         `json:"min_severity"`
	IncludeHeuristic bool           `json:"include_heuristic"`
	Enabled          bool           `json:"enabled"`
	RetentionDays    int64          `json:"retention_days"`
	CreatedAt        time.Time      `json:"created_at"`
	Health           DeliveryHealth `json:"health"`
}

// DeliveryHealth is how deliveries to a destination are going.
type DeliveryHealth struct {
	Condition       Condition  `json:"condition" enum:"unused,healthy,failing,stopped,paused"`
	Problem         string     `json:"problem,omitempty"`
	Queued          int64      `json:"queued"`
	Failed          int64      `json:"failed"`
	LastDeliveredAt *time.Time `json:"last_delivered_at"`
	FailingSince    *time.Time `json:"failing_since"`
	NextAttemptAt   *time.Time `json:"next_attempt_at"`
}

// A Delivery is one line of a destination's log.
type Delivery struct {
	ID        int64  `json:"id"`
	EventID   string `json:"event_id"`
	FindingID int64  `json:"finding_id"`
	// Title is empty if the finding was purged.
	Title       string                 `json:"title"`
	Activity    models.FindingActivity `json:"activity"`
	Severity    string                 `json:"severity"`
	OccurredAt  time.Time              `json:"occurred_at"`
	State       models.DeliveryState   `json:"state"`
	Attempts    int64                  `json:"attempts"`
	AttemptedAt *time.Time             `json:"attempted_at"`
	Problem     string                 `json:"problem,omitempty"`
}

// List returns the tenant's integrations, oldest first.
func (s *Service) List(ctx context.Context, p rbac.Principal) ([]*Integration, error) {
	if err := rbac.Require(ctx, s.db, p, rbac.Investigate); err != nil {
		return nil, err
	}
	rows, err := database.Find[models.Integration](models.Of[models.Integration](s.db.Read(ctx), p.TenantID).Order("id"))
	described := make([]*Integration, len(rows))
	for n := 0; n < len(rows) && err == nil; n++ {
		described[n], err = s.describe(ctx, rows[n])
	}
	return described, err
}

// Get returns one integration.
func (s *Service) Get(ctx context.Context, p rbac.Principal, id int64) (*Integration, error) {
	i, err := s.load(ctx, p, id)
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, i)
}

func (s *Service) describe(ctx context.Context, i *models.Integration) (*Integration, error) {
	health := DeliveryHealth{Condition: conditionOf(i), Problem: i.Problem, LastDeliveredAt: i.LastDeliveredAt.OrNil(), FailingSince: i.FailingSince.OrNil()}
	if err := i.Deliveries(s.db.Read(ctx), models.DeliveryQueued, models.DeliveryUnconfirmed).Count(&health.Queued).Error; err != nil {
		return nil, err
	}
	if health.Queued > 0 && i.Enabled {
		health.NextAttemptAt = i.NextAttemptAt.OrNil()
	}
	err := i.Deliveries(s.db.Read(ctx), models.DeliveryFailed).Count(&health.Failed).Error
	return &Integration{
		ID: i.ID, Kind: i.Kind, Name: i.Name, Origin: i.Origin, Site: i.Site, HasSecret: i.HasSecret, CACertificate: i.CACertificate,
		Index: i.SplunkIndex, MinSeverity: i.MinSeverity.String(), IncludeHeuristic: i.IncludeHeuristic, Enabled: i.Enabled,
		RetentionDays: i.RetentionDays, CreatedAt: i.CreatedAt.Time(), Health: health,
	}, err
}

func conditionOf(i *models.Integration) Condition {
	switch {
	case !i.Enabled:
		return Paused
	case i.Sender == models.SenderHalted:
		return Stopped
	case i.Problem != "":
		return Failing
	case i.LastDeliveredAt == 0:
		return Unused
	}
	return Healthy
}

// LogPageSize is how many deliveries Log returns at a time.
const LogPageSize = 50

// DeliveryStates lists the states that the log can be filtered by.
func DeliveryStates() []models.DeliveryState {
	return []models.DeliveryState{models.DeliveryFailed, models.DeliveryQueued, models.DeliveryUnconfirmed, models.DeliveryDone}
}

// Log lists an integration's deliveries, newest first: those in a state, if it is not empty, and
// older than cursor, if it is not 0. next is the following page's cursor, or 0.
func (s *Service) Log(ctx context.Context, p rbac.Principal, id int64, state models.DeliveryState, cursor int64) (log []Delivery, next int64, err error) {
	i, err := s.load(ctx, p, id)
	if err != nil {
		return nil, 0, err
	}
	states := DeliveryStates()
	if slices.Contains(states, state) {
		states = []models.DeliveryState{state}
	} else if state != "" {
		return nil, 0, fault.Invalid("state", "The state must be failed, queued, unconfirmed or delivered.")
	}
	// A query for each state reads the end of its index, where one for all would sort the log.
	var events []event
	for _, state := range states {
		query := i.Deliveries(s.db.Read(ctx), state).Where("id < ?", cmp.Or(cursor, math.MaxInt64))
		rows, err := database.Find[models.Delivery](query.Order("id DESC").Limit(LogPageSize + 1))
		if err != nil {
			return nil, 0, err
		}
		for _, row := range rows {
			events = append(events, event{Delivery: row})
		}
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(b.ID, a.ID) })
	if len(events) > LogPageSize {
		events, next = events[:LogPageSize], events[LogPageSize-1].ID
	}
	findings, err := s.findingsOf(ctx, p.TenantID, events)
	log = make([]Delivery, len(events))
	for n, e := range events {
		log[n] = Delivery{
			ID: e.ID, EventID: eventID(s.ids, e.Delivery), FindingID: e.FindingID, Activity: e.Activity, Severity: e.Severity.String(),
			OccurredAt: e.OccurredAt.Time(), State: e.State, Attempts: e.Attempts, AttemptedAt: e.AttemptedAt.OrNil(), Problem: e.Problem,
		}
		if finding := findings[e.FindingID]; finding != nil {
			log[n].Title = finding.Title
		}
	}
	return log, next, err
}
