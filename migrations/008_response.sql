-- +goose Up

-- A containment, or the revert of an agent's writes: what one Undo takes back.
CREATE TABLE responses (
  id {{.ID}},
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  entry_id BIGINT NOT NULL,
  agent_id TEXT NOT NULL,
  actor TEXT NOT NULL,
  entries BIGINT NOT NULL,
  created_at BIGINT NOT NULL,
  undone_at BIGINT NOT NULL
);
CREATE INDEX responses_subject ON responses (tenant_id, entry_id, agent_id);

CREATE TABLE response_steps (
  response_id BIGINT NOT NULL REFERENCES responses (id) ON DELETE CASCADE,
  entry_id BIGINT NOT NULL,
  number BIGINT NOT NULL,
  PRIMARY KEY (response_id, entry_id)
) {{.Clustered}};

-- A new entry costs nothing here.
CREATE INDEX versions_edits ON versions (tenant_id, agent_id, id) WHERE number > 1;
CREATE INDEX list_reads_agent ON list_reads (tenant_id, agent_id);
