//! The code around a change: where it is, and what a job may ask about it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::change::Document;
use crate::finding::Side;
use crate::pull_request::Repo;
use crate::settings::IgnoreLayers;

/// The most code that one answer holds.
pub const ANSWER_BYTES: usize = 64 << 10;

/// All the code that a review may read, and no more.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    /// `None` for a patch with no repository behind it.
    pub origin: Option<Origin>,
    /// Masked texts that lie over the origin's files. `None` takes a file away.
    pub overlay: BTreeMap<String, Option<String>>,
    /// Paths that are kept from every model, on both sides: `ignore`'s globs.
    pub ignore: Vec<String>,
    #[serde(skip_serializing_if = "IgnoreLayers::is_empty")]
    pub ignore_layers: IgnoreLayers,
    /// The same for single files, such as one that was moved out of an ignored folder.
    pub private: Vec<String>,
    /// They say what is generated or vendored, which a search passes over.
    pub attributes: Vec<Document>,
    /// The folders of the changed files. Of a giant repository, only the files nearest to them are searched.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub focus: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub place: Place,
    /// The commit before the change.
    pub base: String,
    /// The commit after it. Uncommitted work has none, and is the overlay over `base`.
    pub head: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// A checkout's folder of objects. Only a terminal's own review has one.
    Local { objects: PathBuf },
    /// `repo` is whose credentials fetch it, where a forge's do.
    Remote { url: String, repo: Option<Repo> },
}

/// How much of the code a job's tools can show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Nothing more, so no tool is offered.
    #[default]
    Bundle,
    SentFiles,
    Repository,
}

/// A read-only question about the code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lookup {
    Read {
        path: String,
        side: Side,
        first_line: Option<u32>,
        last_line: Option<u32>,
    },
    /// A regular expression, in the files that a glob matches.
    Search {
        pattern: String,
        glob: Option<String>,
    },
    Definition {
        name: String,
    },
    References {
        name: String,
    },
    /// Would the file parse as well as it does, with these lines replaced?
    Parses {
        path: String,
        first_line: u32,
        last_line: u32,
        replacement: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    /// `note` says what was left out, or that nothing matched.
    Code { passages: Vec<Passage>, note: Option<String> },
    /// `None` where the file is not at hand, or nothing here can parse it.
    Parses(Option<bool>),
    /// Written for the model: the cause, and what to ask instead.
    Refused(String),
}

/// Consecutive lines of a file, masked, each ending in a newline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    pub path: String,
    pub first_line: u32,
    pub text: String,
}
