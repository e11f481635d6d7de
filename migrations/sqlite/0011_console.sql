-- Each of these is NULL in what an earlier release wrote.
ALTER TABLE reviews ADD COLUMN findings BIGINT;  -- those of its report that count
ALTER TABLE reviews ADD COLUMN nano_usd BIGINT;  -- also NULL where a price is unknown
ALTER TABLE reviews ADD COLUMN searched TEXT;    -- its title and its repository, in lower case
ALTER TABLE jobs ADD COLUMN created_at BIGINT;
ALTER TABLE jobs ADD COLUMN started_at BIGINT;   -- of its first attempt
ALTER TABLE jobs ADD COLUMN ended_at BIGINT;

-- Holds all that a search asks about, so that one that finds nothing reads no row.
CREATE INDEX reviews_to_search ON reviews (
    id, repository, state, action, created_at,
    COALESCE(searched, lower(title || ' ' || repository)),
    CASE WHEN searched IS NULL THEN lower(title) END
);
CREATE INDEX posts_by_number ON posts (substr(pull_request, instr(pull_request, '#') + 1), review_id);
