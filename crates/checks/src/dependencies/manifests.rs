//! Reads manifests line by line, because a bare patch shows only pieces of them.
//!
//! A passage may start inside a section. Until the next heading, a reader takes only lines that
//! could be nothing but a dependency.

use std::collections::{HashMap, HashSet};

use conclave_core::paths::{file_name, is_manifest};

use super::declared::Declared;
use super::sides::{Passage, indent, literals, uncommented, unquoted};
use super::{Ecosystem, toml_manifests};

type Reader = fn(&Passage) -> Vec<Declared>;

pub(super) fn reader(path: &str) -> Option<(Ecosystem, Reader)> {
    if path.split('/').any(|folder| folder == "node_modules") {
        return None;
    }
    Some(match file_name(path) {
        "package.json" => (Ecosystem::Npm, npm),
        "Cargo.toml" => (Ecosystem::Cargo, toml_manifests::cargo),
        "pyproject.toml" | "Pipfile" => (Ecosystem::Python, toml_manifests::python),
        "libs.versions.toml" => (Ecosystem::Maven, toml_manifests::catalog),
        "go.mod" => (Ecosystem::Go, go),
        "build.gradle" | "build.gradle.kts" => (Ecosystem::Maven, gradle),
        "pom.xml" => (Ecosystem::Maven, maven),
        "pubspec.yaml" => (Ecosystem::Pub, pubspec),
        "Podfile" => (Ecosystem::CocoaPods, |lines| ruby(lines, "pod")),
        "Gemfile" => (Ecosystem::Bundler, |lines| ruby(lines, "gem")),
        _ if is_manifest(path) => (Ecosystem::Python, requirements),
        _ => return None,
    })
}

fn npm(lines: &Passage) -> Vec<Declared> {
    const FIELDS: [&str; 9] =
        ["version", "node", "npm", "yarn", "pnpm", "bun", "vscode", "tag", "packageManager"];
    let from_top = lines.first().is_some_and(|(number, _)| *number == 1);
    let (mut all, mut open) = (Vec::new(), Vec::new());
    // Entries of an object whose opening is out of sight, and whether any of them is no range.
    let (mut unplaced, mut foreign, mut placed) = (Vec::new(), false, from_top);
    let mut key = None;
    for &(line, text) in lines {
        let text = text.replace("\\\"", "");
        for (index, piece) in text.split('"').enumerate() {
            if index % 2 == 0 {
                for c in piece.chars() {
                    match c {
                        '{' | '[' => open.push(key.take().unwrap_or_default()),
                        '}' | ']' => placed |= open.pop().is_none(),
                        ',' => key = None,
                        _ => {}
                    }
                }
                continue;
            }
            let Some(name) = key.take() else {
                key = Some(piece.to_owned());
                continue;
            };
            match &open[usize::from(from_top).min(open.len())..] {
                [section] if section == "peerDependencies" => {}
                [section]
                    if ["dependencies", "devDependencies", "optionalDependencies"]
                        .contains(&section.as_str()) =>
                {
                    all.push(npm_entry(&name, piece, line));
                }
                [] if !placed => {
                    let range = piece
                        .starts_with(|c: char| c.is_ascii_digit() || "^~><".contains(c))
                        || ["*", "latest"].contains(&piece)
                        || ["workspace:", "catalog:", "npm:", "file:", "github:", "git+"]
                            .iter()
                            .any(|start| piece.starts_with(start));
                    foreign |= !range || FIELDS.contains(&name.as_str());
                    let mut entry = npm_entry(&name, piece, line);
                    // It may be a peer dependency, for which these are the custom.
                    entry.floats &= !piece.starts_with('>');
                    unplaced.push(entry);
                }
                _ => {}
            }
        }
    }
    all.extend(unplaced.into_iter().filter(|_| !foreign));
    all
}

fn npm_entry(name: &str, range: &str, line: u32) -> Declared {
    if ["workspace:", "catalog:", "file:", "link:", "portal:", "patch:", ".", "/"]
        .iter()
        .any(|start| range.starts_with(start))
    {
        Declared::local(name, line)
    } else if let Some(alias) = range.strip_prefix("npm:") {
        let (name, range) =
            alias.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((alias, ""));
        Declared::ranged(name, range, "", line)
    } else if range.contains('/') {
        let (url, revision) =
            range.split_once('#').map_or((range, None), |(url, at)| (url, Some(at)));
        let archive = url.ends_with("gz") || (url.starts_with("http") && !url.contains("git"));
        let entry = Declared::git(name, url, revision, line);
        Declared { floats: entry.floats && !archive, ..entry }
    } else {
        let mut entry = Declared::ranged(name, range, "", line);
        entry.exact.take_if(|version| version.matches('.').count() < 2);
        // A tag, such as `beta`.
        entry.floats |= range.bytes().all(|byte| byte.is_ascii_alphabetic());
        entry
    }
}

