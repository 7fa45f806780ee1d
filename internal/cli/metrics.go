package cli

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

const scrapeTimeout = 5 * time.Second

// A storeGauge is read from the database at each scrape. Its query gives labels, then a number.
type storeGauge struct {
	name, help, query string
	labels            []string
}

// storeMetrics describe the store, so every node reports the same.
type storeMetrics struct {
	db     *database.DB
	gauges []storeGauge
}

func newStoreMetrics(db *database.DB) storeMetrics {
	return storeMetrics{db, []storeGauge{
		{"mnemowatch_open_findings", "Findings that are open or triaged.", `SELECT t.name, f.lane, f.count FROM tenants t JOIN
			(SELECT tenant_id, lane, COUNT(*) AS count FROM findings WHERE status IN ('open', 'triaged') GROUP BY tenant_id, lane) f ON f.tenant_id = t.id`, []string{"tenant", "lane"}},
		{"mnemowatch_jobs", "Background jobs that have not succeeded.", `SELECT kind, CAST(state AS TEXT), COUNT(*) FROM river_job
			WHERE state IN ('available', 'running', 'retryable', 'scheduled', 'discarded') GROUP BY kind, state`, []string{"kind", "state"}},
		{"mnemowatch_audit_unsealed_events", "Audit events that no checkpoint covers yet.", `SELECT COUNT(*) FROM audit_events
			WHERE id > (SELECT COALESCE(MAX(last_event_id), 0) FROM audit_checkpoints)`, nil},
	}}
}

func (g storeGauge) describe() *prometheus.Desc {
	return prometheus.NewDesc(g.name, g.help, g.labels, nil)
}

func (m storeMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, gauge := range m.gauges {
		descriptions <- gauge.describe()
	}
}

func (m storeMetrics) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	for _, gauge := range m.gauges {
		if err := m.read(ctx, gauge, metrics); err != nil {
			metrics <- prometheus.NewInvalidMetric(gauge.describe(), err)
		}
	}
}

func (m storeMetrics) read(ctx context.Context, gauge storeGauge, metrics chan<- prometheus.Metric) error {
	rows, err := m.db.Read(ctx).Raw(gauge.query).Rows()
	if err != nil {
		return err
	}
	defer rows.Close()
	var value float64
	labels, targets := make([]string, len(gauge.labels)), []any{}
	for i := range labels {
		targets = append(targets, &labels[i])
	}
	for rows.Next() {
		if err := rows.Scan(append(targets, &value)...); err != nil {
			return err
		}
		metrics <- prometheus.MustNewConstMetric(gauge.describe(), prometheus.GaugeValue, value, labels...)
	}
	return rows.Err()
}
