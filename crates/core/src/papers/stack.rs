//! The languages and frameworks of a repository: as it declares them, or as its files show them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::paths;

const MAX_NAMES: usize = 12;
const MAX_NAME_CHARS: usize = 60;
/// They say little of what a program is built with.
const DATA: [&str; 5] = ["JSON", "YAML", "TOML", "XML", "Markdown"];

type Frameworks = &'static [(&'static str, &'static str)];

/// By the end of a manifest's name: the words in it, and the frameworks that they stand for.
const FRAMEWORKS: [(&[&str], Frameworks); 7] = [
    (
        &["package.json"],
        &[
            ("react", "React"),
            ("react-native", "React Native"),
            ("next", "Next.js"),
            ("vue", "Vue"),
            ("svelte", "Svelte"),
            ("@angular/core", "Angular"),
            ("express", "Express"),
            ("@nestjs/core", "NestJS"),
        ],
    ),
    (
        &[".txt", "pyproject.toml", "Pipfile"],
        &[
            ("django", "Django"),
            ("flask", "Flask"),
            ("fastapi", "FastAPI"),
            ("sqlalchemy", "SQLAlchemy"),
            ("celery", "Celery"),
        ],
    ),
    (&["Cargo.toml"], &[("tokio", "Tokio"), ("axum", "Axum"), ("actix-web", "Actix Web")]),
    (&["go.mod"], &[("github.com/gin-gonic/gin", "Gin"), ("gorm.io/gorm", "GORM")]),
    (
        &["pom.xml", ".gradle", ".gradle.kts", "libs.versions.toml"],
        &[
            ("org.springframework.boot", "Spring Boot"),
            ("com.android.application", "Android"),
            ("com.android.library", "Android"),
        ],
    ),
    (&["pubspec.yaml"], &[("flutter", "Flutter")]),
    (&["Gemfile"], &[("rails", "Rails"), ("sinatra", "Sinatra")]),
];

pub fn is_repos_file(path: &str) -> bool {
    [".manifest/repos.yml", ".manifest/repos.yaml"].iter().any(|it| it.eq_ignore_ascii_case(path))
}

/// The stack that a `repos.yml` gives `repository`. Empty if it gives none.
pub fn declared_stack(text: &str, repository: &str) -> Result<Vec<String>, String> {
    // What comes of pasting from a page or a chat.
    let text = text.trim_start_matches('\u{feff}').replace('\u{a0}', " ").replace('\t', "  ");
    let lines: Vec<&str> =
        text.lines().map(|line| if line.starts_with("```") { "" } else { line }).collect();
    let file: Value = serde_saphyr::from_str(&lines.join("\n"))
        .map_err(|error| error.to_string().lines().next().unwrap_or_default().to_owned())?;
    let listed = field(&file, "repos").or_else(|| field(&file, "repositories")).unwrap_or(&file);
    let entries = entries(listed);
    let called = |is_it: &dyn Fn(&str) -> bool| {
        entries.iter().find(|(key, entry)| {
            let names = ["name", "repo", "repository", "github", "url"];
            let names = names.iter().filter_map(|name| field(entry, name)?.as_str());
            names.chain(*key).any(|name| is_it(name.trim().trim_end_matches(".git")))
        })
    };
    let (whole, short) = (repository.to_lowercase(), paths::file_name(repository));
    let has_owner = repository.contains('/');
    let found = called(&|name| {
        let before = name.to_lowercase().strip_suffix(&whole).map(str::to_owned);
        !whole.is_empty() && before.is_some_and(|it| it.is_empty() || it.ends_with(['/', ':']))
    });
    let found = found.or_else(|| called(&|name| name.eq_ignore_ascii_case(short)));
    // A checkout's folder may have any name.
    let found = found.or_else(|| entries.first().filter(|_| entries.len() == 1 && !has_owner));
    let stack = match found {
        Some((_, entry)) if entry.is_object() => field(entry, "stack"),
        Some((_, entry)) => Some(*entry),
        None => None,
    };
    let mut names = Vec::new();
    if let Some(stack) = stack.or_else(|| field(&file, "stack")) {
        flatten(stack, &mut names);
    }
    Ok(tidy(names))
}

/// Each with the key that it stands under, if any.
fn entries(listed: &Value) -> Vec<(Option<&str>, &Value)> {
    match listed {
        Value::Object(map) => map.iter().map(|(key, it)| (Some(key.as_str()), it)).collect(),
        Value::Array(list) => (list.iter().filter(|item| item.is_object()))
            .flat_map(
                |it| if field(it, "stack").is_some() { vec![(None, it)] } else { entries(it) },
            )
            .collect(),
        _ => Vec::new(),
    }
}

fn field<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    value.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, it)| it)
}

fn flatten<'a>(stack: &'a Value, names: &mut Vec<&'a str>) {
    match stack {
        Value::String(text) => names.extend(text.split([',', ';', '\n'])),
        Value::Array(list) => list.iter().for_each(|item| flatten(item, names)),
        Value::Object(map) => map.values().for_each(|item| flatten(item, names)),
        _ => {}
    }
}

/// The languages of `changed`, the commonest first, then the frameworks in `manifests`, which are paths and texts.
pub fn inferred_stack(changed: &[&str], manifests: &[(&str, &str)]) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for language in changed.iter().filter_map(|path| paths::language(path)) {
        *counts.entry(language).or_default() += 1;
    }
    let mut names: Vec<&str> = counts.keys().copied().collect();
    if names.iter().any(|name| !DATA.contains(name)) {
        names.retain(|name| !DATA.contains(name));
    }
    names.sort_by_key(|name| std::cmp::Reverse(counts[name]));
    for (path, text) in manifests {
        let known = FRAMEWORKS.iter().filter(|(ends, _)| ends.iter().any(|it| path.ends_with(it)));
        let text = text.to_ascii_lowercase();
        let lines = text.lines().map(str::trim).filter(|line| {
            !line.starts_with(['#', '/']) && !line.trim_matches('"').starts_with("description")
        });
        let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"@/.-_".contains(c);
        let words: Vec<&str> = lines.flat_map(|line| line.split(is_gap)).collect();
        let is_named =
            |name: &str| words.iter().any(|word| word.trim_end_matches(".workspace") == name);
        let used = known.flat_map(|(_, frameworks)| *frameworks).filter(|(word, _)| is_named(word));
        names.extend(used.map(|(_, framework)| framework));
    }
    tidy(names)
}

fn tidy(names: Vec<&str>) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for name in names {
        let name: String =
            name.trim().chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect();
        let is_new = !name.is_empty() && !kept.iter().any(|it| it.eq_ignore_ascii_case(&name));
        if is_new && kept.len() < MAX_NAMES {
            kept.push(name);
        }
    }
    kept
}
