//! The profiles beside `four-pass`, and the parts that they are made of.

mod catalog;
mod custom;
mod defects;
mod messages;
mod papers;
mod replies;
mod reports;
mod ship;
mod stages;
mod trace;
