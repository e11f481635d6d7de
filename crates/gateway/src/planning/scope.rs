//! What code a review may read beside its bundles.

use conclave_core::change::{Change, MASK};
use conclave_core::codebase::{Reach, Scope};
use conclave_core::diff::FileStatus;
use conclave_core::exclusion::Exclusions;
use conclave_core::paths;
use conclave_core::settings::Settings;

/// `None` if there is nothing but the diff.
pub(super) fn of(change: &Change, settings: &Settings, exclusions: &Exclusions) -> Option<Scope> {
    let mut scope = Scope {
        origin: change.origin.clone(),
        ignore: settings.ignore.clone(),
        ignore_layers: settings.ignore_layers.clone(),
        attributes: change.rules.attributes.clone(),
        focus: change.paths().into_iter().map(|path| paths::folder(path).into()).collect(),
        ..Scope::default()
    };
    let unchanged = change.unchanged.iter().filter(|(path, _)| !exclusions.is_private(path));
    scope.overlay.extend(unchanged.map(|(path, text)| (path.clone(), Some(text.clone()))));
    let is_committed = change.origin.as_ref().is_some_and(|origin| origin.head.is_some());
    let renamed = change.files.iter().filter(|file| file.status == FileStatus::Renamed);
    scope.overlay.extend(renamed.filter(|_| !is_committed).map(|it| (it.base_path().into(), None)));
    for file in &change.files {
        let text = change.head.get(&file.path);
        if exclusions.is_private_file(file) {
            scope.private.extend([file.path.clone(), file.base_path().into()]);
            scope.overlay.remove(&file.path);
        } else if !is_committed || text.is_some_and(|text| text.contains(MASK)) {
            // Masking the whole change finds secrets that masking one file would not.
            scope.overlay.insert(file.path.clone(), text.cloned());
        }
    }
    (scope.origin.is_some() || scope.overlay.values().any(Option::is_some)).then_some(scope)
}

pub(super) fn reach(change: &Change) -> Reach {
    let is_more_than_hunks = |path: &String| {
        change.files.iter().any(|file| file.path == *path && file.status != FileStatus::Added)
    };
    if change.origin.is_some() {
        Reach::Repository
    } else if !change.unchanged.is_empty() || change.head.keys().any(is_more_than_hunks) {
        Reach::SentFiles
    } else {
        Reach::Bundle
    }
}
