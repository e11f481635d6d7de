//! Whether an override is of the head that its author saw. A comment does not say which that was.

use std::time::Duration;

use crate::time::Time;

/// A commit could be made to share fewer digits with another.
pub const SURE_DIGITS: usize = 12;
/// A forge's times are whole seconds.
const ROUNDING: Duration = Duration::from_secs(1);

/// What is known of the head that a pull request has now.
#[derive(Clone, Copy, Debug)]
pub struct Sighting<'a> {
    pub head: &'a str,
    /// The head that was known when the comment's webhook came.
    pub noted_head: &'a str,
    /// Since when it has been known as the head, for this base.
    pub since: Time,
    /// The forge itself lists a push after the comment.
    pub is_pushed_since: bool,
}

impl Sighting<'_> {
    /// `commit` is what the comment named, if anything. In doubt the answer is no.
    pub fn was_seen(&self, commit: Option<&str>, written: Time) -> bool {
        match commit {
            Some(commit) if !self.head.starts_with(commit) => false,
            Some(commit) if commit.len() >= SURE_DIGITS => true,
            // A comment's webhook can come after that of a later push.
            _ => {
                self.noted_head == self.head
                    && self.since < written + ROUNDING
                    && !self.is_pushed_since
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_that_came_after_the_comment_is_covered_only_by_name() {
        let (head, written) = ("abcdef0123456789", Time(5_000));
        let seen = Sighting { head, noted_head: head, since: Time(5_999), is_pushed_since: false };
        assert!(seen.was_seen(None, written) && seen.was_seen(Some("abcdef0"), written));
        assert!(!seen.was_seen(Some("abcdef1"), written));
        for late in [
            Sighting { noted_head: "fedcba", ..seen },
            Sighting { since: Time(6_000), ..seen },
            Sighting { is_pushed_since: true, ..seen },
        ] {
            let named = [None, Some("abcdef0"), Some("abcdef012345")];
            assert_eq!(named.map(|it| late.was_seen(it, written)), [false, false, true]);
        }
    }
}
