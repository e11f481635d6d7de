//! Answers a model's questions about the code. A refusal says what to ask instead.

mod parses;
mod read;
mod search;
mod symbols;

use conclave_core::codebase::{ANSWER_BYTES, Found, Lookup, Passage};

use super::Codebase;
use crate::RepoError;

/// The most code that one question reads.
const SCAN_BYTES: u64 = 128 << 20;
const MOST_HITS: usize = 50;
const QUOTED_BYTES: usize = 200;

impl Codebase {
    /// A bad question is refused. An error means that git or the network failed.
    pub async fn answer(&self, lookup: Lookup) -> Result<Found, RepoError> {
        let outcome = match lookup {
            Lookup::Read { path, side, first_line, last_line } => {
                self.read(&path, side, first_line, last_line).await
            }
            Lookup::Search { pattern, glob } => self.search(pattern, glob).await,
            Lookup::Definition { name } => self.definition(&name).await,
            Lookup::References { name } => self.references(&name).await,
            Lookup::Parses { path, first_line, last_line, replacement } => {
                self.parses(&path, first_line, last_line, replacement).await
            }
        };
        match outcome {
            Ok(found) => Ok(found),
            Err(Stop::Refused(why)) => Ok(Found::Refused(why)),
            Err(Stop::Failed(error)) => Err(error),
        }
    }
}

enum Stop {
    Refused(String),
    Failed(RepoError),
}

impl From<RepoError> for Stop {
    fn from(error: RepoError) -> Self {
        Self::Failed(error)
    }
}

fn refuse<T>(why: impl Into<String>) -> Result<T, Stop> {
    Err(Stop::Refused(why.into()))
}

/// An answer in the making, held to [`ANSWER_BYTES`].
#[derive(Default)]
struct Answer {
    passages: Vec<Passage>,
    notes: Vec<String>,
}

impl Answer {
    /// Whether there was room for it.
    fn show(&mut self, passage: Passage) -> bool {
        let fits = passage.text.len() <= self.room();
        self.passages.extend(Some(passage).filter(|it| fits && !it.text.is_empty()));
        fits
    }

    fn room(&self) -> usize {
        ANSWER_BYTES - self.passages.iter().map(|passage| passage.text.len()).sum::<usize>()
    }

    fn note(&mut self, sentence: impl Into<String>) {
        self.notes.push(sentence.into());
    }

    fn finish(self) -> Found {
        let note = Some(self.notes.join(" ")).filter(|note| !note.is_empty());
        Found::Code { passages: self.passages, note }
    }
}

/// How many hits to show of each file: one of every file before a second of any.
fn spread(counts: &[usize]) -> Vec<usize> {
    let mut shares = vec![0; counts.len().min(MOST_HITS)];
    let rounds = (0..MOST_HITS).flat_map(|round| {
        (0..counts.len().min(MOST_HITS)).filter(move |file| counts[*file] > round)
    });
    rounds.take(MOST_HITS).for_each(|file| shares[file] += 1);
    shares
}

/// The first and last line of each stretch around `lines`, and how many of those it holds.
fn windows(lines: &[u32], margin: u32) -> Vec<(u32, u32, usize)> {
    let near = |one: &u32, next: &u32| next - one <= 2 * margin + 1;
    // Few enough lines that a window always fits in an empty answer.
    let runs = lines.chunk_by(near).flat_map(|run| run.chunks(10));
    let mut reached = 0;
    let window = |run: &[u32]| {
        let first = run[0].saturating_sub(margin).max(reached + 1);
        reached = run[run.len() - 1] + margin;
        (first, reached, run.len())
    };
    runs.map(window).collect()
}

/// A model's own words, short and on one line.
fn quote(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(QUOTED_BYTES)];
    let ending = if kept.len() < text.len() { "…" } else { "" };
    format!("`{}{ending}`", kept.replace(char::is_control, " "))
}
