//! Finds the lines that match a regular expression.

use std::sync::Arc;
use std::time::{Duration, Instant};

use conclave_core::codebase::Found;
use conclave_core::glob::Globs;
use conclave_core::text::counted;
use regex::{Regex, RegexBuilder};

use super::{Answer, MOST_HITS, SCAN_BYTES, Stop, quote, refuse, spread, windows};
use crate::codebase::source::passage;
use crate::codebase::tree::{Entry, Lack};
use crate::codebase::{Codebase, compute};

const PATTERN_BYTES: usize = 1000;
const COMPILED_BYTES: usize = 2 << 20;
const GLOB_BYTES: usize = 256;
/// The rest of a longer line is data, and would let one match run for long.
const MATCHED_BYTES: usize = 8 << 10;
/// Only a pattern that defeats the fast engines comes near it.
const PATIENCE: Duration = Duration::from_secs(30);

/// One file's matching lines.
#[derive(Default)]
struct Hits {
    first: Vec<u32>,
    total: usize,
}

impl Codebase {
    pub(super) async fn search(
        &self,
        pattern: String,
        glob: Option<String>,
    ) -> Result<Found, Stop> {
        let tree = Arc::clone(&self.tree);
        let (regex, entries) = compute(move || {
            let regex = compile(&pattern)?;
            let is_wanted = selection(glob.as_deref().unwrap_or_default())?;
            let entries =
                tree.searchable().into_iter().filter(|it| !it.is_far() && is_wanted(&it.path));
            Ok::<_, Stop>((regex, entries.cloned().collect::<Vec<_>>()))
        })
        .await??;
        let entries: Vec<_> = entries.iter().collect();
        let deadline = Instant::now() + PATIENCE;
        let results = self.scan(&entries, SCAN_BYTES, move |entry, content| {
            entry.masked(content).map(|text| matches(&regex, &text, deadline))
        });
        let results = results.await?;
        if results.iter().any(|result| matches!(result, Ok(None))) {
            return refuse("The search took too long; simplify the pattern, or give a glob.");
        }
        let found: Vec<_> = (entries.iter().zip(&results))
            .filter_map(|(entry, result)| Some((*entry, result.as_ref().ok()?.as_ref()?)))
            .filter(|(_, hits)| hits.total > 0)
            .collect();
        let mut answer = Answer::default();
        let shown = self.show_hits(&found, &mut answer).await?;
        let total: usize = found.iter().map(|(_, hits)| hits.total).sum();
        if entries.is_empty() {
            answer.note(
                "No file was searched: check the glob, such as `src/**/*.rs`. Generated, vendored \
                 and binary files are passed over, though a text file can be read by its path.",
            );
        } else if total == 0 {
            answer.note(format!("No line matches in {}.", counted(results.len(), "file")));
        } else if shown < total {
            answer.note(format!(
                "Showing {shown} of {total} matching lines in {}; narrow the pattern or the glob.",
                counted(found.len(), "file")
            ));
        }
        let lacking = |lack| results.iter().filter(|it| it.as_ref().err() == Some(&lack)).count();
        for (number, why) in [
            (entries.len() - results.len(), "past the most that one search reads (give a glob)"),
            (lacking(Lack::Absent), "not fetched (try reading one by its path)"),
            (lacking(Lack::TooLarge), "too large"),
        ] {
            if number > 0 {
                answer.note(format!("Not searched: {} {why}.", counted(number, "file")));
            }
        }
        self.note_if_partial(&mut answer);
        Ok(answer.finish())
    }

    /// Reads the chosen files again, so that no text was kept while searching. Counts what it shows.
    async fn show_hits(
        &self,
        found: &[(&Arc<Entry>, &Hits)],
        answer: &mut Answer,
    ) -> Result<usize, Stop> {
        let shares = spread(&found.iter().map(|(_, hits)| hits.total).collect::<Vec<_>>());
        let entries: Vec<_> = found.iter().take(shares.len()).map(|(entry, _)| *entry).collect();
        let texts = self.scan(&entries, u64::MAX, Entry::masked).await?;
        let mut shown = 0;
        for (((entry, hits), share), text) in found.iter().zip(shares).zip(texts) {
            let Ok(text) = text else { continue };
            for (first, last, held) in windows(&hits.first[..share], 1) {
                let passage = passage(&entry.path, &text, first, last, usize::MAX);
                shown += if answer.show(passage) { held } else { 0 };
            }
        }
        Ok(shown)
    }

    /// Without this, finding nothing would pass for proof that there is nothing.
    pub(super) fn note_if_partial(&self, answer: &mut Answer) {
        if self.store.is_none() {
            answer
                .note("Only the files sent with the change are at hand, not the whole repository.");
        } else if self.tree.entries.iter().any(|entry| entry.is_far()) {
            answer.note("Only the files nearest to the change were searched; any other can be read by its path.");
        }
    }
}

fn compile(pattern: &str) -> Result<Regex, Stop> {
    const TOO_LARGE: &str = "The pattern is too large; shorten it, and lower its repeat counts.";
    if pattern.len() > PATTERN_BYTES {
        return refuse(TOO_LARGE);
    }
    match RegexBuilder::new(pattern).size_limit(COMPILED_BYTES).build() {
        Ok(regex) if regex.is_match("") || ["q", "Z", "7"].iter().all(|it| regex.is_match(it)) => {
            refuse("The pattern matches empty text or nearly any line; put a word in it.")
        }
        Ok(regex) => Ok(regex),
        Err(regex::Error::Syntax(message)) => {
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            refuse(format!(
                "The pattern is not a valid regular expression: {cause}. \
                 Put a backslash before a literal sign, such as `\\(`."
            ))
        }
        Err(_) => refuse(TOO_LARGE),
    }
}

/// An empty glob takes every file, and `!glob` takes the others.
fn selection(asked: &str) -> Result<impl Fn(&str) -> bool + use<>, Stop> {
    let bad = |why: &str| {
        Stop::Refused(format!("The glob {} {why}; write one like `src/**/*.rs`.", quote(asked)))
    };
    let glob = asked.trim();
    let (is_negated, glob) = glob.strip_prefix('!').map_or((false, glob), |rest| (true, rest));
    let glob = glob.trim_start_matches("./");
    if glob.len() > GLOB_BYTES {
        return Err(bad("is too long"));
    }
    if glob.split('/').any(|part| part == "..") {
        return Err(bad("leaves the repository"));
    }
    let globs = match glob {
        "" | "." => None,
        _ => Some(Globs::new(&[glob]).map_err(|why| bad(&format!("is not valid ({why})")))?),
    };
    Ok(move |path: &str| globs.as_ref().is_none_or(|globs| globs.matches(path) != is_negated))
}

/// `None` once the deadline has passed.
fn matches(regex: &Regex, text: &str, deadline: Instant) -> Option<Hits> {
    let (mut hits, mut unclocked) = (Hits::default(), MATCHED_BYTES);
    for (number, line) in (1..).zip(text.lines()) {
        if unclocked >= MATCHED_BYTES {
            deadline.checked_duration_since(Instant::now())?;
            unclocked = 0;
        }
        unclocked += line.len();
        if regex.is_match(&line[..line.floor_char_boundary(MATCHED_BYTES)]) {
            hits.total += 1;
            hits.first.extend((hits.total <= MOST_HITS).then_some(number));
        }
    }
    Some(hits)
}
