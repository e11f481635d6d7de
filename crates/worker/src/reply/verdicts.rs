//! Reads the reply of the `verify` pass. A refutation deletes a finding, so any doubt about one keeps it.

use conclave_core::finding::{Finding, Verification};
use conclave_core::job::Verdict;
use conclave_core::text::one_line;
use serde_json::Value;

use super::extract::THINKING_TAGS;
use super::json::parse;
use crate::text::prose;

const REASON_BYTES: usize = 1_000;

/// One verdict at most for each claim. `None` if the reply has no list of verdicts.
pub(crate) fn read_verdicts(reply: &str, claims: &[&Finding]) -> Option<Vec<Verdict>> {
    let entries = entries(reply)?;
    let verdict = |claim: &&Finding| {
        let is_about = |entry: &&Value| {
            entry["id"].as_str().is_some_and(|id| id.trim().eq_ignore_ascii_case(&claim.id))
        };
        let mut said = entries.iter().filter(is_about).filter_map(|entry| read(entry, claim));
        let first = said.next()?;
        let agree = said.all(|other| other.verdict == first.verdict);
        Some(if agree { first } else { Verdict { verdict: Verification::Unsure, ..first } })
    };
    Some(claims.iter().filter_map(verdict).collect())
}

fn read(entry: &Value, claim: &Finding) -> Option<Verdict> {
    let reason = one_line(&prose(entry["reason"].as_str().unwrap_or_default(), REASON_BYTES));
    let verdict = match entry["verdict"].as_str()?.trim().to_ascii_lowercase().as_str() {
        "confirmed" => Verification::Confirmed,
        "refuted" if reason.contains(char::is_alphanumeric) => Verification::Refuted,
        _ => Verification::Unsure,
    };
    Some(Verdict { id: claim.id.clone(), verdict, reason })
}

/// Those of every list in the reply, outside the model's thinking.
fn entries(reply: &str) -> Option<Vec<Value>> {
    let (mut found, mut thinking): (Option<Vec<Value>>, bool) = (None, false);
    let mut rest = reply;
    while let Some(start) = rest.find(['{', '[', '<']) {
        rest = &rest[start..];
        let mut length = 1;
        if THINKING_TAGS.iter().any(|(open, _)| rest.starts_with(open)) {
            thinking = true;
        } else if THINKING_TAGS.iter().any(|(_, close)| rest.starts_with(close)) {
            (found, thinking) = (None, false);
        } else if !thinking && !rest.starts_with('<') {
            let mut parsed = parse(rest);
            length = parsed.length.max(1);
            match parsed.value.get_mut("verdicts").map(Value::take).unwrap_or(parsed.value) {
                Value::Array(list)
                    if rest.starts_with('{')
                        || list.iter().any(|it| it.get("verdict").is_some()) =>
                {
                    found.get_or_insert_default().extend(list);
                }
                _ => {}
            }
        }
        rest = &rest[length..];
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_refutation_with_a_reason_refutes() {
        use Verification::*;
        let claim = Finding { id: "sec-001".into(), ..Finding::default() };
        let refuted =
            r#"{"id": "sec-001", "verdict": "refuted", "reason": "Line 3 escapes <think> tags."}"#;
        let confirmed = refuted.replace("refuted", "Confirmed");
        for (reply, expected) in [
            (format!("Sure!\n```json\n{{\"verdicts\": [{refuted}]}}\n```"), Some(vec![Refuted])),
            (format!("[{}]", refuted.replace("sec-", "SEC-")), Some(vec![Refuted])),
            (
                format!("<think>{{\"verdicts\": [{refuted}</think>{{\"verdicts\": [{confirmed}]}}")
                    .replace("<think> tags", ""),
                Some(vec![Confirmed]),
            ),
            (format!("[{refuted}]</think>[{confirmed}]"), Some(vec![Confirmed])),
            (format!("[{refuted}, {confirmed}]"), Some(vec![Unsure])),
            (
                r#"[{"id": "sec-001", "verdict": "refuted", "reason": "…"}]"#.into(),
                Some(vec![Unsure]),
            ),
            (format!("[{}]", refuted.replace("refuted", "not refuted")), Some(vec![Unsure])),
            (format!("[{}]", refuted.replace("001", "002")), Some(vec![])),
            (r#"{"verdicts": []}"#.into(), Some(vec![])),
            (format!("<think>[{refuted}]"), None),
            (r#"{"findings": []} [1] é{"#.into(), None),
        ] {
            let verdicts = read_verdicts(&reply, &[&claim])
                .map(|all| all.iter().map(|it| it.verdict).collect());
            assert_eq!(verdicts, expected, "{reply}");
        }
    }
}
