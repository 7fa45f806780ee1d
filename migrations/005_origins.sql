-- +goose Up

CREATE TABLE origins (
  id {{.ID}},
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  generation BIGINT NOT NULL,
  identity TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL,
  host TEXT NOT NULL,
  location TEXT NOT NULL,
  write_back BOOLEAN NOT NULL,
  read_at BIGINT NOT NULL,
  skips TEXT NOT NULL,
  failed BOOLEAN NOT NULL
);
CREATE INDEX origins_tenant ON origins (tenant_id);

CREATE TABLE origin_files (
  id BIGINT PRIMARY KEY,
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  origin_id BIGINT NOT NULL REFERENCES origins (id) ON DELETE CASCADE,
  ref TEXT NOT NULL,
  entity_path TEXT NOT NULL,
  location TEXT NOT NULL,
  store TEXT NOT NULL,
  stamp TEXT NOT NULL,
  modified_at BIGINT NOT NULL,
  entries BIGINT NOT NULL,
  authored BIGINT NOT NULL,
  rated BIGINT NOT NULL,
  skips TEXT NOT NULL,
  failed BOOLEAN NOT NULL,
  gone BOOLEAN NOT NULL
);
CREATE INDEX origin_files_origin ON origin_files (origin_id);
CREATE INDEX origin_files_path ON origin_files (namespace_id, entity_path);

CREATE TABLE origin_records (
  id {{.ID}},
  file_id BIGINT NOT NULL REFERENCES origin_files (id) ON DELETE CASCADE,
  slot BIGINT NOT NULL,
  digest BIGINT NOT NULL,
  scope BIGINT NOT NULL,
  by_content BOOLEAN NOT NULL,
  deleted BOOLEAN NOT NULL,
  part TEXT NOT NULL,
  line BIGINT NOT NULL,
  number BIGINT NOT NULL,
  written_at BIGINT NOT NULL,
  gone_at BIGINT NOT NULL
);
CREATE INDEX origin_records_file ON origin_records (file_id);
CREATE INDEX origin_records_scoped ON origin_records (slot) WHERE scope <> 0;

CREATE TABLE write_backs (
  id BIGINT PRIMARY KEY,
  tenant_id BIGINT NOT NULL,
  at BIGINT NOT NULL,
  done BOOLEAN NOT NULL,
  problem TEXT NOT NULL
);
