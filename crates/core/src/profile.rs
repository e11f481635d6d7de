//! A profile is a way to review, as data: its passes, their order, its labels and its filters.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::finding::{Severity, Vocabulary};
use crate::settings::Known;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    /// What every pass is told first. In a profile's file, the name of the Markdown file that holds it.
    pub instructions: String,
    pub labels: Vocabulary,
    /// The confidence filter. With no rows, everything is kept.
    #[serde(default)]
    pub keep: Vec<Keep>,
    pub nits: Option<Nits>,
    pub verify: Option<Verify>,
    /// Each comes after the passes that it waits for.
    pub passes: Vec<Pass>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pass {
    pub name: String,
    pub id_prefix: String,
    /// The pass's own instructions. In a profile's file, the name of the Markdown file that holds them.
    pub prompt: String,
    pub categories: Vec<String>,
    /// The passes that must have ended, in success or error, before this one starts.
    pub after: Vec<String>,
    /// Those of them whose findings it is shown.
    pub sees: Vec<String>,
    pub cap: Option<Severity>,
    pub category_caps: BTreeMap<String, Severity>,
    /// More rows for the profile's confidence filter.
    pub keep: Vec<Keep>,
    /// Whether `elevate_security` raises its findings.
    pub elevated: bool,
    /// Whether it is told of known advisories.
    pub advisories: bool,
}

/// Keeps a finding that reaches both.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keep {
    pub confidence: f64,
    pub severity: Severity,
}

/// The pass whose findings are rationed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nits {
    pub pass: String,
    /// Labels that do not count against the ration.
    pub uncounted: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verify {
    /// In a profile's file, the name of the Markdown file that holds it.
    pub prompt: String,
    /// The least severity that is worth a second call.
    pub from: Severity,
}

macro_rules! folder {
    ($profile:literal: $($file:literal),+) => {
        &[$(($file, include_str!(concat!("../../../profiles/", $profile, "/", $file)))),+]
    };
}

type Folder = &'static [(&'static str, &'static str)];

const FOLDERS: [Folder; 1] = [
    folder!("four-pass": "profile.yml", "general.md", "architecture.md", "correctness.md", "security.md", "conventions.md", "verify.md"),
];

static BUILT_IN: LazyLock<Vec<Profile>> = LazyLock::new(|| {
    FOLDERS.iter().map(|folder| load(folder).expect("a test loads each built-in profile")).collect()
});

impl Profile {
    pub fn built_in(name: &str) -> Option<&'static Self> {
        BUILT_IN.iter().find(|profile| profile.name.eq_ignore_ascii_case(name))
    }

    /// The names that a repository's settings may use.
    pub fn known() -> Known<'static> {
        static PROFILES: LazyLock<Vec<&str>> =
            LazyLock::new(|| BUILT_IN.iter().map(|p| p.name.as_str()).collect());
        static PASSES: LazyLock<Vec<&str>> = LazyLock::new(|| {
            BUILT_IN.iter().flat_map(|p| &p.passes).map(|pass| pass.name.as_str()).collect()
        });
        Known { profiles: &PROFILES, passes: &PASSES }
    }

    pub fn pass(&self, name: &str) -> Option<&Pass> {
        self.passes.iter().find(|pass| pass.name == name)
    }

    pub(crate) fn is_nit_pass(&self, name: &str) -> bool {
        self.nits.as_ref().is_some_and(|nits| nits.pass == name)
    }
}

fn load(folder: Folder) -> Result<Profile, String> {
    let file = |name: &str| {
        let found = folder.iter().find(|(file, _)| *file == name);
        found.map(|(_, text)| text.trim().to_owned()).ok_or_else(|| format!("{name} is missing"))
    };
    let mut profile: Profile =
        serde_saphyr::from_str(&file("profile.yml")?).map_err(|error| error.to_string())?;
    profile.instructions = file(&profile.instructions)?;
    for pass in &mut profile.passes {
        pass.prompt = file(&pass.prompt)?;
    }
    if let Some(verify) = &mut profile.verify {
        verify.prompt = file(&verify.prompt)?;
    }
    Ok(profile)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_passes_wait_only_for_earlier_ones_and_see_only_what_they_wait_for() {
        for folder in FOLDERS {
            let profile = load(folder).unwrap();
            for (index, pass) in profile.passes.iter().enumerate() {
                assert!(
                    pass.after
                        .iter()
                        .all(|name| profile.passes[..index].iter().any(|p| p.name == *name))
                );
                assert!(pass.sees.iter().all(|name| pass.after.contains(name)));
            }
        }
    }
}
