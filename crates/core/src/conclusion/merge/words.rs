//! Cuts a finding's text into passages, and those into the terms that it is compared by.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use crate::finding::Finding;
use crate::format::is_unspaced;

/// Common in English or in any review, so no sign of one defect.
const COMMON: &str = "about add after all also always an and any are as at avoid be because been before being both bug \
    but by call called calls can case cause causes causing change changes check code consider could current currently \
    did do does each either else ensure even every file fix for from function guard had handle has have here how however \
    if in instead into is issue it its just lead leading leads like line lines make may method might missing more must \
    need needs never new no not now of on one only or other per possible potential potentially prevent problem rather \
    remove result results same should so still such than that the their them then there these they this to two use used \
    uses using value via was way we were what when where which while who will with without would you your";

/// Reviewers' words for one thing. The first stands for the rest.
const SYNONYMS: [&str; 8] = [
    "null nil none undefined npe nullptr",
    "crash panic panics",
    "throw thrown raise raises",
    "race concurrent concurrently concurrency",
    "secret credential credentials",
    "wrong incorrect incorrectly",
    "unused dead",
    "typo misspelled spelling",
];

/// So many letters of a word stand for all its forms.
const STEM_LETTERS: usize = 6;

#[derive(Clone, Copy)]
pub(super) enum Passage<'a> {
    Sentence(&'a str),
    /// Code, with its fences.
    Block(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Prose,
    /// In backticks, or written as only code is.
    Code,
    /// A word within an identifier.
    Part,
}

impl Finding {
    /// For a comment that comes without a title: its first sentence, and the rest.
    pub fn title_and_body(text: &str) -> (&str, &str) {
        let text = text.trim();
        match passages(text).first() {
            Some(Passage::Sentence(first)) => (first, text[first.len()..].trim_start()),
            _ => ("", text),
        }
    }
}

pub(super) fn passages(text: &str) -> Vec<Passage<'_>> {
    let mut passages = Vec::new();
    let (mut end, mut open) = (0, None);
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let marks = line.trim_start();
        let fence = &marks[..marks.len() - marks.trim_start_matches(['`', '~']).len()];
        match open {
            Some((from, opening)) if fence.starts_with(opening) => {
                passages.push(Passage::Block(text[from..end].trim_end()));
                open = None;
            }
            Some(_) => {}
            None if fence.len() >= 3 && !marks[fence.len()..].contains('`') => {
                open = Some((start, fence));
            }
            None => passages.extend(sentences(line).map(Passage::Sentence)),
        }
    }
    passages.extend(open.map(|(from, _)| Passage::Block(text[from..].trim_end())));
    passages
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let (mut in_code, mut recent) = (false, [' '; 3]);
    let ends = move |c: char| {
        in_code ^= c == '`';
        // A stop two letters back is an abbreviation's, as in "e.g.".
        let ended =
            c == ' ' && !in_code && matches!(recent[2], '.' | '!' | '?') && recent[0] != '.';
        recent = [recent[1], recent[2], c];
        ended
    };
    line.split(ends).map(str::trim).filter(|sentence| !sentence.is_empty())
}

pub(super) fn terms(text: &str) -> Vec<(String, Kind)> {
    let in_word = |c: char| (c.is_alphanumeric() || c == '_') && !is_unspaced(c);
    let mut terms = Vec::from_iter(letter_pairs(text).map(|pair| (pair, Kind::Prose)));
    let (mut rest, mut in_code) = (text, false);
    while let Some(start) = rest.find(in_word) {
        let (gap, from_word) = rest.split_at(start);
        let (word, after) =
            from_word.split_at(from_word.find(|c| !in_word(c)).unwrap_or(from_word.len()));
        in_code ^= gap.matches('`').count() % 2 == 1;
        rest = after;

        let parts = parts(word);
        if let [only] = &parts[..] {
            let member =
                gap == "." || after.strip_prefix('.').is_some_and(|next| next.starts_with(in_word));
            let is_code = in_code || member || after.starts_with(['(', '[']);
            terms.extend(
                stem(only).map(|stem| (stem, if is_code { Kind::Code } else { Kind::Prose })),
            );
        } else if !parts.is_empty() {
            terms.push((parts.concat(), Kind::Code));
            terms.extend(parts.iter().filter_map(|part| Some((stem(part)?, Kind::Part))));
        }
    }
    terms
}

/// Where no spaces part the words, each two letters stand for one. Hiragana is mostly grammar.
fn letter_pairs(text: &str) -> impl Iterator<Item = String> {
    let tells = |letter: char| is_unspaced(letter) && !('ぁ'..='ゟ').contains(&letter);
    let pairs = text.chars().zip(text.chars().skip(1));
    pairs.filter(move |(a, b)| tells(*a) && tells(*b)).map(|(a, b)| String::from_iter([a, b]))
}

/// In lower case: `parseHTTPHeader` and `parse_http_header` have the same three.
fn parts(word: &str) -> Vec<String> {
    let letters: Vec<char> = word.chars().collect();
    let mut parts = vec![String::new()];
    for (index, letter) in letters.iter().enumerate() {
        let hump = index > 0
            && letter.is_uppercase()
            && (!letters[index - 1].is_uppercase()
                || letters.get(index + 1).is_some_and(|next| next.is_lowercase()));
        if hump || *letter == '_' {
            parts.push(String::new());
        }
        if let Some(part) = parts.last_mut().filter(|_| *letter != '_') {
            part.extend(letter.to_lowercase());
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// Whether a word in lower case is any sign of what a finding is about.
pub(crate) fn is_telling(word: &str) -> bool {
    stem(word).is_some()
}

/// `None` for a word that tells nothing.
fn stem(word: &str) -> Option<String> {
    static COMMON_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| COMMON.split(' ').collect());
    static USUAL_WORDS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let rows = SYNONYMS.iter().filter_map(|row| row.split_once(' '));
        rows.flat_map(|(usual, rest)| rest.split(' ').map(move |word| (word, usual))).collect()
    });
    if COMMON_WORDS.contains(word) || matches!(word.as_bytes(), [b'a'..=b'z']) {
        return None;
    }
    let word = USUAL_WORDS.get(word).copied().unwrap_or(word);
    let bare = ["ing", "ed", "es", "s", "e"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(|bare| bare.len() >= 3));
    Some(bare.unwrap_or(word).chars().take(STEM_LETTERS).collect())
}
