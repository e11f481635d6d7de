//! The few git attributes that keep a file from review.

use std::collections::HashMap;

use ignore::gitignore::Gitignore;

use crate::change::Document;
use crate::{glob, paths};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Attribute {
    Generated,
    Vendored,
    Diff,
}

/// Set, unset, or (`None`) put back to unspecified.
type State = Option<bool>;
type Macros<'a> = HashMap<&'a str, HashMap<Attribute, State>>;

/// For each attribute, the rules of each folder that has any.
#[derive(Clone, Debug)]
pub(super) struct Attributes(HashMap<Attribute, HashMap<String, Rules>>);

#[derive(Clone, Debug)]
struct Rules {
    /// Finds the last pattern that matches.
    matcher: Gitignore,
    states: HashMap<String, State>,
}

impl Attributes {
    pub(super) fn new(documents: &[Document]) -> Self {
        let macros = macros(documents);
        let mut all: HashMap<_, HashMap<_, _>> = HashMap::new();
        for document in documents {
            let mut lists: HashMap<_, Vec<_>> = HashMap::new();
            for (pattern, words) in lines(document).filter_map(rule) {
                for (attribute, state) in states(words, &macros) {
                    lists.entry(attribute).or_default().push((pattern.clone(), state));
                }
            }
            for (attribute, list) in lists {
                let folder = paths::folder(&document.path).to_owned();
                all.entry(attribute).or_default().insert(folder, Rules::new(list));
            }
        }
        Self(all)
    }

    /// The innermost file decides. Unlike in gitignore, a folder's match does not reach its files.
    pub(super) fn get(&self, attribute: Attribute, path: &str) -> State {
        let folders = self.0.get(&attribute)?;
        let splits = path.rmatch_indices('/').map(|(end, _)| (&path[..end], &path[end + 1..]));
        splits.chain([("", path)]).find_map(|(folder, within)| {
            let rules = folders.get(folder)?;
            rules.states.get(rules.matcher.matched(within, false).inner()?.original()).copied()
        })?
    }
}

impl Rules {
    fn new(list: Vec<(String, State)>) -> Self {
        let mut builder = glob::builder();
        // As in git, a malformed pattern matches nothing.
        let states = list.into_iter().filter(|(line, _)| builder.add_line(None, line).is_ok());
        let states = states.collect();
        Self { matcher: builder.build().unwrap_or_else(|_| Gitignore::empty()), states }
    }
}

fn lines(document: &Document) -> impl Iterator<Item = &str> {
    document.text.trim_start_matches('\u{feff}').lines().map(str::trim_ascii)
}

/// Only the file at the root may define macros.
fn macros(documents: &[Document]) -> Macros<'_> {
    let mut macros = Macros::from([("binary", [(Attribute::Diff, Some(false))].into())]);
    let root = documents.iter().filter(|document| !document.path.contains('/'));
    let definitions = root.flat_map(lines).filter_map(|line| line.strip_prefix("[attr]"));
    for (name, words) in definitions.filter_map(|line| line.split_once([' ', '\t'])) {
        macros.insert(name, states(words, &macros));
    }
    macros
}

/// A line's pattern and the rest of it.
fn rule(line: &str) -> Option<(String, &str)> {
    let (pattern, words) = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => line.split_once([' ', '\t'])?,
    };
    let is_rule = !pattern.starts_with(['#', '!']) && !pattern.starts_with("[attr]");
    is_rule.then(|| (glob::translate(pattern, false), words))
}

fn states(words: &str, macros: &Macros) -> HashMap<Attribute, State> {
    let mut states = HashMap::new();
    for word in words.split_ascii_whitespace() {
        let (name, state) = match (word.split_at_checked(1), word.split_once('=')) {
            (Some(("-", name)), _) => (name, Some(false)),
            (Some(("!", name)), _) => (name, None),
            // The value of `diff` names a driver.
            (_, Some((name, value))) => (name, Some(name == "diff" || value != "false")),
            _ => (word, Some(true)),
        };
        let attribute = match name {
            "linguist-generated" => Attribute::Generated,
            "linguist-vendored" => Attribute::Vendored,
            "diff" => Attribute::Diff,
            _ => {
                states.extend(macros.get(word).into_iter().flatten());
                continue;
            }
        };
        states.insert(attribute, state);
    }
    states
}
