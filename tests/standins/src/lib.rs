//! Strict stand-ins for the outside services, for tests and benchmarks.
