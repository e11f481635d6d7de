//! Cargo's, Python's and Gradle's manifests in TOML, read so that a piece of one makes sense too.

use std::collections::{BTreeMap, HashSet};

use super::declared::Declared;
use super::manifests::{artifact, python_name, python_requirement};
use super::sides::{Passage, literals, uncommented, unquoted};

pub(super) fn cargo(lines: &Passage) -> Vec<Declared> {
    let tables = packages(&statements(lines), |table| {
        table.ends_with("dependencies") && !table.contains("metadata")
    });
    let entries = tables.into_iter().map(|package| {
        let mut entry = package.declared(package.field("package").unwrap_or(&package.name), "=");
        entry.exact.take_if(|version| version.matches('.').count() < 2);
        Declared { shared: package.table == "workspace.dependencies", ..entry }
    });
    entries.collect()
}

pub(super) fn python(lines: &Passage) -> Vec<Declared> {
    let statements = statements(lines);
    let is_table = |table: &str| {
        ["packages", "dev-packages"].contains(&table)
            || (table.starts_with("tool.poetry") && table.ends_with("dependencies"))
    };
    let tables =
        packages(&statements, is_table).into_iter().filter(|package| package.name != "python");
    let mut all: Vec<_> =
        tables.map(|package| package.declared(&python_name(&package.name), "")).collect();
    let sources = statements.iter().filter(|statement| statement.table == Some("tool.uv.sources"));
    let sourced: HashSet<_> = sources.map(|statement| python_name(statement.key)).collect();
    for Statement { table, key, value } in &statements {
        let listed = matches!(
            (*table, *key),
            (Some("project" | "tool.uv") | None, "dependencies" | "dev-dependencies")
                | (
                    Some(
                        "project.optional-dependencies"
                            | "dependency-groups"
                            | "tool.pdm.dev-dependencies"
                    ),
                    _
                )
        );
        for &(line, text) in value.iter().filter(|_| listed || key.is_empty()) {
            let items = literals(text).filter(|(before, item)| {
                !before.contains("include-group") && (listed || item.contains(['=', '<', '>']))
            });
            all.extend(items.filter_map(|(_, item)| python_requirement(item, line)).map(|entry| {
                if sourced.contains(&entry.name) {
                    Declared::local(&entry.name, entry.line)
                } else {
                    entry
                }
            }));
        }
    }
    all
}

pub(super) fn catalog(lines: &Passage) -> Vec<Declared> {
    let all = packages(&statements(lines), |table| table == "libraries" || table == "versions");
    let versions: BTreeMap<_, _> = all
        .iter()
        .filter(|package| package.table != "libraries")
        .map(|package| (package.name.as_str(), package))
        .collect();
    let entries = all.iter().filter_map(|package| {
        let source = package
            .field("version.ref")
            .and_then(|name| versions.get(name).copied())
            .unwrap_or(package);
        let version = source.field("version").unwrap_or_default();
        let grouped = package
            .field("group")
            .zip(package.field("name"))
            .map(|(group, name)| format!("{group}:{name}"));
        let (name, version) = match package.field("module").map(String::from).or(grouped) {
            Some(name) => (name, version),
            None => version
                .rsplit_once(':')
                .filter(|(name, _)| name.contains(':'))
                .map(|(name, version)| (name.into(), version))?,
        };
        Some(Declared { shared: true, ..artifact(&name, version, source.line) })
    });
    entries.collect()
}

struct Statement<'a> {
    /// `None` before the first heading of a passage from the middle of a file.
    table: Option<&'a str>,
    /// Empty for the items of an array that opens out of sight.
    key: &'a str,
    value: Vec<(u32, &'a str)>,
}

