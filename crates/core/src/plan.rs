//! The plan of a review: all that is settled before a model is asked anything.

use serde::{Deserialize, Serialize};

use crate::finding::Finding;
use crate::profile::Profile;
use crate::report::{ChangeSummary, Excluded, Unreviewed, Versions};
use crate::settings::Settings;

/// It holds its own copy of the profile and the settings, so an upgrade never changes a review under way.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub profile: Profile,
    pub settings: Settings,
    pub versions: Versions,
    pub change: ChangeSummary,
    pub draft: bool,
    /// The model that the bundles were sized for, where the planner knew it.
    pub model: Option<String>,
    /// The passes that the caller chose, if any were.
    pub chosen: Option<Vec<String>>,
    /// Whether any file is left for a model, once the exclusions and the passes that are off are taken out.
    pub readable: bool,
    /// Empty when no model is named.
    pub bundles: Vec<PlannedBundle>,
    pub excluded: Vec<Excluded>,
    /// What planning itself could not hand to a pass.
    pub unreviewed: Vec<Unreviewed>,
    /// What the deterministic checks found.
    pub checks: Vec<Finding>,
    pub advisories: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlannedBundle {
    pub paths: Vec<String>,
    pub passes: Vec<String>,
}

impl Plan {
    /// The caller's choice beats the settings.
    pub fn is_on(&self, pass: &str) -> bool {
        match &self.chosen {
            Some(chosen) => chosen.iter().any(|name| name == pass),
            None => self.settings.passes.get(pass).copied().unwrap_or(true),
        }
    }

    /// The bundles that go through `pass`, with their numbers.
    pub fn bundles_of<'a>(
        &'a self,
        pass: &'a str,
    ) -> impl Iterator<Item = (u32, &'a PlannedBundle)> {
        (0..)
            .zip(&self.bundles)
            .filter(move |(_, bundle)| bundle.passes.iter().any(|name| name == pass))
    }
}
