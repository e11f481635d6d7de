//! Which lockfile governs a manifest, and the names and versions in one.

use std::collections::{HashMap, HashSet};

use conclave_core::change::Change;
use conclave_core::diff::{FileDiff, FileStatus};
use conclave_core::paths::{file_name, folder};

use super::declared::Declared;
use super::manifests::python_name;
use super::sides::{Passage, Sides, indent, unquoted};

/// Lockfiles that may sit above their manifests, at the root of a workspace.
const SHARED: [&str; 8] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
    "Cargo.lock",
    "uv.lock",
];
/// Folders whose projects usually stand outside the workspace around them.
const APART: [&str; 12] = [
    "example",
    "examples",
    "fixtures",
    "__fixtures__",
    "testdata",
    "test",
    "tests",
    "template",
    "templates",
    "samples",
    "vendor",
    "fuzz",
];

/// Every path at which a lockfile for the manifest could be, the nearest first.
pub(super) fn above(manifest: &str) -> impl Iterator<Item = String> {
    let names: &[&str] = match file_name(manifest) {
        "package.json" => &SHARED[..6],
        "Cargo.toml" => &["Cargo.lock"],
        "pyproject.toml" => &["uv.lock", "poetry.lock", "pdm.lock"],
        "Pipfile" => &["Pipfile.lock"],
        "go.mod" => &["go.sum"],
        "build.gradle" | "build.gradle.kts" => &["gradle.lockfile"],
        "pubspec.yaml" => &["pubspec.lock"],
        "Podfile" => &["Podfile.lock"],
        "Gemfile" => &["Gemfile.lock"],
        _ => &[],
    };
    let folders = manifest.rmatch_indices('/').map(|(end, _)| &manifest[..=end]).chain([""]);
    folders.take(64).flat_map(move |folder| names.iter().map(move |name| format!("{folder}{name}")))
}

/// The lockfiles of the nearest folder that has any, if the manifest belongs to them.
pub(super) fn governing(
    change: &Change,
    manifest: &str,
    exists: impl Fn(&str) -> bool,
) -> Vec<String> {
    let mut found: Vec<_> = above(manifest).filter(|path| exists(path)).collect();
    let root = found.first().map(|path| folder(path).to_owned()).unwrap_or_default();
    let own_workspace = change.head.get(manifest).is_some_and(|text| text.contains("[workspace]"));
    let apart =
        own_workspace || manifest[root.len()..].split('/').any(|folder| APART.contains(&folder));
    found.retain(|path| {
        folder(path) == root
            && (root == folder(manifest) || (SHARED.contains(&file_name(path)) && !apart))
    });
    found
}

/// A lockfile that the change touches.
pub(super) struct Lockfile<'a> {
    /// By name in Python's spelling, which is the loosest. The versions that the change adds come first.
    versions: HashMap<String, Vec<&'a str>>,
    whole: bool,
    /// The direct dependencies that it gains, each with its line.
    pub new_direct: Vec<(String, u32, &'a str)>,
}

impl<'a> Lockfile<'a> {
    pub(super) fn read(change: &'a Change, file: &'a FileDiff) -> Self {
        let (sides, format) = (Sides::of(change, file), file_name(&file.path));
        let added: HashMap<_, _> = file.added_lines().collect();
        let mut entries = sides.read_new(|lines| versions(format, lines));
        entries.sort_by_key(|(_, _, line)| !added.contains_key(line));
        let mut versions: HashMap<_, Vec<_>> = HashMap::new();
        for (name, version, _) in entries {
            versions.entry(python_name(name)).or_default().push(version);
        }
        let known: HashSet<_> = sides
            .read_old(|lines| direct(format, lines))
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        let gained = sides
            .read_new(|lines| direct(format, lines))
            .into_iter()
            .filter(|(name, _)| file.status == FileStatus::Modified && !known.contains(name));
        let new_direct = gained
            .filter_map(|(name, line)| Some((name.to_owned(), line, *added.get(&line)?)))
            .collect();
        Self {
            whole: change.head.contains_key(&file.path) && !versions.is_empty(),
            versions,
            new_direct,
        }
    }

    pub(super) fn version(&self, declared: &Declared) -> Option<String> {
        let versions = self
            .versions
            .get(&python_name(&declared.name))
            .filter(|_| !declared.requirement.contains('#'))?;
        let series = format!("{}.", declared.series());
        let fitting = versions.iter().take(100).find(|version| version.starts_with(&series));
        fitting.or(versions.first()).map(|version| crate::findings::cut(version, 100))
    }

