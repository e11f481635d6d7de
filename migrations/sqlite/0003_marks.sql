-- The pieces of work that a release gate has run on. They outlive their reviews.
CREATE TABLE threads (
    name         TEXT PRIMARY KEY,
    was_verified BIGINT NOT NULL,  -- 1 once a verification has passed
    expires_at   BIGINT NOT NULL
);
CREATE INDEX threads_by_expiry ON threads (expires_at);

-- Each run has a row for every mark that stands after it, its own or an earlier run's.
CREATE TABLE marks (
    thread     TEXT NOT NULL REFERENCES threads (name) ON DELETE CASCADE,
    review_id  TEXT NOT NULL,
    issue      TEXT NOT NULL,
    taken      BIGINT NOT NULL DEFAULT 0,  -- 1 once a later run has carried it over, or reopened it
    written_at BIGINT NOT NULL,
    body       BLOB NOT NULL,
    PRIMARY KEY (thread, review_id, issue)
);
