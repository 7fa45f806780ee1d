// Package audit records who did what and when. It never records a value.
package audit

import (
	"fmt"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

// Record stores events with the transaction that does what they describe, so that neither
// happens without the other.
func Record(tx *database.Tx, events ...*models.AuditEvent) error {
	for _, event := range events {
		event.At = tx.Now
		event.Actor, event.Target, event.Detail = storable(event.Actor), storable(event.Target), storable(event.Detail)
	}
	return database.Insert(tx, events, "")
}

// Target names a row by id. The log outlives a purge, so it holds no path or key.
func Target(thing string, id int64) string { return fmt.Sprintf("%s %d", thing, id) }

// storable replaces what Postgres would refuse, which would fail the action being recorded.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}

// RecordForAll tells every tenant's log of something that the operator did to the whole store.
func RecordForAll(tx *database.Tx, action string) error {
	var tenantIDs []int64
	if err := tx.Table("tenants").Order("id").Pluck("id", &tenantIDs).Error; err != nil {
		return err
	}
	events := make([]*models.AuditEvent, len(tenantIDs))
	for i, id := range tenantIDs {
		events[i] = &models.AuditEvent{TenantID: id, Actor: "operator", Action: action, Target: "store"}
	}
	return Record(tx, events...)
}
