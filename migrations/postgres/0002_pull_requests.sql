-- The service's memory of each pull request. A terminal run has rows of its own.
CREATE TABLE pull_requests (
    runner      TEXT NOT NULL,
    key         TEXT NOT NULL,              -- such as github:acme/shop#12
    repository  TEXT NOT NULL,
    id          TEXT NOT NULL,              -- JSON
    readings    BIGINT NOT NULL DEFAULT 0,  -- fences out a reading that another has overtaken
    generation  TEXT NOT NULL DEFAULT '',   -- what the current review was started for
    head        TEXT NOT NULL DEFAULT '',
    review_id   TEXT NOT NULL DEFAULT '',   -- the current review
    hinted_head TEXT NOT NULL DEFAULT '',   -- what the last webhook said the head would be
    forced      BIGINT NOT NULL DEFAULT 0,  -- requests to review it again, whether or not it has changed
    idle_since  BIGINT,                     -- set once it is closed, to delete the row in time
    PRIMARY KEY (runner, key)
);
CREATE INDEX pull_requests_by_head ON pull_requests (repository, head);
CREATE INDEX pull_requests_idle ON pull_requests (idle_since) WHERE idle_since IS NOT NULL;

CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);
CREATE INDEX deliveries_by_age ON deliveries (received_at);

-- What a review has written to its pull request, and is yet to.
CREATE TABLE posts (
    review_id    TEXT COLLATE "C" PRIMARY KEY REFERENCES reviews (id) ON DELETE CASCADE,
    pull_request TEXT NOT NULL,
    revision     TEXT NOT NULL,
    destination  BYTEA NOT NULL,
    unsettled    BIGINT NOT NULL DEFAULT 0,   -- 1 while the forge may not match the store
    round        BIGINT NOT NULL DEFAULT 0,   -- how often it has been posted; part of its marker
    pending_id   BIGINT NOT NULL DEFAULT 0,   -- the only pending review that may be submitted for it
    demoted      TEXT NOT NULL DEFAULT '',    -- the findings that are not among that review's comments
    check_run    BIGINT NOT NULL DEFAULT 0,   -- its id; 0 for none, and -1 if one may exist
    check_shown  TEXT NOT NULL DEFAULT ''
);
CREATE INDEX posts_by_pull_request ON posts (pull_request);

ALTER TABLE reviews ADD COLUMN posts BIGINT NOT NULL DEFAULT 0;  -- 1 if it has a row in posts

-- Work at a forge that must be done at least once, by one process at a time.
CREATE TABLE errands (
    runner      TEXT NOT NULL,
    kind        TEXT NOT NULL,
    subject     TEXT NOT NULL,
    asked       BIGINT NOT NULL DEFAULT 1,  -- if it grows during a run, there is another run
    due_at      BIGINT NOT NULL,
    lease_until BIGINT NOT NULL DEFAULT 0,
    holder      TEXT NOT NULL DEFAULT '',
    failures    BIGINT NOT NULL DEFAULT 0,
    mark        BIGINT NOT NULL DEFAULT 0,  -- a time that one run leaves for the next
    PRIMARY KEY (runner, kind, subject)
);
CREATE INDEX errands_due ON errands (runner, kind, due_at);

-- A forge's rate limit for one installation or token, shared by every process.
CREATE TABLE lanes (
    name          TEXT PRIMARY KEY,
    closed_until  BIGINT NOT NULL DEFAULT 0,
    next_write_at BIGINT NOT NULL DEFAULT 0
);
