//! Whose jobs go next: a higher lane's first, and within a lane each organisation's alike.
//!
//! The queue is first in, first out, so it is kept short, and the choice is made as places come free.

use std::time::Duration;

/// A queue's worth of work that a newcomer may find ahead of it.
const AHEAD: Duration = Duration::from_millis(50);
/// The pace is averaged over about this long.
const AVERAGED_OVER: Duration = Duration::from_secs(1);
/// With fewer, idle workers would wait for the outbox between one claim and the next.
const LEAST_PLACES: u32 = 4;

/// The lane that a review waits in. The first goes first, and their numbers are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// A person is waiting.
    Interactive = 0,
    #[default]
    Normal = 1,
    Bulk = 2,
}

/// How many unclaimed jobs may be in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub in_all: u32,
    /// For one organisation in one lane.
    pub in_a_line: u32,
}

/// How fast jobs are being claimed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace(f64);

impl Priority {
    pub const ALL: [Self; 3] = [Self::Interactive, Self::Normal, Self::Bulk];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Interactive => "interactive",
            Self::Normal => "normal",
            Self::Bulk => "bulk",
        }
    }

    /// Names the line of a repository's organisation in this lane. Lines sort by lane.
    pub fn line(self, repository: &str) -> String {
        format!("{}{}", self as u8, repository.split('/').next().unwrap_or_default())
    }

    pub fn of_line(line: &str) -> Self {
        let is_its = |lane: &Self| line.starts_with(char::from(b'0' + *lane as u8));
        Self::ALL.into_iter().find(is_its).unwrap_or_default()
    }
}

impl From<u32> for Window {
    fn from(places: u32) -> Self {
        Self { in_all: places, in_a_line: places }
    }
}

impl Window {
    /// Shares the free places out evenly among lines that have so many `offered` each.
    /// Where there are too few to go round, `first` says which line begins.
    pub fn share(self, offered_in_all: u32, offered: &[u32], first: usize) -> Vec<u32> {
        let mut shares = vec![0; offered.len()];
        for _ in offered_in_all..self.in_all {
            let lines =
                (0..offered.len()).map(|step| (first % offered.len() + step) % offered.len());
            let held = |line: &usize| offered[*line] + shares[*line];
            match lines.min_by_key(held).filter(|line| held(line) < self.in_a_line) {
                Some(line) => shares[line] += 1,
                None => break,
            }
        }
        shares
    }
}

impl Pace {
    pub fn after(self, elapsed: Duration, claims: u32) -> Self {
        Self(self.0 * (-elapsed.div_duration_f64(AVERAGED_OVER)).exp() + f64::from(claims))
    }

    pub fn window(self, in_all: u32) -> Window {
        let places = (self.0 * AHEAD.div_duration_f64(AVERAGED_OVER)) as u32;
        Window { in_all, in_a_line: places.max(LEAST_PLACES) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_places_go_to_the_lines_that_hold_fewest() {
        let window = |in_all| Window { in_all, in_a_line: 4 };
        assert_eq!(window(100).share(5, &[4, 1, 0], 0), [0, 3, 4]);
        assert_eq!(window(8).share(5, &[4, 1, 0], 0), [0, 1, 2]);
        assert_eq!(window(1).share(0, &[0, 0, 0], 4), [0, 1, 0]);
        assert_eq!(window(3).share(9, &[9], 0), [0]);
        assert_eq!(window(3).share(0, &[], 7), [0; 0]);
    }

    #[test]
    fn a_line_is_as_long_as_the_fleet_is_quick() {
        let steady = |a_second: u32| {
            let step = |pace: Pace, _| pace.after(Duration::from_secs(1) / a_second, 1);
            (0..a_second * 10).fold(Pace::default(), step)
        };
        assert_eq!(steady(10).window(256).in_a_line, LEAST_PLACES);
        assert_eq!(steady(1_000).window(256).in_a_line, 50);
        assert_eq!(
            steady(1_000).after(Duration::from_mins(1), 0).window(256).in_a_line,
            LEAST_PLACES
        );
    }

    #[test]
    fn a_line_names_its_lane_and_its_organisation() {
        assert_eq!(Priority::Bulk.line("acme/group/shop"), "2acme");
        for lane in Priority::ALL {
            assert_eq!(Priority::of_line(&lane.line("0day/shop")), lane);
        }
    }
}
