//! Reads changes out of git.
