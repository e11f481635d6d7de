-- When a retry or a rerun last took the review up again. Its age in the metrics counts from then.
ALTER TABLE reviews ADD COLUMN reopened_at BIGINT;
