//! The words that follow `/conclave`, and what an unknown one was probably meant to be.

use strsim::damerau_levenshtein as distance;

use super::bare;

/// No verb is near a longer word, and comparing costs its length.
const LONGEST_WORD: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Review,
    Dismiss,
    Dispute,
    Override,
    Pause,
    Resume,
    Help,
}

/// Each with its name, and the words that people try for it.
const VERBS: [(Verb, &str, &[&str]); 7] = [
    (
        Verb::Review,
        "review",
        &["rerun", "re-run", "retry", "recheck", "rereview", "re-review", "full"],
    ),
    (Verb::Dismiss, "dismiss", &["ignore", "resolve", "suppress", "wontfix"]),
    (Verb::Dispute, "dispute", &["disagree", "appeal"]),
    (Verb::Override, "override", &["bypass", "overrule"]),
    (Verb::Pause, "pause", &["stop", "mute"]),
    (Verb::Resume, "resume", &["unpause", "unmute", "continue"]),
    (Verb::Help, "help", &["--help", "commands", "usage"]),
];

impl Verb {
    pub(super) fn named(word: &str) -> Option<Self> {
        let word = bare(word);
        VERBS.iter().find(|(_, name, _)| *name == word).map(|(verb, ..)| *verb)
    }

    pub(super) fn usage(self, in_thread: bool) -> &'static str {
        match (self, in_thread) {
            (Self::Review, _) => "/conclave review",
            (Self::Dismiss, true) => "/conclave dismiss [REASON]",
            (Self::Dismiss, false) => "/conclave dismiss FINDING [REASON]",
            (Self::Dispute, true) => "/conclave dispute OBJECTION",
            (Self::Dispute, false) => "/conclave dispute FINDING OBJECTION",
            (Self::Override, _) => "/conclave override REASON",
            (Self::Pause, _) => "/conclave pause",
            (Self::Resume, _) => "/conclave resume",
            (Self::Help, _) => "/conclave help",
        }
    }
}

/// The verb that `word` is very likely a slip for.
pub(super) fn guess(word: &str) -> Option<Verb> {
    let word = bare(word.trim_end_matches('?'));
    let other_word = VERBS.iter().find(|(.., others)| others.contains(&word.as_str()));
    let is_slip = |(_, name, gap): &(Verb, &str, usize)| {
        word.starts_with(&name[..1]) && *gap <= name.len() / 3
    };
    other_word
        .map(|(verb, ..)| *verb)
        .or_else(|| closest(&word).filter(is_slip).map(|(verb, ..)| verb))
}

pub(super) fn nearest(word: &str) -> Verb {
    let near = || closest(&bare(word)).filter(|(_, name, gap)| *gap <= name.len() / 2);
    guess(word).or_else(|| near().map(|(verb, ..)| verb)).unwrap_or(Verb::Help)
}

fn closest(word: &str) -> Option<(Verb, &'static str, usize)> {
    let verbs = VERBS.iter().filter(|_| word.len() <= LONGEST_WORD);
    verbs.map(|(verb, name, _)| (*verb, *name, distance(word, name))).min_by_key(|(.., gap)| *gap)
}
