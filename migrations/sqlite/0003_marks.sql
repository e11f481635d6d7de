-- The pieces of work that a release gate has run on. They outlive their reviews.
CREATE TABLE threads (
    name         TEXT PRIMARY KEY,
    was_verified BIGINT NOT NULL,  -- 1 once a verification has passed
    expires_at   BIGINT NOT NULL
);
CREATE INDEX threads_by_expiry ON threads (expires_at);

CREATE TABLE marks (
    thread    TEXT NOT NULL REFERENCES threads (name) ON DELETE CASCADE,
    review_id TEXT NOT NULL,
    decision  BIGINT NOT NULL,            -- its place among the review's decisions
    issue     TEXT NOT NULL,              -- a later mark on an issue replaces an earlier one
    marked_at BIGINT NOT NULL,
    lapsed    BIGINT NOT NULL DEFAULT 0,  -- 1 once a later run has reopened the issue
    body      BLOB NOT NULL,
    PRIMARY KEY (thread, review_id, decision)
);
