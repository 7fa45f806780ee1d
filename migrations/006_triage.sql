-- +goose Up

CREATE INDEX findings_active ON findings (tenant_id, lane, severity DESC, id DESC) WHERE status IN ('open', 'triaged');
CREATE INDEX findings_category ON findings (tenant_id, category, severity DESC, id DESC, type, lane, status);
CREATE INDEX findings_agent ON findings (tenant_id, agent_id, severity DESC, id DESC, lane, status);
CREATE INDEX findings_path ON findings (tenant_id, entity_path, severity DESC, id DESC);
CREATE INDEX findings_assignee ON findings (tenant_id, assignee_id, severity DESC, id DESC) WHERE assignee_id > 0;

-- Running totals of the findings table, so that no page has to count it. Triggers keep them, so
-- they hold whoever changes a finding. A tally is the sum of its rows. The facets:
--   kind          every finding, named "lane status category severity type"
--   day           findings above info by when they were first seen, named "day severity"
--   agent, path   active findings above info; risk weighs them by severity and lane
CREATE TABLE finding_tallies (
  tenant_id BIGINT NOT NULL,
  facet TEXT NOT NULL,
  name {{.Name}} NOT NULL,
  total BIGINT NOT NULL,
  risk BIGINT NOT NULL
  {{if not .Postgres}}, PRIMARY KEY (tenant_id, facet, name){{end}}
) {{.Clustered}};
CREATE INDEX finding_tallies_risk ON finding_tallies (tenant_id, facet, risk DESC) WHERE risk > 0;

{{$tallies := `
  SELECT 'kind' AS facet, %[1]s.lane || ' ' || %[1]s.status || ' ' || %[1]s.category || ' ' || %[1]s.severity || ' ' || %[1]s.type AS name, 0 AS risk
  UNION ALL SELECT 'day', (%[1]s.first_seen / 86400000000) || ' ' || %[1]s.severity, 0 WHERE %[1]s.severity > 1
  UNION ALL SELECT 'agent', %[1]s.agent_id, (1 << (2 * %[1]s.severity)) * CASE %[1]s.lane WHEN 'confirmed' THEN 2 ELSE 1 END
    WHERE %[1]s.severity > 1 AND %[1]s.status IN ('open', 'triaged') AND %[1]s.agent_id <> ''
  UNION ALL SELECT 'path', %[1]s.entity_path, (1 << (2 * %[1]s.severity)) * CASE %[1]s.lane WHEN 'confirmed' THEN 2 ELSE 1 END
    WHERE %[1]s.severity > 1 AND %[1]s.status IN ('open', 'triaged')`}}

{{if .Postgres}}
CREATE INDEX finding_tallies_name ON finding_tallies (tenant_id, facet, name);

-- A change is merged with those rows of its tally that no other transaction holds, so writers never
-- wait for each other here.
-- +goose StatementBegin
CREATE FUNCTION tally_findings() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  added findings[];
  removed findings[];
BEGIN
  IF TG_OP <> 'DELETE' THEN added := ARRAY(SELECT r::findings FROM new_rows r); END IF;
  IF TG_OP <> 'INSERT' THEN removed := ARRAY(SELECT r::findings FROM old_rows r); END IF;
  IF coalesce(cardinality(added), 0) + coalesce(cardinality(removed), 0) = 0 THEN RETURN NULL; END IF;
  WITH change AS (
    SELECT f.tenant_id, t.facet, t.name COLLATE "C" AS name, sum(f.sign) AS total, sum(f.sign * t.risk) AS risk
    FROM (SELECT *, 1 AS sign FROM unnest(added) UNION ALL SELECT *, -1 FROM unnest(removed)) f, LATERAL ({{printf $tallies "f"}}) t
    GROUP BY 1, 2, 3 HAVING sum(f.sign) <> 0 OR sum(f.sign * t.risk) <> 0
  ), taken AS (
    DELETE FROM finding_tallies WHERE ctid = ANY (ARRAY(
      SELECT free.ctid FROM change c, LATERAL (
        SELECT ctid FROM finding_tallies WHERE tenant_id = c.tenant_id AND facet = c.facet AND name = c.name FOR UPDATE SKIP LOCKED) free))
    RETURNING *
  )
  INSERT INTO finding_tallies
  SELECT tenant_id, facet, name, sum(total), sum(risk) FROM (TABLE change UNION ALL TABLE taken) parts
  GROUP BY 1, 2, 3 HAVING sum(total) <> 0 OR sum(risk) <> 0;
  RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER findings_added AFTER INSERT ON findings REFERENCING NEW TABLE AS new_rows
  FOR EACH STATEMENT EXECUTE FUNCTION tally_findings();
CREATE TRIGGER findings_changed AFTER UPDATE ON findings REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
  FOR EACH STATEMENT EXECUTE FUNCTION tally_findings();
CREATE TRIGGER findings_removed AFTER DELETE ON findings REFERENCING OLD TABLE AS old_rows
  FOR EACH STATEMENT EXECUTE FUNCTION tally_findings();
{{else}}
{{$add := `INSERT INTO finding_tallies SELECT %[1]s.tenant_id, facet, name, %[2]d, %[2]d * risk FROM (%[3]s) WHERE true
  ON CONFLICT DO UPDATE SET total = total + excluded.total, risk = risk + excluded.risk;`}}
{{$addNew := printf $add "new" 1 (printf $tallies "new")}}
{{$removeOld := printf $add "old" -1 (printf $tallies "old")}}
-- +goose StatementBegin
CREATE TRIGGER findings_added AFTER INSERT ON findings BEGIN {{$addNew}} END;
CREATE TRIGGER findings_changed AFTER UPDATE OF lane, status, severity, agent_id, entity_path, first_seen ON findings
  WHEN (old.lane, old.status, old.severity, old.agent_id, old.entity_path, old.first_seen)
    <> (new.lane, new.status, new.severity, new.agent_id, new.entity_path, new.first_seen)
  BEGIN {{$addNew}} {{$removeOld}} END;
CREATE TRIGGER findings_removed AFTER DELETE ON findings BEGIN {{$removeOld}} END;
-- A purged path's name must not stay behind.
CREATE TRIGGER finding_tallies_emptied AFTER UPDATE ON finding_tallies WHEN new.total = 0 BEGIN
  DELETE FROM finding_tallies WHERE tenant_id = new.tenant_id AND facet = new.facet AND name = new.name;
END;
-- +goose StatementEnd
{{end}}

CREATE INDEX entries_quarantined ON entries (tenant_id, id) WHERE quarantined;
