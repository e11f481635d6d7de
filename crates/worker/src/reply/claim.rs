//! One entry of a reply, read for what the model meant and not yet checked against the code.

use conclave_core::finding::{Finding, Label, Side, Vocabulary};
use conclave_core::job::Brief;
use conclave_core::security::names_security;
use conclave_core::text::one_line;
use serde_json::Value;

use crate::text::{clean, clip, prose, without_escapes};

// Ours first, then the names that models use instead.
pub(super) const LABEL: [&str; 4] = ["label", "severity", "level", "priority"];
pub(super) const TITLE: [&str; 4] = ["title", "headline", "issue", "summary"];
pub(super) const BODY: [&str; 7] =
    ["body", "message", "description", "comment", "details", "explanation", "text"];
pub(super) const FILE: [&str; 5] = ["file", "path", "filepath", "filename", "location"];
const START: [&str; 5] = ["linestart", "startline", "line", "lines", "linenumber"];
const END: [&str; 3] = ["lineend", "endline", "line"];
const QUOTE: [&str; 4] = ["quote", "snippet", "codesnippet", "code"];

const TITLE_CHARS: usize = 80;
const BODY_BYTES: usize = 8_000;
const NAME_BYTES: usize = 60;
const PATH_BYTES: usize = 1_000;
const DEFAULT_CONFIDENCE: f64 = 0.7;

/// The place and the fix as the model gave them. The text is raw, to be compared with the code.
pub(crate) struct Claim<'a> {
    pub(crate) file: Option<&'a str>,
    pub(crate) side: Side,
    /// In order.
    pub(crate) lines: Option<(u32, u32)>,
    pub(crate) quote: Option<String>,
    pub(crate) suggestion: Option<String>,
}

impl<'a> Claim<'a> {
    pub(super) fn of(entry: &'a Value) -> Self {
        let side = text(entry, &["side"]).unwrap_or_default().trim().to_lowercase();
        let old = ["old", "left", "base", "before", "deleted", "removed"].contains(&side.as_str());
        let lines = |keys: &[&str]| keys.iter().find_map(|key| line_range(&entry[key]));
        let ends = [lines(&START), lines(&END)].into_iter().flatten();
        Self {
            file: text(entry, &FILE),
            side: if old { Side::Old } else { Side::New },
            lines: ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            quote: code(entry, &QUOTE),
            suggestion: code(entry, &["suggestion"]),
        }
    }
}

/// The entry as a finding, with clean text and the place that the model claims.
pub(super) fn finding(
    entry: &Value,
    claim: &Claim,
    label: Option<&Label>,
    brief: &Brief,
) -> Finding {
    let (title, body) = title_and_body(text(entry, &TITLE), text(entry, &BODY).or(entry.as_str()));
    let given = || LABEL.iter().map(|key| &entry[key]).find(|value| !value.is_null());
    let unknown = |value: &Value| {
        let word = value.as_str().map_or_else(|| value.to_string(), Into::into);
        prose(&one_line(&word), NAME_BYTES)
    };
    Finding {
        pass: brief.pass.clone(),
        label: label.map_or_else(|| given().map(unknown).unwrap_or_default(), |l| l.name.clone()),
        severity: label.map(|label| label.severity).unwrap_or_default(),
        category: text(entry, &["category"]).and_then(|word| category(word, &brief.categories)),
        file: claim.file.map(|file| prose(file, PATH_BYTES)),
        side: claim.side,
        line_start: claim.lines.map(|lines| lines.0),
        line_end: claim.lines.map(|lines| lines.1),
        quote: claim.quote.as_ref().map(|quote| clip(&clean(quote), BODY_BYTES)),
        title,
        body,
        suggestion: claim.suggestion.as_ref().map(|code| clip(&clean(code), BODY_BYTES)),
        confidence: confidence(&entry["confidence"]).unwrap_or(DEFAULT_CONFIDENCE),
        ..Finding::default()
    }
}

/// One of the profile's own names, under any key, beats an alias or a name that is dressed up.
pub(super) fn label<'v>(entry: &Value, vocabulary: &'v Vocabulary) -> Option<&'v Label> {
    let given = || LABEL.iter().filter_map(|key| entry[key].as_str());
    let named = |word| vocabulary.find(word).filter(|label| label.name.eq_ignore_ascii_case(word));
    let dressed = |text: &str| {
        let text = without_escapes(text);
        let words: Vec<_> = words_of(&text).take(4).collect();
        [&text, &words.join("-"), *words.first().unwrap_or(&"")]
            .into_iter()
            .find_map(|word| vocabulary.find(word))
    };
    let drawn = || marks(entry, vocabulary).into_iter().find(|label| is_symbol(label));
    given().find_map(named).or_else(drawn).or_else(|| given().find_map(dressed))
}

