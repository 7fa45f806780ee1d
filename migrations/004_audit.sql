-- +goose Up

-- A checkpoint covers its tenant's events up to last_event_id, so sealing rewrites no event.
CREATE TABLE audit_checkpoints (
  tenant_id BIGINT NOT NULL,
  last_event_id BIGINT NOT NULL UNIQUE,
  document TEXT NOT NULL,
  PRIMARY KEY (tenant_id, last_event_id)
) {{.Clustered}};

CREATE INDEX audit_events_tenant ON audit_events (tenant_id, id);
-- Agents' writes outnumber these by far.
CREATE INDEX audit_events_people ON audit_events (tenant_id, id) WHERE substr(actor, 1, 4) <> 'key:';
CREATE INDEX audit_events_denied ON audit_events (tenant_id, id) WHERE denied;
