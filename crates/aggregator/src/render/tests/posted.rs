//! What a forge is sent.

use conclave_core::change::MASK;
use conclave_core::finding::{Finding, Severity, Side};
use conclave_core::posting::{Draft, finding_marker, marked_finding};
use conclave_core::pull_request::ForgeKind::{self, Gitea, Github};
use conclave_core::report::Action;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use super::reports::{filled_with, on_a_pull_request};
use super::*;
use crate::render::{DraftOptions, check_summary, draft};

const MARKER: &str = "<!-- conclave:review r1 -->";

fn drafted(report: &Report, forge: ForgeKind) -> Draft {
    draft(report, &DraftOptions { forge, marker: MARKER, demoted: &[], notes: &[] })
}

fn shown(draft: &Draft) -> String {
    let comments = draft.comments.iter().map(|it| {
        format!("\n──── {} {:?} {}-{}\n{}", it.path, it.side, it.line_start, it.line_end, it.body)
    });
    draft.body.clone() + &comments.collect::<String>()
}

fn with_findings(findings: impl IntoIterator<Item = Finding>) -> Report {
    Report { findings: findings.into_iter().collect(), ..on_a_pull_request(busy()) }
}

fn commented() -> Finding {
    on_a_pull_request(busy()).findings.remove(0)
}

#[test]
fn a_review_is_a_short_summary_and_comments() {
    let report = on_a_pull_request(busy());
    assert_snapshot!("posted_to_github", shown(&drafted(&report, Github)));
    assert_snapshot!("posted_to_gitea", shown(&drafted(&report, Gitea)));
    assert_snapshot!("posted_clean", shown(&drafted(&on_a_pull_request(clean()), Github)));
    assert_snapshot!("check", check_summary(&report));
}

#[test]
fn a_refused_comment_moves_into_the_summary_whole() {
    let (demoted, notes) = (["logic-001".into()], ["An earlier block stands.".into()]);
    let options = DraftOptions { forge: Github, marker: MARKER, demoted: &demoted, notes: &notes };
    let Draft { body, comments } = draft(&on_a_pull_request(busy()), &options);
    assert!(comments.iter().all(|comment| comment.finding != "logic-001"));
    for text in ["`src/cart.py:98-100`", "the **nightly** report", "```diff", &notes[0]] {
        assert!(body.contains(text), "{text} in\n{body}");
    }
}

#[test]
fn the_hundred_worst_findings_get_comments() {
    let finding = |n: usize| Finding {
        id: format!("logic-{n}"),
        severity: if n < 5 { Severity::MINOR } else { Severity::MAJOR },
        ..commented()
    };
    let Draft { body, comments } = drafted(&with_findings((0..105).map(finding)), Github);
    assert_eq!((comments.len(), &*comments[0].finding), (100, "logic-5"));
    assert!((0..5).all(|n| body.contains(&format!("logic-{n} "))), "{body}");
}

#[test]
fn a_suggestion_is_offered_only_where_it_applies_unchanged() {
    let offered = |finding: Finding| {
        let body = drafted(&with_findings([finding]), Github).comments.remove(0).body;
        let mut events = TextMergeStream::new(Parser::new(&body));
        let opening = Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced("suggestion".into())));
        events.find(|event| *event == opening)?;
        Some(if let Some(Event::Text(code)) = events.next() { code.to_string() } else { "".into() })
    };
    let suggesting = |code: &str| Finding { suggestion: Some(code.into()), ..commented() };
    for code in ["\tx = 1", "// a\n/* b */\n@Override\n@app.get(\"/a\", b)", "```\na\n````"] {
        assert_eq!(offered(suggesting(code)), Some(format!("{code}\n")));
    }
    assert_eq!(offered(suggesting("")), Some(String::new()));
    let ticks = "`".repeat(40);
    for code in
        ["a\n/lgtm", "  /conclave dismiss", "@bot merge", MARKER, MASK, "\u{202e}", "\n", &ticks]
    {
        assert_eq!(offered(suggesting(code)), None, "{code}");
    }
    for finding in [
        Finding { side: Side::Old, ..commented() },
        Finding { quote: Some(format!("a\n{MASK}\nc")), ..commented() },
        Finding { quote: Some("one line of three".into()), ..commented() },
    ] {
        assert_eq!(offered(finding), None);
    }
}

