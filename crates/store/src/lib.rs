//! The truth about every review, in SQL.
