//! Applies what people changed at the gate. A report is always made afresh from the results and these.

use super::drop_where;
use super::verdict::blocks;
use crate::finding::{Dropped, Finding, Side};
use crate::gate::{Decided, Decision, Edit, GATE_PASS};
use crate::plan::Plan;
use crate::report::Action;

/// Returns the action that a person asked for, with their name. `overrides` gets a line for each block that was lifted.
pub(super) fn apply<'a>(
    plan: &'a Plan,
    findings: &mut Vec<Finding>,
    dropped: &mut Vec<Dropped>,
    overrides: &mut Vec<String>,
) -> Option<(Action, &'a str)> {
    let (mut action, mut added) = (None, 0);
    for (index, Decided { who, decision, .. }) in plan.decisions.iter().enumerate() {
        // A pass that runs again gives its ids to other findings.
        let is_named = |finding: &Finding, id: &str| {
            let rerun = |later: &Decided| later.decision.reruns(&finding.pass);
            finding.id == id
                && !(plan.profile.pass(&finding.pass).is_some()
                    && plan.decisions[index..].iter().any(rerun))
        };
        let labelled = |finding: Finding, name: &str| match plan.profile.labels.find(name) {
            // A person's own rating needs no second opinion.
            Some(label) if label.name != finding.label => Finding {
                label: label.name.clone(),
                severity: label.severity,
                confidence: 1.0,
                ..finding
            },
            _ => finding,
        };
        let edits = match decision {
            Decision::Edit { edits } => edits.as_slice(),
            Decision::Rerun { .. } => {
                action = None;
                continue;
            }
            _ => continue,
        };
        for edit in edits.iter().cloned() {
            match edit {
                Edit::Remove { id } => {
                    if findings.iter().any(|it| is_named(it, &id) && blocks(plan, it)) {
                        overrides.push(format!("{who} removed {id}"));
                    }
                    drop_where(findings, dropped, |_, it| {
                        is_named(it, &id).then(|| format!("removed at the gate by {who}"))
                    });
                }
                Edit::Reword { id, label, title, body, suggestion } => {
                    if let Some(finding) =
                        findings.iter_mut().find(|finding| is_named(finding, &id))
                    {
                        let blocked = blocks(plan, finding);
                        *finding = labelled(
                            Finding { title, body, suggestion, ..finding.clone() },
                            &label,
                        );
                        if blocked && !blocks(plan, finding) {
                            overrides.push(format!("{who} lowered {id} to {}", finding.label));
                        }
                    }
                }
                Edit::Add { label, title, body, file, line } => {
                    added += 1;
                    let (id, pass) = (format!("{GATE_PASS}-{added:03}"), GATE_PASS.into());
                    let mut finding = Finding {
                        id,
                        pass,
                        title,
                        body,
                        file,
                        side: Side::New,
                        line_start: line,
                        line_end: line,
                        ..Finding::default()
                    };
                    finding.fingerprint = super::identity::fingerprint(&finding);
                    findings.push(labelled(finding, &label));
                }
                Edit::ChangeAction { action: asked } => action = Some((asked, who.as_str())),
            }
        }
    }
    action
}
