//! Reads SARIF 2.1.0.

use std::collections::HashMap;

use conclave_core::encoding::decode;
use conclave_core::finding::{Finding, LINT_PASS, Severity};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::findings::cut;
use crate::mask_text;

/// As on GitHub.
const MAX_RESULTS: usize = 25_000;
const LEVELS: [&str; 4] = ["error", "warning", "note", "none"];
const TITLE_CHARS: usize = 80;
const BODY_CHARS: usize = 2_000;

/// The open results, masked. `root` is the repository's absolute path where the linter ran, or empty.
///
/// The error names the cause and the cure.
pub fn read_sarif(bytes: &[u8], root: &str) -> Result<Vec<Finding>, String> {
    let log: Value = serde_json::from_str(&decode(bytes)).map_err(|error| {
        format!(
            "it is not JSON (line {}, column {}): have the linter write SARIF 2.1.0",
            error.line(),
            error.column()
        )
    })?;
    let is_known = log["version"].as_str().is_none_or(|version| version.starts_with("2."));
    let runs = log["runs"]
        .as_array()
        .filter(|_| is_known)
        .ok_or("it is not SARIF 2.1.0, which has a list of `runs`")?;
    let mut findings = Vec::new();
    for run in runs {
        // A linter that broke down has not said that all is well.
        let broke_down = list(&run["invocations"]).any(|it| it["executionSuccessful"] == false)
            && list(&run["results"]).next().is_none();
        if broke_down || !run["results"].is_array() {
            return Err(
                "it holds a run that did not finish: mend the linter, and run it again".into()
            );
        }
        let components = list(&run["tool"]["extensions"]).chain([&run["tool"]["driver"]]);
        let rules = components.flat_map(|component| list(&component["rules"]));
        let rules: HashMap<&str, &Value> =
            rules.filter_map(|rule| Some((rule["id"].as_str()?, rule))).collect();
        for result in list(&run["results"]).filter(|result| is_open(result)) {
            if findings.len() == MAX_RESULTS {
                return Err(format!(
                    "it is over the limit of {MAX_RESULTS} results: lint only the changed files"
                ));
            }
            let id = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
            let indexed =
                || run["tool"]["driver"]["rules"].get(result["ruleIndex"].as_u64()? as usize);
            let rule =
                id.and_then(|id| rules.get(id).copied()).or_else(indexed).unwrap_or(&Value::Null);
            findings.push(finding(run, result, id.or(rule["id"].as_str()), rule, root));
        }
    }
    Ok(findings)
}

fn is_open(result: &Value) -> bool {
    let is_suppressed = list(&result["suppressions"])
        .any(|it| it["status"].as_str().is_none_or(|status| status == "accepted"));
    !is_suppressed
        && result["baselineState"] != "absent"
        && !matches!(result["kind"].as_str(), Some("pass" | "notApplicable"))
}

fn finding(run: &Value, result: &Value, id: Option<&str>, rule: &Value, root: &str) -> Finding {
    let text = |text: &str, chars| cut(&mask_text(text), chars);
    let tool = text(run["tool"]["driver"]["name"].as_str().unwrap_or("linter"), TITLE_CHARS);
    let message =
        mask_text(&message(result, rule).unwrap_or_else(|| format!("Mend what {tool} reports")))
            .into_owned();
    let title = cut(message.lines().next().unwrap_or_default(), TITLE_CHARS);
    let explained = if title == message {
        rule["fullDescription"]["text"].as_str().unwrap_or_default()
    } else {
        &message
    };
    let place = &result["locations"][0]["physicalLocation"];
    let mut remarks = format!("Reported by {tool}.");
    let mut line = |name: &str| {
        let written = &place["region"][name];
        let line = whole_number(written);
        if line.is_none() && !written.is_null() {
            remarks += &format!(" Its `{name}` is no line number, and was left out.");
        }
        line.filter(|line| *line > 0)
    };
    let (first, last) = (line("startLine"), line("endLine"));
    let level = level(result, rule).unwrap_or_else(|| {
        remarks +=
            " Its `level` is none of error, warning, note and none, and was taken for a warning.";
        "warning"
    });
    Finding {
        pass: LINT_PASS.into(),
        severity: severity(result, rule, level),
        confidence: match rule["properties"]["precision"].as_str() {
            Some("low") => 0.5,
            Some("medium") => 0.7,
            _ => 1.0,
        },
        rule: Some(id.map_or_else(|| tool.clone(), |id| text(id, 200))),
        file: path(run, &place["artifactLocation"], root).map(|path| text(&path, 4_096)),
        line_start: first,
        line_end: first.map(|first| last.unwrap_or(first).max(first)),
        body: format!("{}\n\n{remarks}", text(explained, BODY_CHARS)).trim_start().to_owned(),
        title,
        ..Finding::default()
    }
}

