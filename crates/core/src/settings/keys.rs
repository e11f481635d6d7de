//! The known keys, and what an unknown one was probably meant to be.

use strsim::damerau_levenshtein as distance;

use super::problem::pasted;
use super::yaml::{Node, Value};

pub(crate) const TOP: &[&str] = &[
    "profile",
    "passes",
    "severity_threshold",
    "max_nits",
    "confidence_floor",
    "verify",
    "autonomous",
    "safety_rail_threshold",
    "action_override",
    "large_pr_threshold",
    "large_pr_strategy",
    "language",
    "ignore",
    "path_rules",
    "custom_rules",
    "suppressions",
    "label_profiles",
    "spec",
    "plan",
];
pub(super) const PATH_RULE: &[&str] =
    &["pattern", "skip_passes", "suppress_below", "elevate_security", "instructions", "profile"];
pub(super) const CUSTOM_RULE: &[&str] =
    &["id", "pattern", "severity", "message", "include", "exclude"];
pub(super) const SUPPRESSION: &[&str] = &["id", "paths", "message_pattern", "reason"];

const OPERATORS: &str = "model endpoint url host api token password credential provider proxy \
                         secret anthropic openai azure ollama llm";
const IGNORE_SYNONYMS: &str = "exclusion exclusions excluded skip skipped omit private deny \
                               block black hide hidden filter filters sensitive no dont never";
/// What people add to the word for ignoring, the longer forms first.
const IGNORE_AFFIXES: &str = "paths path files file patterns pattern globs glob directories dirs \
                              dir folders folder list review conclave send";

/// The word in `known` that `text` spells, in any letter case and with any joiner.
pub(crate) fn find<'a>(text: &str, known: &[&'a str]) -> Option<&'a str> {
    known.iter().copied().find(|word| same(text, word))
}

pub(crate) fn same(one: &str, other: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = char> {
        let kept = word.chars().filter(|next| !matches!(next, '_' | '-' | ' ' | '\u{fe0f}'));
        kept.map(|next| next.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

pub(super) fn nearest<'a>(text: &str, known: &[&'a str]) -> Option<&'a str> {
    let text = squash(text);
    known.iter().copied().min_by_key(|word| {
        let word = squash(word);
        let apart = distance(&text, &word);
        let related = text.len() > 3 && (word.contains(&text) || text.contains(&word));
        (apart > 2, !related, apart * 100 / text.len().max(word.len()).max(1))
    })
}

/// What to tell the author of an unknown key, and whether it casts doubt on `ignore`.
pub(super) fn advise(key: &str, value: &Node, known: &[&str]) -> (String, bool) {
    let at_top = known == TOP;
    let nearest = nearest(key, known).unwrap_or("ignore");
    let is_slip = distance(&squash(key), &squash(nearest)) <= 2;
    let for_ignore = means_ignore(key, value) && (at_top || !is_slip);
    let hides_ignore = holds_ignore(value);
    let advice = if let Some(cause) = pasted(key) {
        format!("it {cause}")
    } else if for_ignore && at_top {
        "did you mean `ignore`?".into()
    } else if for_ignore || hides_ignore {
        "`ignore`, the list of files to keep from models, belongs at the top level".into()
    } else if let Some(top) =
        find(key, TOP).or_else(|| top_key_within(value).filter(|_| at_top && !is_slip))
    {
        format!("`{top}` belongs at the top level")
    } else if is_slip {
        format!("did you mean `{nearest}`?")
    } else if is_operators(key) {
        "models, endpoints and credentials belong to the operator; remove it, and use the \
         environment or conclave.toml"
            .into()
    } else if at_top && lists_patterns(value) {
        "to keep files from models, list them under `ignore`".into()
    } else {
        format!("the nearest known key is `{nearest}`")
    };
    (advice, for_ignore || hides_ignore)
}

/// The same for a file that is not about `ignore`.
pub(super) fn suggest(key: &str, known: &[&str]) -> String {
    let nearest = nearest(key, known).unwrap_or_default();
    match pasted(key) {
        Some(cause) => format!("it {cause}"),
        None if distance(&squash(key), &squash(nearest)) <= 2 => {
            format!("did you mean `{nearest}`?")
        }
        None => format!("the nearest known key is `{nearest}`"),
    }
}

fn top_key_within(node: &Node) -> Option<&'static str> {
    let Value::Map(pairs) = &node.value else { return None };
    pairs.iter().find_map(|(key, _)| find(key.text()?, TOP))
}

fn lists_patterns(node: &Node) -> bool {
    let Value::List(items) = &node.value else { return false };
    items.iter().filter_map(Node::text).any(|text| text.contains(['/', '*']))
}

/// Whether something like `ignore` is among the keys at any depth.
pub(super) fn holds_ignore(node: &Node) -> bool {
    match &node.value {
        Value::List(items) => items.iter().any(holds_ignore),
        Value::Map(pairs) => pairs.iter().any(|(key, value)| {
            key.text().is_some_and(|key| means_ignore(key, value)) || holds_ignore(value)
        }),
        _ => false,
    }
}

fn means_ignore(key: &str, value: &Node) -> bool {
    let key = squash(key);
    let stem = IGNORE_AFFIXES.split(' ').fold(key.clone(), |key, affix| key.replace(affix, ""));
    let lists_paths = matches!(value.value, Value::List(_) | Value::Map(_))
        || value.text().is_some_and(|text| text.contains(['/', '*']));
    distance(&stem, "ignore") <= 2
        || distance(&stem, "exclude") <= 1
        || lists_paths && IGNORE_SYNONYMS.split(' ').any(|synonym| synonym == stem)
        || lists_paths && (key.contains("ignor") || key.contains("exclu"))
}

fn is_operators(key: &str) -> bool {
    let key = squash(key);
    key.ends_with("key") || OPERATORS.split(' ').any(|word| key.contains(word))
}

/// Lower-case letters and digits, few enough to compare cheaply.
fn squash(text: &str) -> String {
    text.chars().filter(|next| next.is_alphanumeric()).take(32).collect::<String>().to_lowercase()
}
