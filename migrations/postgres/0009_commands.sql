ALTER TABLE pull_requests ADD COLUMN paused BIGINT NOT NULL DEFAULT 0;   -- 1 while pushes are not reviewed
ALTER TABLE pull_requests ADD COLUMN ordered BIGINT NOT NULL DEFAULT 0;  -- 1 if a command is among the requests in `forced`
ALTER TABLE pull_requests ADD COLUMN afresh TEXT NOT NULL DEFAULT '';    -- JSON: the work that commands want done again

-- Each comment that a webhook told of, and how far its command has come. Its text stays at the forge.
CREATE TABLE commands (
    runner       TEXT NOT NULL,
    pull_request TEXT NOT NULL,              -- its key
    hinted       TEXT NOT NULL,              -- JSON: the comment, as its webhook named it
    comment      TEXT NOT NULL,              -- and as it was found
    id           TEXT NOT NULL,              -- JSON: the pull request
    stage        TEXT NOT NULL DEFAULT 'new',
    moved_at     BIGINT NOT NULL,            -- when it reached that stage
    written_at   BIGINT NOT NULL DEFAULT 0,  -- by the forge's clock
    author       TEXT NOT NULL DEFAULT '',
    name         TEXT NOT NULL DEFAULT '',   -- of the command, once it has been acted on
    seen_review  TEXT NOT NULL DEFAULT '',   -- the review whose ids its author saw
    job_review   TEXT NOT NULL DEFAULT '',   -- with the round, the job of a dispute or a question
    job_round    BIGINT NOT NULL DEFAULT 0,
    reply        TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (runner, pull_request, hinted)
);
CREATE INDEX commands_by_age ON commands (moved_at);
