-- Times are milliseconds since 1970.

CREATE TABLE reviews (
    id            TEXT PRIMARY KEY,  -- sorts by age
    runner        TEXT NOT NULL,     -- empty for the service, else the one terminal run that works on it
    repository    TEXT NOT NULL,
    request_key   TEXT,              -- the caller's idempotency key
    request_hash  TEXT,
    title         TEXT NOT NULL,
    state         TEXT NOT NULL,
    action        TEXT,
    coverage      TEXT,
    plan_attempts BIGINT NOT NULL DEFAULT 0,
    plan_due_at   BIGINT NOT NULL,   -- when a planner may next take it
    created_at    BIGINT NOT NULL,
    deadline_at   BIGINT NOT NULL,
    ended_at      BIGINT
);
CREATE UNIQUE INDEX reviews_by_key ON reviews (repository, request_key) WHERE request_key IS NOT NULL;
CREATE INDEX reviews_by_repository ON reviews (repository, id);
CREATE INDEX reviews_to_plan ON reviews (runner, id) WHERE state IN ('queued', 'planning');
CREATE INDEX reviews_open ON reviews (deadline_at) WHERE ended_at IS NULL;
CREATE INDEX reviews_ended ON reviews (ended_at) WHERE ended_at IS NOT NULL;

-- The large values, apart from the rows that change often: submission, plan, report and dossier/N.
CREATE TABLE documents (
    review_id TEXT NOT NULL REFERENCES reviews (id) ON DELETE CASCADE,
    name      TEXT NOT NULL,
    body      BLOB NOT NULL,
    PRIMARY KEY (review_id, name)
);

-- Also the outbox: a waiting job is one that the queue has yet to be told of.
CREATE TABLE jobs (
    review_id TEXT NOT NULL REFERENCES reviews (id) ON DELETE CASCADE,
    pass      TEXT NOT NULL,
    bundle    BIGINT NOT NULL,
    round     BIGINT NOT NULL,
    runner    TEXT NOT NULL,
    state     TEXT NOT NULL,             -- waiting, offered, leased, done, dead, stopped with its review, or replaced by a rerun
    due_at    BIGINT NOT NULL,           -- waiting: when to offer it; offered: when to repeat that; leased: the lease's end
    offers    BIGINT NOT NULL DEFAULT 0,
    attempts  BIGINT NOT NULL DEFAULT 0,
    holder    TEXT NOT NULL DEFAULT '',
    brief     BLOB NOT NULL,
    outcome   BLOB,                      -- the last attempt's, with the usage of all of them
    PRIMARY KEY (review_id, pass, bundle, round)
);
CREATE INDEX jobs_waiting ON jobs (runner, review_id) WHERE state = 'waiting';
CREATE INDEX jobs_offered ON jobs (runner, due_at) WHERE state = 'offered';
CREATE INDEX jobs_leased ON jobs (runner, due_at) WHERE state = 'leased';
CREATE INDEX jobs_dead ON jobs (review_id) WHERE state = 'dead';

CREATE TABLE tokens (
    hash         TEXT PRIMARY KEY,
    name         TEXT NOT NULL,
    scope        TEXT NOT NULL,
    repositories TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    revoked_at   BIGINT
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_at IS NULL;
