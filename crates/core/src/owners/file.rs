//! Reads CODEOWNERS as GitHub does, with globs, or as Gitea does, with regular expressions.

use std::collections::BTreeSet;
use std::fmt::Write;

use fancy_regex::RegexBuilder;

use super::Owners;
use crate::change::Document;

const MOST_OWNERS: usize = 50;
const NAME_BYTES: usize = 200;
const PATTERN_BYTES: usize = 1024;
/// What one change may cost, counted in looks at a path. The other weights are their cost in those.
const EFFORT: usize = 100_000_000;
const TO_COMPILE: usize = 10_000;
const TO_MATCH: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// The last line that matches holds, and one with no owner clears.
    Github,
    /// Every line that matches adds its owners.
    Gitea,
}

struct Rule {
    regex: String,
    /// Every path that it matches holds this, so most rules are never compiled.
    literal: String,
    is_negative: bool,
    teams: BTreeSet<String>,
}

impl Owners {
    /// The owners of `paths`, and a warning if any line could not be used.
    pub fn read(file: &Document, paths: &[&str]) -> (Self, Option<String>) {
        let text = file.text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines = text.split(['\n', '\r']).map(words).zip(1..);
        let lines: Vec<(Vec<&str>, usize)> = lines.filter(|(it, _)| !it.is_empty()).collect();
        let dialect = Dialect::of(&file.path, lines.iter().map(|(words, _)| words[0]));
        let (mut owners, mut open) = (Self::default(), paths.to_vec());
        let (mut skipped, mut effort) = (Vec::new(), 0);
        for (words, number) in lines.iter().rev() {
            if effort > EFFORT {
                let warning = format!(
                    "{} has too many rules for this change: those up to line {number} were not used.",
                    file.path
                );
                return (owners, Some(warning));
            }
            let read = Rule::read(words, dialect);
            let Some((matched, rule)) =
                read.and_then(|it| Some((it.among(&open, &mut effort)?, it)))
            else {
                skipped.push(*number);
                continue;
            };
            for path in matched.iter().filter(|_| !rule.teams.is_empty()) {
                let teams = owners.0.entry((*path).into()).or_default();
                teams.extend(rule.teams.iter().take(MOST_OWNERS - teams.len()).cloned());
            }
            if dialect == Dialect::Github && !matched.is_empty() {
                open.retain(|path| !matched.contains(path));
            }
        }
        let warning = skipped.last().map(|first| {
            let others = match skipped.len() - 1 {
                0 => String::new(),
                count => format!(", and {count} more"),
            };
            format!(
                "{}: skipped line {first}{others}. Write a pattern, then owners like @acme/team.",
                file.path
            )
        });
        (owners, warning)
    }
}

impl Dialect {
    /// Both forges read the root's file and that of `docs`, and a patch has no forge. So there the patterns tell.
    fn of<'a>(path: &str, patterns: impl Iterator<Item = &'a str>) -> Self {
        let vote = |pattern: &str| {
            let signs = ["/.*", "/.+", "\\.", "|", "]*", "]+"];
            let starts = [".*", ".+", "!.", "^"];
            let is_regex = signs.iter().any(|it| pattern.contains(it))
                || starts.iter().any(|it| pattern.starts_with(it));
            let is_glob = pattern.starts_with(['/', '*'])
                || pattern.ends_with('/')
                || pattern.replace(".*", "").contains('*');
            if is_regex { 1 } else { -i64::from(is_glob) }
        };
        match path.split_once('/').map(|(folder, _)| folder) {
            Some(".github") => Self::Github,
            Some(".gitea" | ".forgejo") => Self::Gitea,
            _ if patterns.map(vote).sum::<i64>() > 0 => Self::Gitea,
            _ => Self::Github,
        }
    }
}

impl Rule {
    fn read(words: &[&str], dialect: Dialect) -> Option<Self> {
        let (pattern, names) = words.split_first().filter(|(it, _)| it.len() <= PATTERN_BYTES)?;
        let names = names.iter().flat_map(|it| it.split([',', ';'])).filter(|it| !it.is_empty());
        let teams = names.map(|name| team(name, dialect)).collect::<Option<BTreeSet<_>>>()?;
        let (pattern, is_negative) =
            pattern.strip_prefix('!').map_or((*pattern, false), |rest| (rest, true));
        let (regex, literal) = match dialect {
            Dialect::Github if is_negative => return None,
            Dialect::Gitea if teams.is_empty() => return None,
            Dialect::Gitea if !pattern.starts_with('*') => from_regex(pattern),
            _ => from_glob(pattern),
        };
        Some(Self { regex, literal, is_negative, teams })
    }

