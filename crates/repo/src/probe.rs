//! Whether the git on `PATH` will do.

use std::path::Path;

use crate::RepoError;
use crate::git::Git;

const OLDEST: (u32, u32) = (2, 32);

/// Its version, or what is wrong and the cure.
pub async fn probe_git() -> Result<String, String> {
    let cure = format!("install git {}.{} or later, and put it on PATH", OLDEST.0, OLDEST.1);
    let said = match Git::new(Path::new("/"), |_| false).run(&["version"]).await {
        Ok(said) => said,
        Err(RepoError::NoGit(why)) => return Err(format!("git cannot be started ({why}): {cure}")),
        Err(error) => return Err(format!("{error}: {cure}")),
    };
    let said = String::from_utf8_lossy(&said);
    let version = said.strip_prefix("git version ").and_then(|it| it.split_whitespace().next());
    let version = version.unwrap_or_default();
    let mut numbers = version.split('.').map_while(|number| number.parse().ok());
    match numbers.next().zip(numbers.next()) {
        Some(found) if found >= OLDEST => Ok(version.into()),
        Some(_) => Err(format!("version {version} is too old: {cure}")),
        None => Err(format!("`git version` names no version: {cure}")),
    }
}
