-- What is known of each message to Slack or the fix loop. One that is only due has an errand, and no row yet.
CREATE TABLE messages (
    id        TEXT PRIMARY KEY,
    review_id TEXT COLLATE "C" NOT NULL REFERENCES reviews (id) ON DELETE CASCADE,
    round     BIGINT NOT NULL DEFAULT 0,  -- of the fix loop; 0 for any other message
    fate      TEXT NOT NULL DEFAULT ''    -- sent, dropped or capped; empty while it is being tried
);
CREATE INDEX messages_by_review ON messages (review_id);

CREATE TABLE fix_loops (
    work    TEXT PRIMARY KEY,           -- a hash of what is being fixed, such as a pull request
    rounds  BIGINT NOT NULL DEFAULT 0,  -- since its last clean review
    newest  TEXT COLLATE "C" NOT NULL,  -- the newest review that has had a round
    used_at BIGINT NOT NULL
);
CREATE INDEX fix_loops_by_age ON fix_loops (used_at);
