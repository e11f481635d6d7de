//! A release gate's answer, for a script.

use conclave_core::finding::Finding;
use conclave_core::release::Mark;
use conclave_core::report::Report;
use serde_json::{Value, json};

use crate::render::layout::{self, release};

pub(super) fn of(report: &Report) -> Value {
    let marked = release::marked(report);
    let deferred = marked.iter().filter_map(|it| match &it.mark {
        Mark::Deferred { ticket } => Some(json!({"issue": it.finding.title, "ticket": ticket})),
        Mark::Addressed => None,
    });
    json!({
        "issues": release::issues(report).into_iter().map(issue).collect::<Value>(),
        "addressed": marked.iter().filter(|it| it.mark == Mark::Addressed).count(),
        "deferred": deferred.collect::<Value>(),
        "ready_to_ship": release::is_ready(report),
        "verdict": release::verdict(report),
        "refusals": release::refusals(report),
        "files": report.change.files.iter().map(|file| file.path.as_str()).collect::<Value>(),
        "lines_changed": release::lines_changed(report),
    })
}

fn issue(finding: &Finding) -> Value {
    let fix = finding.fields.get("fix").or(finding.suggestion.as_ref());
    json!({
        "id": finding.id,
        "severity": finding.label,
        "where": layout::place(finding),
        "what": format!("{}\n\n{}", finding.title, finding.body).trim(),
        "fix": fix.filter(|fix| !fix.trim().is_empty()).unwrap_or(&finding.title),
    })
}