fn requirements(lines: &Passage) -> Vec<Declared> {
    lines
        .iter()
        .filter_map(|&(line, text)| python_requirement(uncommented(text, "#"), line))
        .collect()
}

/// Reads a requirement as PEP 508 and pip write it.
pub(super) fn python_requirement(text: &str, line: u32) -> Option<Declared> {
    let text = text
        .trim()
        .trim_start_matches("-e ")
        .split([';', '\\'])
        .next()?
        .split(" --")
        .next()?
        .trim();
    let end =
        text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(text.len());
    let name = python_name(&text[..end]);
    if let Some((before, url)) = text.split_once("git+") {
        let (url, egg) = url.split_once("#egg=").unwrap_or((url, ""));
        let path = url.split_once("://")?.1.split_once('/')?.1.split('#').next()?;
        let (path, revision) =
            path.split_once('@').map_or((path, None), |(path, at)| (path, Some(at)));
        let name = [if before.is_empty() { "" } else { &name }, egg, file_name(path)]
            .into_iter()
            .find(|name| !name.is_empty())?;
        return Some(Declared::git(name, url, revision, line));
    }
    let rest = text[end..]
        .split_once(']')
        .map_or(&text[end..], |(_, rest)| rest)
        .trim_matches([' ', '(', ')']);
    let is_range = rest.is_empty() || rest.starts_with(['=', '<', '>', '~', '!', '@']);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric()) && !name.ends_with("-whl");
    (is_name && is_range).then(|| Declared::ranged(&name, rest, "==", line))
}

pub(super) fn python_name(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}

fn go(lines: &Passage) -> Vec<Declared> {
    let replaced = lines.iter().filter_map(|(_, text)| text.split_once("=> ."));
    let replaced: HashSet<_> = replaced
        .filter_map(|(name, _)| name.split_whitespace().find(|word| *word != "replace"))
        .collect();
    let mut requiring = true;
    let entries = lines.iter().filter_map(|&(line, text)| {
        match uncommented(text, "//").split_whitespace().take(4).collect::<Vec<_>>()[..] {
            [block, "("] => requiring = block == "require",
            [")"] => requiring = true,
            ["require", name, version] | [name, version]
                if requiring && name.contains('.') && !replaced.contains(name) =>
            {
                let entry = Declared::ranged(name, version, "", line);
                return Some(Declared { floats: !version.starts_with('v'), ..entry });
            }
            _ => {}
        }
        None
    });
    entries.collect()
}

/// Without a version, a platform or a parent supplies it.
pub(super) fn artifact(name: &str, version: &str, line: u32) -> Declared {
    let entry = Declared::ranged(name, version, "", line);
    Declared { floats: !version.is_empty() && (entry.floats || version.ends_with('+')), ..entry }
}

fn gradle(lines: &Passage) -> Vec<Declared> {
    const CONFIGURATIONS: [&str; 9] = [
        "implementation",
        "api",
        "compile",
        "only",
        "runtime",
        "classpath",
        "processor",
        "kapt",
        "ksp",
    ];
    let entries = lines.iter().filter_map(|&(line, text)| {
        let text =
            uncommented(text, "//").trim_start().trim_start_matches("dependencies {").trim_start();
        let configuration = text.split([' ', '(']).next()?.to_ascii_lowercase();
        CONFIGURATIONS.iter().find(|known| configuration.ends_with(**known))?;
        let named = |key: &str| {
            literals(text)
                .find(|(before, _)| before.trim_end_matches([' ', ':', '=']).ends_with(key))
                .map(|(_, value)| value)
        };
        let mut parts = literals(text).next()?.1.split(':');
        let (group, name, version) = match named("group").zip(named("name")) {
            Some((group, name)) if !text.contains("exclude") => (group, name, named("version")),
            _ => (parts.next()?, parts.next()?, parts.next()),
        };
        let version = version.unwrap_or_default().split('@').next()?;
        let entry = artifact(&format!("{group}:{name}"), version, line);
        (!group.is_empty()).then_some(Declared { unlocked: configuration == "classpath", ..entry })
    });
    entries.collect()
}

