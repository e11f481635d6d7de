-- The repositories whose reviews the operator has stopped.
CREATE TABLE pauses (
    repositories TEXT PRIMARY KEY,  -- one glob
    pattern      TEXT NOT NULL,     -- the same, for LIKE
    reason       TEXT NOT NULL,
    who          TEXT NOT NULL,
    paused_at    BIGINT NOT NULL
);

ALTER TABLE reviews ADD COLUMN parked_at BIGINT;  -- set while a pause holds its work, and its deadline
CREATE INDEX reviews_parked ON reviews (id) WHERE parked_at IS NOT NULL;

-- The merged pull requests that have been reviewed after the fact. It outlives the reviews, so none is paid for twice.
CREATE TABLE backfills (
    pull_request TEXT PRIMARY KEY,  -- its key
    repository   TEXT NOT NULL,
    review_id    TEXT NOT NULL UNIQUE
);
