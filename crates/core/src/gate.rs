//! The gate: what a person can decide about a review before it is posted, and the record of it.

use serde::{Deserialize, Serialize};

use crate::conclusion::with_members;
use crate::finding::{Finding, Severity, Side};
use crate::plan::Plan;
use crate::release::REGRESSION_RULE;
use crate::report::{Action, Coverage, Report};
use crate::time::Time;

/// The pass, and the prefix of the ids, of the findings that people add.
pub const GATE_PASS: &str = "gate";

/// How the reason for dropping a finding begins, where a person removed it. Their name follows.
pub(crate) const REMOVED_BY: &str = "removed at the gate by ";

const MAX_EDITS: usize = 1_000;
const MAX_TITLE_BYTES: usize = 500;
const MAX_BODY_BYTES: usize = 20_000;
const MAX_INSTRUCTION_BYTES: usize = 2_000;
const MAX_TICKET_BYTES: usize = 200;
/// For one finding, so that nobody can ask until a model gives way.
const MAX_DISPUTES: usize = 3;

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
    /// As addressed, or with a ticket as deferred.
    Mark {
        finding: String,
        ticket: Option<String>,
    },
    Dispute {
        finding: String,
        objection: String,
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

    /// It is about one finding of any review, and has no bearing on whether that is posted.
    pub fn is_answer(&self) -> bool {
        matches!(self, Self::Mark { .. } | Self::Dispute { .. })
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
                let has_run = |name: &&str| {
                    plan.bundles_of(name).next().is_some() || plan.reused(name).next().is_some()
                };
                let ran: Vec<&str> = names.filter(has_run).collect();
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
            Self::Mark { finding, ticket } => check_mark(report, finding, ticket.as_deref()),
            Self::Dispute { finding, objection } => check_dispute(plan, report, finding, objection),
            _ => Ok(()),
        }
    }
}

fn open_finding<'a>(report: &'a Report, id: &str) -> Result<&'a Finding, String> {
    let found = report.open_findings().find(|finding| finding.id == id);
    found.ok_or_else(|| format!("the review has no open finding {id:?}"))
}

fn check_mark(report: &Report, id: &str, ticket: Option<&str>) -> Result<(), String> {
    let Some(release) = &report.release else {
        return Err(format!(
            "the profile {} is no release gate, so its findings take no marks: dismiss, dispute or suppress it",
            report.profile
        ));
    };
    let marked = release.marked.iter().map(|it| &it.finding).find(|it| it.id == id);
    let finding = marked.map_or_else(|| open_finding(report, id), Ok)?;
    match ticket {
        _ if finding.rule.as_deref() == Some(REGRESSION_RULE) => {
            Err("a verification cannot be marked: make it pass, and review again".into())
        }
        None => Ok(()),
        Some(_) if finding.severity >= Severity::CRITICAL => Err(format!(
            "{id} is {}, and cannot be deferred: fix it, and mark it addressed",
            finding.label
        )),
        Some(ticket) if ticket.trim().is_empty() || ticket.contains(char::is_control) => {
            Err("a deferred issue needs a ticket of one line, such as SHOP-12".into())
        }
        Some(ticket) => within("a ticket", ticket, MAX_TICKET_BYTES),
    }
}

fn check_dispute(plan: &Plan, report: &Report, id: &str, objection: &str) -> Result<(), String> {
    let finding = open_finding(report, id)?;
    if finding.pass == GATE_PASS {
        return Err(format!("a person added {id}, so no model judges it: remove it at the gate"));
    }
    if with_members(finding, &report.dropped).any(Finding::is_deterministic) {
        return Err(format!(
            "a deterministic check found {id}, so it cannot be disputed: suppress it in the settings"
        ));
    }
    let since_rerun =
        plan.decisions.iter().rev().take_while(|it| !it.decision.reruns(&finding.pass));
    let earlier = since_rerun
        .filter(|it| matches!(&it.decision, Decision::Dispute { finding, .. } if finding == id));
    if earlier.count() >= MAX_DISPUTES {
        return Err(format!(
            "{id} has been disputed {MAX_DISPUTES} times, which is the limit: fix, dismiss or suppress it"
        ));
    }
    if objection.trim().is_empty() {
        return Err("a dispute needs an objection: say why the finding is wrong".into());
    }
    within("an objection", objection, MAX_INSTRUCTION_BYTES)
}

impl Edit {
    fn check(&self, plan: &Plan, report: &Report) -> Result<(), String> {
        let exists = |id: &str| open_finding(report, id).map(drop);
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
