//! What the repository says about a change: who calls it, what it uses, and how its neighbours are written.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::codebase::Passage;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Background {
    /// By the path of each changed file.
    pub files: BTreeMap<String, FileBackground>,
    /// Counted in the files beside the changed ones. One line each.
    pub habits: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileBackground {
    /// The lines of the innermost definition around each hunk, and the heading of each outer one.
    pub enclosing: Vec<RangeInclusive<u32>>,
    pub touched: Vec<Touched>,
    /// Files of the repository.
    pub imports: Vec<String>,
    pub imported_by: Vec<String>,
    /// `None` where none is expected, as for a test or a document, or where no repository could be searched.
    pub tests: Option<Vec<String>>,
    /// The other changed files that are best read with it, the closest first.
    pub kin: Vec<String>,
    /// The most telling first.
    pub related: Vec<Related>,
}

/// A definition that the change adds, removes or edits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Touched {
    /// With its owner, as in `Cart.total`.
    pub name: String,
    /// On one line. For a removed definition, as it was.
    pub signature: String,
    pub touch: Touch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Touch {
    Removed,
    NewSignature,
    Added,
    Edited,
}

/// Code from outside the hunks: of another file, changed or not, or of the same one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Related {
    pub relation: Relation,
    /// The name that ties it to the change. Empty for a neighbour.
    pub name: String,
    pub passage: Passage,
}

/// The most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    /// Uses a definition that is gone, or has a new signature.
    ExposedCaller,
    /// Defines what the changed lines use.
    Definition,
    /// Uses a definition whose body changed.
    Caller,
    Test,
    /// Shows how the files beside it are written.
    Neighbour,
}

impl Background {
    /// Takes out all that it says of the other paths.
    pub fn retain(&mut self, keeps: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| keeps(path));
        for file in self.files.values_mut() {
            file.related.retain(|related| keeps(&related.passage.path));
            let lists = [&mut file.imports, &mut file.imported_by, &mut file.kin];
            lists.into_iter().chain(&mut file.tests).for_each(|paths| paths.retain(|it| keeps(it)));
        }
    }
}
