-- A W3C traceparent: the span that accepted the review, and the one that last asked for the errand.
ALTER TABLE reviews ADD COLUMN trace TEXT NOT NULL DEFAULT '';
ALTER TABLE errands ADD COLUMN trace TEXT NOT NULL DEFAULT '';
