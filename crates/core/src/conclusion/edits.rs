//! Applies what people decided, in order. A report is always made afresh from the results and these.

use super::verdict::blocks;
use super::{Findings, disputes, drop_where, identity, marks};
use crate::finding::{Finding, Side};
use crate::gate::{Decided, Decision, Edit, GATE_PASS, REMOVED_BY};
use crate::plan::Plan;
use crate::release::Mark;
use crate::stage::Jobs;

pub(super) fn apply<'a>(plan: &'a Plan, jobs: &Jobs, found: &mut Findings<'a>) {
    let mut added = 0;
    for (index, Decided { who, decision, .. }) in plan.decisions.iter().enumerate() {
        let is_named = |finding: &Finding, id: &str| {
            finding.id == id && disputes::stands(plan, index, &finding.pass)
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
        let mut edits = &[][..];
        match decision {
            Decision::Edit { edits: made } => edits = made,
            Decision::Rerun { .. } => found.asked = None,
            Decision::Mark { finding, ticket } => {
                let mark =
                    ticket.clone().map_or(Mark::Addressed, |ticket| Mark::Deferred { ticket });
                marks::apply(plan, index, finding, mark, found);
            }
            Decision::Dispute { finding, .. } => disputes::apply(plan, jobs, index, finding, found),
            Decision::Post | Decision::AutoPost | Decision::LocalOnly => {}
        }
        let Findings {
            kept: findings,
            dropped,
            overrides,
            asked,
            series,
            origins,
            fingerprints,
            ..
        } = &mut *found;
        for edit in edits.iter().cloned() {
            match edit {
                Edit::Remove { id } => {
                    if findings.iter().any(|it| is_named(it, &id) && blocks(plan, it)) {
                        overrides.push(format!("{who} removed {id}"));
                    }
                    drop_where(findings, dropped, |_, it| {
                        is_named(it, &id).then(|| format!("{REMOVED_BY}{who}"))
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
                        // One of the profile's fields may have to equal the title.
                        if !finding.fields.is_empty() {
                            let title = plan.profile.reply.title.as_ref();
                            finding.fields.retain(|name, _| Some(name) != title);
                            plan.profile.reply.complete(finding);
                        }
                        if blocked && !blocks(plan, finding) {
                            overrides.push(format!("{who} lowered {id} to {}", finding.label));
                        }
                    }
                }
                Edit::Add { label, title, body, file, line } => {
                    // One that was added to an earlier review may have the next id.
                    let own = loop {
                        added += 1;
                        let own = format!("{GATE_PASS}-{added:03}");
                        if !origins.contains_key(&own) {
                            break own;
                        }
                    };
                    let (id, pass) = (series.id(&own).unwrap_or(own), GATE_PASS.into());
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
                    fingerprints.give(plan, [&mut finding]);
                    identity::conform(&plan.profile, &mut finding);
                    findings.push(labelled(finding, &label));
                }
                Edit::ChangeAction { action } => *asked = Some((action, who.as_str())),
            }
        }
    }
}
