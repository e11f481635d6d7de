//! A policy as the audit log remembers it: one short text for each key.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Charter;

pub type Outline = BTreeMap<String, String>;

impl Charter {
    pub fn outline(&self) -> Outline {
        let (mut outline, mut names) = (Outline::new(), Vec::<String>::new());
        for (number, block) in (1..).zip(&self.0) {
            let is_taken = names.contains(&block.name);
            let name =
                if is_taken { format!("{} ({number})", block.name) } else { block.name.clone() };
            for (key, value) in block.written.as_object().into_iter().flatten() {
                let key = key.to_ascii_lowercase();
                match value.as_object() {
                    _ if key == "name" => {}
                    Some(table) => outline.extend(table.iter().map(|(inner, value)| {
                        let is_free = key == "defaults" || inner.eq_ignore_ascii_case("rules");
                        (format!("{name}: {key}.{inner}"), shown(value, is_free))
                    })),
                    None => drop(outline.insert(format!("{name}: {key}"), shown(value, false))),
                }
            }
            names.push(name);
        }
        outline.extend((!names.is_empty()).then(|| ("blocks".into(), names.join(", "))));
        outline
    }
}

/// Each key that differs, with what it was and what it is.
pub fn changes(before: &Outline, after: &Outline) -> Vec<(String, String)> {
    let keys: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let change = |key: &String| {
        let [was, is] = [before, after].map(|it| it.get(key).map_or("unset", String::as_str));
        (key.clone(), format!("{was} → {is}"))
    };
    keys.into_iter().filter(|key| before.get(*key) != after.get(*key)).map(change).collect()
}

/// Free text, such as a rule's pattern, may quote code or a secret, so only its hash is shown.
fn shown(value: &Value, is_free: bool) -> String {
    match value {
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ if is_free => format!("#{}", &blake3::hash(value.to_string().as_bytes()).to_hex()[..8]),
        Value::String(text) => text.clone(),
        _ => value.to_string(),
    }
}
