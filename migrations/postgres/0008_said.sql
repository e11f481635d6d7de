-- The findings that have been said on each pull request, so that none is said twice.
CREATE TABLE said (
    pull_request    TEXT NOT NULL,
    fingerprint     TEXT NOT NULL,
    turn            BIGINT NOT NULL,            -- odd while it stands, and even once it has been called fixed
    closed          BIGINT NOT NULL,            -- the last turn in which its thread was resolved or answered
    answering_until BIGINT NOT NULL DEFAULT 0,  -- until then, a reply may be on its way
    used_at         BIGINT NOT NULL,
    PRIMARY KEY (pull_request, fingerprint)
);
CREATE INDEX said_by_age ON said (used_at);
