//! Finds the contract that a change names, and reads its front matter.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::{Contract, labelled};
use crate::change::About;
use crate::paths;
use crate::time::Time;

pub const CONTRACTS: &str = ".manifest/contracts";

const MAX_ID_BYTES: usize = 64;
/// They are written like ids, as in `UTF-8`.
const STANDARDS: [&str; 12] =
    ["aes", "bp", "cr", "cve", "cwe", "ghsa", "http", "iso", "pep", "rfc", "sha", "utf"];

/// What a change says of its contract. Files are matched against it, so no path is ever made from its words.
pub struct Mentions {
    /// From a line such as `Contract: X`.
    declared: Option<String>,
    /// The title, the description and the branch.
    texts: [String; 3],
    folded: [String; 3],
}

impl Mentions {
    pub fn of(about: &About) -> Self {
        let branch = about.head_branch.clone().unwrap_or_default();
        let texts = [about.title.clone(), about.description.clone(), branch];
        let declared = texts.iter().find_map(|text| labelled(text, "contract"));
        let declared = declared.map(|value| {
            let name = value.strip_prefix(CONTRACTS).map_or(value, |it| it.trim_matches('/'));
            stem(name).unwrap_or(name).to_owned()
        });
        let folded = texts.each_ref().map(|text| fold(text));
        Self { declared: declared.filter(|id| is_id(id)), texts, folded }
    }

    /// The id of the contract at `path`, if the change names it, after a rank that is lower for a likelier one.
    pub fn rank<'a>(&self, path: &'a str) -> Option<([usize; 3], &'a str)> {
        let id = stem(paths::file_name(path)).filter(|id| is_id(id))?;
        if !paths::folder(path).eq_ignore_ascii_case(CONTRACTS) {
            return None;
        }
        let wanted = fold(id);
        if self.declared.as_ref().is_some_and(|declared| fold(declared) == wanted) {
            return Some(([0; 3], id));
        }
        // `README` and `template` are words before they are ids.
        if !id.contains(|c: char| c.is_ascii_digit() || c == '-') {
            return None;
        }
        self.folded.iter().enumerate().find_map(|(index, text)| {
            let is_word = |at: &usize| {
                !text[..*at].ends_with(char::is_alphanumeric)
                    && !text[at + id.len()..].starts_with(char::is_alphanumeric)
            };
            let at = text.match_indices(&wanted).map(|(at, _)| at).find(is_word)?;
            Some(([index + 1, at, MAX_ID_BYTES - id.len()], id))
        })
    }

    /// The id by its look alone, for when no file matches.
    pub fn guess(&self) -> Option<String> {
        let [title, description, branch] = &self.texts;
        let in_branch = || first_key(branch, |key| key.len() <= 5 && !is_branch_kind(key));
        let in_capitals = |text| first_key(text, |key| key == key.to_ascii_uppercase());
        let found = || [title, description, branch].into_iter().find_map(|it| in_capitals(it));
        self.declared.clone().or_else(found).or_else(in_branch)
    }
}

fn is_branch_kind(word: &str) -> bool {
    ["bug", "feat", "fix", "issue", "patch", "pr"].contains(&word)
}

/// Such as `PAY-142`, or `SC-2026-001`.
fn first_key(text: &str, is_key: impl Fn(&str) -> bool) -> Option<String> {
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').find_map(|word| {
        let parts: Vec<&str> = word.split('-').take(MAX_ID_BYTES).collect();
        parts.iter().enumerate().find_map(|(at, key)| {
            let numbers = parts[at + 1..].iter().copied().take_while(is_number).count();
            let fits = numbers > 0
                && key.starts_with(|c: char| c.is_ascii_alphabetic())
                && is_key(key)
                && !STANDARDS.iter().any(|name| name.eq_ignore_ascii_case(key));
            fits.then(|| parts[at..=at + numbers].join("-").to_ascii_uppercase())
                .filter(|id| is_id(id))
        })
    })
}

