//! Finds where a name is defined and where it is used. It goes by spelling, not by types.

use std::sync::Arc;

use conclave_core::codebase::Found;
use conclave_core::paths;
use conclave_core::text::{counted, is_word};
use conclave_syntax::{Definition, Kind};

use super::{Answer, SCAN_BYTES, Stop, quote, refuse, spread, windows};
use crate::codebase::source::{newlines, occurrences, passage};
use crate::codebase::{Codebase, SourceFile};

const NAME_BYTES: usize = 200;
const MOST_PARSED: usize = 200;
const MOST_DEFINITIONS: usize = 10;
const MOST_LISTED: usize = 20;
const DEFINITION_LINES: u32 = 200;
const DEFINING_WORDS: [&str; 14] = [
    "fn",
    "def",
    "func",
    "function",
    "fun",
    "class",
    "struct",
    "enum",
    "trait",
    "interface",
    "type",
    "const",
    "module",
    "define",
];

/// `name`, `Owner.name` or `Owner::name`.
#[derive(Clone)]
struct Symbol {
    owner: Option<String>,
    name: String,
}

impl Codebase {
    pub(super) async fn definition(&self, asked: &str) -> Result<Found, Stop> {
        let symbol = Symbol::parse(asked)?;
        let (files, unread) = self.candidates(&symbol, Symbol::unlikeliness).await?;
        let mut found = Vec::new();
        for file in &files {
            let all = file.outline.definitions.iter();
            found.extend(all.filter(|it| file.slice(&it.name) == symbol.name).map(|it| (file, it)));
        }
        let mut answer = Answer::default();
        narrow(&mut found, |(_, definition)| definition.kind != Kind::Scope);
        if let Some(owner) = &symbol.owner
            && !found.is_empty()
            && !narrow(&mut found, |(file, definition)| belongs(file, definition, owner))
            // The owner may be a module or a package.
            && !narrow(&mut found, |(file, _)| mentions(&file.path, owner))
        {
            answer.note(format!("None was found in {}; these share the name.", quote(owner)));
        }
        found.sort_by_key(|(file, it)| (paths::is_test(&file.path), it.kind == Kind::Value));
        if found.is_empty() {
            answer.note(match files.len() {
                0 => format!("No source file mentions {}.", quote(&symbol.name)),
                number => format!(
                    "No definition of {} was found, though it is mentioned in {}. It may come from \
                     a dependency, a macro or generated code; try a search.",
                    quote(&symbol.name),
                    counted(number, "file")
                ),
            });
        }
        show_definitions(&found, &mut answer);
        Ok(self.conclude(answer, unread))
    }

    pub(super) async fn references(&self, asked: &str) -> Result<Found, Stop> {
        let symbol = Symbol::parse(asked)?;
        let (files, unread) = self.candidates(&symbol, |_, _| 0).await?;
        let uses = files.iter().map(|file| (file, file.uses(&symbol.name)));
        let mut found: Vec<_> = uses.filter(|(_, lines)| !lines.is_empty()).collect();
        let counts: Vec<_> = found.iter().map(|(_, lines)| lines.len()).collect();
        let shares = spread(&counts);
        found.iter_mut().zip(&shares).for_each(|((_, lines), share)| lines.truncate(*share));
        found.truncate(shares.len());
        found.sort_by_key(|(file, _)| paths::is_test(&file.path));
        let (mut answer, mut shown, total) = (Answer::default(), 0, counts.iter().sum());
        for (file, lines) in found {
            for (first, last, held) in windows(&lines, 2) {
                shown += if answer.show(file.passage(first, last)) { held } else { 0 };
            }
        }
        if total == 0 {
            answer.note(format!(
                "No use of {} was found in source code; a search also covers strings and settings.",
                quote(&symbol.name)
            ));
        } else if shown < total {
            answer.note(format!(
                "Showing {shown} of {total} uses in {}; search with a glob for the others.",
                counted(counts.len(), "file")
            ));
        }
        if total > 0 && symbol.owner.is_some() {
            answer.note("Uses are matched by name, so some may belong to another type.");
        }
        Ok(self.conclude(answer, unread))
    }

