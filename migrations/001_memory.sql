-- +goose Up
-- Times are microseconds since the Unix epoch, and 0 where there is none.

CREATE TABLE wrapped_keys (
  purpose TEXT PRIMARY KEY,
  wrapped {{.Bytes}} NOT NULL
);

CREATE TABLE tenants (
  id {{.ID}},
  name TEXT NOT NULL UNIQUE,
  settings TEXT NOT NULL,
  policy_revision BIGINT NOT NULL,
  created_at BIGINT NOT NULL
);

CREATE TABLE namespaces (
  id {{.ID}},
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  name TEXT NOT NULL,
  generation BIGINT NOT NULL,
  UNIQUE (tenant_id, name)
);

CREATE TABLE entries (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  generation BIGINT NOT NULL,
  user_partition {{.Name}} NOT NULL,
  entity_path {{.Name}} NOT NULL,
  key {{.Name}} NOT NULL,
  origin_id BIGINT NOT NULL,
  revision BIGINT NOT NULL,
  latest_number BIGINT NOT NULL,
  current_version_id BIGINT NOT NULL,
  quarantined BOOLEAN NOT NULL,
  contested BOOLEAN NOT NULL,
  recall_count BIGINT NOT NULL,
  outcome_count BIGINT NOT NULL,
  created_at BIGINT NOT NULL,
  updated_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX entries_address ON entries (namespace_id, generation, user_partition, entity_path, key);
CREATE INDEX entries_origin ON entries (origin_id) WHERE origin_id > 0;

CREATE TABLE versions (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  entry_id BIGINT NOT NULL,
  number BIGINT NOT NULL,
  state TEXT NOT NULL,
  confidence DOUBLE PRECISION,
  memory_type TEXT NOT NULL,
  defaulted SMALLINT NOT NULL,
  shared BOOLEAN NOT NULL,
  agent_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  api_key_id BIGINT NOT NULL,
  key_lineage BIGINT NOT NULL,
  source_id TEXT NOT NULL,
  trust DOUBLE PRECISION NOT NULL,
  written_at BIGINT NOT NULL,
  stored_at BIGINT NOT NULL,
  digest {{.Bytes}} NOT NULL,
  signature {{.Bytes}} NOT NULL,
  remedy TEXT NOT NULL,
  extras {{.Bytes}},
  value {{.Bytes}} NOT NULL,
  sealed {{.Bytes}}
);
CREATE UNIQUE INDEX versions_entry ON versions (entry_id, number);
CREATE INDEX versions_agent ON versions (tenant_id, agent_id, written_at);
CREATE INDEX versions_source ON versions (source_id);
CREATE INDEX versions_quarantined ON versions (entry_id, number) WHERE state = 'quarantined';

CREATE TABLE tombstones (
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  generation BIGINT NOT NULL,
  user_partition TEXT NOT NULL,
  source_id TEXT NOT NULL,
  purged_at BIGINT NOT NULL,
  PRIMARY KEY (namespace_id, generation, user_partition, source_id)
) {{.Clustered}};

CREATE TABLE reads (
  tenant_id BIGINT NOT NULL,
  version_id BIGINT NOT NULL,
  agent_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  entry_id BIGINT NOT NULL,
  count BIGINT NOT NULL,
  first_at BIGINT NOT NULL,
  last_at BIGINT NOT NULL,
  PRIMARY KEY (version_id, agent_id, session_id)
) {{.Clustered}};
CREATE INDEX reads_agent ON reads (tenant_id, agent_id);

CREATE TABLE list_reads (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  entity_path TEXT NOT NULL,
  agent_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  read_at BIGINT NOT NULL,
  version_ids {{.Bytes}} NOT NULL
);
CREATE INDEX list_reads_path ON list_reads (namespace_id, entity_path, read_at);

CREATE TABLE activities (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  generation BIGINT NOT NULL,
  user_partition TEXT NOT NULL,
  kind TEXT NOT NULL,
  trace_id TEXT NOT NULL,
  agent_id TEXT NOT NULL,
  session_id TEXT NOT NULL,
  outcome_ref TEXT NOT NULL,
  outcome_type TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  body {{.Bytes}} NOT NULL
);
CREATE INDEX activities_namespace ON activities (namespace_id, generation, kind, id);
CREATE INDEX activities_agent ON activities (tenant_id, agent_id, created_at);
CREATE UNIQUE INDEX activities_trace ON activities (namespace_id, generation, user_partition, trace_id) WHERE trace_id <> '';

CREATE TABLE citations (
  tenant_id BIGINT NOT NULL,
  entry_id BIGINT NOT NULL,
  version_id BIGINT NOT NULL,
  activity_id BIGINT NOT NULL REFERENCES activities (id) ON DELETE CASCADE,
  PRIMARY KEY (entry_id, version_id, activity_id)
) {{.Clustered}};
CREATE INDEX citations_activity ON citations (activity_id);

{{if .Postgres}}
CREATE TABLE entry_words (
  rowid BIGINT PRIMARY KEY,
  words TSVECTOR NOT NULL
);
CREATE INDEX entry_words_words ON entry_words USING GIN (words);
{{else}}
-- Words arrive already split, and a search asks only which entries hold them.
CREATE VIRTUAL TABLE entry_words USING fts5 (words, tokenize = 'porter ascii', detail = none, content = '', contentless_delete = 1);
INSERT INTO entry_words (entry_words, rank) VALUES ('automerge', 8);
{{end}}

CREATE TABLE audit_events (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  at BIGINT NOT NULL,
  actor TEXT NOT NULL,
  action TEXT NOT NULL,
  target TEXT NOT NULL,
  detail TEXT NOT NULL,
  denied BOOLEAN NOT NULL
);
