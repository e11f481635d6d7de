//! The deterministic checks and the masking of secrets, with no I/O.
