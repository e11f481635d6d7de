use super::Command::*;
use super::*;
use crate::finding::{Finding, Verification};
use crate::job::{Outcome, Verdict};

const THREAD: Option<FindingThread> =
    Some(FindingThread { reviewer: "acme-review[bot]", reviewer_spoke_last: true });
const AMONG_PEOPLE: Option<FindingThread> =
    Some(FindingThread { reviewer: "acme-review[bot]", reviewer_spoke_last: false });

fn dismiss(finding: Option<&str>, reason: &str) -> Command {
    Dismiss { finding: finding.map(Into::into), reason: reason.into() }
}

#[test]
fn each_command_is_read_however_it_is_typed() {
    let passes =
        |names: &[&str]| Review(Afresh::Passes(names.iter().map(|it| (*it).into()).collect()));
    let dispute = |finding: Option<&str>| Dispute {
        finding: finding.map(Into::into),
        objection: "It is a header.".into(),
    };
    for (body, thread, command) in [
        ("/conclave review", None, Review(Afresh::Nothing)),
        ("/conclave review again, please.\nThanks", None, Review(Afresh::Nothing)),
        ("\u{feff}/Conclave\u{a0}REVIEW\u{a0}Full!\r\n", None, Review(Afresh::Everything)),
        ("/conclave review `Security`, correctness", THREAD, passes(&["security", "correctness"])),
        ("Rebasing today.\r\n\r\n   /conclave: pause for now", None, Pause),
        ("> /conclave pause\n\n/conclave resume", None, Resume),
        ("```\n/conclave pause\n```\n/conclave resume", None, Resume),
        ("<!-- a\nnote -->\n`<pre>` and <prefix>\n/conclave resume", None, Resume),
        ("```inline``` code\r/conclave resume", None, Resume),
        ("/conclave", None, Help),
        ("/conclave help", THREAD, Help),
        ("/conclave dismiss", THREAD, dismiss(None, "")),
        (
            "/conclave dismiss: on purpose,\r\nsee the ADR ",
            THREAD,
            dismiss(None, "on purpose,\nsee the ADR"),
        ),
        (
            "/conclave dismiss `Logic-001`: On purpose",
            None,
            dismiss(Some("logic-001"), "On purpose"),
        ),
        ("/conclave dispute\nIt is a header.", THREAD, dispute(None)),
        ("/conclave dispute 0a1b2c It is a header.", None, dispute(Some("0a1b2c"))),
    ] {
        assert_eq!(Command::parse(body, thread), Some(command), "{body:?}");
    }
}

#[test]
fn a_command_that_is_quoted_shown_or_talked_about_is_none() {
    for body in [
        "",
        "Try /conclave pause here.",
        "`/conclave pause`",
        "> /conclave pause",
        "- /conclave pause",
        "    /conclave pause",
        "\t/conclave pause",
        "```sh\n/conclave pause\n```",
        "~~~\n```\n/conclave pause",
        "````\n```\n/conclave pause\n````",
        "```\n    ```\n/conclave pause",
        "1. ```\n   /conclave pause\n   ```",
        "See <!--\n/conclave pause\n-->",
        "<PRE>\n/conclave pause\n</PRE>",
        "<blockquote cite=\"x\">\n\n/conclave pause",
        "\u{200b}/conclave pause",
        "/conclaves pause",
        "/conclave/src/main.rs",
    ] {
        assert_eq!(
            [Command::parse(body, None), Command::parse(body, THREAD)],
            [None, None],
            "{body:?}"
        );
    }
}

#[test]
fn an_unknown_or_incomplete_command_gets_the_nearest_right_one() {
    for (body, thread, words) in [
        ("/conclave reveiw", None, "`/conclave review`"),
        ("/conclave rerun", THREAD, "`/conclave review`"),
        ("/conclave dismis it is on purpose", THREAD, "`/conclave dismiss [REASON]`"),
        ("/conclave ignore this one", THREAD, "`/conclave dismiss [REASON]`"),
        ("@acme-review dismiss, on purpose", THREAD, "`/conclave dismiss [REASON]`"),
        ("/conclave dismiss?", THREAD, "`/conclave dismiss [REASON]`"),
        ("/conclave dismiss", None, "`/conclave dismiss FINDING [REASON]`"),
        ("/conclave dispute", THREAD, "`/conclave dispute OBJECTION`"),
        ("/conclave dispute logic-001", None, "`/conclave dispute FINDING OBJECTION`"),
        ("/conclave unpause", None, "`/conclave resume`"),
        ("/conclave frobnicate", THREAD, "`/conclave help`"),
        ("/conclave is this safe?", None, "in a finding's thread"),
        ("/conclave pause\n/conclave review", None, "only one command"),
    ] {
        let parsed = Command::parse(body, thread);
        assert!(
            matches!(&parsed, Some(Unclear(reply)) if reply.contains(words)),
            "{body}: {parsed:?}"
        );
    }
}

