//! Tells an unchanged Git LFS file from a changed one without running the LFS filter.

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::RepoError;
use crate::git::{Git, path_from, records};
use crate::objects::Objects;
use crate::snapshot::{Kind, locate};

const POINTER_BYTES: usize = 1024;

/// Once a file's times have changed, git compares its content with the pointer that stands for it,
/// and finds them different. This marks the files that still are what their pointers say.
pub(crate) async fn pass_over_unchanged(
    git: &Git,
    objects: &Objects,
    root: &Path,
) -> Result<(), RepoError> {
    let listing =
        git.run(&["ls-files", "-z", "--stage", "--modified", "--", ":(attr:filter=lfs)"]).await?;
    let mut unchanged = Vec::new();
    for record in records(&listing) {
        // `MODE ID STAGE\tPATH`
        let mut fields = record.splitn(4, |byte| b" \t".contains(byte)).skip(1);
        let (Some(id), Some(b"0"), Some(path)) = (fields.next(), fields.next(), fields.next())
        else {
            continue;
        };
        let pointer = objects.read(&String::from_utf8_lossy(id), POINTER_BYTES).await?;
        let (Ok(pointer), Some((Kind::File, file))) =
            (pointer.into_text(POINTER_BYTES), locate(root, path_from(path)))
        else {
            continue;
        };
        if let Ok(Ok(true)) = tokio::task::spawn_blocking(move || points_to(&pointer, &file)).await
        {
            unchanged.extend(path.iter().chain(b"\0"));
        }
    }
    if unchanged.is_empty() {
        return Ok(());
    }
    git.feed(&["update-index", "-z", "--assume-unchanged", "--stdin"], &unchanged).await
}

fn points_to(pointer: &str, file: &Path) -> io::Result<bool> {
    let says = |fact: String| pointer.lines().any(|line| line == fact);
    if !says(format!("size {}", file.metadata()?.len())) {
        return Ok(false);
    }
    let (mut reader, mut hasher) =
        (BufReader::with_capacity(1 << 16, std::fs::File::open(file)?), Sha256::new());
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    let digest: Vec<_> = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(says(format!("oid sha256:{}", digest.concat())))
}
