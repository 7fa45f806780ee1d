-- +goose Up

CREATE TABLE users (
  id {{.ID}},
  email TEXT NOT NULL UNIQUE,
  password_hash TEXT NOT NULL,
  sso_issuer TEXT NOT NULL,
  sso_subject TEXT NOT NULL,
  created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX users_identity ON users (sso_issuer, sso_subject) WHERE sso_subject <> '';

CREATE TABLE memberships (
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  user_id BIGINT NOT NULL REFERENCES users (id),
  role TEXT NOT NULL,
  from_groups BOOLEAN NOT NULL,
  last_sign_in_at BIGINT NOT NULL,
  PRIMARY KEY (tenant_id, user_id)
) {{.Clustered}};
CREATE INDEX memberships_user ON memberships (user_id);

CREATE TABLE sessions (
  id {{.ID}},
  token_hash {{.Bytes}} NOT NULL UNIQUE,
  tenant_id BIGINT NOT NULL,
  user_id BIGINT NOT NULL,
  single_sign_on BOOLEAN NOT NULL,
  address TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  last_seen_at BIGINT NOT NULL,
  FOREIGN KEY (tenant_id, user_id) REFERENCES memberships (tenant_id, user_id) ON DELETE CASCADE
);
CREATE INDEX sessions_user ON sessions (user_id);

CREATE TABLE invitations (
  id {{.ID}},
  token_hash {{.Bytes}} NOT NULL UNIQUE,
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  email TEXT NOT NULL,
  role TEXT NOT NULL,
  invited_by BIGINT NOT NULL,
  expires_at BIGINT NOT NULL
);

CREATE TABLE api_keys (
  id {{.ID}},
  token_hash {{.Bytes}} NOT NULL UNIQUE,
  tenant_id BIGINT NOT NULL REFERENCES tenants (id),
  namespace_id BIGINT NOT NULL REFERENCES namespaces (id),
  lineage BIGINT NOT NULL,
  name TEXT NOT NULL,
  hint TEXT NOT NULL,
  scopes TEXT NOT NULL,
  agent_id TEXT NOT NULL,
  maker_id BIGINT NOT NULL,
  created_at BIGINT NOT NULL,
  expires_at BIGINT NOT NULL,
  rotated_at BIGINT NOT NULL,
  revoked_at BIGINT NOT NULL,
  last_used_at BIGINT NOT NULL
);
CREATE INDEX api_keys_tenant ON api_keys (tenant_id, id);

CREATE TABLE sign_in_attempts (
  subject TEXT PRIMARY KEY,
  count BIGINT NOT NULL,
  resets_at BIGINT NOT NULL
) {{.Clustered}};