#[test]
fn only_a_question_to_the_reviewer_is_one() {
    for (body, thread, is_asked) in [
        ("/conclave why", AMONG_PEOPLE, true),
        ("/conclave help me see the failing input", AMONG_PEOPLE, true),
        ("/conclave cause of this", AMONG_PEOPLE, true),
        ("/conclave retry logic covers this, no?", AMONG_PEOPLE, true),
        ("/conclave 为什么", AMONG_PEOPLE, true),
        ("Show an example, @Acme-Review[bot].", AMONG_PEOPLE, true),
        ("@conclave explain", AMONG_PEOPLE, true),
        ("Which input breaks `total`?", THREAD, true),
        ("为什么？", THREAD, true),
        ("Which input breaks it?", AMONG_PEOPLE, false),
        ("@conclave which input breaks it?", None, false),
        ("@dana is this right?", THREAD, false),
        ("@acme-reviewers @conclave/team is this right?", THREAD, false),
        ("Done", THREAD, false),
        ("> Is it bounded?\n\nIt is now.", THREAD, false),
        ("Used `a ? b : c` and `@conclave`, see https://x.test/?a=1", THREAD, false),
        ("Sent to ops@conclave.", THREAD, false),
    ] {
        let expected = is_asked.then(|| Question(body.trim_start_matches("/conclave ").into()));
        assert_eq!(Command::parse(body, thread), expected, "{body}");
    }
}

#[test]
fn any_text_is_read_and_none_commands_once_it_is_quoted_fenced_or_indented() {
    const PIECES: [&str; 28] = [
        "/conclave",
        "/CONCLAVE ",
        "\n/conclave ",
        "review",
        "dismiss",
        "dispute ",
        "pause",
        "full",
        " ",
        "\u{a0}",
        "\t",
        "\n",
        "\n\n",
        "`",
        "```",
        "~~~",
        "> ",
        "- ",
        "<!--",
        "-->",
        "<pre>",
        "</pre>",
        "@",
        "@conclave",
        "?",
        "é",
        "İ",
        ":",
    ];
    let (mut random, mut commands) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..5_000 {
        let body: String =
            (0..random.usize(..14)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        let fence = "`".repeat(50);
        for thread in [None, THREAD] {
            let parsed = Command::parse(&body, thread);
            assert_eq!(Command::parse(&body.replace('\n', "\r\n"), thread), parsed, "{body:?}");
            let margin =
                |margin: &str| format!("{margin}{}", body.replace('\n', &format!("\n{margin}")));
            for shown in [margin("> "), margin("    "), format!("{fence}\n{body}\n{fence}")] {
                assert_eq!(Command::parse(&shown, thread), None, "{shown:?}");
            }
            if let Some(Unclear(reply)) = &parsed {
                assert_eq!(Command::parse(reply, None), None, "{reply}");
            }
            assert!(thread.is_some() || !matches!(parsed, Some(Question(_))), "{body:?}");
            commands += usize::from(parsed.is_some());
        }
    }
    assert!(commands > 1_000, "{commands}");
    assert_eq!(Command::parse(HELP, THREAD), None);
}

#[test]
fn who_may_command() {
    let (writer, stranger) = (Author { may_write: true, ..Author::default() }, Author::default());
    let listed = Author { is_bot: true, is_listed: true, ..stranger };
    let record = |commands_of_author, refusals_of_author, refusals| Record {
        commands_of_author,
        refusals_of_author,
        refusals,
    };
    for (author, record, expected) in [
        (writer, record(199, 1, 5), "allow"),
        (writer, record(200, 0, 0), "ignore"),
        (stranger, record(0, 0, 4), "refuse"),
        (stranger, record(1, 1, 1), "ignore"),
        (stranger, record(0, 0, 5), "ignore"),
        (Author { is_bot: true, ..writer }, record(0, 0, 0), "ignore"),
        (Author { is_reviewer: true, may_write: true, ..listed }, record(0, 0, 0), "ignore"),
        (listed, record(19, 0, 0), "allow"),
        (listed, record(20, 0, 0), "ignore"),
        (Author { is_listed: true, ..stranger }, record(0, 0, 0), "refuse"),
        (Author { is_listed: true, ..writer }, record(20, 0, 0), "ignore"),
    ] {
        let given = format!("{:?}", permit(author, &Pause, record)).to_lowercase();
        assert!(given.starts_with(expected), "{author:?} {record:?}: {given}");
    }
}

#[test]
fn a_brief_is_bounded_and_the_previous_releases_verdict_is_an_answer() {
    let remark =
        |number: usize| Remark { author: None, text: format!("{number} {}", "é".repeat(9_000)) };
    let question =
        super::Question { text: "é".repeat(9_000), thread: (0..99).map(remark).collect() };
    let brief = question.brief(&Finding::default(), "en".into());
    assert!(serde_json::to_vec(&brief).unwrap().len() < 100_000);
    assert!(brief.claims.len() == 1 && brief.objection.is_some());
    assert!(brief.question.unwrap().thread.last().unwrap().text.starts_with("98 "));

    let verdict =
        Verdict { id: String::new(), verdict: Verification::Unsure, reason: "Line 3.".into() };
    let outcome = Outcome { verdicts: vec![verdict], ..Outcome::default() };
    assert_eq!(super::Question::answer(&outcome), Some("Line 3."));
}
