-- +goose Up

CREATE TABLE providers (
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  kind TEXT NOT NULL,
  url TEXT NOT NULL,
  credential {{.Bytes}} NOT NULL,
  set_at BIGINT NOT NULL,
  PRIMARY KEY (tenant_id, kind)
);

-- Neither table below holds any text of a conversation or of memory, so both outlive a purge.

CREATE TABLE proxy_turns (
  mark TEXT NOT NULL PRIMARY KEY,
  tenant_id BIGINT NOT NULL,
  quotes TEXT NOT NULL,
  shown TEXT NOT NULL,
  used_at BIGINT NOT NULL
) {{.Clustered}};
CREATE INDEX proxy_turns_used ON proxy_turns (used_at);

CREATE TABLE proxy_receipts (
  id {{.ID}},
  receipt_id TEXT NOT NULL UNIQUE,
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  agent_id TEXT NOT NULL,
  protocol TEXT NOT NULL,
  model TEXT NOT NULL,
  memory_mode TEXT NOT NULL,
  memory_state TEXT NOT NULL,
  status BIGINT NOT NULL,
  outcome TEXT NOT NULL,
  recalled TEXT NOT NULL,
  captured TEXT NOT NULL,
  replayed BIGINT NOT NULL,
  withheld BIGINT NOT NULL,
  thinking_dropped BOOLEAN NOT NULL,
  input_tokens BIGINT NOT NULL,
  recalled_tokens BIGINT NOT NULL,
  output_tokens BIGINT NOT NULL,
  input_estimated BOOLEAN NOT NULL,
  started_at BIGINT NOT NULL,
  ended_at BIGINT NOT NULL
);
CREATE INDEX proxy_receipts_tenant ON proxy_receipts (tenant_id, id);
CREATE INDEX proxy_receipts_namespace ON proxy_receipts (namespace_id, id);
CREATE INDEX proxy_receipts_ended ON proxy_receipts (ended_at);
