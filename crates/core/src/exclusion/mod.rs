//! Which changed files are kept from model passes, and why.
//!
//! A file's content never decides, since the author of a change could then hide it from review.

mod attributes;
mod ignored;
#[cfg(test)]
mod tests;

use crate::change::Document;
use crate::diff::{FileDiff, FileStatus};
use crate::glob::Globs;
use crate::paths;
use crate::settings::Settings;
use attributes::{Attribute, Attributes};
use ignored::Ignored;

#[derive(Clone, Debug)]
pub struct Exclusions {
    ignored: Ignored,
    /// Path rules for a vendor folder, which would do nothing if it were excluded.
    ruled_vendors: Globs,
    attributes: Attributes,
}

#[derive(Clone, Copy)]
enum Reason {
    Ignored,
    Submodule,
    Binary,
    Lockfile,
    Vendored,
    Minified,
    Generated,
    /// In `.gitattributes`.
    Marked(Attribute),
}

impl Exclusions {
    /// `attributes` are the base commit's `.gitattributes` files.
    pub fn new(settings: &Settings, attributes: &[Document]) -> Self {
        let patterns = settings.path_rules.iter().map(|rule| &rule.pattern);
        let names_vendor =
            |pattern: &&String| pattern.split('/').any(|part| ROOT_VENDORS.contains(&part));
        Self {
            ignored: Ignored::by(settings),
            ruled_vendors: Globs::checked(&patterns.filter(names_vendor).collect::<Vec<_>>()),
            attributes: Attributes::new(attributes),
        }
    }

    /// Whether `ignore` keeps the path from every model.
    pub fn is_private(&self, path: &str) -> bool {
        readings(path).any(|path| self.ignored.includes(path))
    }

    /// The same for a changed file, by either of its names.
    pub fn is_private_file(&self, file: &FileDiff) -> bool {
        self.is_private(&file.path) || self.is_private(file.base_path())
    }

    /// Whether the path would be private, if the policy did not protect it.
    pub fn is_unveiled(&self, path: &str) -> bool {
        self.ignored.is_protected(path)
            && self.ignored.by_repository(path)
            && !self.is_private(path)
    }

    /// Whether the file is kept from models by one of its names, though the policy protects the other.
    pub fn is_veiled_by_move(&self, file: &FileDiff) -> bool {
        let names = [file.path.as_str(), file.base_path()];
        names.iter().any(|path| self.is_private(path))
            && names.iter().any(|path| self.ignored.is_protected(path) && !self.is_private(path))
    }

    /// Whether only its content makes a file of source code binary, as one NUL byte does.
    pub fn is_unreadable_source(&self, file: &FileDiff) -> bool {
        file.binary
            && file.status != FileStatus::Deleted
            && paths::language(&file.path).is_some()
            && !self.is_private_file(file)
            && self.by_path(&file.path).is_none()
    }

    /// Starts with `ignore`, `binary`, `submodule`, `lockfile`, `generated`, `vendored` or `minified`.
    pub fn reason(&self, file: &FileDiff) -> Option<String> {
        self.of_file(file).map(|reason| reason.as_str().into())
    }

    /// Whether it is `.gitattributes` that keeps the file from model passes.
    pub fn is_marked(&self, file: &FileDiff) -> bool {
        matches!(self.of_file(file), Some(Reason::Marked(_)))
    }

    /// Why nobody is taken to have written the file at `path`, if so.
    pub fn by_path(&self, path: &str) -> Option<&'static str> {
        self.of_path(path).map(Reason::as_str)
    }

    fn of_file(&self, file: &FileDiff) -> Option<Reason> {
        if self.is_private_file(file) {
            Some(Reason::Ignored)
        } else if file.is_submodule() && file.old_mode.is_none_or(|mode| mode == GITLINK) {
            Some(Reason::Submodule)
        } else if file.binary {
            Some(Reason::Binary)
        } else {
            // Moving hand-written code to an excluded name does not hide the move's edits.
            self.of_path(file.base_path())?;
            self.of_path(&file.path)
        }
    }

    fn of_path(&self, path: &str) -> Option<Reason> {
        // The repository writes its attributes, so on a protected path they can only have a file read.
        let is_protected = self.ignored.is_protected(path);
        let attribute = |attribute, hides: bool| {
            self.attributes.get(attribute, path).filter(|value| !is_protected || *value != hides)
        };
        let (generated, vendored) =
            (attribute(Attribute::Generated, true), attribute(Attribute::Vendored, true));
        let may_be_generated = generated != Some(false);
        if may_be_generated && paths::is_lockfile(path) {
            Some(Reason::Lockfile)
        } else if generated == Some(true) {
            Some(Reason::Marked(Attribute::Generated))
        } else if vendored == Some(true) {
            Some(Reason::Marked(Attribute::Vendored))
        } else if attribute(Attribute::Diff, false) == Some(false) {
            Some(Reason::Marked(Attribute::Diff))
        } else if vendored.is_none() && is_vendored(path) && !self.ruled_vendors.matches(path) {
            Some(Reason::Vendored)
        } else if may_be_generated && MINIFIED.iter().any(|end| path.ends_with(end)) {
            Some(Reason::Minified)
        } else if may_be_generated && is_generated(path) {
            Some(Reason::Generated)
        } else {
            None
        }
    }
}

