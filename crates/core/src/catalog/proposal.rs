//! Writes a missed bug as a proposed entry.

use super::{Catalog, Source, Status, entries, markdown, words};
use crate::text::one_line;

const MAX_LINE_BYTES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Proposal {
    pub title: String,
    pub shape: String,
    pub found_by: Option<String>,
    pub example: Option<String>,
}

impl Proposal {
    /// The new id, and what to append to `text`, which is the repository's part of `catalog`.
    pub fn addition(&self, catalog: &Catalog, text: &str) -> Result<(String, String), String> {
        let (title, shape) = (short_line("title", &self.title)?, tidy(&self.shape));
        if title.is_empty() || shape.is_empty() {
            return Err("a pattern needs a title, and a shape that says what to look for".into());
        }
        let number = next_number(catalog, text).ok_or("no id is left after the highest in use")?;
        let mut head = format!("## {}: {title}\n\n- Status: proposed\n", words::id(number));
        let finder = short_line("finder", self.found_by.as_deref().unwrap_or_default())?;
        if !finder.is_empty() {
            head += &format!("- Found by: {finder}\n");
        }
        let example = self.example.as_deref().map(tidy).filter(|example| !example.is_empty());
        let example = example.map(|it| format!("\n\n{}", fenced(&it))).unwrap_or_default();

        // Text that would be read as anything but a shape goes into a code block.
        let is_inert = |shape: &str| {
            let (entries, faults) = entries::read(&format!("{head}\n{shape}"));
            let same = |read: &str| read.split_whitespace().eq(shape.split_whitespace());
            faults.is_empty() && matches!(&entries[..], [entry] if same(&entry.shape))
        };
        let shape = if is_inert(&shape) { shape } else { fenced(&shape) };
        let gap = match markdown::split(text).last() {
            None => "# Bug patterns\n\n",
            Some(_) if !text.ends_with(['\n', '\r']) => "\n\n",
            Some(last) if last.trim().is_empty() => "",
            Some(_) => "\n",
        };
        let addition = format!("{gap}{head}\n{shape}{example}\n").replace('\n', line_end(text));

        let (entries, _) = entries::read(&format!("{text}{addition}"));
        match entries.last().map(|entry| (entry.number, entry.status)) {
            Some((last, Some(Status::Proposed))) if last == number => {
                Ok((words::id(number), addition))
            }
            _ => Err("the catalog ends inside a code block or a comment: close it first".into()),
        }
    }
}

/// A gap is never filled, since the counts of a deleted entry stay under its id.
fn next_number(catalog: &Catalog, text: &str) -> Option<u32> {
    let own = entries::read(text).0.into_iter().map(|entry| entry.number);
    let built_in = catalog.patterns.iter().filter(|(_, (it, _))| it.source == Source::BuiltIn);
    let highest = own.chain(built_in.map(|(number, _)| *number)).max().unwrap_or(0);
    (highest.checked_add(1)?..=u32::MAX).find(|number| !catalog.patterns.contains_key(number))
}

fn line_end(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|index| &text[index..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

/// With `\n` for every line end, and no other control character but the tab.
fn tidy(text: &str) -> String {
    let text = markdown::split(text).collect::<Vec<_>>().join("\n");
    let text = text.replace(|c: char| c.is_control() && !"\n\t".contains(c), " ");
    text.trim_start_matches('\n').trim_end().into()
}

fn short_line(what: &str, text: &str) -> Result<String, String> {
    let line = one_line(&tidy(text));
    match line.len() {
        ..=MAX_LINE_BYTES => Ok(line),
        _ => Err(format!("the {what} is limited to {MAX_LINE_BYTES} bytes")),
    }
}

fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}
