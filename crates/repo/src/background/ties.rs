//! Whether one file can see another, by its imports or its package.

use conclave_core::paths::{file_name, folder};

use super::imports::Import;
use super::languages::{Scoping, are_twins, is_index, is_under, scoping, segments};
use super::source::Source;
use super::tree::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tie {
    None,
    /// Through something that may pass it on, such as its package's index.
    Indirect,
    Package,
    Direct,
}

pub(super) fn tie(user: &Source<'_>, home: &Source<'_>) -> Tie {
    let imported = user.imports.iter().map(|import| tie_of(import, home)).max();
    let is_beside = folder(user.path()) == folder(home.path());
    let is_package = match (&user.namespace, &home.namespace, user.language) {
        (_, _, "Go") => is_beside,
        (Some(inner), Some(outer), "C#") => format!("{inner}.").starts_with(&format!("{outer}.")),
        (Some(one), Some(other), _) => one == other,
        _ => is_beside && scoping(user.language) == Scoping::Packaged,
    };
    let shared = if is_package { Tie::Package } else { Tie::None };
    if are_twins(user.path(), home.path()) {
        Tie::Direct
    } else {
        imported.unwrap_or(shared).max(shared)
    }
}

pub(super) fn tie_of(import: &Import<'_>, home: &Source<'_>) -> Tie {
    let path = home.path();
    if home.language != "Go" && home.namespace.as_ref() == Some(&import.written) {
        return Tie::Direct;
    }
    let ties = import.modules.iter().map(|module| match *module {
        Module::File(file) if file == path => Tie::Direct,
        Module::File(file) if are_twins(file, path) => {
            let is_mirrored = file_name(folder(file)) == file_name(folder(path));
            if is_mirrored { Tie::Direct } else { Tie::Package }
        }
        Module::Folder(package) if package == folder(path) => Tie::Direct,
        Module::File(file) if is_index(file) && is_under(path, folder(file)) => Tie::Indirect,
        Module::File(file) if is_under(path, file.trim_end_matches(".rs")) => Tie::Indirect,
        _ => Tie::None,
    });
    ties.max().unwrap_or_else(|| {
        // Another package of the workspace, by a name that ends like its folder's.
        let is_workspace =
            matches!(home.language, "Rust" | "JavaScript") && !import.written.starts_with('.');
        let scope = usize::from(import.written.starts_with('@'));
        let is_named = || {
            let package = segments(&import.written).into_iter().nth(scope).unwrap_or_default();
            segments(folder(path)).iter().take(2).any(|it| it.len() > 2 && package.ends_with(it))
        };
        if is_workspace && is_named() { Tie::Indirect } else { Tie::None }
    })
}
