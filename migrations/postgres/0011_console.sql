-- Each of these is NULL in what an earlier release writes.
ALTER TABLE reviews ADD COLUMN findings BIGINT;  -- those of its report that count
ALTER TABLE reviews ADD COLUMN nano_usd BIGINT;  -- also NULL where a price is unknown
ALTER TABLE reviews ADD COLUMN searched TEXT;    -- its title and its repository, in lower case
-- To lower each title during a search would double its time. An open review's may yet change, and in the
-- C locale only ASCII is lowered.
UPDATE reviews SET searched = lower(title || ' ' || repository)
WHERE ended_at IS NOT NULL AND octet_length(title) = length(title);

CREATE INDEX posts_by_number ON posts (split_part(pull_request, '#', 2), review_id);

ALTER TABLE jobs ADD COLUMN created_at BIGINT;
ALTER TABLE jobs ADD COLUMN started_at BIGINT;   -- of its first attempt
ALTER TABLE jobs ADD COLUMN ended_at BIGINT;
