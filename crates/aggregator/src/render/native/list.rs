//! A findings file: the array that a fix loop reads. Its schema is the same for every profile.

use conclave_core::change::MASK;
use conclave_core::finding::{Finding, Severity};
use conclave_core::report::Report;
use serde_json::{Value, json};

use crate::render::digest;

pub(super) fn of(report: &Report) -> Value {
    let keeps_ids = report.open_findings().all(|finding| is_id(&finding.id));
    let elements = report.open_findings().zip(1..).map(|(finding, number)| {
        element(finding, if keeps_ids { finding.id.clone() } else { format!("CR-{number:03}") })
    });
    elements.collect()
}

pub(super) fn is_id(id: &str) -> bool {
    let number = id.strip_prefix("CR-").unwrap_or("");
    number.len() >= 3 && number.bytes().all(|next| next.is_ascii_digit())
}

fn element(finding: &Finding, id: String) -> Value {
    let title = said(&finding.title).or(said(&finding.body)).unwrap_or("Untitled finding");
    let body = said(&finding.body).unwrap_or(title);
    let field = |name: &str| finding.fields.get(name).and_then(|text| said(text));
    let fix = field("theFix").or(field("fix")).unwrap_or(title);
    // Code with a masked secret in it must not be written back.
    let code = finding.suggestion.as_deref().filter(|it| said(it).is_some() && !it.contains(MASK));
    let mut element = json!({
        "id": id,
        "category": finding.category.as_deref().and_then(said).unwrap_or("correctness"),
        "severity": match finding.severity {
            severity if severity >= Severity::CRITICAL => "blocker",
            Severity::MAJOR => "warning",
            _ => "info",
        },
        "message": if body == title { title.to_owned() } else { format!("{title}\n\n{body}") },
        "suggestion": code.unwrap_or(fix),
        "file": finding.file.as_deref().unwrap_or(""),
        "line": digest::new_lines(finding).map(|(start, _)| start),
        "status": "open",
        "plainTitle": field("plainTitle").unwrap_or(title),
        "whatHappens": field("whatHappens").unwrap_or(body),
        "whyItMatters": field("whyItMatters").unwrap_or(body),
        "theFix": fix,
    });
    if let Some(quote) = &finding.quote {
        element["codeSnippet"] = json!(quote);
    }
    if let Some(pattern) = &finding.bug_pattern {
        element["metadata"]["bugPattern"] = json!(pattern);
    }
    if id != finding.id {
        element["metadata"]["finding"] = json!(finding.id);
    }
    element
}

fn said(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}