/// Every label that the entry gives itself by name, most severe first. There should be one.
pub(super) fn marks<'v>(entry: &Value, vocabulary: &'v Vocabulary) -> Vec<&'v Label> {
    let given = LABEL.iter().map(|key| &entry[key]).find(|value| !value.is_null());
    let given = given.map(Value::to_string).unwrap_or_default().to_lowercase();
    let words = || given.split(|c: char| !c.is_alphanumeric() && c != '-');
    let is_given = |label: &&Label| match is_symbol(label) {
        true => given.contains(&label.name),
        false => words().any(|word| word.eq_ignore_ascii_case(&label.name)),
    };
    vocabulary.0.iter().filter(is_given).collect()
}

fn is_symbol(label: &Label) -> bool {
    !label.name.contains(|c: char| c.is_alphanumeric() || c.is_ascii())
}

pub(super) fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether the text is one of the ways in which models write "nothing".
pub(super) fn is_blank(text: &str) -> bool {
    ["", "null", "none", "n/a"].iter().any(|blank| text.trim().eq_ignore_ascii_case(blank))
}

pub(super) fn text<'a>(entry: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().filter_map(|key| entry[key].as_str()).find(|text| !is_blank(text))
}

/// Code comes as a string or as a list of lines.
fn code(entry: &Value, keys: &[&str]) -> Option<String> {
    text(entry, keys).map(Into::into).or_else(|| {
        let lines = keys.iter().find_map(|key| entry[key].as_array())?;
        let code = lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n");
        (!is_blank(&code)).then_some(code)
    })
}

/// What does not fit in the title moves to the body.
fn title_and_body(title: Option<&str>, body: Option<&str>) -> (String, String) {
    let mut body = prose(body.unwrap_or_default(), BODY_BYTES);
    let given = one_line(&prose(title.unwrap_or_default(), BODY_BYTES));
    let opening = || body.lines().next().and_then(|line| line.split(". ").next()).map(one_line);
    let title = if given.is_empty() { opening().unwrap_or_default() } else { given.clone() };
    if title.chars().count() <= TITLE_CHARS {
        return (title, body);
    }
    if !given.is_empty() && !body.contains(&given) {
        body = format!("{given}\n\n{body}").trim_end().to_owned();
    }
    let start: String = title.chars().take(TITLE_CHARS - 1).collect();
    let whole_words = start.rsplit_once(' ').map(|s| s.0).filter(|s| s.len() > start.len() / 2);
    (format!("{}…", whole_words.unwrap_or(&start)), body)
}

/// In kebab case, and spelt as the pass spells it: rules such as the cap on missing tests go by it.
fn category(word: &str, known: &[String]) -> Option<String> {
    let word = prose(word, NAME_BYTES).to_lowercase();
    let kebab = words_of(&word).collect::<Vec<_>>().join("-");
    let stem =
        |name: &str| name.replace('-', "").replace('z', "s").trim_end_matches('s').to_owned();
    let listed = known.iter().find(|name| stem(name) == stem(&kebab));
    // A release gate holds security issues for triage, so a kind of one must not pass for something else.
    let is_security = names_security(&word);
    let listed = listed.or(known.iter().find(|name| is_security && *name == "security"));
    listed.cloned().or((!kebab.is_empty()).then_some(kebab))
}

/// Reads `12`, `12.0`, `"L12"`, `"12-14"` and `[12, 14]`. Models write 0 or -1 for no line.
fn line_range(value: &Value) -> Option<(u32, u32)> {
    let range = |number: f64| (number >= 1.0).then_some((number as u32, number as u32));
    let widen = |a: (u32, u32), b: (u32, u32)| (a.0.min(b.0), a.1.max(b.1));
    match value {
        Value::Number(number) => range(number.as_f64()?),
        Value::String(text) => match text.trim().parse() {
            Ok(number) => range(number),
            Err(_) => {
                let numbers =
                    text.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok());
                numbers.filter_map(range).reduce(widen)
            }
        },
        Value::Array(items) => items.iter().filter_map(line_range).reduce(widen),
        _ => None,
    }
}

fn confidence(value: &Value) -> Option<f64> {
    let text = value.as_str().unwrap_or_default().trim().to_lowercase();
    let number = match text.as_str() {
        "certain" | "very high" => 1.0,
        "high" => 0.9,
        "medium" | "moderate" | "likely" => 0.7,
        "low" => 0.5,
        "very low" => 0.3,
        _ if let Some(percent) = text.strip_suffix('%') => {
            percent.trim().parse::<f64>().ok()? / 100.0
        }
        _ => match value.as_f64().or_else(|| text.replace(',', ".").parse().ok())? {
            number if number > 10.0 => number / 100.0,
            // The scale could be to 5 or to 10, and a guess that is too low would hide the finding.
            number if number >= 2.0 => (number / 10.0).max(DEFAULT_CONFIDENCE),
            number => number,
        },
    };
    (number >= 0.0).then(|| number.min(1.0))
}
