//! Pairs tests with their subjects by name.

use std::collections::{HashMap, HashSet};

use conclave_core::paths::{file_name, folder, is_test};
use conclave_syntax::same_family;

use super::languages::{is_header, is_index, module_name, stem};
use super::names::{folded, parts};
use super::tree::Tree;

/// More namesakes than this, and the name says nothing.
const MOST_NAMESAKES: usize = 200;

pub(super) struct TestNames<'a> {
    by_subject: HashMap<String, Vec<&'a str>>,
}

impl<'a> TestNames<'a> {
    pub(super) fn new(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut by_subject = HashMap::<String, Vec<&str>>::new();
        // Deeper in a folder of tests, a file with a plain name is a fixture or a helper.
        let is_named = |path: &&str| {
            [stem(path), file_name(folder(path))]
                .iter()
                .any(|it| parts(it).iter().any(|part| is_affix(part)))
        };
        for path in paths.filter(|path| is_test_file(path)).filter(is_named) {
            by_subject.entry(subject(path)).or_default().push(path);
        }
        Self { by_subject }
    }

    /// The tests named after `path`, but for those that are nearer to another file of its name.
    pub(super) fn of(&self, path: &str, tree: &Tree<'_>) -> Vec<&'a str> {
        let name = folded(if is_index(path) { module_name(path) } else { stem(path) });
        let Some(tests) = self.by_subject.get(&name).filter(|it| it.len() <= MOST_NAMESAKES) else {
            return Vec::new();
        };
        let namesakes: Vec<_> = (tree.named(&name).take(MOST_NAMESAKES))
            .filter(|it| {
                *it != path && same_family(path, it) && !is_test_file(it) && !is_header(it)
            })
            .collect();
        let is_nearest = |test: &&str| {
            let own = affinity(test, path);
            namesakes.iter().all(|other| affinity(test, other) <= own)
        };
        tests.iter().copied().filter(|test| same_family(path, test)).filter(is_nearest).collect()
    }
}

pub(super) fn is_test_file(path: &str) -> bool {
    is_test(path)
        || stem(path).ends_with("_unittest")
        || folder(path).split('/').any(|name| name.ends_with(".Tests") || name == "Tests")
}

/// `cart`, for `test_cart.py`, `CartTests.cs` and `cart/tests.rs`.
fn subject(test: &str) -> String {
    let mut words = parts(stem(test));
    words.retain(|part| !is_affix(part));
    if words.is_empty() { folded(file_name(folder(test))) } else { words.concat() }
}

fn is_affix(word: &str) -> bool {
    matches!(word, "test" | "tests" | "spec" | "unittest")
}

/// Folders that the two share, then the fewest that they do not.
fn affinity(test: &str, subject: &str) -> (usize, isize) {
    let folders = |path| folder(path).split('/').collect::<HashSet<_>>();
    let (test, subject) = (folders(test), folders(subject));
    (test.intersection(&subject).count(), -(subject.difference(&test).count() as isize))
}
