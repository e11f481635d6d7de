//! Takes changes in and plans their reviews.

mod advisories;

pub use advisories::{Advisories, Osv};
