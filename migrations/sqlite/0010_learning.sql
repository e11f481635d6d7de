-- What became of each finding. It holds no code and none of a finding's words, and outlives the reviews.
CREATE TABLE resolutions (
    change        TEXT NOT NULL,              -- the lineage, or the review that has none
    fingerprint   TEXT NOT NULL,
    repository    TEXT NOT NULL,
    pull_request  TEXT NOT NULL,              -- its key, where the service follows one
    review_id     TEXT NOT NULL,              -- the last review that changed this row
    path          TEXT NOT NULL,
    pass          TEXT NOT NULL,
    category      TEXT NOT NULL,
    rule          TEXT NOT NULL,
    severity      BIGINT NOT NULL,
    first_seen_at BIGINT NOT NULL,
    status        TEXT NOT NULL,              -- open, fixed, dismissed or withdrawn
    status_at     BIGINT NOT NULL,
    dismissed_by  TEXT NOT NULL,
    ending        TEXT NOT NULL,              -- merged_over or closed, while its pull request is not open
    ended_at      BIGINT,
    resolution    TEXT GENERATED ALWAYS AS (CASE WHEN status = 'open' AND ending <> '' THEN ending ELSE status END) STORED,
    thumbs_up     BIGINT NOT NULL DEFAULT 0,
    thumbs_down   BIGINT NOT NULL DEFAULT 0,
    thumbs_at     BIGINT,                     -- when they were last read
    PRIMARY KEY (change, fingerprint)
);
CREATE INDEX resolutions_by_pull_request ON resolutions (pull_request);
CREATE INDEX resolutions_by_age ON resolutions (first_seen_at);

-- The dismissals that may lead to a proposal, or have. They go with the retention period.
CREATE TABLE evidence (
    change       TEXT NOT NULL,
    fingerprint  TEXT NOT NULL,
    repository   TEXT NOT NULL,
    review_id    TEXT NOT NULL,
    path         TEXT NOT NULL,
    pass         TEXT NOT NULL,
    category     TEXT NOT NULL,
    rule         TEXT NOT NULL,
    severity     BIGINT NOT NULL,
    guidable     BIGINT NOT NULL,            -- 1 if its pass may be shown a guideline
    title        TEXT NOT NULL,              -- emptied when its proposal is decided, as is the reason
    reason       TEXT NOT NULL,
    dismissed_by TEXT NOT NULL,
    dismissed_at BIGINT NOT NULL,
    proposal     TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (change, fingerprint)
);
CREATE INDEX evidence_by_proposal ON evidence (repository, proposal);

CREATE TABLE proposals (
    id          TEXT PRIMARY KEY,
    repository  TEXT NOT NULL,
    standing    TEXT NOT NULL,  -- pending, accepted, rejected or revoked
    form        TEXT NOT NULL,  -- suppression or guideline
    rule        TEXT NOT NULL,
    pass        TEXT NOT NULL,
    category    TEXT NOT NULL,
    folder      TEXT NOT NULL,
    up_to       BIGINT NOT NULL,
    wording     TEXT NOT NULL,
    proposed_at BIGINT NOT NULL,
    decided_by  TEXT,
    decided_at  BIGINT,
    revoked_by  TEXT,
    revoked_at  BIGINT
);
CREATE INDEX proposals_by_repository ON proposals (repository, standing);
