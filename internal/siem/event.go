package siem

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/keys"
	"github.com/mnemowatch/mnemowatch/models"
)

// An event is a delivery with what is needed to word it.
type event struct {
	*models.Delivery
	*setting
	// finding is a stand-in with no ID for a sample, and for one that was purged since.
	finding *models.Finding
	sample  bool
}

// setting is what a tenant's events share.
type setting struct {
	tenant      string
	namespaces  map[int64]string
	findingsURL string
	ids         *keys.MAC
}

// id is the same at every attempt, and for every destination.
func (e event) id() string { return eventID(e.ids, e.Delivery) }

func eventID(ids *keys.MAC, d *models.Delivery) string {
	return "evt_" + ids.ID(strconv.FormatInt(d.FindingID, 10), string(d.Activity), strconv.FormatInt(int64(d.OccurredAt), 10))
}

func (e event) purged() bool { return e.finding.ID == 0 && !e.sample }

func (e event) link() string {
	if e.finding.ID == 0 {
		return e.findingsURL
	}
	return fmt.Sprintf("%s/%d", e.findingsURL, e.FindingID)
}

// place says where the finding is, for people.
func (e event) place() string {
	if e.purged() {
		return "memory that has since been deleted"
	}
	return e.finding.EntityPath + " / " + e.finding.Key
}

func (s *Service) settingOf(ctx context.Context, tenantID int64) (*setting, error) {
	var tenant models.Tenant
	if err := s.db.Read(ctx).Select("name").Take(&tenant, tenantID).Error; err != nil {
		return nil, err
	}
	namespaces, err := models.Namespaces(s.db.Read(ctx), tenantID)
	shared := &setting{tenant: tenant.Name, namespaces: map[int64]string{}, findingsURL: s.publicURL + "/security/findings", ids: s.ids}
	for _, namespace := range namespaces {
		shared.namespaces[namespace.ID] = namespace.Name
	}
	return shared, err
}

// queuedEvents reads a destination's next round, oldest first.
func (s *Service) queuedEvents(ctx context.Context, to *destination) ([]event, error) {
	deliveries, err := database.Find[models.Delivery](to.Deliveries(s.db.Read(ctx), models.DeliveryQueued).Order("id").Limit(to.kind.perRound))
	if err != nil || len(deliveries) == 0 {
		return nil, err
	}
	shared, err := s.settingOf(ctx, to.TenantID)
	if err != nil {
		return nil, err
	}
	events := make([]event, len(deliveries))
	for i, delivery := range deliveries {
		events[i] = event{Delivery: delivery, setting: shared}
	}
	detailed := events
	if to.kind.detailed > 0 {
		detailed = worst(events, to.kind.detailed)
	}
	findings, err := s.findingsOf(ctx, to.TenantID, detailed)
	purged := &models.Finding{Title: "Purged finding"}
	for i := range events {
		events[i].finding = cmp.Or(findings[events[i].FindingID], purged)
	}
	return events, err
}

func (s *Service) findingsOf(ctx context.Context, tenantID int64, events []event) (map[int64]*models.Finding, error) {
	ids := make([]int64, len(events))
	for i, e := range events {
		ids[i] = e.FindingID
	}
	// Looked up by id alone, so that no planner prefers to walk the tenant's findings.
	rows, err := database.FindIn[models.Finding](s.db.Read(ctx), "id IN ?", ids)
	findings := make(map[int64]*models.Finding, len(rows))
	for _, finding := range rows {
		if finding.TenantID == tenantID {
			findings[finding.ID] = finding
		}
	}
	return findings, err
}

// worst picks the events that most need a person, and keeps them in order.
func worst(events []event, count int) []event {
	urgency := func(e event) detectors.Severity {
		if e.Activity == models.FindingClosed {
			return 0
		}
		return e.Severity
	}
	picked := slices.Clone(events)
	slices.SortFunc(picked, func(a, b event) int { return cmp.Or(cmp.Compare(urgency(b), urgency(a)), cmp.Compare(a.ID, b.ID)) })
	picked = picked[:min(count, len(picked))]
	slices.SortFunc(picked, func(a, b event) int { return cmp.Compare(a.ID, b.ID) })
	return picked
}

// clip makes text one line of at most limit characters, with nothing invisible in it.
func clip(text string, limit int) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	return string(runes)
}
