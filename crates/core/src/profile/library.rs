//! The profiles that a review can choose from: the built-in ones, a team's, and one that a caller brings.

use super::passes::MOST_PASSES;
use super::{FOLDERS, Profile, draft};
use crate::change::{Document, SettingsFile};
use crate::exclusion::Exclusions;
use crate::settings::yaml::{self, Node, Value};
use crate::settings::{self, Known, Problem, Reading, Settings, keys};

/// Where a repository keeps its profiles, one in each folder.
pub const PROFILES_FOLDER: &str = ".conclave/profiles/";
pub(super) const MAIN_FILES: [&str; 2] = ["profile.yml", "profile.yaml"];
pub(super) const MAIN_BYTES: usize = 1 << 20;
const MOST_PROFILES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct Library<'a> {
    pub(super) own: Vec<Folder<'a>>,
    brought: Option<Folder<'a>>,
    /// The texts that no model may read.
    pub(super) private: Vec<&'a str>,
    pub(super) is_unfetched: bool,
}

/// The files of one profile.
#[derive(Clone, Debug, Default)]
pub struct Folder<'a> {
    pub name: &'a str,
    /// With a closing `/`. Empty for one that is not the repository's.
    pub path: &'a str,
    /// Each name and text.
    pub files: Vec<(&'a str, &'a str)>,
}

impl<'a> Folder<'a> {
    /// The exact letter case comes first.
    pub(super) fn file(&self, name: &str) -> Option<(&'a str, &'a str)> {
        let alike = self.files.iter().filter(|(file, _)| file.eq_ignore_ascii_case(name));
        alike.min_by_key(|(file, _)| *file != name).copied()
    }

    pub(super) fn main(&self) -> Option<(&'a str, &'a str)> {
        MAIN_FILES.into_iter().find_map(|name| self.file(name))
    }

    /// Even a broken profile has these, so that its mistakes do not spread to the settings.
    fn pass_names(&self) -> Vec<String> {
        let main = self.main().filter(|(_, text)| text.len() <= MAIN_BYTES);
        let root = main.and_then(|(_, text)| yaml::parse(text).ok()?);
        let entries = match root.as_ref().and_then(|root| member(root, "passes")) {
            Some(Node { value: Value::List(entries), .. }) => entries,
            Some(entry) => std::slice::from_ref(entry),
            None => &[],
        };
        let names =
            entries.iter().filter_map(|entry| draft::lower_name(member(entry, "name")?).ok());
        names.take(MOST_PASSES).collect()
    }
}

impl<'a> Library<'a> {
    /// `documents` are the repository's, and `brought` are named as their own folder names them.
    pub fn new(documents: &'a [Document], brought: &'a [Document]) -> Self {
        let mut own: Vec<Folder> = Vec::new();
        for Document { path, text } in documents {
            let Some((name, file)) = profile_file(path) else { continue };
            let path = &path[..path.len() - file.len()];
            if let Some(folder) = own.iter_mut().rfind(|folder| folder.path == path) {
                folder.files.push((file, text));
            } else if own.len() < MOST_PROFILES {
                own.push(Folder { name, path, files: vec![(file, text)] });
            }
        }
        own.retain(|folder| folder.main().is_some());
        let files: Vec<_> = brought.iter().map(|it| (it.path.as_str(), it.text.as_str())).collect();
        let brought = (!files.is_empty()).then_some(Folder { name: "custom", path: "", files });
        Self { own, brought, ..Self::default() }
    }

    /// For a repository that is yet to be fetched, and may have profiles of any name.
    pub fn unfetched(brought: &'a [Document]) -> Self {
        Self { is_unfetched: true, ..Self::new(&[], brought) }
    }

    /// Refuses the profiles that would show a model a file under `ignore`, by whatever name.
    pub fn withhold(&mut self, documents: &'a [Document], settings: &Settings) {
        if documents.is_empty() || (settings.ignore.is_empty() && settings.ignore_layers.is_empty())
        {
            return;
        }
        let exclusions = Exclusions::new(settings, &[]);
        let private = documents.iter().filter(|document| exclusions.is_private(&document.path));
        let texts = private.map(|document| document.text.as_str());
        self.private.extend(texts.filter(|text| !text.trim().is_empty()));
    }

