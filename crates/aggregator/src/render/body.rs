//! Tells the prose of a finding's body from its code blocks.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

pub(super) enum Block<'a> {
    Prose(&'a str),
    Code { language: String, text: String },
}

pub(super) fn blocks(body: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut done = 0;
    let mut events = Parser::new(body).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let Event::Start(Tag::CodeBlock(kind)) = event else { continue };
        let language = match kind {
            CodeBlockKind::Fenced(info) => info.into_string(),
            CodeBlockKind::Indented => String::new(),
        };
        let mut text = String::new();
        while let Some((Event::Text(line), _)) = events.next() {
            text.push_str(&line);
        }
        blocks.extend(prose(body.get(done..range.start)));
        blocks.push(Block::Code { language, text });
        done = range.end;
    }
    blocks.extend(prose(body.get(done..)));
    blocks
}

fn prose(text: Option<&str>) -> Option<Block<'_>> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(Block::Prose)
}
