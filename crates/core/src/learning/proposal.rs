//! A lesson as it is put to a maintainer, and what they may rule.

use super::{Form, Lesson, Subject};
use crate::finding::Dismissal;
use crate::job::ReviewId;
use crate::time::Time;

/// A guideline is paid for with every call of its pass.
pub const MAX_GUIDELINE_CHARS: usize = 2_000;

/// Its lesson never changes while it waits, so what is accepted is what was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proposal {
    pub id: String,
    pub repository: String,
    pub lesson: Lesson,
    pub proposed_at: Time,
    /// Its acceptance or rejection.
    pub decided: Option<Ruled>,
    pub revoked: Option<Ruled>,
    pub standing: Standing,
    /// Oldest first. It has no titles or reasons once the proposal is decided.
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ruled {
    pub who: String,
    pub at: Time,
}

/// One dismissal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// The lineage, or the review that has none.
    pub change: String,
    pub fingerprint: String,
    pub review: ReviewId,
    pub subject: Subject,
    pub title: String,
    pub dismissal: Dismissal,
    /// Its pass may be shown a learned guideline.
    pub guidable: bool,
}

/// The names are part of the stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Pending,
    Accepted,
    Rejected,
    Revoked,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// With a guideline's text, if it was edited.
    Accept(Option<String>),
    Reject,
    Revoke,
}

impl Proposal {
    /// Oldest first, each with the word for it.
    pub fn rulings(&self) -> impl Iterator<Item = (&'static str, &Ruled)> {
        let first = if self.standing == Standing::Rejected { "Rejected" } else { "Accepted" };
        let decided = self.decided.iter().map(move |ruled| (first, ruled));
        decided.chain(self.revoked.iter().map(|ruled| ("Revoked", ruled)))
    }

    /// The lines of `.conclave.yml` that come nearest. `None` once its wording has been forgotten.
    pub fn settings(&self) -> Option<String> {
        let Lesson { rule, wording, .. } = &self.lesson;
        (!rule.is_empty() || !wording.is_empty()).then(|| self.lesson.as_settings())
    }

    /// Why the ruling cannot be made now, if so.
    pub fn refusal(&self, ruling: &Ruling) -> Option<String> {
        let Self { id, standing, .. } = self;
        let who = self.revoked.as_ref().or(self.decided.as_ref()).map_or("", |it| &it.who);
        let already = format!("{who} has already {} proposal {id}", standing.as_str());
        match (standing, ruling) {
            (Standing::Pending, Ruling::Revoke) => {
                Some(format!("proposal {id} has not been accepted: reject it instead"))
            }
            (Standing::Pending, _) | (Standing::Accepted, Ruling::Revoke) => None,
            (Standing::Accepted, _) => Some(format!("{already}: revoke it to undo that")),
            (Standing::Rejected | Standing::Revoked, _) => Some(already),
        }
    }

    /// Makes a ruling that has no [`Self::refusal`]. The error says what is wrong with an edited text.
    pub fn rule(&mut self, ruling: &Ruling, ruled: Ruled) -> Result<(), String> {
        if let Ruling::Accept(Some(text)) = ruling {
            self.lesson.wording = self.edited(text)?;
        }
        match ruling {
            Ruling::Accept(_) => (self.standing, self.decided) = (Standing::Accepted, Some(ruled)),
            Ruling::Reject => (self.standing, self.decided) = (Standing::Rejected, Some(ruled)),
            Ruling::Revoke => (self.standing, self.revoked) = (Standing::Revoked, Some(ruled)),
        }
        Ok(())
    }

    fn edited(&self, text: &str) -> Result<String, String> {
        let is_text = |c: &char| !c.is_control() || ['\n', '\t'].contains(c);
        let text: String = text.chars().filter(is_text).collect();
        match text.trim().chars().count() {
            _ if self.lesson.form != Form::Guideline => {
                Err("a suppression has no text to edit: accept it as it is".into())
            }
            0 => Err("a guideline needs a text: write one, or reject the proposal".into()),
            1..=MAX_GUIDELINE_CHARS => Ok(text.trim().into()),
            length => Err(format!(
                "the guideline has {length} characters: shorten it to {MAX_GUIDELINE_CHARS}"
            )),
        }
    }
}

impl Standing {
    pub const ALL: [Self; 4] = [Self::Pending, Self::Accepted, Self::Rejected, Self::Revoked];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Revoked => "revoked",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.as_str() == name)
    }
}
