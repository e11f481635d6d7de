//! The gate: what a person can decide about a review before it is posted, and the record of it.

use serde::{Deserialize, Serialize};

use crate::finding::Side;
use crate::plan::Plan;
use crate::report::{Action, Coverage, Report};
use crate::time::Time;

/// The pass, and the prefix of the ids, of the findings that people add.
pub const GATE_PASS: &str = "gate";

const MAX_EDITS: usize = 1_000;
const MAX_TITLE_BYTES: usize = 500;
const MAX_BODY_BYTES: usize = 20_000;
const MAX_INSTRUCTION_BYTES: usize = 2_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decided {
    /// A token's name, the terminal's user, or `conclave`.
    pub who: String,
    pub at: Time,
    #[serde(flatten)]
    pub decision: Decision,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    Post,
    /// Nobody was asked.
    AutoPost,
    LocalOnly,
    Edit {
        edits: Vec<Edit>,
    },
    /// With no passes named, all of them.
    Rerun {
        passes: Vec<String>,
        instruction: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "edit", rename_all = "snake_case")]
pub enum Edit {
    Remove {
        id: String,
    },
    Reword {
        id: String,
        label: String,
        title: String,
        body: String,
        suggestion: Option<String>,
    },
    /// `line` is in the new file.
    Add {
        label: String,
        title: String,
        body: String,
        file: Option<String>,
        line: Option<u32>,
    },
    ChangeAction {
        action: Action,
    },
}

impl Decision {
    pub fn reruns(&self, pass: &str) -> bool {
        matches!(self, Self::Rerun { passes, .. } if passes.is_empty() || passes.iter().any(|name| name == pass))
    }

    /// The error says what is wrong with the decision, and what would be right.
    pub fn check(&self, plan: &Plan, report: &Report) -> Result<(), String> {
        match self {
            Self::Edit { edits } if !(1..=MAX_EDITS).contains(&edits.len()) => {
                Err(format!("give from 1 to {MAX_EDITS} edits"))
            }
            Self::Edit { edits } => edits.iter().try_for_each(|edit| edit.check(plan, report)),
            Self::Rerun { passes, instruction } => {
                let names = plan.profile.passes.iter().map(|pass| pass.name.as_str());
                let ran: Vec<&str> =
                    names.filter(|name| plan.bundles_of(name).next().is_some()).collect();
                match passes.iter().find(|pass| !ran.contains(&pass.as_str())) {
                    _ if ran.is_empty() => {
                        Err("no model pass ran in this review, so none can run again".into())
                    }
                    Some(other) => Err(format!(
                        "no pass {other:?} ran in this review: choose from {}",
                        ran.join(", ")
                    )),
                    None => within("an instruction", instruction, MAX_INSTRUCTION_BYTES),
                }
            }
            _ => Ok(()),
        }
    }
}

impl Edit {
    fn check(&self, plan: &Plan, report: &Report) -> Result<(), String> {
        let exists = |id: &str| match report.open_findings().any(|finding| finding.id == id) {
            true => Ok(()),
            false => Err(format!("the review has no open finding {id:?}")),
        };
        let worded = |label: &str, title: &str, body: &str| {
            if plan.profile.labels.find(label).is_none() {
                let labels: Vec<&str> =
                    plan.profile.labels.0.iter().map(|label| label.name.as_str()).collect();
                return Err(format!(
                    "there is no label {label:?}: choose from {}",
                    labels.join(", ")
                ));
            }
            if title.trim().is_empty() {
                return Err("a finding needs a title".into());
            }
            within("a title", title, MAX_TITLE_BYTES).and(within("a body", body, MAX_BODY_BYTES))
        };
        match self {
            Self::Remove { id } => exists(id),
            Self::Reword { id, label, title, body, suggestion } => {
                exists(id)?;
                worded(label, title, body).and(within(
                    "a suggestion",
                    suggestion.as_deref().unwrap_or(""),
                    MAX_BODY_BYTES,
                ))
            }
            Self::Add { label, title, body, file, line } => match (file, *line) {
                (None, Some(_)) => Err("a line needs a file".into()),
                (Some(path), _) if !plan.change.files.iter().any(|file| file.path == *path) => {
                    Err(format!("{path:?} is not one of the changed files"))
                }
                (Some(path), Some(line)) if !plan.shows(path, Side::New, line, line) => {
                    Err(format!(
                        "line {line} of {path:?} is not in the diff: choose one that is, or none"
                    ))
                }
                _ => worded(label, title, body),
            },
            Self::ChangeAction { action: Action::Approve }
                if report.coverage != Coverage::Complete =>
            {
                Err("a review that is not complete cannot approve: rerun what it missed".into())
            }
            Self::ChangeAction { .. } => Ok(()),
        }
    }
}

fn within(what: &str, text: &str, limit: usize) -> Result<(), String> {
    if text.len() > limit { Err(format!("{what} is limited to {limit} bytes")) } else { Ok(()) }
}
