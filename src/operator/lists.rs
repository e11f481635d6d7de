//! Commands, headers and lists of models, as operators write them. A table or a list in the file arrives as JSON.

use std::collections::BTreeMap;

use secrecy::SecretString;
use serde_json::{Map, Value};

use super::tables::model_name;

/// A JSON list, or words apart by spaces, which quotes may join. Nothing is escaped or expanded.
pub(super) fn words(text: &str) -> Result<Vec<String>, &'static str> {
    if text.starts_with('[') {
        return serde_json::from_str(text)
            .or(Err(r#"expected a list such as ["program", "word"]"#));
    }
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for c in text.chars() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, '|' | ';' | '&' | '<' | '>' | '`' | '$') => {
                return Err(
                    "no shell reads it: put it in a script, or quote what is meant as text",
                );
            }
            (None, _) if c.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    quote.map_or(Ok(words), |_| Err("a quote is not closed"))
}

pub(super) fn headers(text: &str) -> Result<Vec<(String, SecretString)>, &'static str> {
    let pairs =
        pairs(text, &['\n'], ':').ok_or("expected `Name: value`, one a line, or a table")?;
    Ok(pairs.into_iter().map(|(name, value)| (name, value.into())).collect())
}

pub(super) fn pass_models(text: &str) -> Result<BTreeMap<String, String>, String> {
    let pairs = pairs(text, &[',', '\n'], '=')
        .filter(|pairs| pairs.iter().all(|(pass, _)| !pass.is_empty()))
        .ok_or("expected PASS=MODEL, such as security=anthropic/NAME,verify=openai/NAME")?;
    let mut models = BTreeMap::new();
    for (pass, model) in pairs {
        if pass.contains("model") && super::KEYS.contains(&pass.as_str()) {
            return Err(format!("{pass} is no pass: put it above the first table"));
        }
        if models.insert(pass.to_ascii_lowercase(), model_name(&model)?).is_some() {
            return Err(format!("{pass} is named twice"));
        }
    }
    Ok(models)
}

/// `none` is the empty list, since an empty value counts as not set.
pub(super) fn models(text: &str) -> Result<Vec<String>, String> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    let names = text.split(|c: char| c == ',' || c.is_whitespace());
    names.filter(|name| !name.is_empty()).map(model_name).collect()
}

fn pairs(text: &str, between: &[char], sign: char) -> Option<Vec<(String, String)>> {
    if text.starts_with('{') {
        let pair = |(name, value)| match value {
            Value::String(text) => Some((name, text)),
            Value::Number(_) | Value::Bool(_) => Some((name, value.to_string())),
            _ => None,
        };
        return serde_json::from_str::<Map<_, _>>(text).ok()?.into_iter().map(pair).collect();
    }
    let items = text.split(between).filter(|item| !item.trim().is_empty());
    items
        .map(|item| item.split_once(sign).map(|(name, it)| (name.trim().into(), it.trim().into())))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_split_without_a_shell() {
        let expected = ["get", "a b", "", "x=$y;", r"C:\z"];
        assert_eq!(words(r#"get  "a b" '' x='$y;' C:\z"#).unwrap(), expected);
        assert_eq!(words(r#"["get", "a b", "", "x=$y;", "C:\\z"]"#).unwrap(), expected);
        for text in ["get | jq .token", "get $HOME", "get 'a", "[1]"] {
            assert!(words(text).is_err(), "{text}");
        }
    }
}
