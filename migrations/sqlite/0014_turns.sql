-- The order of work. What the previous release writes is in the normal lane, in a line of its own.

ALTER TABLE reviews ADD COLUMN priority BIGINT NOT NULL DEFAULT 1;  -- its lane; the lowest goes first
ALTER TABLE reviews ADD COLUMN line TEXT NOT NULL DEFAULT '1';      -- its lane, then its organisation
ALTER TABLE reviews ADD COLUMN turn BIGINT NOT NULL DEFAULT 0;      -- within its lane; the lowest goes first
CREATE INDEX reviews_to_plan_in_turn ON reviews (runner, priority, turn, id) WHERE state IN ('queued', 'planning');
CREATE INDEX reviews_in_turn ON reviews (runner, priority, turn) WHERE state IN ('queued', 'planning', 'running');
CREATE INDEX reviews_in_turn_by_repository ON reviews (repository, runner, priority, turn)
    WHERE state IN ('queued', 'planning', 'running');

ALTER TABLE jobs ADD COLUMN line TEXT NOT NULL DEFAULT '1';
ALTER TABLE jobs ADD COLUMN turn BIGINT NOT NULL DEFAULT 0;         -- its review's, and one more for each bundle
CREATE INDEX jobs_waiting_in_turn ON jobs (runner, line, turn, review_id) WHERE state = 'waiting';
