-- What the reviews of one change leave to the next. It outlives them.
CREATE TABLE memories (
    lineage    TEXT PRIMARY KEY,
    review_id  TEXT NOT NULL,  -- the newest that has been concluded
    expires_at BIGINT NOT NULL,
    body       BLOB NOT NULL
);
CREATE INDEX memories_by_expiry ON memories (expires_at);
