//! Splits what a review costs among teams, with nothing lost to rounding.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::plan::Plan;

/// The weight of a line. Up to 16 owners divide it evenly.
const LINE: u64 = 720_720;

/// Each team's weight.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Shares(BTreeMap<String, u64>);

impl Shares {
    /// By the changed lines of the files that go to a model. A file's owners share it equally.
    pub fn of(plan: &Plan) -> Self {
        // Where all the earlier work is reused, only a rerun or a question costs anything.
        let is_any_read = plan.bundles.iter().any(|bundle| !bundle.passes.is_empty());
        let bundles = plan.bundles.iter().filter(|it| !is_any_read || !it.passes.is_empty());
        let read: HashSet<&String> = bundles.flat_map(|bundle| &bundle.paths).collect();
        let mut weights = BTreeMap::new();
        for file in plan.change.files.iter().filter(|it| read.is_empty() || read.contains(&it.path))
        {
            let lines = (file.added.unwrap_or(0) + file.deleted.unwrap_or(0)).max(1) as u64;
            let teams = plan.owners.of(&file.path);
            for team in &teams {
                *weights.entry((*team).into()).or_default() += lines * LINE / teams.len() as u64;
            }
        }
        Self(weights)
    }

    pub fn teams(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// In the order of the teams. The parts add up to `amount`, and each is within one of its exact share.
    /// `seed` moves the odd units about, or one team would be charged every single call.
    pub fn split(&self, amount: u64, seed: u64) -> Vec<u64> {
        let total = self.0.values().map(|it| u128::from(*it)).sum::<u128>().max(1);
        let offset = (u128::from(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * total) >> 64;
        let (mut weight, mut given) = (0, 0);
        let part = |own: &u64| {
            weight += u128::from(*own);
            let due = ((weight * u128::from(amount) + offset) / total) as u64;
            due - std::mem::replace(&mut given, due)
        };
        self.0.values().map(part).collect()
    }
}
