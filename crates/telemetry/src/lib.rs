//! Traces, metrics and logs, none of which holds code or a secret.
