//! Says where each setting in force came from.

use serde::Serialize;
use serde_json::{Value, json};

use super::values::SEVERITIES;
use super::{Layer, Layers, keys};
use crate::finding::Severity;
use crate::profile::Profile;

const DEFAULT: &str = "the default";
const LISTS: [&str; 5] = ["ignore", "path_rules", "custom_rules", "suppressions", "label_profiles"];

/// A setting, or one entry of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Explained {
    pub key: String,
    pub value: Value,
    pub from: String,
    /// The block of the policy that keeps a repository from changing it.
    pub locked_by: Option<String>,
}

impl Layers<'_> {
    /// The profile that the settings choose for a change to the one file `path`, and where they do.
    pub fn profile_of(&self, path: &str) -> (String, String) {
        let paths = [path];
        let layers: Vec<&Layer> = self.charter.defaults().chain(self.touched(&paths)).collect();
        let settings = self.over(&paths);
        let changed = if path.is_empty() { &[][..] } else { &paths };
        let place = match settings.profile_rule(changed) {
            Some(rule) => {
                let has_it = |layer: &&&Layer| {
                    let mut own = layer.settings.path_rules.iter();
                    own.any(|it| it.profile.is_some() && layer.rooted(&it.pattern) == rule.pattern)
                };
                layers.iter().find(has_it).map(|layer| layer.place("path_rules"))
            }
            None => layers.iter().rfind(|it| it.sets("profile")).map(|it| it.place("profile")),
        };
        (settings.profile_for(&[], changed).into(), place.unwrap_or(DEFAULT.into()))
    }

    /// For a change to the one file `path`, reviewed under `profile`.
    pub fn explain(&self, path: &str, profile: &Profile) -> Vec<Explained> {
        let (paths, charter) = ([path], self.charter);
        let layers: Vec<&Layer> = charter.defaults().chain(self.touched(&paths)).collect();
        let settings = self.over(&paths);
        let in_force = json!(settings);
        let mut all = Vec::new();
        for key in keys::TOP {
            let locked_by = charter.locker(key).map(String::from);
            let row = |value, layer: Option<&&Layer>| Explained {
                key: (*key).into(),
                value: worded(key, value),
                from: layer.map_or(DEFAULT.into(), |layer| layer.place(key)),
                locked_by: locked_by.clone(),
            };
            if *key == "profile" {
                let (name, place) = self.profile_of(path);
                let is_used = name.eq_ignore_ascii_case(&profile.name);
                let from = if is_used { place } else { format!("in place of {name}") };
                all.push(Explained { from, ..row(json!(profile.name), None) });
            } else if *key == "passes" {
                all.extend(profile.passes.iter().map(|pass| {
                    let layer =
                        layers.iter().rfind(|it| it.settings.passes.contains_key(&pass.name));
                    let mut row = row(settings.is_on(&pass.name, Some(path)).into(), layer);
                    if let Some(block) = charter.mandator(&pass.name) {
                        (row.from, row.locked_by) = (block.into(), Some(block.into()));
                    }
                    Explained { key: format!("passes.{}", pass.name), ..row }
                }));
            } else if LISTS.contains(key) {
                let before = all.len();
                for layer in &layers {
                    let Value::Array(entries) = json!(layer.settings)[key].take() else { continue };
                    let is_replaced = |outer: &Explained| {
                        let id = outer.value["id"].as_str().unwrap_or_default();
                        let mut nearer = layer.settings.custom_rules.iter();
                        outer.key == "custom_rules"
                            && nearer.any(|it| it.id.eq_ignore_ascii_case(id))
                    };
                    all.retain(|outer| outer.key != *key || !is_replaced(outer));
                    all.extend(entries.into_iter().map(|entry| row(entry, Some(layer))));
                }
                all.extend((all.len() == before).then(|| row(json!([]), None)));
            } else {
                all.push(row(in_force[key].clone(), layers.iter().rfind(|it| it.sets(key))));
            }
        }
        all.extend(charter.explain());
        all
    }
}

impl Explained {
    /// What only the policy can set.
    pub(crate) fn of_policy(key: &str, value: impl Serialize, block: &str) -> Self {
        let value = worded(key, json!(value));
        Self { key: key.into(), value, from: block.into(), locked_by: Some(block.into()) }
    }
}

/// As a file would write it: a severity by its name, and an entry without its unset keys.
fn worded(key: &str, value: Value) -> Value {
    let is_set = |value: &Value| ![json!(null), json!(false), json!([])].contains(value);
    match (key, value) {
        (_, Value::Object(entry)) => {
            let set = entry.into_iter().filter(|(_, value)| is_set(value));
            set.map(|(key, value)| (key.clone(), worded(&key, value))).collect()
        }
        ("severity" | "severity_threshold" | "suppress_below", value) => {
            let is_it = |(_, severity): &&(&str, Severity)| json!(severity) == value;
            SEVERITIES.iter().find(is_it).map_or(value.clone(), |(name, _)| json!(name))
        }
        (_, value) => value,
    }
}
