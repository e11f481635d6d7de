//! Which summary on a pull request is the current one, and whether it can take the next review's place.

use super::{Destination, Ledger};
use crate::job::ReviewId;
use crate::report::{Action, Report};

/// Ends a summary that a later one has replaced.
pub const REPLACED_MARKER: &str = "<!-- conclave:replaced -->";

const REVIEW_MARKER: &str = "<!-- conclave:review ";
const STAMP_MARKER: &str = "<!-- conclave:shows ";
const OFFICIAL: &str = "official";
const ACTIONS: [Action; 3] = [Action::Approve, Action::RequestChanges, Action::CommentOnly];

/// The hidden line in which a summary says what it shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// Only a summary of the same series takes this one's place.
    pub series: String,
    pub review: ReviewId,
    pub verdict: Action,
    pub ledger: Ledger,
}

/// One of the reviewer's own reviews that is no longer pending.
#[derive(Clone, Copy, Debug)]
pub struct OwnSummary<'a> {
    pub body: &'a str,
    /// `None` once it has been dismissed.
    pub action: Option<Action>,
    /// The commit that the forge counts its verdict for.
    pub commit: Option<&'a str>,
}

impl Stamp {
    pub fn new(destination: &Destination, report: &Report, ledger: Ledger) -> Self {
        let posts_as = report.pull_request.as_ref().map(|pull| pull.posts_as);
        // A review of chosen passes has only some of the findings, so it must not replace the whole.
        let series = match destination.is_official() {
            true => OFFICIAL.into(),
            false => {
                let choice = format!("{}\0{}", report.profile, report.versions.settings);
                blake3::hash(choice.as_bytes()).to_hex()[..8].into()
            }
        };
        // After a dismissal, the report's action can be another than the one that was posted.
        let verdict = posts_as.filter(|it| *it == report.action).unwrap_or(Action::CommentOnly);
        Self { series, review: report.id.clone(), verdict, ledger }
    }

    pub fn marker(&self) -> String {
        let opening = [&self.series, &self.review.0, self.verdict.as_str()].map(String::from);
        let words: Vec<_> = opening.into_iter().chain(self.ledger.words()).collect();
        format!("{STAMP_MARKER}{} -->", words.join(" "))
    }

    pub fn read(body: &str) -> Option<Self> {
        let mut words = body.rsplit_once(STAMP_MARKER)?.1.split_once(" -->")?.0.split(' ');
        let (series, review, verdict) = (words.next()?, words.next()?, words.next()?);
        Some(Self {
            series: series.into(),
            review: ReviewId(review.into()),
            verdict: ACTIONS.into_iter().find(|action| action.as_str() == verdict)?,
            ledger: Ledger::from_words(words),
        })
    }

    /// The places in `reviews`, oldest first, of the summaries of this series that look current.
    pub fn current(&self, reviews: &[OwnSummary]) -> Vec<usize> {
        let places = 0..reviews.len();
        places.filter(|place| reviews[*place].is_current_of(&self.series)).collect()
    }

    /// The place in `reviews` of the summary to update, if the verdict on `head` needs no new review.
    pub fn replaces(&self, reviews: &[OwnSummary], head: &str) -> Option<usize> {
        let place = self.current(reviews).pop()?;
        let last = reviews[place];
        let shown = Self::read(last.body).map(|stamp| stamp.verdict).or(last.action);
        // A forge counts a reviewer's latest verdict, whatever comments follow it.
        let latest = reviews.iter().rfind(|review| review.action != Some(Action::CommentOnly));
        let standing = latest.filter(|review| review.action == Some(self.verdict));
        let stands = match self.verdict {
            Action::CommentOnly => true,
            Action::RequestChanges => standing.is_some(),
            Action::Approve => standing.is_some_and(|review| review.commit == Some(head)),
        };
        (shown == Some(self.verdict) && stands).then_some(place)
    }
}

impl OwnSummary<'_> {
    /// It is the current summary of a review that speaks for the pull request.
    pub fn is_official(&self) -> bool {
        self.is_current_of(OFFICIAL)
    }

    /// The marker that it was posted with, which an update keeps.
    pub fn marker(&self) -> Option<&str> {
        let marker = &self.body[self.body.rfind(REVIEW_MARKER)?..];
        marker.split_inclusive(" -->").next().filter(|it| it.ends_with(" -->") && it.len() < 100)
    }

    fn is_current_of(&self, series: &str) -> bool {
        // Summaries once had no stamp.
        let own = Stamp::read(self.body).map_or_else(|| OFFICIAL.into(), |stamp| stamp.series);
        self.marker().is_some() && !self.body.contains(REPLACED_MARKER) && own == series
    }
}
