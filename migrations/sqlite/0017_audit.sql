-- Who did what. Nothing changes or deletes a row.
CREATE TABLE audit (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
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

CREATE TRIGGER audit_is_not_updated BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_not_deleted BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
-- INSERT OR REPLACE deletes a row without firing that one.
CREATE TRIGGER audit_is_not_replaced BEFORE INSERT ON audit WHEN EXISTS (SELECT 1 FROM audit WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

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
