//! The report as SARIF 2.1.0, in the shape that code scanning on GitHub takes.

use std::collections::BTreeMap;

use conclave_core::finding::{Finding, Severity, Status};
use conclave_core::paths::SETTINGS_FILES;
use conclave_core::report::Report;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::visible::{printable, printable_lines};
use super::{digest, markdown, standing};

const ENCODED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn log(report: &Report) -> Value {
    // A rule takes its level from its most severe finding, which comes first.
    let mut rules = BTreeMap::new();
    for finding in &report.findings {
        rules.entry(digest::rule_id(finding)).or_insert(finding);
    }
    let rules: Vec<_> = rules.iter().map(|(id, finding)| rule(id, finding)).collect();
    let anchor = digest::anchor(report).unwrap_or(SETTINGS_FILES[0]);
    let has_history = standing::has_history(report);
    let results: Vec<_> =
        report.findings.iter().map(|it| result(it, anchor, has_history)).collect();
    // Code scanning opens an alert even for an `absent` result, and closes one that is left out.
    let fixed: Vec<_> = standing::of(report, Status::Fixed).map(|it| &it.fingerprint).collect();
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "Conclave", "version": report.versions.program, "rules": rules}},
            "invocations": [{
                "executionSuccessful": !digest::is_incomplete(report),
                "toolExecutionNotifications": notifications(report),
            }],
            "results": results,
            "properties": {
                "review": report.id,
                "state": report.state,
                "coverage": report.coverage,
                "action": digest::is_concluded(report).then_some(report.action),
                "excluded": report.excluded,
                "unreviewed": report.unreviewed,
                "dropped": report.dropped.len() - fixed.len(),
            },
        }],
    });
    if has_history {
        log["runs"][0]["properties"]["fixed"] = json!(fixed);
    }
    log
}

/// Described without the model's words, which differ from one review to the next.
fn rule(id: &str, finding: &Finding) -> Value {
    let name: String = printable(id).chars().take(200).collect();
    let pass = printable(&finding.pass);
    let about = match finding.rule.as_ref().or(finding.category.as_ref()) {
        Some(_) => format!("A finding of the kind {name}, from Conclave's {pass} pass."),
        None => format!("A finding from Conclave's {pass} pass."),
    };
    let mut rule = json!({
        "id": id,
        "shortDescription": {"text": name},
        "fullDescription": {"text": about},
        "help": {"text": format!("{about} To silence it, see `suppressions` in .conclave.yml.")},
    });
    if finding.pass == "security" || finding.category.as_deref() == Some("secret") {
        let score = match finding.severity {
            Severity::BLOCKER => "9.5",
            Severity::CRITICAL => "8.0",
            Severity::MAJOR => "5.5",
            _ => "2.0",
        };
        rule["properties"] = json!({"tags": ["security"], "security-severity": score});
    }
    rule
}

fn result(finding: &Finding, anchor: &str, has_history: bool) -> Value {
    let artifact = artifact(finding.file.as_deref().unwrap_or(anchor));
    let region = match digest::new_lines(finding) {
        Some((start, end)) => json!({"startLine": start, "endLine": end}),
        // A region is required. This one is empty, so it blames no code; the message has the place.
        None => json!({"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1}),
    };
    let parts = [Some(finding.title.clone()), digest::subject(finding), Some(finding.body.clone())];
    let text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    let mut result = json!({
        "ruleId": digest::rule_id(finding),
        "level": match finding.severity {
            severity if severity >= Severity::CRITICAL => "error",
            Severity::MAJOR => "warning",
            _ => "note",
        },
        "message": {"text": plain(&text), "markdown": markdown::comment(finding)},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
        "partialFingerprints": {"primaryLocationLineHash": finding.fingerprint},
        "properties": {
            "id": finding.id,
            "pass": finding.pass,
            "label": finding.label,
            "confidence": finding.confidence,
        },
    });
    if has_history {
        result["baselineState"] =
            json!(if finding.status == Status::New { "new" } else { "unchanged" });
    }
    if let Some(why) = standing::dismissal(finding) {
        result["suppressions"] =
            json!([{"kind": "external", "status": "accepted", "justification": plain(&why)}]);
    } else if finding.suppressed {
        let why = finding.suppressed_by.as_deref().unwrap_or("the repository's settings");
        result["suppressions"] = json!([{"kind": "external", "justification": plain(why)}]);
    }
    if let Some((start, end, text)) = digest::fix(finding) {
        // A region of whole lines stops before the last line break, which a removal must take too.
        let deleted = match text {
            "" => json!({"startLine": start, "endLine": u64::from(end) + 1, "endColumn": 1}),
            _ => region,
        };
        result["fixes"] = json!([{"artifactChanges": [{
            "artifactLocation": artifact,
            "replacements": [{"deletedRegion": deleted, "insertedContent": {"text": text}}],
        }]}]);
    }
    result
}

fn notifications(report: &Report) -> Vec<Value> {
    let notice = |level, text: &str| json!({"level": level, "message": {"text": plain(text)}});
    let level = if digest::is_incomplete(report) { "error" } else { "note" };
    let mut all: Vec<_> =
        digest::shortfall(report).iter().map(|text| notice(level, text)).collect();
    for group in digest::unreviewed(report) {
        let paths = group.list(|path| printable(path).into());
        all.push(notice("error", &format!("Not reviewed: {paths} ({})", group.heading)));
    }
    all.extend(report.warnings.iter().map(|warning| notice("warning", warning)));
    all
}

fn artifact(path: &str) -> Value {
    let uri = utf8_percent_encode(path.trim_start_matches('/'), ENCODED).to_string();
    json!({"uri": uri, "uriBaseId": "%SRCROOT%"})
}

/// Even SARIF's plain text has links, written `[text](target)`.
fn plain(text: &str) -> String {
    printable_lines(text.trim()).replace("](", "] (")
}
