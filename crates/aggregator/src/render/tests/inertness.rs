//! Text from a change or a model stays text.

use conclave_core::profile::Layout;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

use super::layouts::{LAYOUTS, laid_out_with, posted};
use super::reports::filled_with;
use super::*;
use crate::render::markdown::inert;

const CONTROLS: [char; 9] =
    ['\u{1b}', '\u{7}', '\r', '\0', '\u{7f}', '\u{9b}', '\u{202e}', '\u{2066}', '\u{2028}'];

#[test]
fn no_format_emits_a_control_character() {
    let layouts = LAYOUTS.into_iter().chain([Layout::Findings]);
    for (layout, control) in layouts.flat_map(|layout| CONTROLS.map(|control| (layout, control))) {
        let text = format!("a{control}[2Jb &#27; `{control}`\n```\n{control}x");
        let report = laid_out_with(layout, &text);
        for format in DERIVED.into_iter().chain([Format::Json, Format::Native]) {
            let output = render(&report, format, 80);
            let is_colour = |rest: &str| {
                rest.trim_start_matches(|next: char| next == '[' || next.is_ascii_digit())
                    .starts_with('m')
            };
            let mut uses = output.split(control).skip(1);
            assert!(uses.all(|rest| format == Format::Text && is_colour(rest)), "{output:?}");
        }
        let json = render(&report, Format::Json, 0);
        assert_eq!(serde_json::from_str::<Report>(&json).unwrap(), report);
    }
}

#[test]
fn printable_text_is_one_visible_line() {
    assert_eq!(crate::render::printable("a\n\u{1b}[0m\u{202e}é"), r"a\n\u{1b}[0m\u{202e}é");
}

/// Fails on anything live, and counts the headings and the cells of tables.
fn structure(markdown: &str) -> (usize, usize) {
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_MATH;
    let (mut headings, mut cells, mut in_code) = (0, 0, false);
    for event in TextMergeStream::new(Parser::new_ext(markdown, options)) {
        let is_live = match &event {
            Event::Html(_) | Event::InlineHtml(_) | Event::InlineMath(_) => true,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => true,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => &**info == "suggestion",
            Event::Text(text) => !in_code && text.contains("@team"),
            _ => false,
        };
        assert!(!is_live, "{event:?} in\n{markdown}");
        match event {
            Event::Start(Tag::Heading { .. }) => headings += 1,
            Event::Start(Tag::TableCell) => cells += 1,
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            _ => {}
        }
    }
    (headings, cells)
}

fn odd_texts(count: usize) -> Vec<String> {
    let pieces: Vec<_> =
        "`,``,```,\n```\n,\n~~~,suggestion,\n,\n\n,\r,    ,\t, ,- ,1. ,> ,# ,\\,|,\
        \n---,\n===,\n:-:,\n|-|,*,_,$,a,é,@team,&#64;team,<img src=x>,<!--,-->,![a](b),[a],[a]: b,\
        <https://example.com>,<div>,[^1]"
            .split(',')
            .collect();
    let mut random = fastrand::Rng::with_seed(3);
    let text = |_| (0..random.usize(1..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
    (0..count).map(text).collect()
}

#[test]
fn a_layout_keeps_its_structure_whatever_the_text() {
    let pages = |report: &Report| {
        let body = posted(report);
        [render(report, Format::Markdown, 0), body[..body.rfind("<!--").unwrap()].into()]
    };
    for layout in LAYOUTS {
        let expected = pages(&laid_out_with(layout, "a")).map(|page| structure(&page));
        for text in odd_texts(250) {
            for (page, expected) in pages(&laid_out_with(layout, &text)).iter().zip(expected) {
                assert_eq!(structure(page), expected, "{text:?} gave\n{page}");
            }
        }
    }
    for text in odd_texts(500) {
        assert!(!(inert::cell(&text) + &inert::code_cell(&text)).contains(['|', '\n']), "{text:?}");
    }
}

#[test]
fn markdown_keeps_its_structure_whatever_the_text() {
    let expected = structure(&render(&filled_with("a"), Format::Markdown, 0));
    assert_eq!(expected.1, 0);
    for text in odd_texts(1000) {
        let report = filled_with(&text);
        let markdown = render(&report, Format::Markdown, 0);
        assert_eq!(structure(&markdown), expected, "{text:?} gave\n{markdown}");
        assert!(plain(&report, 60).contains("COMMENT_ONLY"));
    }
}

#[test]
fn ordinary_markdown_still_reads_well() {
    let cases = [
        ("Use `Vec<T>` in snake_case, **now**.", "Use `Vec<T>` in snake_case, **now**."),
        ("1. Run:\n   ```sh\n   a | b\n   ```\n2. Look", "1. Run:\n\n```sh\na | b\n```\n\n2. Look"),
        ("```\nnever closed", "```\nnever closed\n```"),
        ("Vec<T> in __init__", "Vec&lt;T&gt; in \\_\\_init\\_\\_"),
        ("https://example.com/`<b>`", "https\\://example.com/`<b>`"),
    ];
    for (body, markdown) in cases {
        assert_eq!(inert::body(body), markdown);
    }
}
