//! The audit log's entries: who did what, and when.
//!
//! An entry outlives its review, so it names things and quotes no code. Mask what a person typed before it goes in.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::command::own_words;
use crate::finding::Finding;
use crate::gate::{Decided, Decision, Edit};
use crate::time::Time;

/// No value is longer than this, in characters.
const LONGEST: usize = 4000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub at: Time,
    /// A login, a token's name, or the user that the proxy named.
    pub who: String,
    pub kind: Kind,
    /// `None` if it is about no one repository. Only an admin sees such an entry.
    pub repository: Option<String>,
    /// What was acted on, such as a pull request, a review, a token or a glob.
    pub subject: String,
    pub details: BTreeMap<String, String>,
}

/// An entry as it is read back. Its kind is text, since a later release may have written it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Logged {
    /// Grows with each entry.
    pub id: i64,
    pub at: Time,
    pub who: String,
    pub kind: String,
    pub repository: Option<String>,
    pub subject: String,
    pub details: BTreeMap<String, String>,
}

macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    Decision "decision",
    Dismissal "dismissal",
    Reopening "reopening",
    Dispute "dispute",
    Mark "mark",
    Override "override",
    Refusal "refusal",
    Pause "pause",
    Resume "resume",
    Retry "retry",
    Backfill "backfill",
    Purge "purge",
    Ruling "ruling",
    TokenCreated "token_created",
    TokenRevoked "token_revoked",
    PolicyChanged "policy_changed",
    PolicyBroken "policy_broken",
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|kind| kind.as_str() == text).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|kind| kind.as_str()).collect();
            format!("expected one of {}", names.join(", "))
        })
    }
}

impl Entry {
    pub fn new(kind: Kind, who: &str, subject: &str, at: Time) -> Self {
        let (who, subject) = (storable(who), storable(subject));
        Self { at, who, kind, repository: None, subject, details: BTreeMap::new() }
    }

    /// It tells which findings, and leaves out every text that may quote them.
    pub fn of_decision(Decided { who, at, decision }: &Decided, subject: &str) -> Self {
        let entry = |kind| Self::new(kind, who, subject, *at);
        let decided = |name: &str| entry(Kind::Decision).with("decision", name);
        let edit = |edit: &Edit| match edit {
            Edit::Remove { id } => format!("removed {id}"),
            Edit::Reword { id, label, .. } => format!("reworded {id} as {label}"),
            Edit::Add { label, .. } => format!("added a {label}"),
            Edit::ChangeAction { action } => format!("changed the action to {}", action.as_str()),
        };
        match decision {
            Decision::Post | Decision::AutoPost => decided("post"),
            Decision::LocalOnly => decided("local_only"),
            Decision::Edit { edits } => {
                decided("edit").with("edits", edits.iter().map(edit).collect::<Vec<_>>().join(", "))
            }
            Decision::Rerun { passes, .. } => decided("rerun").with("passes", passes.join(", ")),
            Decision::Mark { finding, ticket } => {
                let mark =
                    ticket.as_ref().map_or("addressed".into(), |it| format!("deferred to {it}"));
                entry(Kind::Mark).with("finding", finding).with("mark", mark)
            }
            Decision::Dispute { finding, .. } => entry(Kind::Dispute).with("finding", finding),
        }
    }

    /// Its title is left out, since that may quote code.
    #[must_use]
    pub fn about(self, Finding { id, label, fingerprint, .. }: &Finding) -> Self {
        self.with("finding", id).with("label", label).with("fingerprint", fingerprint)
    }

    #[must_use]
    pub fn because(self, reason: &str) -> Self {
        self.with("reason", own_words(reason))
    }

    /// The entry for the same act, refused.
    #[must_use]
    pub fn refused(self, why: &str) -> Self {
        let command = self.kind.as_str();
        Self { kind: Kind::Refusal, ..self }.with("command", command).with("why", why)
    }

    /// An empty name, which a patch from nowhere has, is no repository.
    #[must_use]
    pub fn in_repository(self, repository: &str) -> Self {
        let name = storable(repository).to_ascii_lowercase();
        Self { repository: Some(name).filter(|name| !name.is_empty()), ..self }
    }

    /// Adds a detail, unless it is empty.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        let value = storable(&value.to_string());
        if !value.is_empty() {
            self.details.insert(name.into(), value);
        }
        self
    }
}

/// PostgreSQL's text cannot hold a NUL, and an act must not fail for its record.
fn storable(text: &str) -> String {
    let mut letters = text.chars().filter(|letter| *letter != '\0');
    let mut kept: String = letters.by_ref().take(LONGEST).collect();
    kept.extend(letters.next().map(|_| '…'));
    kept
}
