-- The use of bug patterns. Neither table refers to reviews, since the counts outlive them.

-- One row for each review in which a model was shown any.
CREATE TABLE pattern_offers (
    review_id   TEXT PRIMARY KEY,
    repository  TEXT NOT NULL,
    patterns    TEXT NOT NULL,    -- their ids, with spaces between
    reviewed_at BIGINT NOT NULL
);

CREATE TABLE pattern_hits (
    review_id   TEXT NOT NULL,
    pattern     TEXT NOT NULL,
    repository  TEXT NOT NULL,
    hits        BIGINT NOT NULL,
    accepted    BIGINT NOT NULL,
    dismissed   BIGINT NOT NULL,
    reviewed_at BIGINT NOT NULL,
    PRIMARY KEY (review_id, pattern)
);
