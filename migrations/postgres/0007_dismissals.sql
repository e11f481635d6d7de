-- What a dismissal holds for: a lineage, or one review that has none. It outlives its reviews.
CREATE TABLE dismissal_scopes (
    name       TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
CREATE INDEX dismissal_scopes_by_expiry ON dismissal_scopes (expires_at);

CREATE TABLE dismissals (
    scope       TEXT NOT NULL REFERENCES dismissal_scopes (name) ON DELETE CASCADE,
    fingerprint TEXT COLLATE "C" NOT NULL,
    body        BYTEA NOT NULL,
    PRIMARY KEY (scope, fingerprint)
);

-- The planned reviews of each lineage, which a dismissal has to reach.
CREATE TABLE dismissal_reviews (
    review_id TEXT COLLATE "C" PRIMARY KEY REFERENCES reviews (id) ON DELETE CASCADE,
    scope     TEXT NOT NULL
);
CREATE INDEX dismissal_reviews_by_scope ON dismissal_reviews (scope, review_id);

-- 1 if the report changed while a poster may have been reading it, so that another run must follow.
ALTER TABLE posts ADD COLUMN amended BIGINT NOT NULL DEFAULT 0;

-- The key that the caller gave to the versions of one change.
ALTER TABLE reviews ADD COLUMN change_key TEXT;
CREATE INDEX reviews_by_change_key ON reviews (repository, change_key, id) WHERE change_key IS NOT NULL;
