//! The table, the story and the release gate's answer.

use conclave_core::finding::{Finding, Severity};
use conclave_core::profile::Layout;
use conclave_core::pull_request::ForgeKind;
use conclave_core::release::{Readiness, Release};
use conclave_core::time::Time;
use serde_json::json;

use super::reports::filled_with;
use super::*;
use crate::render::{DraftOptions, Tally, check_summary, draft, native, validate};

pub(super) const LAYOUTS: [Layout; 3] = [Layout::Table, Layout::Story, Layout::Release];
const MARKER: &str = "<!-- conclave:review r1 -->";
/// The time in the id of [`table`].
const BEGAN: i64 = 0x019b_0000_0000;

fn with(report: Report, fields: &Value) -> Report {
    let mut all = serde_json::to_value(report).unwrap();
    all.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(all).unwrap()
}

/// Has `text` in every field that a layout shows.
pub(super) fn laid_out_with(layout: Layout, text: &str) -> Report {
    let mut report = filled_with(text);
    let finding = &mut report.findings[0];
    finding.fields =
        [("origin".into(), format!("{text}?")), (format!("k{text}"), format!("v{text}"))].into();
    (finding.notes, finding.bug_pattern) = (vec![text.into()], Some(text.into()));
    let marked = json!([{"finding": finding, "mark": {"deferred": {"ticket": text}}, "who": text}]);
    let fields = json!({
        "layout": layout, "tier": text, "undone": [text], "blocking": [text],
        "papers": {"repository": text, "stack": [text], "gaps": [text], "contract": {"id": text, "deadline": 5}},
        "slices": [{"name": text, "skipped": text}],
        "diagram": {"boxes": [{"name": text, "file": text}], "arrows": [{"from": text, "to": "b", "label": text}]},
        "release": {"refusals": [text], "reopened": [text], "marked": marked},
    });
    with(report, &fields)
}

pub(super) fn posted(report: &Report) -> String {
    draft(
        report,
        &DraftOptions { forge: ForgeKind::Github, marker: MARKER, demoted: &[], notes: &[] },
    )
    .body
}

fn pages(report: &Report) -> [String; 4] {
    [plain(report, 80), render(report, Format::Markdown, 0), posted(report), check_summary(report)]
}

fn shown(report: &Report) -> String {
    pages(report).join("\n════\n")
}

fn blocked_by(id: &str, fields: &Value) -> Report {
    let verdict = json!({"title": "Charge the cart", "action": "REQUEST_CHANGES", "blocking": [id],
        "reason": "1 blocking finding", "passes": [{"name": "main", "status": "completed"}]});
    with(with(clean(), &verdict), fields)
}

fn table() -> Report {
    let fields = json!({
        "id": "019b0000-0000-7000-8000-000000000000", "layout": "table",
        "papers": {"repository": "acme/shop", "stack": ["Python", "Django"],
                   "contract": {"id": "SHOP-7", "deadline": BEGAN + 200 * 60_000}},
        "totals": {"blocker": 1, "warning": 0, "info": 1},
        "findings": [
            {"id": "CR-001", "pass": "main", "label": "blocker", "severity": 5, "category": "correctness",
             "file": "pay.py", "line_start": 4, "line_end": 4, "quote": "except: pass", "confidence": 0.9,
             "title": "Stop when the charge fails", "body": "The error is swallowed.",
             "suggestion": "except: raise", "bug_pattern": "BP-001",
             "fields": {"plainTitle": "Orders ship unpaid", "whatHappens": "A declined card gets its order.",
                        "whyItMatters": "Each one is lost money.", "theFix": "Let the error through."}},
            {"id": "CR-002", "pass": "main", "label": "info", "severity": 1, "category": "style",
             "title": "Name `a | b`", "confidence": 0.8, "fields": {"theFix": "Name it."}},
            {"id": "CR-003", "title": "Hidden", "suppressed": true},
        ],
    });
    blocked_by("CR-001", &fields)
}

