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
