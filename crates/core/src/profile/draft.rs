//! A profile's file, as it is being read: its prompts, and where each name was written.

use std::cell::RefCell;

use super::library::Folder;
use crate::finding::{Severity, Vocabulary};
use crate::settings::keys;
use crate::settings::problem::{Position, Problems, quoted};
use crate::settings::section::Section;
use crate::settings::values::{self, Parsed};
use crate::settings::yaml::Node;

/// A prompt is paid for with every call.
const PROMPT_BYTES: usize = 64 << 10;
const MOST_ENTRIES: usize = 64;

pub(super) struct Draft<'a> {
    folder: &'a Folder<'a>,
    private: &'a [&'a str],
    problems: &'a Problems<'a>,
    /// Where a fault in something inherited is reported.
    start: Position,
    /// The key, the name and its place.
    mentions: RefCell<Vec<(&'static str, String, Position)>>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(
        folder: &'a Folder<'a>,
        private: &'a [&'a str],
        problems: &'a Problems<'a>,
        start: Position,
    ) -> Self {
        Self { folder, private, problems, start, mentions: RefCell::default() }
    }

    /// The text of the file that `node` names.
    pub(super) fn prompt(&self, node: &Node) -> Parsed<String> {
        let written = values::prose(node)?;
        let Some(path) = values::inner_path(&written) else {
            return Err(format!(
                "names {}, which leaves the profile's folder; put the file beside profile.yml",
                quoted(&written)
            ));
        };
        if !path.to_ascii_lowercase().ends_with(".md") {
            return Err(values::mismatch(node, "the name of a Markdown file, such as prompt.md"));
        }
        let fault = match self.folder.file(&path) {
            None => "is missing; put it beside profile.yml",
            Some((_, text)) if self.private.contains(&text) => {
                "is under `ignore`, so no model may read it; take it out of `ignore`"
            }
            Some((_, text)) if text.len() > PROMPT_BYTES => {
                "is past the limit of 64 KiB; shorten it"
            }
            Some((_, text)) => match text.trim_start_matches('\u{feff}').trim() {
                "" => "is empty, or cannot be read as text; write the prompt in it",
                text => return Ok(text.replace("\r\n", "\n")),
            },
        };
        Err(format!("names {}, which {fault}", path.escape_debug()))
    }

    /// A name that is looked up once the whole profile is known.
    pub(super) fn mention(&self, key: &'static str, node: &Node) -> Parsed<String> {
        let name = values::id(node)?;
        self.mentions.borrow_mut().push((key, name.clone(), node.at));
        Ok(name)
    }

    pub(super) fn mentions(&self, section: &Section, key: &'static str, into: &mut Vec<String>) {
        set_list(section, key, into, |node| self.mention(key, node));
    }

    /// Whether this file says so, and not only the profile that it extends.
    pub(super) fn wrote(&self, key: &str, name: &str) -> bool {
        self.place(key, name).is_some()
    }

    pub(super) fn complain(&self, key: &str, name: &str, message: String) {
        self.problems.add(Some(self.place(key, name).unwrap_or(self.start)), message, false);
    }

    /// Gives `name` the spelling that it has in `known`, or reports it. `what` is a noun.
    pub(super) fn resolve(&self, key: &str, name: &mut String, what: &str, known: &[String]) {
        match known.iter().find(|known| keys::same(known, name)) {
            Some(known) => name.clone_from(known),
            None => {
                let cure = match known {
                    [] => "the profile has none".to_owned(),
                    _ => format!("choose from {}", known.join(", ")),
                };
                let message = format!("`{key}` names the unknown {what} {}: {cure}", quoted(name));
                self.complain(key, name, message);
            }
        }
    }

    fn place(&self, key: &str, name: &str) -> Option<Position> {
        let mentions = self.mentions.borrow();
        let found = mentions.iter().find(|found| found.0 == key && keys::same(&found.1, name));
        found.map(|found| found.2)
    }
}

