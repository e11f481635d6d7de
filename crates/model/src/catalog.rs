//! The built-in table of context sizes and prices.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::price::Price;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    pub context: Option<usize>,
    pub price: Option<Price>,
}

static TABLE: LazyLock<BTreeMap<String, Entry>> = LazyLock::new(|| {
    toml::from_str(include_str!("../models.toml")).expect("the built-in table is valid")
});

/// Looks past a gateway's prefix and a date, but never takes a neighbouring model's entry.
pub(crate) fn find(name: &str) -> Entry {
    let name = name.rsplit('/').next().unwrap_or(name);
    let is_it = |listed: &str| {
        name.strip_prefix(listed).is_some_and(|rest| rest.is_empty() || is_date(rest))
    };
    TABLE.iter().find(|(listed, _)| is_it(listed)).map(|(_, entry)| *entry).unwrap_or_default()
}

fn is_date(suffix: &str) -> bool {
    let digits = suffix.replace('-', "");
    suffix.starts_with("-20") && digits.len() == 8 && digits.bytes().all(|b| b.is_ascii_digit())
}
