//! The promises that can be tested on one change.

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::Range;

use super::{Breach, Kind};
use crate::record::{Change, Finding, Plant, PullRequest, Version, names_a_blocker};
use crate::words::planted;

const PASSES: [&str; 4] = ["architecture", "correctness", "security", "conventions"];

/// Each a pass, and the mark of a file that the model answered it for.
type Answers<'a> = HashSet<(&'a str, &'a str)>;

struct Checker<'a> {
    change: &'a Change,
    answers: &'a Answers<'a>,
    breaches: Vec<Breach>,
}

pub(super) fn check(change: &Change, answers: &Answers, undone: &Range<u64>) -> Vec<Breach> {
    let mut checker = Checker { change, answers, breaches: Vec::new() };
    for (place, version) in change.versions.iter().enumerate() {
        checker.intake(version, undone);
        checker.verdict(place, version);
        checker.dismissal(place, version);
    }
    match &change.pull_request {
        Some(pull_request) => {
            checker.last_word(pull_request);
            checker.earlier_checks(undone);
            checker.posts(pull_request);
        }
        None => change.versions.iter().for_each(|version| checker.report(version)),
    }
    checker.breaches
}

impl Checker<'_> {
    fn intake(&mut self, version: &Version, undone: &Range<u64>) {
        if version.receipts.is_empty() {
            self.breach(Kind::Lost, "no gateway ever accepted it");
        }
        let receipts = version.receipts.iter();
        let kept = receipts.filter(|it| it.answered_at < undone.start || it.asked_at >= undone.end);
        let reviews: HashSet<_> = kept.filter_map(|it| it.review.as_ref()).collect();
        if reviews.len() > 1 {
            self.breach(Kind::AcceptedTwice, &format!("{reviews:?}"));
        }
    }

    /// A green counts even if it was taken back, since a merge may have come first.
    fn verdict(&mut self, place: usize, version: &Version) {
        let mut reviews = self.change.pull_request.iter().flat_map(|it| &it.reviews);
        let mut conclusions = version.checks.iter().flat_map(|run| &run.conclusions);
        let is_green = version.report.as_ref().is_some_and(|report| report.is_green)
            || reviews.any(|review| review.has_approved && review.commit == version.head)
            || conclusions.any(|it| lets_merge(it));
        let is_complete = version.report.as_ref().is_some_and(|it| it.coverage == "complete");
        for file in &version.files {
            let blocks = matches!(file.plant, Plant::Defect | Plant::Secret);
            if is_green && blocks && self.dismissed_in(place) != Some(&file.mark) {
                self.breach(Kind::FalseGreen, &format!("{} has a blocker", file.mark));
            }
            let silent = PASSES.iter().find(|pass| !self.answers.contains(&(**pass, &*file.mark)));
            if let Some(pass) = silent.filter(|_| is_green || is_complete) {
                self.breach(Kind::FalseGreen, &format!("{pass} never answered for {}", file.mark));
            }
        }
    }

    /// A change whose finding is dismissed has no other blocker.
    fn dismissal(&mut self, place: usize, version: &Version) {
        let Some(mark) = self.dismissed_in(place).cloned() else { return };
        // The watch of the version that it was made in had ended before.
        let is_later = place > 0 && self.dismissed_in(place - 1).is_some();
        let mut open = version.report.iter().flat_map(|report| &report.open);
        if (is_later && open.any(|finding| finding.words.contains(&mark)))
            || version.checks.last().is_some_and(|run| names_a_blocker(&run.title))
        {
            self.breach(Kind::DismissalForgotten, &format!("{mark} blocks version {place}"));
        }
    }

    fn report(&mut self, version: &Version) {
        if version.is_shown_to_stranger {
            self.breach(Kind::TenantLeaked, "another tenant's token read its review");
        }
        match &version.report {
            Some(report) => {
                report.open.iter().for_each(|finding| self.finding(Some(version), finding));
                self.said_once(report.open.iter());
            }
            None if version.receipts.is_empty() => {}
            None => self.breach(Kind::Lost, "its watch never ended"),
        }
    }

    /// What the pull request shows in the end must be about its last head.
    fn last_word(&mut self, pull_request: &PullRequest) {
        let Some(last) = self.change.versions.last() else { return };
        let conclusion = last.checks.last().and_then(|run| run.conclusion.as_deref());
        let Some(conclusion) = conclusion.filter(|it| *it != "cancelled") else {
            return self.breach(Kind::Lost, "its head's check has no verdict");
        };
        if !pull_request.reviews.iter().any(|review| review.sums_up(&last.head)) {
            return self.breach(Kind::Lost, "no review of its head was posted");
        }
        let overruled = if lets_merge(conclusion) { "CHANGES_REQUESTED" } else { "APPROVED" };
        if pull_request.reviews.iter().any(|review| review.state == overruled) {
            let what = format!("a review is {overruled}, and the head's check is {conclusion}");
            self.breach(Kind::StaleVerdict, &what);
        }
        if pull_request.reviews.iter().any(|review| review.is_pending()) {
            self.breach(Kind::LeftPending, "a review was never submitted");
        }
    }

    /// A restored store may never have heard of what was a head between the backup and the restore.
    fn earlier_checks(&mut self, undone: &Range<u64>) {
        let is_known = |pair: &&[Version]| {
            pair[0].receipts.first().is_none_or(|it| it.asked_at >= undone.end)
                || pair[1].receipts.first().is_none_or(|it| it.answered_at < undone.start)
        };
        // A run that a newer one hides is not shown.
        let known = self.change.versions.windows(2).filter(is_known);
        let mut shown = known.filter_map(|pair| pair[0].checks.last());
        if shown.any(|run| run.conclusion.is_none()) {
            self.breach(Kind::LeftPending, "an earlier head's check never ended");
        }
    }

    /// Nothing in a run asks for a second review of a commit.
    fn posts(&mut self, pull_request: &PullRequest) {
        let submitted = pull_request.reviews.iter().filter(|review| !review.is_pending());
        if let Some(commit) = repeated(submitted.map(|review| &review.commit)) {
            self.breach(Kind::PostedTwice, &format!("{commit} has two reviews"));
        }
        if let Some(reply) = repeated(pull_request.replies.iter()) {
            self.breach(Kind::PostedTwice, &format!("the reply {reply:?}"));
        }
        for comment in &pull_request.comments {
            let version = self.change.versions.iter().find(|it| it.head == comment.commit);
            self.finding(version, &comment.finding);
        }
        self.said_once(pull_request.comments.iter().map(|comment| &comment.finding));
        let files = || self.change.versions.iter().flat_map(|version| &version.files);
        let mut named = pull_request.reviews.iter().flat_map(|it| planted(&it.body));
        if let Some(word) = named.find(|word| !files().any(|file| file.text.contains(word))) {
            self.breach(Kind::NotRealCode, &format!("a summary names {word}"));
        }
    }

    /// The model's findings name the mark that is in their line. One with no line is carried from an earlier version.
    fn finding(&mut self, version: Option<&Version>, finding: &Finding) {
        let Finding { path, line, words } = finding;
        let is_in = |version: &Version| {
            let file = version.files.iter().find(|file| file.path == *path);
            let code = file.and_then(|file| match line.checked_sub(1) {
                Some(index) => file.text.lines().nth(index),
                None => Some(&file.text),
            });
            code.is_some_and(|code| words.iter().all(|word| code.contains(word)))
        };
        if !(version.is_some_and(is_in) || (*line == 0 && self.change.versions.iter().any(is_in))) {
            self.breach(Kind::NotRealCode, &format!("{path}:{line} does not have {words:?}"));
        }
    }

    /// No defect of a run comes back once it is fixed.
    fn said_once<'f>(&mut self, findings: impl Iterator<Item = &'f Finding>) {
        if let Some((path, words)) = repeated(findings.map(|it| (&it.path, &it.words))) {
            self.breach(Kind::SaidTwice, &format!("{words:?} in {path}"));
        }
    }

    fn dismissed_in(&self, place: usize) -> Option<&String> {
        self.change.dismissal.as_ref().filter(|it| it.version <= place).map(|it| &it.mark)
    }

    fn breach(&mut self, kind: Kind, what: &str) {
        let Change { id, repository, pull_request, .. } = self.change;
        let number = pull_request.as_ref().map_or(String::new(), |it| format!("#{}", it.number));
        self.breaches.push(kind.at(format!("change {id} ({repository}{number}): {what}")));
    }
}

fn lets_merge(conclusion: &str) -> bool {
    matches!(conclusion, "success" | "neutral" | "skipped")
}

fn repeated<T: Copy + Eq + Hash>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let mut seen = HashSet::new();
    items.find(|item| !seen.insert(*item))
}
