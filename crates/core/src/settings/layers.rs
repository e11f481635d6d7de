//! Lays the policy's defaults, the root's settings and each folder's over each other, the nearest last.

use std::collections::BTreeMap;

use super::{CustomRule, FolderSettings, Mandate, PathRule, Reading, Settings, Suppression};
use crate::change::SettingsFile;
use crate::paths;
use crate::policy::Charter;
use crate::profile::Library;

/// In a folder whose settings cannot be read, any file but those may be private.
const ALL_BUT_SETTINGS: [&str; 3] = ["*", "!/.conclave.yml", "!/.conclave.yaml"];

/// The settings of one file, or of one block of the policy.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layer {
    /// The file's path, or the block's name.
    pub(crate) source: String,
    /// With a closing `/`. Empty for the whole repository.
    pub(crate) folder: String,
    pub(crate) settings: Settings,
    /// The keys that it sets, each with its line.
    pub(crate) lines: BTreeMap<String, u32>,
    /// What the policy has taken out of it, and why.
    pub(super) overruled: Vec<String>,
    is_broken: bool,
}

/// All that can bear on a repository's files.
pub struct Layers<'a> {
    pub(super) charter: &'a Charter,
    /// A folder comes before those inside it.
    pub(super) files: Vec<Layer>,
}

impl Layer {
    /// The root's file, or one that a caller chose in its place.
    pub fn root(source: &str, Reading { settings, lines, .. }: Reading) -> Self {
        Self { source: source.into(), settings, lines, ..Self::default() }
    }

    pub fn nested(path: &str, reading: Reading) -> Self {
        let is_broken = reading.problems.iter().any(|problem| problem.may_leak);
        Self { folder: paths::folder_prefix(path), is_broken, ..Self::root(path, reading) }
    }

    pub(super) fn sets(&self, key: &str) -> bool {
        self.lines.contains_key(key)
    }

    /// A pattern of this layer, as the root would write it.
    pub(super) fn rooted(&self, pattern: &str) -> String {
        if self.folder.is_empty() {
            return pattern.into();
        }
        let (not, pattern) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
        let is_anchored = pattern.trim_end().trim_end_matches('/').contains('/');
        let depth = if is_anchored { "" } else { "**/" };
        format!("{not}{}{depth}{}", self.whole(), pattern.trim_start_matches('/'))
    }

    /// The same for a list, in which no pattern means every file.
    fn all_rooted(&self, patterns: &[String]) -> Vec<String> {
        match patterns {
            [] if !self.folder.is_empty() => vec![self.whole()],
            _ => patterns.iter().map(|pattern| self.rooted(pattern)).collect(),
        }
    }

    /// The pattern for every file below its folder.
    fn whole(&self) -> String {
        let escape =
            |next: char| "\\*?[]{},!".contains(next).then_some('\\').into_iter().chain([next]);
        ['/'].into_iter().chain(self.folder.chars().flat_map(escape)).collect()
    }
}

impl<'a> Layers<'a> {
    pub fn new(charter: &'a Charter, mut files: Vec<Layer>) -> Self {
        files.sort_by(|a, b| a.folder.cmp(&b.folder));
        let mut layers = Self { charter, files: Vec::new() };
        let policy = layers.of_policy();
        files.iter_mut().for_each(|file| file.restrain(charter, &policy));
        layers.files = files;
        layers
    }

    /// `check` is shown each reading with its folder, which is empty for the root's, and may refuse it.
    pub fn read<E>(
        charter: &'a Charter,
        library: &Library,
        root: Option<&SettingsFile>,
        nested: &[SettingsFile],
        mut check: impl FnMut(&SettingsFile, &str, Reading) -> Result<Reading, E>,
    ) -> Result<Self, E> {
        let mut files = vec![match root {
            Some(file) => Layer::root(&file.path, check(file, "", library.read_settings(file))?),
            None => Layer::default(),
        }];
        for (file, reading) in nested.iter().zip(library.read_each(nested)) {
            let reading = check(file, &paths::folder_prefix(&file.path), reading)?;
            files.push(Layer::nested(&file.path, reading));
        }
        Ok(Self::new(charter, files))
    }