fn fold(text: &str) -> String {
    text.to_ascii_lowercase().replace('_', "-")
}

fn stem(name: &str) -> Option<&str> {
    name.rsplit_once('.').filter(|(_, end)| end.eq_ignore_ascii_case("md")).map(|(stem, _)| stem)
}

/// An id also names the files that a report is written to.
fn is_id(text: &str) -> bool {
    text.len() <= MAX_ID_BYTES
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

impl Contract {
    /// With the mistake that kept the deadline from being read, if there is one.
    pub fn read(id: &str, text: &str) -> (Self, Option<String>) {
        let front = front_matter(text);
        let written = value(&front, "sladeadline");
        let deadline = written.and_then(deadline);
        let mistake = written.filter(|_| deadline.is_none()).map(|written| {
            let written: String = written.chars().take(60).collect();
            format!("its slaDeadline, {written:?}, is not a date: write it like 2026-03-31 or 2026-03-31T17:00+02:00")
        });
        let text_of = |key| value(&front, key).map(str::to_owned);
        let (slack_channel, slack_thread) = (text_of("slackchannel"), text_of("slackthreadts"));
        (Self { id: id.into(), deadline, slack_channel, slack_thread }, mistake)
    }
}

fn front_matter(text: &str) -> Vec<&str> {
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
    let mut lines = lines.filter(|line| !line.trim().is_empty());
    if lines.next().map(str::trim) != Some("---") {
        return Vec::new();
    }
    lines.take_while(|line| !matches!(line.trim_end(), "---" | "...")).collect()
}

/// By lines and not as YAML, which would take `#payments` for a comment, round a thread's timestamp,
/// and refuse the whole for a title with a colon in it.
fn value<'a>(front: &[&'a str], key: &str) -> Option<&'a str> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let found = front.iter().enumerate().filter_map(|(at, line)| {
        let (name, rest) = line.split_once(':')?;
        let name = name.trim().replace(['_', '-', ' ', '"', '\''], "");
        name.eq_ignore_ascii_case(key).then_some((indent(line), at, rest.trim()))
    });
    let (depth, at, mut rest) = found.min()?;
    if matches!(rest, "" | ">" | ">-" | "|" | "|-") {
        rest = front.get(at + 1).filter(|line| indent(line) > depth)?.trim();
    }
    const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];
    let value = match rest.strip_prefix(QUOTES) {
        Some(quoted) => quoted.split(QUOTES).next()?,
        None if rest.starts_with("# ") => "",
        None => rest.split(" #").next()?.split("\t#").next()?,
    };
    Some(value.trim()).filter(|it| !matches!(*it, "" | "~" | "#" | "null" | "Null" | "NULL"))
}

/// A time with no zone is in UTC, and a date lasts to its end.
fn deadline(written: &str) -> Option<Time> {
    let (mut moment, mut zone) = (written, TimeZone::UTC);
    if let Some((before, name)) = written.rsplit_once(' ')
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
    {
        moment = before.trim_end();
        if !["utc", "gmt", "z"].contains(&name.to_ascii_lowercase().as_str()) {
            zone = TimeZone::get(name).ok()?;
        }
    }
    let moment = moment.replace(" +", "+").replace(" -", "-");
    let (day, clock) = moment.split_once(['T', 't', ' ']).unwrap_or((&moment, ""));
    let [year, month, day] = day.split(['-', '/', '.']).collect::<Vec<_>>()[..] else {
        return None;
    };
    let date: Date = format!("{year}-{month:0>2}-{day:0>2}").parse().ok()?;
    let clock = match clock.trim() {
        "" => "23:59:59".to_owned(),
        clock if clock.find(':') == Some(1) => format!("0{clock}"),
        clock => clock.to_owned(),
    };
    let whole = format!("{date}T{clock}");
    let instant =
        whole.parse::<Timestamp>().or_else(|_| zone.to_timestamp(whole.parse::<DateTime>()?));
    Some(Time(instant.ok()?.as_millisecond()))
}
