-- +goose Up

-- Which entries each transaction changed, so that every process can bring its index up to date.
CREATE TABLE recall_changes (
  -- On Postgres, where rows commit out of order, the stamp is the transaction's id.
  stamp {{if .Postgres}}BIGINT NOT NULL DEFAULT pg_current_xact_id()::text::bigint{{else}}{{.ID}}{{end}},
  fence_hash BIGINT NOT NULL,
  changed_at BIGINT NOT NULL,
  -- Empty if anything may have changed.
  entry_ids {{.Bytes}}
);
CREATE INDEX recall_changes_fence ON recall_changes (fence_hash, stamp);
{{if .Postgres}}CREATE INDEX recall_changes_stamp ON recall_changes (stamp);{{end}}

-- What the embeddings endpoint made of each entry's current version.
CREATE TABLE recall_vectors (
  entry_id BIGINT PRIMARY KEY,
  tenant_id BIGINT NOT NULL,
  namespace_id BIGINT NOT NULL,
  generation BIGINT NOT NULL,
  user_partition TEXT NOT NULL,
  model TEXT NOT NULL,
  -- Empty if the entry has no text that the endpoint takes.
  vector {{.Bytes}}
);
CREATE INDEX recall_vectors_fence ON recall_vectors (namespace_id, generation, user_partition);