    /// The settings for a change to `paths`. A key that is about a whole review counts only in a folder that holds them all.
    pub fn over(&self, paths: &[&str]) -> Settings {
        let mut settings = self.of_policy();
        let passes = self.charter.mandatory_passes();
        if !passes.is_empty() || settings.custom_rules.iter().any(|rule| rule.mandatory) {
            settings.mandate = Some(Mandate { passes, settings: settings.clone() }.into());
        }
        let holds_all = |layer: &Layer| paths.iter().all(|path| path.starts_with(&layer.folder));
        // Those that hold all come first, since each of the others lies inside them.
        for layer in self.touched(paths) {
            settings.add_lists(layer);
            if holds_all(layer) {
                settings.lay(layer);
                continue;
            }
            let outer = settings.nearest(Some(&layer.folder));
            let mut own = Settings {
                passes: outer.map_or(&settings.passes, |it| &it.passes).clone(),
                severity_threshold: settings.threshold(Some(&layer.folder)),
                confidence_floor: outer.map_or(settings.confidence_floor, |it| it.confidence_floor),
                ..Settings::default()
            };
            own.lay(layer);
            let Settings { passes, severity_threshold, confidence_floor, .. } = own;
            let folder = layer.folder.clone();
            settings.folders.push(FolderSettings {
                folder,
                passes,
                severity_threshold,
                confidence_floor,
            });
        }
        // A tool can read a folder that the change does not touch.
        for layer in &self.files {
            let ignore = match layer.is_broken {
                true => ALL_BUT_SETTINGS.map(Into::into).into(),
                false => layer.settings.ignore.clone(),
            };
            if layer.folder.is_empty() {
                settings.ignore = ignore;
            } else if !ignore.is_empty() {
                settings.ignore_layers.folders.insert(layer.folder.clone(), ignore);
            }
        }
        settings
    }

    /// What the files over `paths` ask for in vain.
    pub fn overruled(&self, paths: &[&str]) -> Vec<String> {
        self.touched(paths).flat_map(|layer| layer.overruled.clone()).collect()
    }

    pub(super) fn touched(&self, paths: &[&str]) -> impl Iterator<Item = &Layer> {
        self.files.iter().filter(|layer| {
            layer.folder.is_empty() || paths.iter().any(|path| path.starts_with(&layer.folder))
        })
    }

    fn of_policy(&self) -> Settings {
        let mut settings = Settings::default();
        for layer in self.charter.defaults() {
            settings.lay(layer);
            settings.add_lists(layer);
            settings.ignore_layers.policy.extend_from_slice(&layer.settings.ignore);
        }
        for (rule, _) in self.charter.mandatory_rules() {
            settings.custom_rules.retain(|other| !other.id.eq_ignore_ascii_case(&rule.id));
            settings.custom_rules.push(CustomRule { mandatory: true, ..rule.clone() });
        }
        for pass in self.charter.mandatory_passes() {
            settings.passes.remove(&pass);
        }
        settings.ignore_layers.protected = self.charter.protected();
        settings
    }
}

impl Settings {
    /// Takes the single values that `layer` sets.
    fn lay(&mut self, layer: &Layer) {
        macro_rules! take {
            ($($key:ident),+) => {
                $(if layer.sets(stringify!($key)) {
                    self.$key.clone_from(&layer.settings.$key);
                })+
            };
        }
        take!(profile, severity_threshold, max_nits, confidence_floor, verify, autonomous);
        take!(safety_rail_threshold, action_override, large_pr_threshold, large_pr_strategy);
        take!(language, spec, plan);
        self.passes.extend(layer.settings.passes.clone());
        self.label_profiles.splice(..0, layer.settings.label_profiles.clone());
    }

    fn add_lists(&mut self, layer: &Layer) {
        let Self { path_rules, custom_rules, suppressions, .. } = &layer.settings;
        let rooted =
            |rule: &PathRule| PathRule { pattern: layer.rooted(&rule.pattern), ..rule.clone() };
        self.path_rules.extend(path_rules.iter().map(rooted));
        let rooted =
            |it: &Suppression| Suppression { paths: layer.all_rooted(&it.paths), ..it.clone() };
        self.suppressions.extend(suppressions.iter().map(rooted));
        for rule in custom_rules {
            // Below its folder, it takes the place of an outer rule with its id.
            let is_namesake = |outer: &CustomRule| outer.id.eq_ignore_ascii_case(&rule.id);
            self.custom_rules.retain(|outer| !(layer.folder.is_empty() && is_namesake(outer)));
            for outer in self.custom_rules.iter_mut().filter(|outer| is_namesake(outer)) {
                outer.exclude.push(layer.whole());
            }
            self.custom_rules.push(CustomRule {
                include: layer.all_rooted(&rule.include),
                exclude: rule.exclude.iter().map(|pattern| layer.rooted(pattern)).collect(),
                ..rule.clone()
            });
        }
    }
}