/// Leaves what is inherited where the key is absent.
pub(super) fn set<T>(
    section: &Section,
    key: &str,
    into: &mut T,
    parse: impl Fn(&Node) -> Parsed<T>,
) {
    if let Some(value) = section.get(key, parse) {
        *into = value;
    }
}

/// `null` or `false` takes away what is inherited.
pub(super) fn set_option<T>(
    section: &Section,
    key: &str,
    into: &mut Option<T>,
    parse: impl Fn(&Node) -> Parsed<T>,
) {
    if section.is_set(key) {
        *into = if section.is_off(key) { None } else { section.get(key, parse) };
    }
}

pub(super) fn set_list<T: PartialEq>(
    section: &Section,
    key: &str,
    into: &mut Vec<T>,
    parse: impl Fn(&Node) -> Parsed<T>,
) {
    if section.is_set(key) && section.fits(key, MOST_ENTRIES) {
        into.clear();
        section.list(key, parse).into_iter().for_each(|value| add(into, value));
    }
}

/// A map whose keys lie over the inherited one's. `null` or `false` takes that away.
pub(super) fn set_map<T>(
    section: &Section,
    key: &'static str,
    (known, example): (&[&'static str], &str),
    into: &mut Option<T>,
    read: impl FnOnce(&Section, Option<T>) -> Option<T>,
) {
    if section.is_off(key) {
        *into = None;
    } else if let Some(child) = section.child(key, known, example) {
        *into = read(&child, into.take());
    }
}

/// A list of maps with different names. A word alone is an entry with only that name.
pub(super) fn set_entries<T>(
    section: &Section,
    key: &'static str,
    (known, example): (&[&'static str], &str),
    into: &mut Vec<T>,
    name: fn(&Node) -> Parsed<String>,
    mut read: impl FnMut(&Section, String) -> Option<T>,
) {
    if !section.is_set(key) || !section.fits(key, MOST_ENTRIES) {
        return;
    }
    let mut names: Vec<String> = Vec::new();
    let entries = section.named_children(key, known, example).filter_map(|entry| {
        let name = entry.require("name", name)?;
        if names.iter().any(|earlier| keys::same(earlier, &name)) {
            entry.reject(&format!("repeats the name {}; give each its own", quoted(&name)));
            return None;
        }
        names.push(name.clone());
        read(&entry, name)
    });
    *into = entries.collect();
}

pub(super) fn add<T: PartialEq>(list: &mut Vec<T>, value: T) {
    if !list.contains(&value) {
        list.push(value);
    }
}

/// A number, one of `labels`, or a word that settings may use.
pub(super) fn severity(node: &Node, labels: &Vocabulary) -> Parsed<Severity> {
    let text = node.text().unwrap_or_default().trim();
    let mut scale = values::SEVERITIES.iter().map(|(_, severity)| *severity);
    let number = scale.find(|severity| text.parse() == Ok(severity.level()));
    let label = labels.find(text).map(|label| label.severity);
    let severity = number.or(label).or_else(|| values::severity(node).ok());
    severity.ok_or_else(|| values::mismatch(node, "a number from 0 to 5, or a label such as major"))
}

pub(super) fn between(least: u32, most: u32) -> impl Fn(&Node) -> Parsed<u32> {
    move |node| {
        let count = values::count(node).ok().filter(|count| (least..=most).contains(count));
        count.ok_or_else(|| {
            values::mismatch(node, &format!("a whole number from {least} to {most}"))
        })
    }
}

/// Whether a name is fit for an HTTP header, a finding's id and a folder.
pub(super) fn is_name(text: &str) -> bool {
    let fits = |next: char| next.is_ascii_alphanumeric() || matches!(next, '-' | '_');
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.len() <= 40
        && text.chars().all(fits)
}

pub(super) const NAME: &str = "a name of up to 40 ASCII letters, digits, `-` and `_`";

pub(crate) fn name(node: &Node) -> Parsed<String> {
    let name = values::prose(node).ok().filter(|text| is_name(text));
    name.ok_or_else(|| values::mismatch(node, NAME))
}

pub(super) fn lower_name(node: &Node) -> Parsed<String> {
    name(node).map(|name| name.to_ascii_lowercase())
}