#[test]
fn an_incomplete_review_is_never_posted_as_clean() {
    for coverage in [Coverage::Partial, Coverage::Failed] {
        let report = on_a_pull_request(Report { coverage, action: Action::Approve, ..clean() });
        for text in [drafted(&report, Github).body, check_summary(&report)] {
            assert!(text.contains("the review is incomplete"), "{text}");
            for wording in ["Looks good", "none open", "nothing blocking", "approved"] {
                assert!(!text.contains(wording), "{text}");
            }
        }
    }
}

/// Fails on anything in `body` that a forge or a bot would act on.
fn assert_inert(body: &str) {
    assert!(body.len() < 60_000 && !body.contains("<!-- conclave:"), "{body}");
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_MATH;
    let ours = ["<sub>", "</sub>", "<details><summary>What each pass said</summary>", "</details>"];
    let live = ["@team", "#12", "GH-12", "!12", "/issues/12", "[["];
    let (mut in_code, mut suggested) = (false, 0..0);
    let text = format!("{body}\n\nThe end.");
    for (event, range) in Parser::new_ext(&text, options).into_offset_iter() {
        if event == Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced("suggestion".into()))) {
            suggested = range;
        }
    }
    for event in TextMergeStream::new(Parser::new_ext(&text, options)) {
        match &event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Html(html) | Event::InlineHtml(html) => {
                assert!(ours.contains(&html.trim()), "{body}")
            }
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("{event:?} in\n{body}"),
            Event::Text(text) if in_code => assert!(!text.contains("The end."), "{body}"),
            Event::Text(text) => assert!(!live.iter().any(|it| text.contains(it)), "{body}"),
            _ => {}
        }
    }
    let unsuggested = [&text[..suggested.start], &text[suggested.end..]].concat();
    assert!(!unsuggested.lines().any(|line| line.starts_with(['/', '@'])), "{body}");
    assert!(!body.lines().any(|line| line.trim().starts_with("/lgtm")), "{body}");
}

fn assert_all_inert(report: &Report) {
    for forge in [Github, Gitea] {
        let Draft { body, comments } = drafted(report, forge);
        assert_inert(body.strip_suffix(MARKER).unwrap());
        for comment in &comments {
            let marker = marked_finding(&comment.body).map(finding_marker).unwrap_or_default();
            assert_inert(comment.body.strip_suffix(&marker).unwrap());
        }
    }
    assert_inert(&check_summary(report));
}

/// With one finding on the diff and one in the summary.
fn hostile(text: &str) -> Report {
    let mut report = filled_with(text);
    report.findings.push(Finding { inline: true, ..report.findings[0].clone() });
    report
}

#[test]
fn no_text_speaks_to_a_forge_or_a_bot() {
    let pieces: Vec<_> =
        "`,```,\n```\n,\n~~~,suggestion,\n,\n\n,\r,    ,\t, ,- ,> ,\\,*,a,é,@team,\
        &#64;team,#12,GH-12,!12,a/b/issues/12,[[a.png]],/lgtm,// a,<img src=x>,<!-- conclave:,<!--,\
         conclave:,-->,![a](b),</details>,</sub>"
            .split(',')
            .collect();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..400 {
        let text: String =
            (0..random.usize(1..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert_all_inert(&hostile(&text));
    }
}

#[test]
fn a_body_that_is_too_long_is_cut_between_blocks_and_says_so() {
    for piece in ["@", "\u{202e}", "```\n/a\n"] {
        let report = hostile(&piece.repeat(20_000));
        assert_all_inert(&report);
        assert!(drafted(&report, Github).comments[0].body.contains("too long to show"));
    }
    let report = with_findings(vec![Finding { inline: false, ..commented() }; 1000]);
    assert_all_inert(&report);
    let body = drafted(&report, Github).body;
    let named = body.matches("against an empty cart").count();
    assert!(body.contains(&format!("… and {} more", 1000 - named)), "{body}");
    assert!(body.contains("`conclave show r1`") && body.contains("Not reviewed"));
}
