-- +goose Up

CREATE TABLE purges (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  receipt_id TEXT NOT NULL UNIQUE,
  request_key TEXT NOT NULL,
  target_key TEXT NOT NULL,
  subject {{.Bytes}},
  fenced_at BIGINT NOT NULL,
  stage TEXT NOT NULL,
  steps BIGINT NOT NULL,
  place TEXT NOT NULL,
  report TEXT NOT NULL,
  receipt TEXT NOT NULL
);
CREATE INDEX purges_tenant ON purges (tenant_id, id);
CREATE INDEX purges_target ON purges (target_key, id);
CREATE UNIQUE INDEX purges_request ON purges (request_key) WHERE request_key <> '';
