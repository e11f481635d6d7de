-- A list of teams has spaces between their names. An empty one, as an earlier release leaves it, is the unowned remainder.
ALTER TABLE resolutions ADD COLUMN teams TEXT NOT NULL DEFAULT '';
ALTER TABLE reviews ADD COLUMN shares TEXT;  -- JSON: each team's weight in its spend

-- The teams' parts of `spend`. What that has beyond them is unowned.
CREATE TABLE team_spend (
    day           TEXT COLLATE "C" NOT NULL,
    repository    TEXT NOT NULL,
    team          TEXT NOT NULL,
    calls         BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    nano_usd      BIGINT NOT NULL,
    presumed      BIGINT NOT NULL,
    unpriced      BIGINT NOT NULL,
    lost          BIGINT NOT NULL,
    in_doubt      BIGINT NOT NULL,  -- the unpriced attempts that it had any share in
    PRIMARY KEY (day, repository, team)
);

-- The times for which a pull request's check kept it from merging. They outlive the reviews, and never overlap.
CREATE TABLE blocks (
    pull_request TEXT NOT NULL,
    repository   TEXT NOT NULL,
    teams        TEXT NOT NULL,
    began_at     BIGINT NOT NULL,
    ended_at     BIGINT
);
CREATE INDEX blocks_by_pull_request ON blocks (pull_request);
CREATE UNIQUE INDEX blocks_open ON blocks (pull_request) WHERE ended_at IS NULL;

-- Whose each memory, thread and scope of dismissals is. Their names are hashes, and they outlive their reviews.
CREATE TABLE lineages (
    name       TEXT PRIMARY KEY,
    repository TEXT NOT NULL,
    review_id  TEXT COLLATE "C" NOT NULL  -- the last that was planned
);
CREATE INDEX lineages_by_repository ON lineages (repository);

-- Kept for good, so that a gateway clears its disk however long it has been away.
CREATE TABLE purges (
    repository TEXT PRIMARY KEY,
    purged_at  BIGINT NOT NULL
);
