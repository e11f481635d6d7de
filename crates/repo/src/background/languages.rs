//! How each language finds a name, and what a path says about its module.

use conclave_core::paths::{self, extension, file_name, folder};

use super::names::folded;

/// How a file comes to see another's definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scoping {
    /// Only by importing them.
    Imported,
    /// Also by sharing a package.
    Packaged,
    /// Whatever has been loaded, by whichever file.
    Global,
}

/// Empty where it is unknown. Close relatives share a name.
pub(super) fn language(path: &str) -> &'static str {
    match paths::language(path).unwrap_or_default() {
        "TypeScript" | "Vue" | "Svelte" => "JavaScript",
        "C++" | "Objective-C" => "C",
        other => other,
    }
}

pub(super) fn scoping(language: &str) -> Scoping {
    match language {
        "Python" | "JavaScript" | "Rust" => Scoping::Imported,
        "Go" | "Java" | "Kotlin" | "Scala" | "Groovy" | "C#" => Scoping::Packaged,
        _ => Scoping::Global,
    }
}

/// Whether a method calls another of its type without naming a receiver.
pub(super) fn has_implicit_receiver(language: &str) -> bool {
    !matches!(language, "Python" | "JavaScript" | "Rust" | "Go" | "PHP" | "Lua")
}

/// Documents, styles and settings define nothing that is called.
pub(super) fn is_data(path: &str) -> bool {
    let data = ["JSON", "YAML", "TOML", "XML", "Markdown", "HTML", "CSS", "Dockerfile", "Make"];
    let prose =
        ["", "txt", "rst", "adoc", "csv", "svg", "snap", "properties", "resx", "mod", "sum"];
    match language(path) {
        "" => prose.contains(&extension(path).as_str()) || stem(path).is_empty(),
        known => data.contains(&known),
    }
}

pub(super) fn is_program(path: &str) -> bool {
    !is_data(path) && !matches!(language(path), "" | "SQL" | "Protobuf" | "Terraform" | "Shell")
}

pub(super) fn is_header(path: &str) -> bool {
    matches!(extension(path).as_str(), "h" | "hh" | "hpp" | "hxx")
}

/// A header and the source of the same name, side by side or in folders that are kept for each.
pub(super) fn are_twins(path: &str, other: &str) -> bool {
    let is_apart = |path| {
        is_header(path)
            && folder(path)
                .split('/')
                .any(|it| matches!(&*folded(it), "include" | "inc" | "public" | "headers"))
    };
    stem(path) == stem(other)
        && is_header(path) != is_header(other)
        && (language(path), language(other)) == ("C", "C")
        && (folder(path) == folder(other) || is_apart(path) || is_apart(other))
}

pub(super) fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem.strip_suffix(".d").unwrap_or(stem))
}

/// A file that stands for its folder.
pub(super) fn is_index(path: &str) -> bool {
    match stem(path) {
        "index" => language(path) == "JavaScript",
        "mod" | "lib" | "main" => extension(path) == "rs",
        other => other == "__init__",
    }
}

/// What others call the file, or its package, when they import it.
pub(super) fn module_name(path: &str) -> &str {
    if is_index(path) || language(path) == "Go" {
        folder(path).rsplit('/').find(|name| !is_filler(name)).unwrap_or_default()
    } else {
        stem(path)
    }
}

/// A path or an import as the names that both would share: `a/src/b_c/index.ts` gives `a`, `bc`.
pub(super) fn segments(name: &str) -> Vec<String> {
    let pieces = name.split(['/', '.', ':', '\\']).filter(|piece| !is_filler(piece));
    pieces.map(folded).filter(|piece| !piece.is_empty()).collect()
}

pub(super) fn module_segments(path: &str) -> Vec<String> {
    let mut all = segments(folder(path));
    if !is_index(path) {
        all.push(folded(stem(path)));
    }
    all
}

fn is_filler(folder: &str) -> bool {
    matches!(folder, "src" | "lib")
}

/// How many steps lead from one file's folder to the other's.
pub(super) fn distance(path: &str, other: &str) -> usize {
    let steps = |path| folder(path).split('/').filter(|name| !name.is_empty());
    let shared = steps(path).zip(steps(other)).take_while(|(a, b)| a == b).count();
    steps(path).count() + steps(other).count() - 2 * shared
}

pub(super) fn is_under(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}
