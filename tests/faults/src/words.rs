//! The words that are planted in changes, so that their text is known wherever it turns up.

const MARK: &str = "mark0x";
const SECRET: &str = "Zq7K";

/// Names one revision of one file.
pub(crate) fn mark(change: usize, revision: usize) -> String {
    format!("{MARK}{change}x{revision}")
}

/// The change that a mark is of.
pub(crate) fn change_of(mark: &str) -> Option<usize> {
    mark.strip_prefix(MARK)?.split_once('x')?.0.parse().ok()
}

/// Built here, so that the repository holds nothing shaped like a token.
pub(crate) fn secret(random: &mut fastrand::Rng) -> String {
    let rest: String = (0..32).map(|_| random.alphanumeric()).collect();
    ["ghp", "_", SECRET, &rest].concat()
}

pub(crate) fn is_secret(word: &str) -> bool {
    word.starts_with(SECRET)
}

/// The marks and the secrets in a text, sorted and each once.
pub(crate) fn planted(text: &str) -> Vec<String> {
    let starts = text.match_indices(MARK).chain(text.match_indices(SECRET));
    let word = |(at, _)| text[at..].chars().take_while(char::is_ascii_alphanumeric).collect();
    let mut words: Vec<String> = starts.map(word).collect();
    words.sort();
    words.dedup();
    words
}
