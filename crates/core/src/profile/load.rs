//! From a profile's folder to a profile that has been checked.

use super::draft::{self, Draft, NAME, is_name};
use super::library::{Folder, Library, MAIN_BYTES, MAIN_FILES, built_in_folder, member};
use super::{DEFAULT, Profile, check, read};
use crate::settings::budget::Budget;
use crate::settings::problem::{Position, Problems, quoted};
use crate::settings::section::Section;
use crate::settings::yaml::{self, Node};
use crate::settings::{Problem, keys, values};

const LONGEST_CHAIN: usize = 8;

impl<'a> Library<'a> {
    /// `heirs` are the profiles that are waiting for this one.
    pub(super) fn load_for(
        &self,
        name: &str,
        heirs: &mut Vec<&'a str>,
    ) -> Option<Result<Profile, Vec<Problem>>> {
        let Some(folder) = self.own_folder(name) else {
            return Profile::built_in(name).cloned().map(Ok);
        };
        heirs.push(folder.name);
        Some(self.read(folder, heirs))
    }

    pub(super) fn read(
        &self,
        folder: &Folder<'a>,
        heirs: &mut Vec<&'a str>,
    ) -> Result<Profile, Vec<Problem>> {
        let path = format!("{}{}", folder.path, folder.main().map_or(MAIN_FILES[0], |main| main.0));
        let (problems, budget) = (Problems::of_profile(&path), Budget::default());
        let Some(root) = self.parse(folder, &problems) else { return Err(problems.finish()) };
        let Some(top) = Section::open("", &root, read::TOP, &problems, &budget) else {
            let message = "the file must hold `key: value` lines, with a space after the `:`";
            problems.add(Some(root.at), message.into(), false);
            return Err(problems.finish());
        };
        let parent = member(&root, "extends").filter(|node| !node.is_null());
        let mut profile = match parent.map(|node| (node, self.parent(node, heirs))) {
            None => defaults(folder),
            Some((_, Ok(parent))) => Profile { about: String::new(), ..parent? },
            Some((node, Err(fault))) => {
                problems.add(Some(node.at), format!("`extends` {fault}"), false);
                return Err(problems.finish());
            }
        };
        let written = top.get("name", draft::lower_name).filter(|_| folder.path.is_empty());
        profile.name = written.unwrap_or_else(|| folder.name.to_ascii_lowercase());
        let draft = Draft::new(folder, &self.private, &problems, parent.unwrap_or(&root).at);
        read::profile(&top, &draft, &mut profile);
        check::profile(&draft, &mut profile);
        if problems.count() == 0 && profile.passes.iter().all(|pass| pass.lists_only) {
            let message = "no pass reviews anything; add one to `passes`, or `extends: four-pass`";
            problems.add(Some(root.at), message.into(), false);
        }
        if problems.count() == 0 { Ok(profile) } else { Err(problems.finish()) }
    }

    fn parse(&self, folder: &Folder, problems: &Problems) -> Option<Node> {
        let (name, is_own) = (quoted(folder.name), !folder.path.is_empty());
        let is_twin =
            |other: &Folder| other.path != folder.path && keys::same(other.name, folder.name);
        let message = match folder.main() {
            None => "the file is missing; a profile's folder needs one".into(),
            _ if !is_name(folder.name) => format!("the folder {name} must have {NAME}; rename it"),
            _ if is_own && built_in_folder(folder.name).is_some() => format!(
                "{name} is a built-in profile; rename the folder, and use `extends` to build on it"
            ),
            _ if is_own && self.own.iter().any(is_twin) => {
                format!("another profile's name is spelt like {name}; rename one of the folders")
            }
            Some((_, text)) if self.private.contains(&text) => {
                "the file is under `ignore`, so no model may read it; take it out of `ignore`"
                    .into()
            }
            Some((_, text)) if text.len() > MAIN_BYTES => {
                "the file is past the limit of 1 MiB; shorten it".into()
            }
            Some((_, text)) => match yaml::parse(text) {
                Ok(Some(root)) => return Some(root),
                Ok(None) => "the file is empty, or cannot be read as text; give it `passes`".into(),
                Err(unreadable) => {
                    problems.add(Some(unreadable.at), unreadable.message, false);
                    return None;
                }
            },
        };
        problems.add(Some(Position { line: 1, column: 1 }), message, false);
        None
    }

    /// The outer error is this file's, and the inner ones are the parent's own.
    fn parent(
        &self,
        node: &Node,
        heirs: &mut Vec<&'a str>,
    ) -> Result<Result<Profile, Vec<Problem>>, String> {
        let name = match values::name(node, &self.names()) {
            Err(_) if self.is_unfetched && draft::name(node).is_ok() => return Ok(Err(Vec::new())),
            name => name?,
        };
        if let Some(start) = heirs.iter().position(|heir| *heir == name) {
            let cycle = heirs[start..].join(" -> ");
            return Err(format!(
                "goes round in a cycle ({cycle} -> {name}); extend another profile"
            ));
        }
        if heirs.len() > LONGEST_CHAIN {
            return Err(format!("makes a chain of more than {LONGEST_CHAIN} profiles; shorten it"));
        }
        self.load_for(&name, heirs).ok_or_else(|| self.lacks(&name))
    }
}

/// A built-in profile spells everything out, so that it loads alone.
fn defaults(folder: &Folder) -> Profile {
    if built_in_folder(folder.name).is_some() {
        return Profile::default();
    }
    let usual = Profile::built_in(DEFAULT).cloned().unwrap_or_default();
    Profile { instructions: usual.instructions, labels: usual.labels, ..Profile::default() }
}
