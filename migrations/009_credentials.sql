-- +goose Up

-- What is known about a credential besides its copies. One with no row is unchecked and not rotated.
CREATE TABLE credentials (
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  credential TEXT NOT NULL,
  liveness TEXT NOT NULL,
  checked_at BIGINT NOT NULL,
  note TEXT NOT NULL,
  due_at BIGINT NOT NULL,
  rotated_at BIGINT NOT NULL,
  rotated_by TEXT NOT NULL,
  PRIMARY KEY (tenant_id, credential)
) {{.Clustered}};

-- When each vendor may next be asked, by any node and for any tenant.
CREATE TABLE vendor_turns (
  vendor TEXT PRIMARY KEY,
  next_at BIGINT NOT NULL
);
