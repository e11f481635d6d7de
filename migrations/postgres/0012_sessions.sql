-- A browser that has signed in to the console. It lasts no longer than its token.
CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    token_hash TEXT NOT NULL REFERENCES tokens (hash) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);
