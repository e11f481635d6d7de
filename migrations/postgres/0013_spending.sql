-- Amounts are billionths of a US dollar. Days are UTC's, as in 2026-03-01.

ALTER TABLE reviews ADD COLUMN billed_to TEXT;   -- in a terminal, the checkout's repository
ALTER TABLE jobs ADD COLUMN needs_least BIGINT;  -- the allowance that an earlier attempt asked for
ALTER TABLE jobs ADD COLUMN needs_wanted BIGINT;
ALTER TABLE jobs ADD COLUMN waits_for TEXT;      -- the account whose room others hold
CREATE INDEX jobs_waiting_for_budget ON jobs (waits_for, review_id) WHERE waits_for IS NOT NULL;

-- An attempt has a row from its claim if a budget holds, and else from its result. Ending the row is what charges it.
CREATE TABLE attempts (
    review_id  TEXT COLLATE "C" NOT NULL REFERENCES reviews (id) ON DELETE CASCADE,
    pass       TEXT NOT NULL,
    bundle     BIGINT NOT NULL,
    round      BIGINT NOT NULL,
    holder     TEXT NOT NULL,
    runner     TEXT NOT NULL,
    repository TEXT NOT NULL,
    state      TEXT NOT NULL,              -- running, waiting for a larger allowance, or charged
    allowance  BIGINT NOT NULL DEFAULT 0,
    turn       BIGINT NOT NULL DEFAULT 0,  -- of its last plea
    began_at   BIGINT NOT NULL,            -- it is charged to this day
    granted_at BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (review_id, pass, bundle, round, holder)
);
CREATE INDEX attempts_open ON attempts (repository) WHERE state <> 'charged';

-- Only what a budget has held for has an account.
CREATE TABLE budget_accounts (
    id        TEXT PRIMARY KEY,
    kind      TEXT NOT NULL,
    owner     TEXT NOT NULL,
    period    TEXT NOT NULL,              -- a day, a month, or empty for a review
    review_id TEXT COLLATE "C" REFERENCES reviews (id) ON DELETE CASCADE,
    ceiling   BIGINT NOT NULL,            -- the budget when it was last used; 0 once it has been lifted
    spent     BIGINT NOT NULL,
    alerted   BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX budget_accounts_by_period ON budget_accounts (period);
CREATE INDEX budget_accounts_by_review ON budget_accounts (review_id) WHERE review_id IS NOT NULL;

-- It outlives the reviews.
CREATE TABLE spend (
    day           TEXT COLLATE "C" NOT NULL,
    repository    TEXT NOT NULL,
    model         TEXT NOT NULL,
    pass          TEXT NOT NULL,
    organisation  TEXT NOT NULL,
    calls         BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    nano_usd      BIGINT NOT NULL,
    presumed      BIGINT NOT NULL,  -- the part of nano_usd that no server reported
    unpriced      BIGINT NOT NULL,  -- attempts with a call of no known price
    lost          BIGINT NOT NULL,  -- attempts
    PRIMARY KEY (day, repository, model, pass)
);
CREATE INDEX spend_by_organisation ON spend (organisation, day);