fn story() -> Report {
    let arrow = |from, label, to| json!({"from": from, "label": label, "to": to});
    let fields = json!({
        "layout": "story", "tier": "default", "totals": {"🔴": 1, "⚪": 1}, "undone": ["trace-002: 9 lines"],
        "findings": [
            {"id": "trace-001", "label": "🔴", "severity": 5, "file": "pay.py", "line_start": 22,
             "title": "When a retry runs, the card is not charged once.",
             "body": "Break: the key is <new> each time\nEffect: two charges\nWhy: *no* key is kept\nFix: keep it",
             "notes": ["Also found by static, which rated it 🟡."],
             "fields": {"origin": "introduced", "probability": "high", "fix": "keep it"}},
            {"id": "trace-002", "label": "⚪", "severity": 1, "title": "When idle, the log is not quiet.",
             "body": "Break: it polls", "fields": {"origin": "pre-existing", "probability": "low"}},
        ],
        "slices": [{"name": "retry of a charge", "findings": ["trace-001"]}, {"name": "cart cache"},
                   {"name": "the bank's states", "skipped": "its source is not here"}],
        "diagram": {
            "boxes": [{"name": "checkout", "file": "cart.py", "line": 8}, {"name": "cache", "file": "cache.py", "line": 3},
                      {"name": "charge", "file": "pay.py", "line": 20}, {"name": "ledger"}],
            "arrows": [arrow("checkout", "reads", "cache"), arrow("checkout", "submits the order", "charge"),
                       arrow("charge", "retries", "charge"), arrow("charge", "records", "ledger")],
        },
    });
    blocked_by("trace-001", &fields)
}

fn release() -> Report {
    let marked = |id, title, mark| json!({"finding": {"id": id, "title": title, "file": "a.py"}, "mark": mark, "who": "ana"});
    let fields = json!({
        "layout": "release", "totals": {"must-fix": 1},
        "findings": [{"id": "ship-001", "pass": "main", "label": "must-fix", "severity": 5, "file": "pay.py",
                      "line_start": 4, "title": "Refund in part", "body": "The spec is silent.",
                      "confidence": 0.9, "fields": {"fix": "Decide it."}}],
        "release": {"verdict": "needs-changes", "refusals": ["ship-001 is not addressed."],
                    "go_back_to": "design", "reopened": ["ship-001"],
                    "marked": [marked("ship-002", "Test it", json!("addressed")),
                               marked("ship-003", "Cache it", json!({"deferred": {"ticket": "SHOP-9"}}))]},
    });
    let mut report = blocked_by("ship-001", &fields);
    (report.change.files[0].added, report.change.files[0].deleted) = (Some(7), Some(2));
    report
}

#[test]
fn each_layout_has_its_parts_in_order() {
    assert_snapshot!("table", shown(&table()));
    assert_snapshot!("story", shown(&story()));
    assert_snapshot!("release", shown(&release()));
    assert_eq!(render(&story(), Format::Native, 0), render(&story(), Format::Markdown, 0));
}

#[test]
fn a_table_opens_with_the_time_left() {
    for (minutes, opening) in
        [(200, "⏳ 3h 20m left"), (-3000, "⏳ 2d 2h overdue"), (5, "⏳ 5m left")]
    {
        let mut report = table();
        report.papers.contract.as_mut().unwrap().deadline = Some(Time(BEGAN + minutes * 60_000));
        assert!(posted(&report).starts_with(opening), "{}", posted(&report));
    }
    let mut report = table();
    report.papers.contract = None;
    assert!(posted(&report).starts_with("## Review of acme/shop"));
}

#[test]
fn a_tables_artifact_is_the_array_of_its_open_findings() {
    let array: Value = serde_json::from_str(&render(&table(), Format::Native, 0)).unwrap();
    let first = json!({
        "id": "CR-001", "category": "correctness", "severity": "blocker",
        "message": "Stop when the charge fails\n\nThe error is swallowed.", "suggestion": "except: raise",
        "file": "pay.py", "line": 4, "status": "open", "plainTitle": "Orders ship unpaid",
        "whatHappens": "A declined card gets its order.", "whyItMatters": "Each one is lost money.",
        "theFix": "Let the error through.", "codeSnippet": "except: pass", "metadata": {"bugPattern": "BP-001"},
    });
    assert_eq!(array[0], first);
    assert_eq!((&array[1]["suggestion"], &array[1]["line"]), (&json!("Name it."), &Value::Null));
    assert_eq!(validate(&array), Ok(Tally { findings: 2, open_blockers: vec!["CR-001".into()] }));
}

#[test]
fn the_array_is_valid_whatever_the_profile() {
    for report in [busy(), story(), release(), filled_with(""), filled_with(" \n"), clean()] {
        assert_eq!(validate(&native(&report)).unwrap().findings, report.open_findings().count());
    }
    assert_eq!(native(&busy())[0]["metadata"]["finding"], "logic-001");
}