fn statements<'a>(lines: &Passage<'a>) -> Vec<Statement<'a>> {
    let mut table = lines.first().filter(|(number, _)| *number == 1).map(|_| "");
    let mut all: Vec<Statement> = Vec::new();
    let (mut depth, mut in_string) = (0, false);
    for &(line, text) in lines {
        let toggles = (text.matches("\"\"\"").count() + text.matches("'''").count()) % 2 == 1;
        in_string ^= toggles;
        let text = uncommented(text, "#").trim();
        if in_string || toggles {
            continue;
        }
        let assignment =
            text.split_once('=').filter(|(key, _)| key.matches(['"', '\'']).count() % 2 == 0);
        match (all.last_mut().filter(|_| depth > 0), assignment) {
            (Some(open), _) => open.value.push((line, text)),
            (None, _) if text.starts_with('[') => table = Some(text.trim_matches(['[', ']', ' '])),
            (None, Some((key, value))) => {
                all.push(Statement { table, key: unquoted(key), value: vec![(line, value.trim())] })
            }
            (None, None) if table.is_none() => {
                all.push(Statement { table, key: "", value: vec![(line, text)] })
            }
            (None, None) => {}
        }
        let bare = || text.split('"').step_by(2);
        depth += bare().map(|part| part.matches(['[', '{']).count()).sum::<usize>();
        depth = depth.saturating_sub(bare().map(|part| part.matches([']', '}']).count()).sum());
    }
    all
}

/// One dependency's fields, whether they come as a string, an inline table, dotted keys or a table.
#[derive(Default)]
struct Package {
    table: String,
    name: String,
    line: u32,
    fields: BTreeMap<String, String>,
}

fn packages(statements: &[Statement], is_table: impl Fn(&str) -> bool) -> Vec<Package> {
    let mut all: BTreeMap<(&str, &str), Package> = BTreeMap::new();
    for Statement { table, key, value } in statements {
        let dotted = key.rsplit_once('.').filter(|(_, field)| {
            ["workspace", "version", "path", "git", "rev", "tag", "branch", "features", "optional"]
                .contains(field)
        });
        let (name, field) = dotted.unwrap_or((key, "version"));
        let (table, name, field) = match table.map(|table| (table, table.rsplit_once('.'))) {
            Some((table, _)) if is_table(table) => (table, name, field),
            Some((_, Some((table, name)))) if is_table(table) => (table, unquoted(name), *key),
            None if is_evident(name, value[0].1) => ("", name, field),
            _ => continue,
        };
        let package = all.entry((table, name)).or_insert_with(|| Package {
            table: table.into(),
            name: name.into(),
            line: value[0].0,
            ..Package::default()
        });
        for &(line, text) in value {
            for (before, literal) in literals(text) {
                let inner = before
                    .trim_end()
                    .strip_suffix('=')
                    .and_then(|key| key.trim_end().rsplit([' ', ',', '{']).next());
                let Some(field) =
                    inner.or((before.is_empty() && value.len() == 1).then_some(field))
                else {
                    continue;
                };
                if ["version", "branch"].contains(&field) {
                    package.line = line;
                }
                package.fields.insert(field.into(), literal.into());
            }
        }
    }
    let mut all: Vec<_> = all.into_values().collect();
    all.sort_by_key(|package| package.line);
    all
}

fn is_evident(key: &str, value: &str) -> bool {
    let setting = key.is_empty()
        || key.contains("version")
        || key.contains("python")
        || ["edition", "resolver", "msrv", "opt-level", "debug"].contains(&key);
    let range = unquoted(value);
    let is_range = value.starts_with(['"', '\''])
        && (range == "*"
            || range
                .trim_start_matches(['^', '~', '=', '>'])
                .starts_with(|c: char| c.is_ascii_digit()));
    let is_table =
        value.starts_with('{') && ["version", "git"].iter().any(|field| value.contains(field));
    !setting && ((is_range && !range.contains(char::is_alphabetic)) || is_table)
}

impl Package {
    fn field(&self, key: &str) -> Option<&str> {
        self.fields.get(key).map(String::as_str)
    }

    fn declared(&self, name: &str, pin: &str) -> Declared {
        match (self.field("git"), self.field("version")) {
            (Some(url), _) => Declared::git(
                name,
                url,
                self.field("rev").or(self.field("tag")).or(self.field("ref")),
                self.line,
            ),
            (None, Some(range)) if self.field("path").is_none() => {
                Declared::ranged(name, range, pin, self.line)
            }
            _ => Declared::local(name, self.line),
        }
    }
}
