//! Takes changes in and plans their reviews.
