-- +goose Up

CREATE TABLE findings (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  entry_id BIGINT NOT NULL,
  version_id BIGINT NOT NULL,
  version_number BIGINT NOT NULL,
  fingerprint TEXT NOT NULL,
  basis TEXT NOT NULL,
  category TEXT NOT NULL,
  type TEXT NOT NULL,
  severity SMALLINT NOT NULL,
  verification TEXT NOT NULL,
  lane TEXT NOT NULL,
  status TEXT NOT NULL,
  resolution TEXT NOT NULL,
  held BOOLEAN NOT NULL,
  occurrences BIGINT NOT NULL,
  reopened BIGINT NOT NULL,
  credential TEXT NOT NULL,
  rule_id BIGINT NOT NULL,
  assignee_id BIGINT NOT NULL,
  first_seen BIGINT NOT NULL,
  last_seen BIGINT NOT NULL,
  closed_at BIGINT NOT NULL,
  entity_path {{.Name}} NOT NULL,
  key {{.Name}} NOT NULL,
  agent_id TEXT NOT NULL,
  title TEXT NOT NULL,
  excerpt TEXT NOT NULL,
  signals TEXT NOT NULL
);
CREATE UNIQUE INDEX findings_entry ON findings (entry_id, fingerprint);
CREATE INDEX findings_lane ON findings (tenant_id, lane, status, severity DESC, id DESC);
CREATE INDEX findings_worst ON findings (tenant_id, severity DESC, id DESC);
CREATE INDEX findings_of_paths ON findings (tenant_id, status, entry_id) WHERE basis = 'path';
CREATE INDEX findings_credential ON findings (tenant_id, credential) WHERE credential <> '';

CREATE TABLE finding_events (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  finding_id BIGINT NOT NULL REFERENCES findings (id) ON DELETE CASCADE,
  at BIGINT NOT NULL,
  actor TEXT NOT NULL,
  from_status TEXT NOT NULL,
  to_status TEXT NOT NULL,
  note TEXT NOT NULL,
  batch TEXT NOT NULL
);
CREATE INDEX finding_events_finding ON finding_events (finding_id);
CREATE INDEX finding_events_batch ON finding_events (batch) WHERE batch <> '';

CREATE TABLE credential_copies (
  tenant_id BIGINT NOT NULL,
  credential TEXT NOT NULL,
  version_id BIGINT NOT NULL,
  entry_id BIGINT NOT NULL,
  type TEXT NOT NULL,
  severity SMALLINT NOT NULL,
  verification TEXT NOT NULL,
  masked BOOLEAN NOT NULL,
  seen_at BIGINT NOT NULL,
  PRIMARY KEY (tenant_id, credential, version_id)
) {{.Clustered}};
CREATE INDEX credential_copies_entry ON credential_copies (entry_id);

CREATE TABLE rules (
  id {{.ID}},
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  name TEXT NOT NULL,
  definition TEXT NOT NULL,
  enabled BOOLEAN NOT NULL,
  created_by TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  updated_at BIGINT NOT NULL,
  UNIQUE (tenant_id, name)
);

CREATE TABLE allowlist_entries (
  id {{.ID}},
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  glob TEXT NOT NULL,
  reason TEXT NOT NULL,
  categories TEXT NOT NULL,
  unmask BOOLEAN NOT NULL,
  expires_at BIGINT NOT NULL,
  created_by TEXT NOT NULL,
  created_at BIGINT NOT NULL
);

CREATE TABLE scans (
  id {{.ID}},
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  cause TEXT NOT NULL,
  state TEXT NOT NULL,
  policy_revision BIGINT NOT NULL,
  engine_version BIGINT NOT NULL,
  last_version_id BIGINT NOT NULL,
  entries_total BIGINT NOT NULL,
  entries_scanned BIGINT NOT NULL,
  versions_scanned BIGINT NOT NULL,
  opened BIGINT NOT NULL,
  resolved BIGINT NOT NULL,
  started_at BIGINT NOT NULL,
  finished_at BIGINT NOT NULL
);
CREATE INDEX scans_tenant ON scans (tenant_id, id);

CREATE TABLE scan_cursors (
  tenant_id BIGINT PRIMARY KEY REFERENCES tenants (id),
  engine_version BIGINT NOT NULL,
  compared_version_id BIGINT NOT NULL,
  target_version_id BIGINT NOT NULL,
  after_entry_id BIGINT NOT NULL
);

-- A part is deleted by the transaction that counts it, so a repeated job counts nothing twice.
CREATE TABLE scan_parts (
  id {{.ID}},
  scan_id BIGINT NOT NULL REFERENCES scans (id) ON DELETE CASCADE,
  after_entry_id BIGINT NOT NULL,
  last_entry_id BIGINT NOT NULL
);
CREATE INDEX scan_parts_scan ON scan_parts (scan_id);
