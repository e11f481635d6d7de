//! What `--since` takes, in every command that has it.

use std::time::Duration;

use conclave_core::budget::Day;
use conclave_core::time::Time;
use jiff::Timestamp;

use crate::operator::units;

const EXPECTED: &str = "expected a day such as 2026-03-01, a month such as 2026-03, \
                        a time such as 2026-03-01T09:00:00Z, or a span such as 2h or 30d";

#[derive(Clone, Copy, Debug)]
pub(super) enum Since {
    At(Time),
    Ago(Duration),
    /// At least one.
    Days(u16),
}

impl Since {
    /// A bare number is refused, since a year or a count of days is more likely meant than seconds.
    pub(super) fn read(text: &str) -> Result<Self, &'static str> {
        let moment = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse::<Timestamp>());
        let moment = moment.ok().map(|it| Time(it.as_millisecond()));
        let at = moment.or_else(|| Day::named(text).map(Day::start)).map(Self::At);
        let days = || text.strip_suffix('d')?.parse().ok().filter(|it| *it > 0).map(Self::Days);
        let ago = || units::span(text).ok().filter(|_| !is_number(text)).map(Self::Ago);
        at.or_else(days).or_else(ago).ok_or(EXPECTED)
    }

    /// For the commands whose usual value is a span, in which a bare number is seconds.
    pub(super) fn read_span_first(text: &str) -> Result<Self, &'static str> {
        if is_number(text) { units::span(text).map(Self::Ago) } else { Self::read(text) }
    }

    pub(super) fn time(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::Ago(span) => now - span,
            Self::Days(days) => now - Duration::from_hours(24 * u64::from(days)),
        }
    }

    /// For what is counted by whole days, of which today is one.
    pub(super) fn day(self, now: Time) -> Day {
        Day::of(match self {
            Self::Days(days) => Self::Days(days - 1).time(now),
            other => other.time(now),
        })
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok()
}

#[cfg(test)]
mod tests {
    use conclave_core::time::written;

    use super::*;

    #[test]
    fn a_day_a_month_a_time_and_a_span_are_all_taken() {
        let now = Time(40 * 86_400_000 + 3_600_000);
        for (text, time, day) in [
            ("1d", "1970-02-09T01:00:00Z", "1970-02-10"),
            ("7d", "1970-02-03T01:00:00Z", "1970-02-04"),
            ("2h", "1970-02-09T23:00:00Z", "1970-02-09"),
            ("00:30:00", "1970-02-10T00:30:00Z", "1970-02-10"),
            ("2026-03", "2026-03-01T00:00:00Z", "2026-03-01"),
            ("2026-03-02", "2026-03-02T00:00:00Z", "2026-03-02"),
            ("2026-03-02T01:00:00+02:00", "2026-03-01T23:00:00Z", "2026-03-01"),
        ] {
            for since in [Since::read(text), Since::read_span_first(text)].map(Result::unwrap) {
                assert_eq!([written(since.time(now)), since.day(now).to_string()], [time, day]);
            }
        }
        for text in ["0d", "-1d", "2026-02-30", "soon", "2026é3", "2026", ""] {
            assert!(Since::read(text).is_err(), "{text}");
        }
        assert_eq!(Since::read_span_first("3600").unwrap().time(now), Time(40 * 86_400_000));
    }
}
