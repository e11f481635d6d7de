//! The calendar of budgets, which is UTC's.

use std::fmt;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use crate::time::Time;

/// Its text, such as `2026-03-01`, sorts by age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day(Date);

impl Day {
    pub fn of(time: Time) -> Self {
        Self(
            Offset::UTC.to_datetime(Timestamp::from_millisecond(time.0).unwrap_or_default()).date(),
        )
    }

    /// Reads `2026-03-01`, and `2026-03` as its first day.
    pub fn named(text: &str) -> Option<Self> {
        match text.len() {
            7 => format!("{text}-01").parse().ok().map(Self),
            10 => text.parse().ok().map(Self),
            _ => None,
        }
    }

    /// Such as `2026-03`.
    pub fn month(self) -> String {
        format!("{:04}-{:02}", self.0.year(), self.0.month())
    }

    pub fn start(self) -> Time {
        Time(Offset::UTC.to_timestamp(self.0.into()).map_or(i64::MAX, Timestamp::as_millisecond))
    }

    pub fn first_of_month(self) -> Self {
        Self(self.0.first_of_month())
    }

    pub(super) fn next(self) -> Self {
        Self(self.0.tomorrow().unwrap_or(self.0))
    }

    pub(super) fn next_month(self) -> Self {
        Self(self.0.last_of_month()).next()
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
