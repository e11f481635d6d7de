//! Anyone's text, on its way into a comment, a terminal and a page.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use conclave_aggregator::render::{DraftOptions, Format, draft, render};
use conclave_core::command::Command;
use conclave_core::pull_request::ForgeKind;
use conclave_core::report::Report;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use serde_json::json;

use crate::{is_printable, text};

const LAYOUTS: [&str; 4] = ["findings", "table", "story", "release"];
const MARKER: &str = "<!-- conclave:review r1 -->";
const CONSOLE_TAGS: [&str; 14] = [
    "div",
    "p",
    "strong",
    "em",
    "blockquote",
    "pre",
    "code",
    "ol",
    "ul",
    "li",
    "br",
    "hr",
    "a",
    "span",
];

/// How often each thing that does more than read is there.
type Live = BTreeMap<String, usize>;

/// A report that has the input in every field is no more alive than one that has a plain word.
pub fn markdown(input: &[u8]) {
    static PLAIN: LazyLock<[Live; 4]> =
        LazyLock::new(|| LAYOUTS.map(|layout| live(&pages(&report(layout, "a")))));
    let (text, layout) = (text(input), input.len() % LAYOUTS.len());
    let report = report(LAYOUTS[layout], &text);
    let pages = pages(&report);
    for (thing, count) in live(&pages) {
        let allowed = PLAIN[layout].get(&thing).copied().unwrap_or(0);
        assert!(count <= allowed, "{thing} in\n{}", pages.join("\n════\n"));
    }
    for posted in &pages[1..] {
        assert_eq!(Command::parse(posted, None), None, "{posted}");
        assert_eq!(posted.matches("<!-- conclave:").count(), 1, "{posted}");
        assert!(posted.len() < 65_536);
    }
    assert!(pages.iter().all(|page| is_printable(page)));

    for piece in render(&report, Format::Text, 60).split("\u{1b}[").skip(1) {
        let after = piece.trim_start_matches(|next: char| next.is_ascii_digit() || next == ';');
        assert!(after.starts_with('m') && is_printable(piece), "{piece:?}");
    }

    let page = conclave_console::fuzzing::markdown(&text);
    for tag in page.split('<').skip(1).map(|rest| rest.split_once('>').unwrap().0) {
        let name = tag.trim_start_matches('/').split(' ').next().unwrap();
        assert!(CONSOLE_TAGS.contains(&name) && tag.matches('"').count() <= 4, "{page}");
        assert!(!tag.starts_with("a ") || tag.starts_with("a href=\"http"), "{page}");
    }
}

fn report(layout: &str, text: &str) -> Report {
    let finding = |id: &str, inline: bool| {
        json!({"id": id, "pass": text, "label": text, "severity": 4, "category": text, "file": text,
               "line_start": 1, "line_end": 1, "quote": text, "title": text, "body": text,
               "suggestion": format!("{text}!"), "notes": [text], "fields": {"fix": text, "theFix": text},
               "inline": inline, "fingerprint": id})
    };
    let report = json!({
        "state": "done", "layout": layout, "reason": text, "warnings": [text],
        "change": {"title": text, "files": []},
        "findings": [finding("f1", true), finding("f2", false)],
        "passes": [{"name": "main", "status": "completed", "summary": text, "key_concern": text}],
        "unreviewed": [{"path": text, "pass": "main", "reason": text}],
        "slices": [{"name": text, "skipped": text}],
        "diagram": {"boxes": [{"name": text, "file": text}], "arrows": [{"from": text, "to": "b", "label": text}]},
        "release": {"refusals": [text]},
    });
    serde_json::from_value(report).unwrap()
}

/// The report as Markdown, and then each body that is posted.
fn pages(report: &Report) -> Vec<String> {
    let options =
        DraftOptions { forge: ForgeKind::Github, marker: MARKER, demoted: &[], notes: &[] };
    let draft = draft(report, &options);
    let comments = draft.comments.into_iter().map(|comment| comment.body);
    [render(report, Format::Markdown, 0), draft.body].into_iter().chain(comments).collect()
}

fn live(pages: &[String]) -> Live {
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_MATH;
    let (mut live, mut in_code) = (Live::new(), false);
    for event in pages.iter().flat_map(|page| TextMergeStream::new(Parser::new_ext(page, options)))
    {
        let mentions =
            |text: &str| text.split('@').skip(1).any(|it| it.starts_with(char::is_alphanumeric));
        let thing = match &event {
            Event::Html(html) | Event::InlineHtml(html) => html.split_inclusive('>').next(),
            Event::InlineMath(_) | Event::DisplayMath(_) => Some("a formula"),
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => Some("a link"),
            Event::Start(Tag::Heading { .. }) => Some("a heading"),
            Event::Start(Tag::TableCell) => Some("a cell"),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                Some(&**language).filter(|it| ["suggestion", "mermaid", "math"].contains(it))
            }
            Event::Text(text) => (!in_code && mentions(text)).then_some("a mention"),
            _ => None,
        };
        if let Some(thing) = thing {
            *live.entry(thing.into()).or_default() += 1;
        }
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            _ => {}
        }
    }
    live
}
