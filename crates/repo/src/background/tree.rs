//! The repository's paths, and which of them an import names.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use conclave_core::paths::{self, file_name, folder};
use conclave_syntax::same_family;

use super::languages::{
    distance, is_index, language, module_name, module_segments, segments, stem,
};
use super::names::{folded, has_word};

/// The folders of Go's own library.
const GO_LIBRARY: &str = "archive compress container crypto database debug encoding go hash html image io log math mime net os path regexp runtime sync testing text time unicode";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Module<'a> {
    File(&'a str),
    /// A package, whose files are imported together.
    Folder(&'a str),
}

#[derive(Default)]
pub(super) struct Tree<'a> {
    by_folder: HashMap<&'a str, Vec<&'a str>>,
    /// By folded stem, or an index file by its folder's name.
    by_name: HashMap<String, Vec<&'a str>>,
    folders_by_name: HashMap<String, Vec<&'a str>>,
    /// What the change deleted or renamed, and an import may still name.
    gone: HashSet<&'a str>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(present: impl Iterator<Item = &'a str>, gone: &[&'a str]) -> Self {
        let mut tree = Self { gone: gone.iter().copied().collect(), ..Self::default() };
        for path in present.chain(gone.iter().copied()) {
            tree.by_folder.entry(folder(path)).or_default().push(path);
            let name = if is_index(path) { module_name(path) } else { stem(path) };
            tree.by_name.entry(folded(name)).or_default().push(path);
        }
        for &folder in tree.by_folder.keys() {
            let name = file_name(folder).rsplit('.').next().unwrap_or_default();
            tree.folders_by_name.entry(folded(name)).or_default().push(folder);
        }
        tree
    }

    pub(super) fn is_gone(&self, path: &str) -> bool {
        self.gone.contains(path)
    }

    pub(super) fn in_folder(&self, folder: &str) -> impl Iterator<Item = &'a str> {
        self.by_folder.get(folder).into_iter().flatten().copied().filter(|it| !self.is_gone(it))
    }

    pub(super) fn named(&self, folded: &str) -> impl Iterator<Item = &'a str> {
        self.by_name.get(folded).into_iter().flatten().copied().filter(|it| !self.is_gone(it))
    }

    /// `None` for what is not in the repository.
    pub(super) fn resolve(&self, from: &str, import: &str) -> Option<Module<'a>> {
        let here = folder(from);
        let is_relative = import.starts_with('.');
        let nearby = match language(from) {
            "Python" if is_relative => {
                let rest = import.trim_start_matches('.');
                let up = "../".repeat(import.len() - rest.len() - 1);
                self.at(from, &join(here, &(up + &rest.replace('.', "/"))))
            }
            "Rust" => self.rust_module(from, import),
            "Go" if import.split_once('/').is_none_or(|(first, _)| has_word(GO_LIBRARY, first)) => {
                return None;
            }
            _ if is_relative => self.at(from, &join(here, import)),
            "Python" | "JavaScript" | "Go" | "Java" | "C#" => None,
            _ => self.at(from, &join(here, import)),
        };
        match nearby {
            Some(path) => Some(Module::File(path)),
            None if is_relative => None,
            None => self.by_suffix(from, import),
        }
    }

    /// The file at `place`, which may lack its extension or be a folder with an index.
    fn at(&self, from: &str, place: &str) -> Option<&'a str> {
        let files = |folder: &str| self.by_folder.get(folder).into_iter().flatten().copied();
        let is_kindred = |path: &&str| same_family(from, path);
        let with_stem = |name| files(folder(place)).filter(move |it| stem(it) == name);
        let found = files(folder(place))
            .filter(|path| *path == place)
            .chain(with_stem(file_name(place)).filter(is_kindred))
            .chain(files(place).filter(|path| is_index(path)).filter(is_kindred))
            // TypeScript imports `a.ts` as `a.js`.
            .chain(with_stem(stem(place)).filter(|_| place.ends_with("js")).filter(is_kindred));
        found.filter(|path| *path != from).min_by_key(|path| self.is_gone(path))
    }

    fn rust_module(&self, from: &str, import: &str) -> Option<&'a str> {
        let own = if is_index(from) { "" } else { stem(from) };
        let mut place = join(folder(from), own);
        let mut found = None;
        for step in import.split("::") {
            match step {
                "self" => continue,
                "super" => place = folder(&place).to_owned(),
                "crate" => {
                    let is_root = |path| matches!(file_name(path), "lib.rs" | "main.rs");
                    while !place.is_empty() && !self.in_folder(&place).any(is_root) {
                        place = folder(&place).to_owned();
                    }
                }
                name => place = join(&place, name),
            }
            found = self.at(from, &place).or(found);
        }
        found
    }

    /// The path that ends most like the import. Its last segments may name what is inside the file.
    fn by_suffix(&self, from: &str, import: &str) -> Option<Module<'a>> {
        let language = language(from);
        let has_extension = import.contains('.')
            && matches!(language, "C" | "PHP" | "JavaScript" | "Dart" | "Shell")
            && paths::language(import).is_some();
        let mut wanted = if has_extension { module_segments(import) } else { segments(import) };
        if language == "Python" && import.rsplit('.').next() == Some("lib") {
            wanted.push("lib".into());
        }
        let is_alias = ["@/", "~/", "$lib/", "src/"].iter().any(|it| import.starts_with(it));
        let inner = if matches!(language, "Rust" | "Java" | "Kotlin" | "Scala") { 2 } else { 0 };
        let importer = module_segments(from);
        let fit = |wanted: &[String], path: &str, known: Vec<String>| {
            let mut shared =
                wanted.iter().rev().zip(known.iter().rev()).take_while(|(a, b)| a == b).count();
            let root = &known[..known.len() - shared];
            // A crate's name often ends in its folder's.
            let is_crate = language == "Rust"
                && shared + 1 == wanted.len()
                && root.last().is_some_and(|it| wanted[0].ends_with(it));
            shared += usize::from(is_crate);
            let is_at_hand =
                importer.starts_with(root) && (language != "JavaScript" || is_index(path));
            let fits = match language {
                // Their imports begin with a name that is in no path.
                "Go" => root.is_empty() || shared >= 2,
                "C#" | "PHP" if shared >= 2 || root.is_empty() => true,
                _ if shared < wanted.len() => false,
                "Rust" => shared >= 2 || file_name(path) == "lib.rs",
                _ => shared >= 2 || is_at_hand || is_alias || has_extension,
            };
            (fits && shared > 0)
                .then(|| (Reverse(shared), self.is_gone(path), distance(from, path)))
        };
        for _ in 0..=inner {
            let name = wanted.last()?;
            let file = (self.by_name.get(name).into_iter().flatten().copied())
                .filter(|path| *path != from && !matches!(language, "Go" | "C#"))
                .filter(|path| match has_extension {
                    true if language == "C" => file_name(path) == file_name(import),
                    _ => same_family(from, path),
                })
                .filter_map(|path| Some((fit(&wanted, path, module_segments(path))?, path)))
                .min();
            let package = || {
                (self.folders_by_name.get(name).into_iter().flatten().copied())
                    .filter(|_| matches!(language, "Go" | "C#" | "Java" | "Kotlin" | "Scala"))
                    .filter_map(|folder| {
                        let member = self.in_folder(folder).find(|it| same_family(from, it))?;
                        Some((fit(&wanted, member, segments(folder))?, folder))
                    })
                    .min()
                    .map(|(_, folder)| Module::Folder(folder))
            };
            if let Some(module) = file.map(|(_, path)| Module::File(path)).or_else(package) {
                return Some(module);
            }
            // In Java only a type has something inside it.
            let outer = import.split('.').nth(wanted.len().saturating_sub(2)).unwrap_or_default();
            if language != "Rust" && !outer.starts_with(char::is_uppercase) {
                break;
            }
            wanted.pop();
        }
        None
    }
}

fn join(folder: &str, relative: &str) -> String {
    let mut steps = Vec::new();
    for step in folder.split('/').chain(relative.split('/')) {
        match step {
            "" | "." => {}
            ".." => steps.truncate(steps.len().saturating_sub(1)),
            name => steps.push(name),
        }
    }
    steps.join("/")
}