    /// `None` if the pattern is broken, or runs away.
    fn among<'a>(&self, paths: &[&'a str], effort: &mut usize) -> Option<BTreeSet<&'a str>> {
        let is_likely = |path: &&str| self.is_negative || path.contains(&self.literal);
        let likely: Vec<&str> = paths.iter().copied().filter(is_likely).collect();
        let mut matched = BTreeSet::new();
        *effort += paths.len();
        if likely.is_empty() {
            return Some(matched);
        }
        *effort += TO_COMPILE + TO_MATCH * likely.len();
        let mut builder = RegexBuilder::new(&self.regex);
        let regex = builder.backtrack_limit(2_000).delegate_size_limit(1 << 20).build().ok()?;
        for path in likely {
            if regex.is_match(path).ok()? != self.is_negative {
                matched.insert(path);
            }
        }
        Some(matched)
    }
}

/// Those before any comment, with their backslashes.
fn words(line: &str) -> Vec<&str> {
    let mut is_escaped = false;
    let is_gap = |next: char| {
        let is_gap = !is_escaped && next.is_whitespace();
        is_escaped = !is_escaped && next == '\\';
        is_gap
    };
    let mut words = Vec::new();
    for word in line.split(is_gap).filter(|word| !word.is_empty()) {
        // A path may hold the sign, as `C#/` does, but no owner can.
        let comment = word.find('#').filter(|at| *at == 0 || !words.is_empty());
        words.extend(Some(&word[..comment.unwrap_or(word.len())]).filter(|it| !it.is_empty()));
        if comment.is_some() {
            break;
        }
    }
    words
}

/// `@user`, `@organisation/team` or an address. Gitea does without the `@`.
fn team(name: &str, dialect: Dialect) -> Option<String> {
    let is_allowed = |next: char| next.is_alphanumeric() || "@/._-+'".contains(next);
    let is_name = name.len() <= NAME_BYTES && name.chars().all(is_allowed) && !name.ends_with('@');
    match name.contains('@') {
        true if is_name => Some(name.to_lowercase()),
        false if is_name && dialect == Dialect::Gitea => Some(format!("@{}", name.to_lowercase())),
        _ => None,
    }
}

/// Gitea takes one layer of backslashes off before it compiles the rest.
fn from_regex(pattern: &str) -> (String, String) {
    let (mut letters, mut regex) = (pattern.trim_start_matches('/').chars(), String::new());
    while let Some(next) = letters.next() {
        regex.extend(if next == '\\' { letters.next() } else { Some(next) });
    }
    let is_plain = |next: &char| next.is_alphanumeric() || "/_-".contains(*next);
    let mut literal: String = regex.chars().take_while(is_plain).collect();
    // What follows may make the last letter optional.
    literal.pop();
    (format!("^{regex}$"), if regex.contains('|') { String::new() } else { literal })
}

/// As gitignore, but brackets are plain letters, and `docs/*` leaves out the folders in `docs`.
fn from_glob(pattern: &str) -> (String, String) {
    let body = pattern.trim_end_matches('/');
    let is_rooted = body.contains('/');
    let body = body.strip_prefix("./").unwrap_or(body).trim_start_matches('/');
    let mut regex = String::from(if is_rooted { "(?s)^" } else { "(?s)^(?:.*/)?" });
    let (mut rest, mut runs) = (body, vec![String::new()]);
    while let Some(mut next) = rest.chars().next() {
        let starts_part = body[..body.len() - rest.len()].chars().last().is_none_or(|it| it == '/');
        let wildcard = match next {
            '*' if starts_part && rest.starts_with("**/") => Some((3, "(?:.*/)?")),
            '*' if starts_part && rest == "**" => Some((2, ".+")),
            '*' => Some((1, "[^/]*")),
            '?' => Some((1, "[^/]")),
            _ => None,
        };
        if let Some((length, meaning)) = wildcard {
            regex.push_str(meaning);
            runs.push(String::new());
            rest = &rest[length..];
            continue;
        }
        if let ('\\', Some(escaped)) = (next, rest.chars().nth(1)) {
            (next, rest) = (escaped, &rest[1..]);
        }
        write!(regex, "\\x{{{:x}}}", u32::from(next)).ok();
        runs.last_mut().into_iter().for_each(|run| run.push(next));
        rest = &rest[next.len_utf8()..];
    }
    regex.push_str(match pattern {
        _ if body.is_empty() => "",
        _ if pattern.ends_with('/') => "/",
        _ if pattern.ends_with("/*") => "$",
        _ => "(?:/|$)",
    });
    (regex, runs.into_iter().max_by_key(String::len).unwrap_or_default())
}
