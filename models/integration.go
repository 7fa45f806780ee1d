package models

import (
	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// SenderState says whether a job is looking after an integration's queue.
type SenderState string

// The states of a sender.
const (
	// SenderIdle means that the next delivery must enqueue a job.
	SenderIdle    SenderState = "idle"
	SenderWorking SenderState = "working"
	// SenderHalted means that the destination said to stop. Deliveries wait for a person.
	SenderHalted SenderState = "halted"
)

// An Integration is a destination that findings are forwarded to.
type Integration struct {
	ID       int64
	TenantID int64
	Kind     string
	Name     string
	// Origin is the URL's scheme and host. The rest may be a credential.
	Origin string
	Site   string
	// Credentials is the whole URL and the secret, encrypted.
	Credentials      []byte
	HasSecret        bool
	CACertificate    string
	SplunkIndex      string
	MinSeverity      detectors.Severity
	IncludeHeuristic bool
	Enabled          bool
	RetentionDays    int64
	CreatedAt        Time `gorm:"autoCreateTime:false"`

	Sender SenderState
	// Turn names the one job that may send. A job from an earlier turn stops.
	Turn int64
	// Failures counts the attempts since anything last got through.
	Failures        int64
	FailingSince    Time
	Problem         string
	NextAttemptAt   Time
	LastDeliveredAt Time
	// AckID is the acknowledgement that unconfirmed deliveries await, while AckDeadline is set.
	AckID       int64
	AckDeadline Time
}

// FindingActivity is what happened to a finding.
type FindingActivity string

// The activities that are forwarded.
const (
	FindingOpened     FindingActivity = "opened"
	FindingReopened   FindingActivity = "reopened"
	FindingEscalated  FindingActivity = "escalated"
	FindingDowngraded FindingActivity = "downgraded"
	FindingClosed     FindingActivity = "closed"
)

// DeliveryState is how far a delivery got.
type DeliveryState string

// The states of a delivery.
const (
	DeliveryQueued DeliveryState = "queued"
	// DeliveryUnconfirmed means received, but not yet acknowledged as stored.
	DeliveryUnconfirmed DeliveryState = "unconfirmed"
	DeliveryDone        DeliveryState = "delivered"
	DeliveryFailed      DeliveryState = "failed"
)

// A Delivery is one event for one destination. It holds no excerpt, path or key: those are read
// from the finding at each attempt, so that a purge leaves nothing here.
type Delivery struct {
	ID            int64
	TenantID      int64
	IntegrationID int64
	FindingID     int64
	Activity      FindingActivity
	// Status, Severity and Verification are the finding's when the event occurred.
	Status       Status
	Severity     detectors.Severity
	Verification detectors.Verification
	OccurredAt   Time

	State       DeliveryState
	Attempts    int64
	AttemptedAt Time
	// Problem is in our own words, as a destination's reply may quote the event.
	Problem string
}

// Deliveries starts a query on the integration's deliveries, in any of the states if some are given.
func (i *Integration) Deliveries(db *gorm.DB, states ...DeliveryState) *gorm.DB {
	query := Of[Delivery](db, i.TenantID).Where("integration_id = ?", i.ID)
	if len(states) > 0 {
		query = query.Where("state IN ?", states)
	}
	return query
}

// Row starts a query on the integration's own row.
func (i *Integration) Row(db *gorm.DB) *gorm.DB {
	return Of[Integration](db, i.TenantID).Where("id = ?", i.ID)
}