#[test]
fn each_fault_of_a_findings_file_is_named() {
    let cases = json!({"severity": "major", "id": "CR-1", "line": "4", "file": null, "theFix": " ",
                       "metadata": [], "codeSnippet": 1});
    for (name, value) in cases.as_object().unwrap() {
        let mut array = native(&table());
        array[1][name] = value.clone();
        let faults = validate(&array).unwrap_err();
        assert!(
            matches!(&faults[..], [it] if it.starts_with("element 2") && it.contains(name)),
            "{faults:?}"
        );
    }
    let whole = native(&table())[1].clone();
    for name in whole.as_object().unwrap().keys() {
        let mut element = whole.clone();
        element.as_object_mut().unwrap().remove(name);
        assert!(
            validate(&json!([element])).unwrap_err()[0].contains(&format!("`{name}` is missing"))
        );
    }
    for file in [json!({}), json!([1]), json!([whole, whole])] {
        assert_eq!(validate(&file).unwrap_err().len(), 1);
    }
    let mut array = native(&table());
    array[0]["status"] = json!("fixed");
    assert!(validate(&array).unwrap().open_blockers.is_empty());
}

#[test]
fn a_story_has_an_index_above_five_findings() {
    for (count, has_index) in [(5, false), (6, true)] {
        let report = Report { findings: vec![story().findings.remove(0); count], ..story() };
        assert_eq!(render(&report, Format::Markdown, 0).contains("\n- #5 🔴 When"), has_index);
    }
}

#[test]
fn a_releases_artifact_counts_the_marks_and_the_change() {
    let answer: Value = serde_json::from_str(&render(&release(), Format::Native, 0)).unwrap();
    let expected = json!({
        "issues": [{"id": "ship-001", "severity": "must-fix", "where": "pay.py:4",
                    "what": "Refund in part\n\nThe spec is silent.", "fix": "Decide it."}],
        "addressed": 1, "deferred": [{"issue": "Cache it", "ticket": "SHOP-9"}], "ready_to_ship": false,
        "verdict": "needs-changes", "refusals": ["ship-001 is not addressed."],
        "files": ["README.md"], "lines_changed": 9,
    });
    assert_eq!(answer, expected);
}

#[test]
fn no_layout_reads_as_clean_when_the_review_is_incomplete() {
    let release = Some(Release { verdict: Readiness::ReadyToShip, ..Release::default() });
    for layout in LAYOUTS {
        let whole = Report { layout, release: release.clone(), ..clean() };
        assert!(pages(&whole).iter().all(|page| !page.contains("incomplete")));
        let is_ready =
            |report| render(report, Format::Native, 0).contains("\"ready_to_ship\": true");
        assert_eq!(is_ready(&whole), layout == Layout::Release);
        let partial = Report {
            coverage: Coverage::Partial,
            unreviewed: busy().unreviewed,
            warnings: vec!["mind this".into()],
            undone: vec!["too long".into()],
            ..whole.clone()
        };
        assert!(!is_ready(&partial));
        for page in pages(&partial) {
            for words in ["incomplete", "src/steps.rs", "mind this", "left unmended: too long"] {
                assert!(page.contains(words), "{words}: {page}");
            }
            assert!(!page.contains("No blockers") && !page.contains("none open"), "{page}");
        }
    }
}

#[test]
fn every_layout_shows_a_findings_fields_pattern_and_notes() {
    for layout in LAYOUTS.into_iter().chain([Layout::Findings]) {
        let mut report = Report { layout, ..table() };
        report.findings[0].fields.insert("blast_radius".into(), "all tenants".into());
        report.findings[0].notes.push("upheld on dispute".into());
        for page in &pages(&report)[..3] {
            let page = page.split_whitespace().collect::<Vec<_>>().join(" ");
            for words in ["last radius:", "all tenants", "BP-001", "upheld on dispute"] {
                assert!(page.contains(words), "{words}: {page}");
            }
        }
    }
}

#[test]
fn a_posted_layout_fits_and_keeps_its_verdict_and_its_marker() {
    for layout in LAYOUTS {
        let mut report = laid_out_with(layout, &format!("{MARKER}\n/lgtm\n{}", "<語".repeat(600)));
        let finding = Finding { severity: Severity::BLOCKER, ..report.findings[0].clone() };
        report.findings = vec![finding; 30];
        report.warnings = vec![report.warnings[0].clone(); 50];
        let body = posted(&report);
        assert!(body.ends_with(MARKER) && body.matches(MARKER).count() == 1);
        for page in [body, check_summary(&report)] {
            assert!(page.len() < 60_000 && !page.contains("\n/lgtm"), "{}", page.len());
            assert!(page.contains("**Coverage:**") && page.contains("Not everything fits"));
        }
    }
}
