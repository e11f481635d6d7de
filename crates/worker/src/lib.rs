//! Runs one pass over one bundle against a model.
