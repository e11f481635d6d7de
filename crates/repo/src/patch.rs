//! Loads a patch, borrowing from the working directory what provably belongs to it.

use std::path::Path;

use conclave_core::change::{Change, Limits, Rules};
use conclave_core::diff::{FileDiff, FileStatus, LineKind};

use crate::checkout::Checkout;
use crate::contents::{self, Room};
use crate::snapshot::Snapshot;
use crate::{Loaded, RepoError, message, nested, read_settings, rules, sandbox};

/// Needs no repository, and no git.
pub async fn load_patch(dir: &Path, patch: Vec<u8>, limits: &Limits) -> Result<Loaded, RepoError> {
    let (patch, files) = sandbox::parse(patch, limits).await?;
    let checkout = Checkout::find(dir).await.ok().filter(|checkout| checkout.root.is_some());
    let root = checkout.as_ref().and_then(|checkout| checkout.root.as_deref()).unwrap_or(dir);
    let folder = Snapshot::Folder(root);
    let mut change = Change {
        about: message::about(&patch),
        lockfiles: contents::lockfiles(&files, folder).await?,
        files,
        ..Change::default()
    };
    let mut room = Room::new(limits);
    let mut belongs = false;
    for file in contents::text_files(&change.files) {
        let (old, new) = both_sides(file, folder, room.for_one_file()).await?.unzip();
        belongs |= new.is_some() && !matches!(file.status, FileStatus::Added | FileStatus::Deleted);
        room.keep(&mut change.head, &file.path, new.filter(|_| contents::needs_head(file)));
        room.keep(&mut change.base, file.base_path(), old.filter(|_| contents::needs_base(file)));
    }
    if let Some(checkout) = checkout.as_ref().filter(|_| belongs) {
        change.origin = checkout.commit("HEAD").await?.map(|head| checkout.origin_at(&head));
    }
    let paths = change.paths();
    let read = Rules {
        nested: nested::in_work_tree(checkout.as_ref(), root, &paths, limits).await?,
        ..rules::gather(folder, read_settings(root, limits), &paths, limits).await?
    };
    change.rules = rules::with_unread(read, folder, &paths).await?;
    Ok(Loaded { patch, change, what: "the patch".to_owned() })
}

/// The file before and after, whether or not the patch has been applied to `folder`.
async fn both_sides(
    file: &FileDiff,
    folder: Snapshot<'_>,
    limit: usize,
) -> Result<Option<(String, String)>, RepoError> {
    let from_old = |old: String| file.apply(&old).map(|new| (old, new));
    let from_new = |new: String| file.revert(&new).map(|old| (old, new));
    match file.status {
        FileStatus::Added => return Ok(from_old(String::new())),
        FileStatus::Deleted => return Ok(from_new(String::new())),
        _ => {}
    }
    // A side that shows no line agrees with any file, and would let a patch read one by naming it.
    let shown = |absent| {
        file.lines().filter(|line| line.kind != absent && !line.text.trim().is_empty()).count()
    };
    let (old_shown, new_shown) = (shown(LineKind::Added), shown(LineKind::Deleted));
    let unapplied = match old_shown {
        0 => None,
        _ => folder.text(file.base_path(), limit).await?.and_then(from_old),
    };
    let applied = match new_shown {
        0 => None,
        _ => folder.text(&file.path, limit).await?.and_then(from_new),
    };
    // Both agree when one side is the start of the other. The longer proves more.
    let shrinks = file.count(LineKind::Deleted) > file.count(LineKind::Added);
    Ok(if shrinks { unapplied.or(applied) } else { applied.or(unapplied) })
}
