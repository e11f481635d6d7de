//! Loads the work tree or the index, by way of a copy of the index.

use std::path::Path;
use std::{fs, io};

use conclave_core::change::{About, Change, Limits, Rules};
use conclave_core::diff::DiffError;

use crate::checkout::Checkout;
use crate::git::{Git, path_from, records};
use crate::objects::Objects;
use crate::sandbox::{self, Sandbox, copy_if_present};
use crate::snapshot::Snapshot;
use crate::{Loaded, RepoError, contents, lfs, nested, read_documents, read_settings, rules};

/// The settings that say how the files were checked out and which are ignored. None runs anything.
const CHECKOUT_SETTINGS: &str = "^core\\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode\
    |excludesfile|trustctime|checkstat|longpaths)$|^filter\\.lfs\\.";

/// Whether the untracked file at this path is no part of the work.
pub(crate) type IsAside<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Work {
    /// Staged, unstaged and untracked.
    All,
    Staged,
}

/// `head` is `None` before the first commit.
pub(crate) async fn load(
    checkout: &Checkout,
    sandbox: &Sandbox,
    work: Work,
    head: Option<&str>,
    is_aside: IsAside<'_>,
    limits: &Limits,
) -> Result<Loaded, RepoError> {
    let root = checkout.root.as_deref().ok_or(RepoError::NoWorkTree)?;
    copy_index(checkout, &sandbox.git_dir).map_err(RepoError::io("copy git's index"))?;
    let base = head.unwrap_or(sandbox.hash.empty_tree());
    let objects = Objects::open(sandbox)?;
    let (what, after, diff) = match work {
        Work::All => {
            let git =
                prepare_work_tree(checkout, sandbox, &objects, root, is_aside, limits).await?;
            let diff = sandbox::diff(&git, "diff-index", &[base], limits).await;
            ("uncommitted work", Snapshot::Folder(root), diff)
        }
        Work::Staged => {
            let sides = ["--cached", "--ita-invisible-in-index", base];
            let diff = sandbox::diff(&sandbox.git, "diff-index", &sides, limits).await;
            ("staged work", Snapshot::Index(&objects), diff)
        }
    };
    let (patch, files) = match diff {
        Err(RepoError::Diff(error)) if error.is_unmerged() => return Err(RepoError::Unmerged),
        diff => diff?,
    };
    let before = Snapshot::Commit(&objects, base);
    let mut change = Change {
        about: About { base: head.map(str::to_owned), ..About::default() },
        files,
        origin: head.map(|head| checkout.origin_at(head)),
        ..Change::default()
    };
    let paths = change.paths();
    let read = Rules {
        // Like the settings, these come from the working directory.
        documents: read_documents(root, limits).await?,
        nested: nested::in_work_tree(Some(checkout), root, &paths, limits).await?,
        ..rules::gather(before, read_settings(root, limits), &paths, limits).await?
    };
    change.rules = rules::with_unread(read, Snapshot::Folder(root), &paths).await?;
    contents::fill(&mut change, before, after, limits).await?;
    Ok(Loaded { patch, change, what: what.to_owned() })
}

fn copy_index(checkout: &Checkout, to: &Path) -> io::Result<()> {
    copy_if_present(&checkout.index, &to.join("index"))?;
    copy_if_present(&checkout.common_dir.join("info/exclude"), &to.join("info/exclude"))?;
    // A split index keeps most of its entries in these.
    for entry in fs::read_dir(&checkout.git_dir)? {
        let name = entry?.file_name();
        if name.as_encoded_bytes().starts_with(b"sharedindex.") {
            copy_if_present(&checkout.git_dir.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}

/// Points the sandbox at the work tree, with the untracked files entered in its index.
async fn prepare_work_tree(
    checkout: &Checkout,
    sandbox: &Sandbox,
    objects: &Objects,
    root: &Path,
    is_aside: IsAside<'_>,
    limits: &Limits,
) -> Result<Git, RepoError> {
    let settings = checkout.settings(CHECKOUT_SETTINGS).await?;
    let (core, lfs_filter): (Vec<_>, Vec<_>) =
        settings.iter().partition(|it| it.starts_with("core."));
    let git =
        core.into_iter().fold(sandbox.git.clone().in_work_tree(root), |git, it| git.setting(it));
    let listing = git.run(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
    // A name that ends in a slash is another repository.
    let mut untracked: Vec<_> = records(&listing).filter(|path| !path.ends_with(b"/")).collect();
    if untracked.len() > limits.files {
        return Err(DiffError::TooManyFiles { limit: limits.files }.into());
    }
    untracked.retain(|path| !is_aside(&root.join(path_from(path))));
    if !lfs_filter.is_empty() {
        lfs::pass_over_unchanged(&git, objects, root).await?;
    }
    if !untracked.is_empty() {
        // An entry with no file times never looks fresh, so git reads the file and ignores the id.
        // `git add --intent-to-add` would do the same, but it touches the borrowed objects.
        let label = format!("100644 {}\t", sandbox.hash.empty_blob());
        let entries: Vec<_> =
            untracked.iter().flat_map(|path| [label.as_bytes(), path, b"\0"]).collect();
        git.feed(&["update-index", "-z", "--index-info"], &entries.concat()).await?;
    }
    Ok(git)
}