/// Also as text, and with `.0`, which is how some converters write it.
fn whole_number(value: &Value) -> Option<u32> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    Some(number as u32).filter(|whole| f64::from(*whole) == number)
}

/// `None` for a word that SARIF does not have.
fn level(result: &Value, rule: &Value) -> Option<&'static str> {
    let is_fault = result["kind"].as_str().is_none_or(|kind| kind == "fail");
    let written = result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str());
    let written = written.unwrap_or(if is_fault { "warning" } else { "none" });
    LEVELS.into_iter().find(|level| level.eq_ignore_ascii_case(written.trim()))
}

/// Linters call much an error that breaks nothing, so only a score of CVSS's "high" blocks.
fn severity(result: &Value, rule: &Value, level: &str) -> Severity {
    let score = |of: &Value| {
        let score = &of["properties"]["security-severity"];
        score.as_f64().or_else(|| score.as_str()?.parse().ok())
    };
    match (score(result).or(score(rule)), level) {
        (Some(9.0..), _) => Severity::BLOCKER,
        (Some(7.0..), _) => Severity::CRITICAL,
        (Some(4.0..), _) | (_, "error") => Severity::MAJOR,
        (_, "note" | "none") => Severity::NITPICK,
        _ => Severity::MINOR,
    }
}

fn message(result: &Value, rule: &Value) -> Option<String> {
    let message = &result["message"];
    let named = || rule["messageStrings"][message["id"].as_str()?]["text"].as_str();
    let text = message["text"]
        .as_str()
        .or_else(named)
        .or(rule["shortDescription"]["text"].as_str())?
        .trim();
    let mut parts = text.split('{');
    let mut filled = parts.next()?.to_owned();
    for part in parts.take(BODY_CHARS) {
        let argument = |(index, rest): (&str, _)| {
            Some((message["arguments"].get(index.parse::<usize>().ok()?)?.as_str()?, rest))
        };
        // The bound is for a message that names one long argument many times.
        match part.split_once('}').and_then(argument).filter(|_| filled.len() < 4 * BODY_CHARS) {
            Some((argument, rest)) => filled.extend([argument, rest]),
            None => filled.extend(["{", part]),
        }
    }
    Some(filled).filter(|text| !text.is_empty())
}

/// From the repository's root where that can be told, and else absolute.
fn path(run: &Value, location: &Value, root: &str) -> Option<String> {
    let listed = || Some(&run["artifacts"].get(location["index"].as_u64()? as usize)?["location"]);
    let mut location = if location["uri"].is_string() { location } else { listed()? };
    let mut uri = location["uri"].as_str()?.to_owned();
    // Each base may have a base of its own, and a bad file may have them in a ring.
    for _ in 0..8 {
        location = &run["originalUriBaseIds"][location["uriBaseId"].as_str().unwrap_or_default()];
        let Some(base) =
            location["uri"].as_str().filter(|_| !uri.starts_with('/') && !uri.starts_with("file:"))
        else {
            break;
        };
        uri = format!("{}/{uri}", base.trim_end_matches('/'));
    }
    let path = percent_decode_str(uri.strip_prefix("file:").unwrap_or(&uri))
        .decode_utf8_lossy()
        .replace('\\', "/");
    let is_absolute = path.starts_with('/') || path.get(1..3) == Some(":/");
    let path =
        path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/");
    let inside = path.strip_prefix(root.trim_matches('/')).and_then(|rest| rest.strip_prefix('/'));
    Some(if is_absolute { inside.map_or_else(|| format!("/{path}"), Into::into) } else { path })
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
