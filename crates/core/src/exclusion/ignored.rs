//! Which paths the policy, the root's `ignore` and each folder's keep from models.

use std::collections::HashMap;
use std::sync::OnceLock;

use crate::glob::Globs;
use crate::settings::Settings;

#[derive(Clone, Debug)]
pub(super) struct Ignored {
    policy: List,
    protected: Option<Globs>,
    /// By the folder with its closing `/`, which is empty for the root.
    folders: HashMap<String, List>,
}

/// Compiled when it is first needed, since a change meets few of a large repository's lists.
#[derive(Clone, Debug)]
struct List(Vec<String>, OnceLock<Option<Globs>>);

impl Ignored {
    pub(super) fn by(Settings { ignore, ignore_layers: layers, .. }: &Settings) -> Self {
        let list = |patterns: &Vec<String>| List(patterns.clone(), OnceLock::new());
        let nested = layers.folders.iter().map(|(folder, own)| (folder.clone(), list(own)));
        Self {
            policy: list(&layers.policy),
            protected: (!layers.protected.is_empty()).then(|| Globs::checked(&layers.protected)),
            folders: nested.chain([(String::new(), list(ignore))]).collect(),
        }
    }

    pub(super) fn includes(&self, path: &str) -> bool {
        self.policy.matches(path) || (self.by_repository(path) && !self.is_protected(path))
    }

    pub(super) fn is_protected(&self, path: &str) -> bool {
        self.protected.as_ref().is_some_and(|globs| globs.matches(path))
    }

    pub(super) fn by_repository(&self, path: &str) -> bool {
        let mut starts = [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1));
        starts.any(|at| self.folders.get(&path[..at]).is_some_and(|it| it.matches(&path[at..])))
    }
}

impl List {
    /// If the patterns do not compile, every file is private.
    fn matches(&self, path: &str) -> bool {
        let globs = || self.1.get_or_init(|| Globs::new(&self.0).ok()).as_ref();
        !self.0.is_empty() && globs().is_none_or(|globs| globs.matches(path))
    }
}
