//! What became of a pull request's review, and who decided it.

use conclave_core::gate::{Decided, Decision, Edit};
use conclave_core::report::Report;
use conclave_core::state::State;
use jiff::Timestamp;

/// A label and its text. `None` where there is no pull request, or nothing to say yet.
pub(super) fn posting(report: &Report) -> Option<(&'static str, String)> {
    let pull = report.pull_request.as_ref()?;
    let gate = format!("`conclave gate {}`", report.id.0);
    Some(match (&pull.posted, report.state) {
        (Some(url), _) => ("Posted", url.clone()),
        (None, State::Held) => {
            let why = pull.held.as_ref().map(|why| format!(": {}", why.trim_end_matches('.')));
            ("Held", format!("NOT POSTED{}. Decide with {gate}", why.unwrap_or_default()))
        }
        (None, State::Done) => ("Saved", format!("NOT POSTED. Post it later with {gate}")),
        (None, state) if state.is_final() => ("Saved", "NOT POSTED".into()),
        (None, _) => return None,
    })
}

/// Such as `2026-03-01 09:30 UTC, ci: post`.
pub(super) fn decision(Decided { who, at, decision }: &Decided) -> String {
    let what = match decision {
        Decision::Post => "post".into(),
        Decision::AutoPost => "auto_post".into(),
        Decision::LocalOnly => "local_only".into(),
        Decision::Mark { finding, ticket: None } => format!("marked {finding} addressed"),
        Decision::Mark { finding, ticket: Some(ticket) } => {
            format!("deferred {finding} to {ticket}")
        }
        Decision::Dispute { finding, objection } => format!("disputed {finding}: {objection}"),
        Decision::Edit { edits } => {
            format!("edit ({})", edits.iter().map(edit).collect::<Vec<_>>().join(", "))
        }
        Decision::Rerun { passes, instruction } => {
            let passes = if passes.is_empty() { "every pass".into() } else { passes.join(", ") };
            let told = if instruction.is_empty() { "" } else { ", with the instruction: " };
            format!("rerun {passes}{told}{instruction}")
        }
    };
    let at = Timestamp::from_millisecond(at.0).unwrap_or_default();
    format!("{}, {who}: {what}", at.strftime("%F %R UTC"))
}

fn edit(edit: &Edit) -> String {
    match edit {
        Edit::Remove { id } => format!("removed {id}"),
        Edit::Reword { id, .. } => format!("reworded {id}"),
        Edit::Add { title, .. } => format!("added \"{title}\""),
        Edit::ChangeAction { action } => format!("changed the action to {}", action.as_str()),
    }
}
