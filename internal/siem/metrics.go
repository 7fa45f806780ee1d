package siem

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mnemowatch/mnemowatch/models"
)

// Metrics counts each integration's undelivered events, when asked, so that a stall can raise an alert.
func (s *Service) Metrics() prometheus.Collector {
	return backlog{s, prometheus.NewDesc("mnemowatch_deliveries", "Forwarded events that are not yet delivered.", []string{"integration", "state"}, nil)}
}

type backlog struct {
	service     *Service
	description *prometheus.Desc
}

func (b backlog) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- b.description }

func (b backlog) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	for _, state := range []models.DeliveryState{models.DeliveryQueued, models.DeliveryUnconfirmed, models.DeliveryFailed} {
		var counts []struct {
			ID    string
			Count float64
		}
		const query = "SELECT id, (SELECT count(*) FROM deliveries WHERE integration_id = integrations.id AND state = ?) AS count FROM integrations"
		// While the store is away these series are absent, and the scrape's others still arrive.
		if b.service.db.Read(ctx).Raw(query, state).Scan(&counts).Error != nil {
			return
		}
		for _, count := range counts {
			metrics <- prometheus.MustNewConstMetric(b.description, prometheus.GaugeValue, count.Count, count.ID, string(state))
		}
	}
}
