package triage

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Kind counts the findings that agree in its other fields.
type Kind struct {
	Lane     models.Lane
	Status   models.Status
	Category detectors.Category
	Severity detectors.Severity
	Type     string
	Count    int64
}

// Kinds can be sifted and summed without going back to the store.
type Kinds []Kind

// Where keeps the kinds that pass.
func (kinds Kinds) Where(pass func(Kind) bool) (passed Kinds) {
	for _, kind := range kinds {
		if pass(kind) {
			passed = append(passed, kind)
		}
	}
	return passed
}

// Total counts their findings.
func (kinds Kinds) Total() (total int64) {
	for _, kind := range kinds {
		total += kind.Count
	}
	return total
}

// A Day counts the findings above info that were first seen on one day, in UTC.
type Day struct {
	Date  time.Time
	Found map[detectors.Severity]int64
}

// A Tally is a running total that the database keeps. For an agent or an entity path, it is of the
// active findings above info; Risk counts each severity as four of the next, and Confirmed double.
type Tally struct {
	Name        string
	Total, Risk int64
}

// An Overview is the state of a tenant's findings.
type Overview struct {
	Kinds Kinds
	// Trend ends with today.
	Trend         []Day
	Agents, Paths []Tally
	// Urgent are the worst active findings of the Confirmed lane.
	Urgent []*models.Finding
}

// Overview reads running totals, so it takes the same time however many findings there are.
func (s *Service) Overview(ctx context.Context, p rbac.Principal, days int) (*Overview, error) {
	const listed = 8
	urgent, err := s.search(ctx, p, Filter{Lane: string(models.ConfirmedLane), Status: Active, Severity: AboveInfo})
	if err != nil {
		return nil, err
	}
	db, overview := s.store.DB.Read(ctx), &Overview{Kinds: urgent.kinds}
	if overview.Urgent, err = urgent.fetch(ctx, cursor{}, listed); err != nil {
		return nil, err
	}
	if overview.Trend, err = loadTrend(db, p.TenantID, days); err != nil {
		return nil, err
	}
	if overview.Agents, err = loadRiskiest(db, p.TenantID, "agent", listed); err != nil {
		return nil, err
	}
	overview.Paths, err = loadRiskiest(db, p.TenantID, "path", listed)
	return overview, err
}

func tallyRows(db *gorm.DB, tenantID int64, facet string) *gorm.DB {
	return db.Table("finding_tallies").Where("tenant_id = ? AND facet = ?", tenantID, facet)
}

func sumTallies(rows *gorm.DB) (tallies []Tally, err error) {
	err = rows.Select("name, CAST(sum(total) AS BIGINT) AS total, CAST(sum(risk) AS BIGINT) AS risk").
		Group("name").Having("sum(total) > 0").Find(&tallies).Error
	return tallies, err
}

func loadKinds(db *gorm.DB, tenantID int64) (Kinds, error) {
	tallies, err := sumTallies(tallyRows(db, tenantID, "kind"))
	kinds := make(Kinds, len(tallies))
	for i, tally := range tallies {
		part := strings.SplitN(tally.Name, " ", 5)
		severity, _ := strconv.Atoi(part[3])
		kinds[i] = Kind{models.Lane(part[0]), models.Status(part[1]), detectors.Category(part[2]), detectors.Severity(severity), part[4], tally.Total}
	}
	return kinds, err
}

func loadTrend(db *gorm.DB, tenantID int64, days int) ([]Day, error) {
	const secondsADay = 24 * 60 * 60
	first := time.Now().Unix()/secondsADay - int64(days) + 1
	trend := make([]Day, days)
	for i := range trend {
		trend[i] = Day{time.Unix((first+int64(i))*secondsADay, 0).UTC(), map[detectors.Severity]int64{}}
	}
	tallies, err := sumTallies(tallyRows(db, tenantID, "day").Where("name >= ?", strconv.FormatInt(first, 10)))
	for _, tally := range tallies {
		var day int64
		var severity detectors.Severity
		if _, err := fmt.Sscan(tally.Name, &day, &severity); err == nil && day >= first && day < first+int64(days) {
			trend[day-first].Found[severity] = tally.Total
		}
	}
	return trend, err
}

func loadRiskiest(db *gorm.DB, tenantID int64, facet string, count int) ([]Tally, error) {
	// On Postgres a tally may be split over a few rows, so more are taken than are wanted.
	leading := tallyRows(db, tenantID, facet).Where("risk > 0").Order("risk DESC").Limit(10 * count).Select("name")
	return sumTallies(tallyRows(db, tenantID, facet).Where("name IN (?)", leading).Order("sum(risk) DESC, name").Limit(count))
}
