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
