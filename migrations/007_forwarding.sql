-- +goose Up

CREATE TABLE integrations (
  id {{.ID}},
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  origin TEXT NOT NULL,
  site TEXT NOT NULL,
  credentials {{.Bytes}} NOT NULL,
  has_secret BOOLEAN NOT NULL,
  ca_certificate TEXT NOT NULL,
  splunk_index TEXT NOT NULL,
  min_severity SMALLINT NOT NULL,
  include_heuristic BOOLEAN NOT NULL,
  enabled BOOLEAN NOT NULL,
  retention_days BIGINT NOT NULL,
  created_at BIGINT NOT NULL,
  sender TEXT NOT NULL,
  turn BIGINT NOT NULL,
  failures BIGINT NOT NULL,
  failing_since BIGINT NOT NULL,
  problem TEXT NOT NULL,
  next_attempt_at BIGINT NOT NULL,
  last_delivered_at BIGINT NOT NULL,
  ack_id BIGINT NOT NULL,
  ack_deadline BIGINT NOT NULL
);
CREATE INDEX integrations_tenant ON integrations (tenant_id);

-- finding_id has no foreign key: a delivery outlives a purge, and holds nothing of the memory.
CREATE TABLE deliveries (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  integration_id BIGINT NOT NULL REFERENCES integrations (id) ON DELETE CASCADE,
  finding_id BIGINT NOT NULL,
  activity TEXT NOT NULL,
  status TEXT NOT NULL,
  severity SMALLINT NOT NULL,
  verification TEXT NOT NULL,
  occurred_at BIGINT NOT NULL,
  state TEXT NOT NULL,
  attempts BIGINT NOT NULL,
  attempted_at BIGINT NOT NULL,
  problem TEXT NOT NULL
);
CREATE INDEX deliveries_state ON deliveries (integration_id, state, id);
