//! Reads the entries of one catalog. A mistake costs its own entry and no other.

use std::collections::BTreeMap;

use super::Status;
use super::markdown::{self, BOLD_LEVEL, Line};
use super::words::{self, Field};
use crate::finding::Severity;

const HEADING: &str = "a heading such as `## BP-006: Title`";

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Entry {
    pub number: u32,
    pub line: usize,
    pub title: String,
    pub shape: String,
    pub severity: Option<Severity>,
    pub status: Option<Status>,
    /// One that is not has been reported, and only holds its number.
    pub is_sound: bool,
}

/// A line's number, and what is wrong there.
type Fault = (usize, String);

/// A heading that is meant for an entry, and the lines under it.
struct Block<'a> {
    line: usize,
    level: usize,
    heading: String,
    body: Vec<(usize, Line<'a>)>,
}

pub(super) fn read(text: &str) -> (Vec<Entry>, Vec<Fault>) {
    let (lines, unclosed) = markdown::lines(text);
    let mut faults = Vec::new();
    let blocks = blocks(lines, &mut faults);
    faults.extend(unclosed.map(|line| {
        (line, "this code block or comment never ends, and hides any entry after it".into())
    }));
    let (mut entries, mut seen) = (Vec::new(), BTreeMap::new());
    for Block { line, heading, body, .. } in blocks {
        let Some(Ok((number, title))) = words::heading(&heading) else {
            faults.push((line, format!("this entry is left out for its id: give it {HEADING}")));
            continue;
        };
        let mut entry = Entry { number, line, title: title.into(), ..Entry::default() };
        let read = match *seen.entry(number).or_insert(line) {
            first if first == line => entry.fill(body),
            first => Err((line, format!("line {first} has the same id: give it a free one"))),
        };
        entry.is_sound = read.is_ok();
        let fault = |(line, why)| (line, format!("{} is left out, as {why}", words::id(number)));
        faults.extend(read.err().map(fault));
        entries.push(entry);
    }
    (entries, faults)
}

fn blocks<'a>(lines: Vec<(usize, Line<'a>)>, faults: &mut Vec<Fault>) -> Vec<Block<'a>> {
    let (mut blocks, mut is_open, mut mention) = (Vec::<Block>::new(), false, None);
    for (number, line) in lines {
        match (line, blocks.last_mut().filter(|_| is_open)) {
            // Under a real heading, a line in bold only refers to another pattern.
            (Line::Heading(BOLD_LEVEL, text), Some(block)) if block.level < BOLD_LEVEL => {
                block.body.push((number, Line::Prose(text)));
            }
            (Line::Heading(level, heading), _) if words::heading(&heading).is_some() => {
                blocks.push(Block { line: number, level, heading, body: Vec::new() });
                is_open = true;
            }
            (Line::Heading(level, text), Some(block))
                if level <= block.level && words::fields(&text).is_empty() =>
            {
                is_open = false;
            }
            (line, Some(block)) => block.body.push((number, line)),
            (Line::Prose(text), None) => {
                let is_rating = |(field, value): &(Field, String)| {
                    *field == Field::Severity && words::severity(value).is_some()
                };
                if words::fields(&text).iter().any(is_rating) {
                    faults.push((number, format!("this is in no entry: put it under {HEADING}")));
                } else if matches!(words::heading(&text), Some(Ok(_))) {
                    mention.get_or_insert(number);
                }
            }
            (_, None) => {}
        }
    }
    let unread = mention.filter(|_| blocks.is_empty());
    faults.extend(unread.map(|line| (line, format!("no entry was found: give each {HEADING}"))));
    blocks
}

impl Entry {
    fn fill(&mut self, body: Vec<(usize, Line)>) -> Result<(), Fault> {
        let (mut shape, mut conditions) = (Vec::new(), Vec::new());
        // A field whose value is on the next line.
        let mut pending = None;
        for (number, line) in body {
            let text = match line {
                Line::Code(text) => {
                    shape.push(text.to_owned());
                    continue;
                }
                Line::Heading(_, text) | Line::Prose(text) => text,
            };
            let mut fields = words::fields(&text);
            if fields.is_empty() {
                match pending.take_if(|_| !text.trim().is_empty()) {
                    Some(field) => fields.push((field, text.to_lowercase())),
                    None => shape.push(text),
                }
            }
            for (field, value) in fields {
                match field {
                    Field::FoundBy => {}
                    _ if value.is_empty() => pending = Some(field),
                    Field::Severity => {
                        let cure = "write blocker, warning, info or another built-in label";
                        set(&mut self.severity, words::severity(&value), "severity", &value, cure)
                            .map_err(|why| (number, why))?;
                        conditions.extend(
                            words::is_qualified(&value).then(|| format!("Rate it: {value}")),
                        );
                    }
                    Field::Status => {
                        let cure = "write active, proposed or off";
                        set(&mut self.status, words::status(&value), "status", &value, cure)
                            .map_err(|why| (number, why))?;
                    }
                }
            }
        }
        shape.dedup_by(|next, last| next.is_empty() && last.is_empty());
        self.shape = shape.join("\n").trim().into();
        if !self.shape.is_empty() {
            self.shape.extend(conditions.iter().flat_map(|condition| ["\n", condition]));
        }
        self.read_title();
        Ok(())
    }

    /// As in `Title (blocker)`.
    fn read_title(&mut self) {
        let last = self.title.strip_suffix([')', ']']).and_then(|it| it.rsplit_once(['(', '[']));
        let Some((title, word)) = last.filter(|(_, word)| !word.contains(' ')) else { return };
        if word.eq_ignore_ascii_case("proposed") {
            self.status.get_or_insert(Status::Proposed);
        } else if let Some(severity) = words::label(word) {
            self.severity.get_or_insert(severity);
        } else {
            return;
        }
        self.title = title.trim().into();
    }
}

fn set<T: Copy + PartialEq>(
    slot: &mut Option<T>,
    read: Option<T>,
    name: &str,
    value: &str,
    cure: &str,
) -> Result<(), String> {
    let shown: String = value.chars().take(40).collect();
    let read = read.ok_or_else(|| format!("its {name} {shown:?} is unknown: {cure}"))?;
    match *slot.get_or_insert(read) == read {
        true => Ok(()),
        false => Err(format!("it has a second {name}: keep one")),
    }
}