    /// Whether the package is surely missing. Sources and aliases are written in too many ways to tell.
    pub(super) fn lacks(&self, declared: &Declared) -> bool {
        let plain = !declared.local && !declared.requirement.contains('#');
        self.whole && plain && !self.versions.contains_key(&python_name(&declared.name))
    }
}

fn entry(text: &str) -> Option<(&str, &str)> {
    let text = text.trim().trim_end_matches(',');
    let (key, value) = [" = ", ": "]
        .iter()
        .find_map(|mark| text.split_once(mark))
        .or_else(|| Some((text.strip_suffix(':')?, "")))?;
    Some((unquoted(key), unquoted(value)))
}

/// The name in `name@range` or `alias@npm:name@range`.
fn before_at(text: &str) -> Option<(&str, &str)> {
    let aliased =
        text.split_once("@npm:").map(|(_, real)| real).filter(|real| real.rfind('@') > Some(0));
    let text = aliased.unwrap_or(text);
    let at = text.get(1..)?.find('@')? + 1;
    Some((&text[..at], &text[at + 1..]))
}

fn versions<'a>(format: &str, lines: &Passage<'a>) -> Vec<(&'a str, &'a str, u32)> {
    let mut package = None;
    let entries = lines.iter().filter_map(|&(line, text)| {
        let (name, version) = match format {
            "go.sum" => text
                .split_once(' ')
                .and_then(|(name, rest)| Some((name, rest.split([' ', '/']).next()?)))?,
            "gradle.lockfile" => text.split('=').next()?.rsplit_once(':')?,
            "Gemfile.lock" | "Podfile.lock" => {
                let (name, version) = text.trim_start_matches([' ', '-', '"']).split_once(" (")?;
                (
                    name,
                    version
                        .split([')', '-'])
                        .next()
                        .filter(|version| version.starts_with(char::is_numeric))?,
                )
            }
            "pnpm-lock.yaml" => before_at(
                entry(text)
                    .filter(|_| indent(text) == 2)?
                    .0
                    .trim_start_matches('/')
                    .split('(')
                    .next()?,
            )?,
            "bun.lock" => before_at(text.split_once(": [\"")?.1.split('"').next()?)?,
            _ => {
                let (key, value) = text
                    .strip_prefix("  version ")
                    .map(|version| ("version", unquoted(version)))
                    .or_else(|| entry(text))?;
                match (format, key) {
                    (_, "version") if value != "{" => {}
                    ("yarn.lock", _) if indent(text) == 0 => {
                        package = before_at(key.split([',', '"']).next()?).map(|(name, _)| name)
                    }
                    ("pubspec.lock", _) if indent(text) == 2 => package = Some(key),
                    (_, "name") if indent(text) != 0 || text.contains(" = ") => {
                        package = Some(value)
                    }
                    _ if value == "{" => package = key.rsplit("node_modules/").next(),
                    _ => {}
                }
                (
                    package.take_if(|_| key == "version" && value != "{")?,
                    value.trim_start_matches('='),
                )
            }
        };
        Some((name, version, line))
    });
    entries.collect()
}

/// The dependencies that the lockfile marks as the project's own.
fn direct<'a>(format: &str, lines: &Passage<'a>) -> Vec<(&'a str, u32)> {
    let (mut inside, mut package) = (false, None);
    let entries = lines.iter().filter_map(|&(line, text)| {
        let (depth, trimmed) = (indent(text), text.trim());
        let key = entry(text).map(|(key, _)| key);
        match format {
            "package-lock.json" | "npm-shrinkwrap.json" => {
                if depth <= 4 {
                    inside = trimmed.starts_with("\"\":");
                } else if depth == 6 {
                    package = key.filter(|key| key.ends_with("ependencies")).map(|key| (key, line));
                }
                Some((key.filter(|_| inside && depth == 8 && package.is_some())?, line))
            }
            "Gemfile.lock" | "Podfile.lock" => {
                inside = (inside && depth > 0) || text.starts_with("DEPENDENCIES");
                Some((
                    trimmed
                        .trim_start_matches(['-', ' ', '"'])
                        .split([' ', '!'])
                        .next()
                        .filter(|_| inside && depth == 2)?,
                    line,
                ))
            }
            "pnpm-lock.yaml" | "pubspec.lock" => {
                let marked = key == Some("specifier")
                    || (key == Some("dependency") && text.contains("direct"));
                std::mem::replace(&mut package, key.map(|key| (key, line))).filter(|_| marked)
            }
            // Only the workspace's own packages have no source.
            "Cargo.lock" => {
                inside = (inside && key != Some("source")) || key == Some("name");
                Some((
                    trimmed.strip_prefix('"').filter(|_| inside)?.split([' ', '"']).next()?,
                    line,
                ))
            }
            _ => None,
        }
    });
    entries.collect()
}