fn maven(lines: &Passage) -> Vec<Declared> {
    let tags = lines.iter().flat_map(|&(line, text)| text.split('<').map(move |tag| (line, tag)));
    let (mut all, mut properties) = (Vec::new(), HashMap::new());
    let (mut group, mut name, mut version) = ("", None, None);
    let (mut commented, mut excluding) = (false, false);
    for (line, piece) in tags {
        commented |= piece.starts_with("!--");
        let skipped = commented;
        commented &= !piece.contains("-->");
        let Some((tag, text)) = piece.split_once('>').filter(|_| !skipped) else { continue };
        match tag {
            "exclusions" | "/exclusions" | "configuration" | "/configuration" => {
                excluding = !tag.starts_with('/')
            }
            _ if excluding => {}
            "dependency" | "plugin" | "parent" => (group, name, version) = ("", None, None),
            "groupId" => group = text.trim(),
            "artifactId" => name = Some((line, text.trim())),
            "version" => version = Some((line, text.trim())),
            "/dependency" | "/plugin" | "/parent" => all.extend(
                name.take().map(|name| (group, name.1, version.take().unwrap_or((name.0, "")))),
            ),
            _ => drop(properties.insert(tag, (line, text.trim()))),
        }
    }
    let entries =
        all.into_iter().filter(|(group, ..)| !group.is_empty()).map(|(group, name, version)| {
            let property = version
                .1
                .strip_prefix("${")
                .and_then(|rest| properties.get(rest.strip_suffix('}')?));
            let (line, version) = property.copied().unwrap_or(version);
            artifact(&format!("{group}:{name}"), version, line)
        });
    entries.collect()
}

fn pubspec(lines: &Passage) -> Vec<Declared> {
    let entries = lines.iter().filter_map(|&(line, text)| {
        let (key, value) = uncommented(text, "#").split_once(':')?;
        Some((line, indent(key), key.trim(), unquoted(value)))
    });
    let entries: Vec<_> = entries.collect();
    let (mut all, mut section, mut next) = (Vec::new(), None, 0);
    while let Some(&(line, depth, name, range)) = entries.get(next) {
        next += 1;
        if depth == 0 {
            section = Some(name.ends_with("dependencies"));
            continue;
        }
        let nested = entries[next..].iter().take_while(|entry| entry.1 > depth).count();
        let field = |key: &str| {
            entries[next..next + nested].iter().find(|entry| entry.2 == key).map(|entry| entry.3)
        };
        let evident = depth == 2
            && (range.starts_with('^') || range == "any")
            && !["sdk", "flutter"].contains(&name);
        let cut_short = next + nested == entries.len() && lines[0].0 > 1 && range.is_empty();
        if section.unwrap_or(evident) && !cut_short {
            all.push(match field("git") {
                Some(url) => Declared::git(name, field("url").unwrap_or(url), field("ref"), line),
                None if field("path").or(field("sdk")).is_some() || range.starts_with('{') => {
                    Declared::local(name, line)
                }
                None => Declared::ranged(name, field("version").unwrap_or(range), "", line),
            });
        }
        next += nested;
    }
    all
}

fn ruby(lines: &Passage, call: &str) -> Vec<Declared> {
    let entries = lines.iter().enumerate().filter_map(|(index, &(line, text))| {
        let first = uncommented(text, "#")
            .trim_start()
            .strip_prefix(call)
            .filter(|rest| rest.starts_with([' ', '(']))?;
        let mut statement = first.to_owned();
        for (_, more) in lines[index + 1..].iter().take(6) {
            if statement.ends_with(',') {
                statement += uncommented(more, "#");
            }
        }
        let arguments: Vec<_> = literals(&statement).collect();
        let ((_, name), rest) = arguments.split_first()?;
        let option = |key: &str| {
            rest.iter()
                .find(|(before, _)| before.trim_end_matches([' ', ':', '=', '>']).ends_with(key))
                .map(|(_, value)| *value)
        };
        let range: Vec<_> = rest
            .iter()
            .take_while(|(before, _)| before.trim() == ",")
            .map(|(_, range)| *range)
            .collect();
        let computed =
            statement.split(',').nth(1).is_some_and(|second| !second.contains([':', '"', '\'']));
        Some(if ["path:", ":path", "podspec"].iter().any(|key| statement.contains(key)) {
            Declared::local(name, line)
        } else if let Some(url) = option("git").or(option("github")) {
            Declared::git(name, url, option("tag").or(option("ref")).or(option("commit")), line)
        } else {
            let entry = Declared::ranged(name, &range.join(","), "", line);
            Declared { floats: entry.floats && !computed, ..entry }
        })
    });
    entries.collect()
}
