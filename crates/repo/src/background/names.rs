//! Words in code, and how much a name says about what it refers to.

use std::collections::HashSet;
use std::sync::LazyLock;

use conclave_core::text::is_word;
use memchr::memmem;

/// So many things are called these that two of them in one repository need not be related.
const STOCK: &str = "add all any app append apply args array as async at body bool buffer build \
    builder by bytes call cancel check child clear client clone close code collect config connect \
    contains context copy count create ctx data debug default delete dispose done each element \
    empty end entry equals err error event exception execute exists fetch field file filter find \
    first flush fmt for format from get handle handler has hash id in index info init input insert \
    instance int into is item items iter join key keys kind last len length line list load lock log \
    logger main make map match message mut name new next node null number object of on open option \
    options or output params parse path pop print process push put query range read ref remove \
    render replace request reset resolve response result run save send server set setup size sort \
    source split start state status stop str string sync task test text time to type update url \
    util utils validate value values wait warn with write";

static STOCK_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| STOCK.split(' ').collect());

/// A name in no more files than this is likely to mean one thing.
const RARE: usize = 12;
/// A name in more files than this is likely to be a library's.
const WIDESPREAD: usize = 150;

/// From 0, for a name such as `get`, to 3. `spread` is how many files hold it.
pub(super) fn distinction(name: &str, spread: usize) -> i32 {
    let parts = parts(name);
    let is_stock = parts.iter().all(|part| STOCK_WORDS.contains(part.as_str()));
    let by_wording = match (parts.len(), is_stock || name.len() <= 3) {
        (0 | 1, true) => return 0,
        (0 | 1, false) | (2, true) => 1,
        _ => return if spread > WIDESPREAD { 2 } else { 3 },
    };
    by_wording + i32::from(spread <= RARE)
}

/// The lower-case words of `snake_case`, `kebab-case` or `CamelCase`.
pub(super) fn parts(name: &str) -> Vec<String> {
    let mut parts = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_alphanumeric() || (after_lower && c.is_uppercase()) {
            parts.push(String::new());
        }
        if let Some(last) = parts.last_mut().filter(|_| c.is_alphanumeric()) {
            last.extend(c.to_lowercase());
        }
        after_lower = c.is_lowercase() || c.is_numeric();
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// The same for `OrderLine`, `order_line` and `order-line`.
pub(super) fn folded(name: &str) -> String {
    let mut folded = name.to_lowercase();
    folded.retain(char::is_alphanumeric);
    folded
}

/// Whether a variable seems to be named after a type, as `cart` or `savedCart` is after `Cart`.
pub(super) fn is_named_after(variable: &str, kind: &str) -> bool {
    let (variable, kind) = (folded(variable), folded(kind));
    variable.len().min(kind.len()) >= 3 && (variable.ends_with(&kind) || kind.ends_with(&variable))
}

pub(super) fn is_capitalised(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

/// Each identifier with its offset.
pub(super) fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split(|c| !is_word(c))
        .filter(|word| word.starts_with(|c: char| !c.is_numeric()))
        .map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

pub(super) fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && memmem::find_iter(text.as_bytes(), word).any(|at| {
            !text[..at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word)
        })
}

/// The identifier by which a search finds `name`: `empty` for `empty?`, `Cart` for `shop::Cart<T>`.
pub(super) fn bare(name: &str) -> &str {
    let name = name.split(['<', '[']).next().unwrap_or(name);
    words(name).last().map_or("", |(_, word)| word)
}
