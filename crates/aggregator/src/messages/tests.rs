//! What is sent, where, and under which id.

use conclave_core::finding::{Finding, Severity};
use conclave_core::gate::{Decided, Decision};
use conclave_core::job::ReviewId;
use conclave_core::papers::Contract;
use conclave_core::posting::{Destination, Mode};
use conclave_core::report::{Coverage, Report};
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_store::MessageKind::{Alert, Capped, HandOff, Reply};

use super::delivery::Undelivered;
use super::news::News;
use super::{Endpoint, Slack, endpoint, fix_loop, slack, wording};

fn news(severities: &[Severity], text: &str) -> News {
    let finding = |(index, severity): (usize, &Severity)| Finding {
        id: format!("CR-{:03}", index + 1),
        fingerprint: index.to_string(),
        label: if *severity == Severity::BLOCKER { "blocker" } else { "warning" }.into(),
        severity: *severity,
        file: Some(text.into()),
        title: text.into(),
        body: text.into(),
        ..Finding::default()
    };
    let findings: Vec<_> = severities.iter().enumerate().map(finding).collect();
    let blocking = findings.iter().filter(|it| it.severity == Severity::BLOCKER);
    let mut report = Report {
        id: ReviewId("r1".into()),
        coverage: Coverage::Complete,
        blocking: blocking.map(|it| it.id.clone()).collect(),
        findings,
        ..Report::default()
    };
    report.change.title = text.into();
    report.papers.contract = Some(Contract { id: text.into(), ..Contract::default() });
    News { report, repository: text.into(), destination: None }
}

#[test]
fn only_a_review_that_has_ended_in_the_open_is_told_of() {
    let is_told = |state, report, to| News::of(state, String::new(), report, to).is_some();
    let told = State::ALL.into_iter().filter(|state| is_told(*state, Report::default(), None));
    assert_eq!(Vec::from_iter(told), [State::Done, State::Skipped, State::Failed]);

    let mut shadow = Destination::default();
    shadow.terms.mode = Mode::Shadow;
    assert!(!is_told(State::Done, Report::default(), Some(shadow)));
    let kept = Decided { who: "ada".into(), at: Time(0), decision: Decision::LocalOnly };
    assert!(!is_told(State::Done, Report { decisions: vec![kept], ..Report::default() }, None));
}

#[test]
fn an_id_changes_only_with_what_its_message_tells() {
    let first = news(&[Severity::BLOCKER], "a");
    let mut second = news(&[Severity::BLOCKER, Severity::MAJOR], "other words");
    let same =
        |second: &News, kind, warnings| first.id(kind, warnings) == second.id(kind, warnings);
    assert!(same(&second, HandOff, false) && same(&second, Alert, true));
    assert!(!same(&second, HandOff, true) && !same(&second, Reply, false));
    second.report.findings[1].suppressed = true;
    assert!(same(&second, HandOff, true) && same(&second, Reply, false));
    second.report.coverage = Coverage::Partial;
    assert!(same(&second, HandOff, true) && !same(&second, Reply, false));
    assert_eq!(news(&[Severity::MAJOR], "a").id(HandOff, false), None);
    assert_eq!(news(&[Severity::NITPICK], "a").id(HandOff, true), None);
}

#[test]
fn no_text_can_mention_link_or_overflow() {
    for text in ["<!channel> <@U1> @here\n<http://a|b> & ", "&", "é@"] {
        let news = news(&[Severity::BLOCKER; 60], &text.repeat(500));
        for kind in [Reply, Alert, Capped] {
            let sent = wording::text(kind, &news, "the-id");
            let bare = sent.replace("&amp;", "").replace("&lt;", "").replace("&gt;", "");
            assert!(!bare.replace("@\u{2060}", "").contains(['<', '>', '&', '@']), "{sent}");
            assert!(sent.chars().count() <= 3000 && sent.ends_with("\nMessage the-id"), "{sent}");
            assert_eq!(sent.contains(" more.\n"), kind == Reply);
        }
    }
}

#[test]
fn an_incomplete_review_never_reads_as_clean() {
    let standing = |coverage| {
        let mut news = news(&[], "a");
        news.report.coverage = coverage;
        wording::text(Reply, &news, "id").lines().nth(1).unwrap().to_owned()
    };
    assert_eq!(standing(Coverage::Complete), "Nothing was found.");
    assert_eq!(standing(Coverage::Skipped), "The change was not reviewed.");
    for coverage in [Coverage::Partial, Coverage::Failed] {
        assert!(standing(coverage).starts_with("The review is incomplete"));
    }
}

#[test]
fn a_contract_chooses_only_among_the_operators_channels() {
    let place = |default: Option<&str>, is_limited: bool, named: Option<&str>, thread: &str| {
        let api = Endpoint::new("http://127.0.0.1/api", "URL").unwrap();
        let allowed = is_limited.then(|| vec!["#shop".to_owned()]);
        let slack = Slack::new(api, "t".into(), default.map(Into::into), allowed).unwrap();
        let (slack_channel, slack_thread) = (named.map(Into::into), Some(thread.into()));
        let contract = Contract { slack_channel, slack_thread, ..Contract::default() };
        let place = slack.place(Some(&contract)).ok();
        place.map(|(channel, thread)| format!("{channel} {}", thread.unwrap_or("top")))
    };
    assert_eq!(place(None, false, Some("C9"), "1.20").unwrap(), "C9 1.20");
    assert_eq!(place(None, true, Some("shop"), "soon").unwrap(), "shop top");
    assert_eq!(place(Some("C1"), true, Some("C9"), "1.20").unwrap(), "C1 top");
    assert_eq!(place(Some("C1"), true, Some("C1"), "1.20").unwrap(), "C1 1.20");
    assert_eq!(place(Some("C1"), true, None, "1.20").unwrap(), "C1 1.20");
    assert_eq!([place(None, true, Some("C9"), ""), place(None, false, None, "")], [None, None]);
}

#[test]
fn slacks_errors_are_told_apart() {
    let judge = |body: &str| slack::judge(body.as_bytes(), "C1");
    assert!(judge(r#"{"ok":true}"#).is_ok());
    assert!(matches!(judge(r#"{"ok":false,"error":"is_archived"}"#), Err(Undelivered::Refused(_))));
    for body in [r#"{"ok":false,"error":"internal_error"}"#, r#"{"ok":false}"#, "<html>"] {
        assert!(matches!(judge(body), Err(Undelivered::Away(_))), "{body}");
    }
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    let read = |value| endpoint::retry_after(value, Time(1000));
    assert_eq!(read("30"), Some(Time(31_000)));
    assert_eq!(read("Thu, 01 Jan 1970 00:01:00 GMT"), Some(Time(60_000)));
    assert_eq!(["0", "-1", "soon"].map(read), [None; 3]);
}

#[test]
fn the_signature_is_made_as_githubs_is() {
    assert_eq!(
        fix_loop::signature("It's a Secret to Everybody", "Hello, World!"),
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    );
}

#[test]
fn a_large_dispatch_keeps_the_first_findings_and_counts_the_rest() {
    let payload =
        fix_loop::payload(&news(&[Severity::BLOCKER; 40], &"é".repeat(90_000)), "id", 1, false);
    let payload = fix_loop::within(conclave_forge::DISPATCH_BYTES, payload);
    let kept = payload["findings"].as_array().unwrap();
    assert_eq!(kept[0]["id"], "CR-001");
    assert_eq!(payload["omitted"], 40 - kept.len());
    assert!(payload.to_string().len() < 64_000 && payload.as_object().unwrap().len() <= 10);
}
