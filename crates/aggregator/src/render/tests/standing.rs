//! A later review of a change, in each format.

use conclave_core::finding::{Dismissal, Finding, Status};
use conclave_core::profile::Layout;
use serde_json::json;

use super::*;

fn later(reason: &str) -> Report {
    let mut report = busy();
    report.findings[1].status = Status::Open;
    let dismissal = Dismissal { who: "ann".into(), reason: reason.into(), ..Dismissal::default() };
    let waived = &mut report.findings[2];
    (waived.status, waived.suppressed, waived.dismissal) =
        (Status::Dismissed, true, Some(dismissal));
    let (title, fingerprint) = ("Close the socket".into(), "f9".into());
    let fixed = Finding { title, fingerprint, status: Status::Fixed, ..Finding::default() };
    report.dropped.push(fixed.dropped("fixed"));
    report
}

#[test]
fn every_layout_says_what_is_new_open_fixed_and_dismissed() {
    for layout in [Layout::Findings, Layout::Table, Layout::Story, Layout::Release] {
        let report = Report { layout, ..later("It moves next week.") };
        let text = plain(&report, 0);
        for part in [
            "New\n  logic-001  Guard `mean_price` against an empty cart (src/cart.py:98-100)\n  conv-001",
            "Still open\n  logic-002  Keep the ownership check",
            "Fixed\n  Close the socket\n",
            "Dismissed\n  arch-001  Keep pricing out of the cart\n    dismissed by ann: It moves next week.\n",
            "1 fixed, 1 dismissed, 1 suppressed, 1 dropped",
        ] {
            assert!(text.contains(part), "{part}\n{text}");
        }
        let markdown = render(&report, Format::Markdown, 0);
        for part in
            ["Still open", "\n- Close the socket\n", "dismissed by ann: It moves next week."]
        {
            assert!(markdown.contains(part), "{part}\n{markdown}");
        }
    }
}

#[test]
fn a_reason_stays_text() {
    let report = later("\u{1b}[2J\n# <img src=x>");
    assert!(!render(&report, Format::Text, 80).contains("\u{1b}[2J"));
    let markdown = render(&report, Format::Markdown, 0);
    assert!(!markdown.contains(" <img") && !markdown.contains("\n# "), "{markdown}");
}

#[test]
fn tools_are_given_nothing_fixed_or_dismissed_to_act_on() {
    let report = later("It moves.");
    let sarif: Value = serde_json::from_str(&render(&report, Format::Sarif, 0)).unwrap();
    let (run, results) = (&sarif["runs"][0], sarif["runs"][0]["results"].as_array().unwrap());
    let states: Vec<_> = results.iter().map(|it| it["baselineState"].as_str().unwrap()).collect();
    assert_eq!(states, ["new", "unchanged", "unchanged", "new", "new"]);
    assert_eq!(results[2]["suppressions"][0]["justification"], "dismissed by ann: It moves.");
    assert_eq!(run["properties"]["fixed"], json!(["f9"]));

    let artifact = |layout| render(&Report { layout, ..report.clone() }, Format::Native, 0);
    for output in
        [render(&report, Format::Rdjson, 0), artifact(Layout::Table), artifact(Layout::Release)]
    {
        assert!(output.contains("Keep the ownership check"), "{output}");
        assert!(
            !output.contains("Keep pricing") && !output.contains("Close the socket"),
            "{output}"
        );
    }
}
