//! What each format shows, and what none may.

mod diagram;
mod inertness;
mod layouts;
mod posted;
mod reports;
mod standing;

use conclave_core::report::{Coverage, Report, Unreviewed};
use conclave_core::state::State;
use insta::assert_snapshot;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::{Format, preview, render};
use reports::{busy, clean, on_a_pull_request, without_a_model};

const DERIVED: [Format; 4] = [Format::Text, Format::Markdown, Format::Sarif, Format::Rdjson];

fn plain(report: &Report, width: usize) -> String {
    anstream::adapter::strip_str(&render(report, Format::Text, width)).to_string()
}

#[test]
fn text_reads_like_a_compilers_output() {
    assert_snapshot!("text", plain(&busy(), 80));
    let running = Report { state: State::Running, ..Report::default() };
    let quiet = [clean(), without_a_model(), running].map(|report| plain(&report, 80));
    assert_snapshot!("text_without_findings", quiet.join("────\n"));
}

#[test]
fn the_other_formats_carry_the_same_review() {
    assert_snapshot!("markdown", render(&busy(), Format::Markdown, 0));
    assert_snapshot!("sarif", render(&busy(), Format::Sarif, 0));
    assert_snapshot!("rdjson", render(&busy(), Format::Rdjson, 0));
    assert_snapshot!("json", render(&clean(), Format::Json, 0));
}

#[test]
fn text_fits_the_terminal() {
    for width in [61, 80, 200] {
        for line in plain(&busy(), width).lines() {
            assert!(line.width() <= width, "{width}: {line}");
        }
    }
    assert!(plain(&busy(), 1).contains("anthropic/example"));
    assert!(plain(&busy(), 0).contains(busy().findings[0].body.lines().next().unwrap()));
}

#[test]
fn an_incomplete_review_never_reads_as_clean() {
    let by_coverage =
        [Coverage::Partial, Coverage::Failed].map(|coverage| Report { coverage, ..clean() });
    let by_state = [State::Queued, State::Running, State::Cancelled, State::Superseded]
        .map(|state| Report { state, ..clean() });
    for report in by_coverage.iter().chain(&by_state).chain([&without_a_model(), &busy()]) {
        for format in DERIVED {
            let output = render(report, format, 200).to_lowercase();
            for wording in ["looks good", "none open", "issues found"] {
                assert!(!output.contains(wording), "{output}");
            }
        }
        assert!(render(report, Format::Sarif, 0).contains("\"executionSuccessful\": false"));
        assert!(render(report, Format::Rdjson, 0).contains("review/incomplete"));
    }
}

#[test]
fn a_partial_review_loses_only_the_all_clears_from_a_summary() {
    let mut report = Report { coverage: Coverage::Partial, ..clean() };
    let summary = "Nothing checks the owner. Found nothing else. Nothing to report. LGTM";
    report.passes[0].summary = Some(summary.into());
    assert!(plain(&report, 0).contains("completed  Nothing checks the owner.\n"));
}

#[test]
fn a_clean_review_has_no_diagnostics() {
    let rdjson: Value = serde_json::from_str(&render(&clean(), Format::Rdjson, 0)).unwrap();
    assert_eq!(rdjson["diagnostics"], Value::Array(Vec::new()));
    assert!(render(&clean(), Format::Sarif, 0).contains("\"executionSuccessful\": true"));
}

#[test]
fn long_lists_of_files_are_cut_and_counted() {
    let gap = |n| Unreviewed {
        path: format!("f{n}.rs"),
        pass: "security".into(),
        reason: format!("request {n} failed"),
    };
    let report = Report { unreviewed: (0..5000).map(gap).collect(), ..clean() };
    let text = plain(&report, 500);
    assert!(text.lines().count() < 40 && text.contains("4970"), "{text}");
}

#[test]
fn the_gate_shows_ten_comments_and_counts_the_rest() {
    let mut report = on_a_pull_request(busy());
    let shown = |report: &Report| anstream::adapter::strip_str(&preview(report, 80)).to_string();
    assert_snapshot!("gate", shown(&report));
    report.findings = vec![report.findings[0].clone(); 13];
    assert_eq!(shown(&report).matches("src/cart.py:98-100").count(), 10);
    assert!(shown(&report).contains("… and 3 more"));
}

#[test]
fn a_report_says_whether_it_was_posted_and_who_decided() {
    let url = "https://github.com/acme/shop/pull/7#pullrequestreview-1";
    let decided = r#"{"who": "ci", "at": 86400000, "decision": "edit",
                      "edits": [{"edit": "remove", "id": "conv-003"}]}"#;
    for (state, posted, said) in [
        (State::Done, Some(url), url),
        (State::Done, None, "NOT POSTED. Post it later with `conclave gate r1`"),
        (State::Held, None, "NOT POSTED: it has 31 comments. Decide with `conclave gate r1`"),
        (State::Superseded, None, "NOT POSTED\n"),
    ] {
        let decisions = vec![serde_json::from_str(decided).unwrap()];
        let mut report = Report { state, decisions, ..on_a_pull_request(busy()) };
        let pull = report.pull_request.as_mut().unwrap();
        (pull.posted, pull.held) = (posted.map(Into::into), Some("it has 31 comments".into()));
        for text in [plain(&report, 80), render(&report, Format::Markdown, 0)] {
            assert!(text.contains(said), "{text}");
            assert!(text.contains("1970-01-02 00:00 UTC, ci: edit (removed conv-003)"), "{text}");
        }
    }
}