impl Reason {
    fn as_str(self) -> &'static str {
        match self {
            Self::Ignored => "ignore",
            Self::Submodule => "submodule",
            Self::Binary => "binary",
            Self::Lockfile => "lockfile",
            Self::Vendored => "vendored",
            Self::Minified => "minified",
            Self::Generated => "generated",
            Self::Marked(Attribute::Generated) => "generated (.gitattributes)",
            Self::Marked(Attribute::Vendored) => "vendored (.gitattributes)",
            Self::Marked(Attribute::Diff) => "binary (.gitattributes)",
        }
    }
}

const DEEPEST: usize = 32;
const GITLINK: u32 = 0o160_000;
const MINIFIED: [&str; 4] = [".min.js", ".min.mjs", ".min.cjs", ".min.css"];

/// Deeper in a tree these names are often hand-written code about sellers or integrations.
const ROOT_VENDORS: [&str; 5] = ["vendor", "third_party", "third-party", "thirdparty", "Pods"];

/// Folders that only a package manager fills, wherever they are.
const INSTALLED: [&str; 11] = [
    "node_modules/",
    "bower_components/",
    "site-packages/",
    "ios/Pods/",
    "Carthage/Checkouts/",
    ".yarn/releases/",
    ".yarn/plugins/",
    "vendor/bundle/",
    "vendor/github.com/",
    "vendor/golang.org/",
    "vendor/google.golang.org/",
];

const GENERATED_ENDINGS: [&str; 21] = [
    ".pb.go",
    ".pb.gw.go",
    ".pb.cc",
    ".pb.h",
    ".pb.swift",
    ".pb.dart",
    "_pb2.py",
    "_pb2.pyi",
    "_pb2_grpc.py",
    "_pb.js",
    "_pb.d.ts",
    "_generated.go",
    ".gen.go",
    ".g.dart",
    ".freezed.dart",
    ".g.cs",
    ".Designer.cs",
    ".js.map",
    ".mjs.map",
    ".css.map",
    ".d.ts.map",
];

/// A patch may name a file from outside the repository, whose root could then be any folder on the way.
fn readings(path: &str) -> impl Iterator<Item = &str> {
    let most = if path.starts_with('/') || path.starts_with("../") { DEEPEST } else { 0 };
    let tails = path.rmatch_indices('/').take(most).map(|(slash, _)| &path[slash + 1..]);
    std::iter::once(path).chain(tails)
}

fn is_vendored(path: &str) -> bool {
    path.split_once('/').is_some_and(|(root, _)| ROOT_VENDORS.contains(&root))
        || INSTALLED.iter().any(|folder| is_under(path, folder))
}

fn is_generated(path: &str) -> bool {
    let name = paths::file_name(path);
    // A root `dist` also holds hand-written packaging, so only a bundler's output counts.
    let is_bundled = [".js", ".mjs", ".cjs", ".css", ".d.ts"].iter().any(|end| name.ends_with(end));
    GENERATED_ENDINGS.iter().any(|end| name.ends_with(end))
        || name.contains(".generated.")
        || name.starts_with("zz_generated.")
        || is_under(path, "__generated__/")
        || (path.starts_with("dist/") && is_bundled)
}

fn is_under(path: &str, folder: &str) -> bool {
    path.match_indices(folder).any(|(start, _)| start == 0 || path[..start].ends_with('/'))
}
