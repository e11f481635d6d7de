//! Picks the action, and says why.

use crate::finding::{Finding, Severity};
use crate::plan::Plan;
use crate::report::{Action, Coverage};

pub(super) struct Verdict {
    pub action: Action,
    pub reason: String,
    pub blocking: Vec<String>,
}

/// `asked` is what a person at the gate wants, and who. `shortfall` says why the coverage is not complete.
pub(super) fn decide(
    plan: &Plan,
    findings: &[Finding],
    asked: Option<(Action, &str)>,
    coverage: Coverage,
    shortfall: &str,
) -> Verdict {
    let open = || findings.iter().filter(|finding| !finding.suppressed);
    let blocking: Vec<String> = findings
        .iter()
        .filter(|finding| blocks(plan, finding))
        .map(|finding| finding.id.clone())
        .collect();
    let serious = open().filter(|finding| finding.severity >= Severity::MAJOR).count();
    let major = plan.profile.labels.name_for(Severity::MAJOR);
    let waived = super::dismissals::weighty(plan, findings);
    // A mandatory finding's block is lifted by the policy's `action_override` alone.
    let blocks_by_policy = |it: &Finding| plan.settings.mandating(it).filter(|_| blocks(plan, it));
    let forced =
        findings.iter().find_map(blocks_by_policy).unwrap_or(&plan.settings).action_override;
    let findings = |count: usize| if count == 1 { "finding" } else { "findings" };

    let but = if waived.is_empty() { "" } else { " else" };

    let mut reasons = Vec::new();
    let mut action = if !blocking.is_empty() {
        reasons.push(format!("{} blocking {}", blocking.len(), findings(blocking.len())));
        Action::RequestChanges
    } else if serious > 0 {
        reasons.push(format!("{serious} {} of {major} or above, none blocking", findings(serious)));
        Action::CommentOnly
    } else {
        if coverage == Coverage::Complete {
            reasons.push(format!(
                "every pass read every file and found nothing{but} of {major} or above"
            ));
        }
        Action::Approve
    };
    reasons.extend(waived);
    if let Some((asked, who)) = asked {
        action = asked;
        reasons.push(format!("{who} asks for {}", asked.as_str()));
    } else if let Some(forced) = forced {
        action = forced;
        reasons.push(format!("action_override asks for {}", forced.as_str()));
    }
    if coverage != Coverage::Complete {
        reasons.push(shortfall.trim_end_matches('.').to_owned());
        if action == Action::Approve {
            action = Action::CommentOnly;
        }
    }
    if plan.draft {
        action = Action::CommentOnly;
        reasons.push("a draft gets comments only".into());
    }
    Verdict { action, reason: reasons.join("; "), blocking }
}

pub(super) fn blocks(plan: &Plan, finding: &Finding) -> bool {
    let is_sure = plan.profile.ignores_floor || finding.confidence >= plan.settings.floor(finding);
    let needs_triage = plan.profile.release.as_ref().is_some_and(|it| it.needs_triage(finding));
    !finding.suppressed && ((finding.severity >= Severity::CRITICAL && is_sure) || needs_triage)
}