    /// The likeliest of the files whose masked text holds the name, and how many more may.
    async fn candidates(
        &self,
        symbol: &Symbol,
        unlikeliness: fn(&Symbol, &str) -> u8,
    ) -> Result<(Vec<Arc<SourceFile>>, usize), Stop> {
        let paths = self.mentioning(std::slice::from_ref(&symbol.name)).await?.concat();
        let entries: Vec<_> = paths.iter().filter_map(|path| self.tree.get(path)).collect();
        let symbol = symbol.clone();
        let ranks = self.scan(&entries, SCAN_BYTES, move |entry, content| {
            let text = entry.masked(content).ok().filter(|text| mentions(text, &symbol.name))?;
            let lacks_owner = symbol.owner.as_ref().is_some_and(|it| !mentions(&text, it));
            Some((lacks_owner, unlikeliness(&symbol, &text), paths::is_test(&entry.path)))
        });
        let ranks = ranks.await?;
        let unscanned = entries.len() - ranks.len();
        let mut ranked: Vec<_> =
            ranks.into_iter().zip(paths).filter_map(|(rank, path)| Some((rank?, path))).collect();
        ranked.sort_unstable();
        let chosen: Vec<_> = ranked.iter().take(MOST_PARSED).map(|(_, path)| *path).collect();
        Ok((self.files(&chosen).await?, unscanned + ranked.len() - chosen.len()))
    }

    fn conclude(&self, mut answer: Answer, unread: usize) -> Found {
        if unread > 0 {
            answer.note(format!(
                "The name is common, and {} with it went unread; search with a glob.",
                counted(unread, "more file")
            ));
        }
        self.note_if_partial(&mut answer);
        answer.finish()
    }
}

impl Symbol {
    fn parse(asked: &str) -> Result<Self, Stop> {
        let plain = asked.trim().trim_end_matches("()").replace("->", ".");
        let mut parts = plain.rsplit(['.', ':', '#']).filter(|part| !part.is_empty());
        let is_name = |name: &&str| name.contains(is_word) && !plain.contains(char::is_whitespace);
        let Some(name) = parts.next().filter(is_name).filter(|_| asked.len() <= NAME_BYTES) else {
            return refuse(format!(
                "{} is not a name; give one like `total` or `Cart.total`, or use a search.",
                quote(asked)
            ));
        };
        // Go writes `(*Cart).total`, and many write `Cart<T>`.
        let owner = parts.next().and_then(|it| it.split(|c| !is_word(c)).find(|it| !it.is_empty()));
        Ok(Self { owner: owner.map(str::to_owned), name: name.to_owned() })
    }

    /// A guess, without parsing, at how unlikely `text` is to define the name.
    fn unlikeliness(&self, text: &str) -> u8 {
        let judge = |start: usize| {
            let before = text[..start].trim_end_matches([' ', '\t']);
            let word = &before[before.trim_end_matches(is_word).len()..];
            if DEFINING_WORDS.contains(&word) {
                0
            } else if before.ends_with(['.', '(', '=', ',', '{', '<']) || word == "new" {
                2
            } else {
                1
            }
        };
        occurrences(text, &self.name).map(judge).min().unwrap_or(u8::MAX)
    }
}

fn mentions(text: &str, word: &str) -> bool {
    occurrences(text, word).next().is_some()
}

fn belongs(file: &SourceFile, definition: &Definition, owner: &str) -> bool {
    let parent = definition.parent.and_then(|at| file.outline.definitions.get(at as usize));
    let mut holders = definition.owner.iter().chain(parent.map(|parent| &parent.name));
    holders.any(|holder| mentions(file.slice(holder), owner))
}

/// Keeps the items that pass if there are any, and tells whether there are.
fn narrow<T>(items: &mut Vec<T>, passes: impl Fn(&T) -> bool) -> bool {
    let any = items.iter().any(&passes);
    items.retain(|item| !any || passes(item));
    any
}

fn show_definitions(found: &[(&Arc<SourceFile>, &Definition)], answer: &mut Answer) {
    let mut others = Vec::new();
    for (file, definition) in found {
        let (first, last) = (definition.first_line, definition.last_line);
        let is_shown = answer.passages.iter().any(|it| {
            let end = it.first_line + newlines(it.text.as_bytes());
            it.path == file.path && it.first_line <= first && last < end
        });
        if is_shown {
            continue;
        }
        let room = if answer.passages.len() < MOST_DEFINITIONS { answer.room() } else { 0 };
        let end = last.min(first.saturating_add(DEFINITION_LINES - 1));
        let shown = (room > 0).then(|| passage(&file.path, &file.text, first, end, room));
        let Some(shown) = shown.filter(|shown| !shown.text.is_empty()) else {
            others.push((file, definition));
            continue;
        };
        let next = shown.first_line + newlines(shown.text.as_bytes());
        if next <= last {
            answer.note(format!("Read lines {next} to {last} of {} for the rest.", file.path));
        }
        answer.show(shown);
    }
    if !others.is_empty() {
        let places: Vec<_> = (others.iter().take(MOST_LISTED))
            .map(|(file, it)| format!("{}:{}", file.path, file.line_of(it.name.start)))
            .collect();
        answer.note(format!(
            "Not shown: {}, as at {}. Ask for `Type.name`, or read one.",
            counted(others.len(), "more definition"),
            places.join(", ")
        ));
    }
}
