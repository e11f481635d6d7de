//! Reads changes, and the code around them, out of git.
//!
//! The user's repository is asked only where things are and what names mean (`checkout`). Diffs and
//! contents come from a throwaway repository that borrows its objects (`sandbox`), where none of the
//! user's configuration applies. A remote repository's objects come from a cached copy (`mirror`).

mod background;
mod checkout;
mod codebase;
mod contents;
mod documents;
mod error;
#[doc(hidden)]
pub mod fuzzing;
mod git;
mod history;
mod lfs;
mod message;
mod mirror;
mod nested;
mod objects;
mod papers;
mod patch;
mod probe;
mod remote;
mod rules;
mod sandbox;
mod snapshot;
mod target;
mod uncommitted;

use std::path::{Path, PathBuf};

use conclave_core::change::Change;

pub use crate::background::background;
use crate::checkout::Checkout;
pub use crate::codebase::{Access, Cache, Codebase, Outlines};
pub use crate::documents::{read_documents, read_profile_folder};
pub use crate::error::RepoError;
pub use crate::mirror::{FetchFailure, Mirrors, Wanted, check_revision};
pub use crate::nested::read_nested_settings;
pub use crate::papers::read_papers;
pub use crate::patch::load_patch;
pub use crate::probe::probe_git;
pub use crate::remote::{Credentials, Hosts, Remote, origin};
pub use crate::rules::{read_settings, read_settings_file, unread_settings};
pub use crate::target::{Target, load, load_default};

/// A change, ready to review.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    /// Parses to exactly `change.files`.
    pub patch: Vec<u8>,
    pub change: Change,
    /// What was chosen, in a few words: "uncommitted work", "main..feature".
    pub what: String,
}

/// The top of the work tree that holds `dir`, or else `dir`.
pub async fn working_root(dir: &Path) -> PathBuf {
    Checkout::find(dir)
        .await
        .ok()
        .and_then(|checkout| checkout.root)
        .unwrap_or_else(|| dir.to_owned())
}