    /// The repository's.
    pub fn own(&self) -> &[Folder<'a>] {
        &self.own
    }

    /// The built-in ones come first.
    pub fn names(&self) -> Vec<&'a str> {
        let mut names: Vec<_> = FOLDERS.iter().map(|(name, _)| *name).collect();
        self.own.iter().for_each(|folder| draft::add(&mut names, folder.name));
        names
    }

    pub fn folder(&self, name: &str) -> Option<Folder<'a>> {
        self.own_folder(name).cloned().or_else(|| built_in_folder(name))
    }

    /// What to tell someone who asks for a profile that is not here.
    pub fn lacks(&self, name: &str) -> String {
        format!(
            "there is no profile {name:?}: choose from {}, or write {PROFILES_FOLDER}NAME/profile.yml",
            self.names().join(", ")
        )
    }

    /// `None` if there is no such profile.
    pub fn load(&self, name: &str) -> Option<Result<Profile, Vec<Problem>>> {
        self.load_for(name, &mut Vec::new())
    }

    /// `None` if the caller brought none. In an unfetched repository, `Err` is empty if it is too
    /// early to tell.
    pub fn load_brought(&self) -> Option<Result<Profile, Vec<Problem>>> {
        Some(self.read(self.brought.as_ref()?, &mut Vec::new()).map(|mut profile| {
            // An edited copy must not pass for the original.
            if Profile::built_in(&profile.name).is_some_and(|original| *original != profile) {
                profile.name += "-custom";
            }
            profile
        }))
    }

    pub fn read_settings(&self, file: &SettingsFile) -> Reading {
        self.with_known(|known| settings::read(file, known))
    }

    /// The same for many files, at little more than the cost of one.
    pub fn read_each(&self, files: &[SettingsFile]) -> Vec<Reading> {
        match files {
            [] => Vec::new(),
            _ => {
                self.with_known(|known| files.iter().map(|it| settings::read(it, known)).collect())
            }
        }
    }

    pub fn settings_schema(&self) -> serde_json::Value {
        self.with_known(settings::schema)
    }

    pub(crate) fn with_known<T>(&self, work: impl FnOnce(&Known) -> T) -> T {
        let built_in: Vec<_> =
            FOLDERS.iter().filter_map(|(name, _)| built_in_folder(name)).collect();
        let folders = built_in.iter().chain(&self.own).chain(&self.brought);
        let names: Vec<_> = folders.flat_map(Folder::pass_names).collect();
        let mut passes = Vec::new();
        names.iter().for_each(|name| draft::add(&mut passes, name.as_str()));
        work(&Known { profiles: &self.names(), passes: &passes, is_partial: self.is_unfetched })
    }

    pub fn own_folder(&self, name: &str) -> Option<&Folder<'a>> {
        let alike = self.own.iter().filter(|folder| keys::same(folder.name, name));
        alike.min_by_key(|folder| folder.name != name)
    }
}

/// The profile's name and the file's, if `path` is in one of a repository's profiles.
pub fn profile_file(path: &str) -> Option<(&str, &str)> {
    let (start, rest) = path.split_at_checked(PROFILES_FOLDER.len())?;
    rest.split_once('/').filter(|_| start.eq_ignore_ascii_case(PROFILES_FOLDER))
}

pub(super) fn built_in_folder(name: &str) -> Option<Folder<'static>> {
    let (name, files) = FOLDERS.iter().find(|(known, _)| keys::same(known, name))?;
    Some(Folder { name, path: "", files: files.to_vec() })
}

pub(super) fn member<'n>(map: &'n Node, name: &str) -> Option<&'n Node> {
    let Value::Map(pairs) = &map.value else { return None };
    let found = pairs.iter().find(|(key, _)| key.text().is_some_and(|key| keys::same(key, name)));
    found.map(|(_, value)| value)
}
