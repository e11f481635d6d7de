-- Who did what. Nothing changes or deletes a row.
CREATE TABLE audit (
    id         BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at         BIGINT NOT NULL,
    who        TEXT NOT NULL,
    kind       TEXT NOT NULL,
    repository TEXT NOT NULL,  -- empty if it is about no one repository
    subject    TEXT NOT NULL,
    details    TEXT NOT NULL   -- JSON
);
CREATE INDEX audit_by_repository ON audit (repository, id);
CREATE INDEX audit_by_kind ON audit (kind, id);
CREATE INDEX audit_by_age ON audit (at);

CREATE FUNCTION audit_is_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the audit log is append-only';
END
$$;
CREATE TRIGGER audit_is_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
    FOR EACH STATEMENT EXECUTE FUNCTION audit_is_append_only();

-- The policy that the log last told of, so that a fleet tells of a change once.
CREATE TABLE audited_policy (
    outline TEXT NOT NULL,  -- JSON
    mistake TEXT NOT NULL   -- why a later one did not load, or empty
);
INSERT INTO audited_policy (outline, mistake) VALUES ('{}', '');

CREATE TABLE overrides (
    runner       TEXT NOT NULL,
    pull_request TEXT NOT NULL,
    merging      TEXT NOT NULL,  -- the head and the base branch
    who          TEXT NOT NULL,
    reason       TEXT NOT NULL,
    made_at      BIGINT NOT NULL,
    PRIMARY KEY (runner, pull_request, merging),
    FOREIGN KEY (runner, pull_request) REFERENCES pull_requests (runner, key) ON DELETE CASCADE
);

-- The pull request's head, as it was known when the comment's webhook came.
ALTER TABLE commands ADD COLUMN head TEXT NOT NULL DEFAULT '';

ALTER TABLE tokens ADD COLUMN expires_at BIGINT;
