//! Loads the change that a command line names.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use conclave_core::change::{Change, Limits, SettingsOrigin};
use conclave_core::pull_request::Mention;
use conclave_proto::v1;
use conclave_repo::{Loaded, RepoError, Target};
use same_file::Handle;

use crate::cli::ChangeArgs;

pub(super) enum Named {
    Change(Box<Loaded>),
    PullRequest(Mention),
}

pub(super) async fn load(args: &ChangeArgs, limits: &Limits) -> anyhow::Result<Named> {
    let here = std::env::current_dir().context("the working directory cannot be read")?;
    let mut loaded = match (&args.diff, &args.target) {
        (Some(path), _) => {
            let patch = read_input(path.clone(), limits.diff_bytes).await?;
            conclave_repo::load_patch(&here, patch, limits).await.with_context(|| name(path))?
        }
        (None, Some(target)) => match (
            conclave_repo::load(&here, &Target::Revision(target.clone()), limits).await,
            Mention::parse(target),
        ) {
            // Git is asked first, since a commit's id or a branch's name can be all digits.
            (Err(RepoError::PullRequest(_) | RepoError::NotARepository(_)), Some(mention)) => {
                return Ok(Named::PullRequest(mention));
            }
            (loaded, _) => loaded?,
        },
        (None, None) if args.staged => conclave_repo::load(&here, &Target::Staged, limits).await?,
        (None, None) => conclave_repo::load_default(&here, own_files(args), limits).await?,
    };
    apply_flags(args, &mut loaded.change, limits);
    Ok(Named::Change(loaded.into()))
}

/// Tells the files that this command reads results from or writes to. Taken for uncommitted work, one would
/// be reviewed in place of the branch, and pass.
fn own_files(args: &ChangeArgs) -> impl Fn(&Path) -> bool + Sync {
    let results = args.sarif.iter().filter_map(|path| match path.as_os_str() == "-" {
        true => Handle::stdin().ok(),
        false => regular(path),
    });
    let outputs = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
    let own: Vec<_> = results.chain(outputs).collect();
    move |path| !path.is_symlink() && regular(path).is_some_and(|file| own.contains(&file))
}

/// To open a named pipe would wait for its writer.
fn regular(path: &Path) -> Option<Handle> {
    path.is_file().then(|| Handle::from_path(path).ok())?
}

pub(super) fn apply_flags(args: &ChangeArgs, change: &mut Change, limits: &Limits) {
    if let Some(path) = &args.config {
        change.rules.settings =
            Some(conclave_repo::read_settings_file(path, SettingsOrigin::Chosen, limits));
    }
    if let Some(title) = &args.title {
        change.about.title.clone_from(title);
    }
    if let Some(description) = &args.description {
        change.about.description.clone_from(description);
    }
}

/// The name that the `origin` remote gives the repository here.
pub(super) async fn repository() -> Option<String> {
    let (_, name) = conclave_repo::origin(&std::env::current_dir().ok()?).await?;
    conclave_core::access::repository_name(&name).ok()
}

/// The same, or else the name of the checkout's folder.
pub(super) async fn repository_or_folder(root: &Path) -> String {
    let folder = || Some(root.file_name()?.to_string_lossy().into_owned());
    repository().await.or_else(folder).unwrap_or_default()
}

/// The files that `--sarif` names, and the root that their absolute paths start from.
pub(super) async fn sarif(
    args: &ChangeArgs,
    limits: &Limits,
) -> anyhow::Result<(Vec<v1::File>, String)> {
    let mut files = Vec::new();
    for path in &args.sarif {
        let content = read_input(path.clone(), limits.diff_bytes).await?;
        ensure!(
            content.len() <= limits.diff_bytes,
            "{} is over the limit of {} bytes: lint only the changed files",
            name(path),
            limits.diff_bytes
        );
        files.push(v1::File { path: name(path), content });
    }
    if files.is_empty() {
        return Ok(Default::default());
    }
    Ok((files, conclave_repo::working_root(&std::env::current_dir()?).await.display().to_string()))
}

/// Reads one byte past the limit at most, which is enough to tell that it is over.
pub(super) async fn read_input(path: PathBuf, limit: usize) -> anyhow::Result<Vec<u8>> {
    let read = move || {
        let source: std::io::Result<Box<dyn Read>> = match path.as_os_str() == "-" {
            true => Ok(Box::new(std::io::stdin())),
            false => std::fs::File::open(&path).map(|file| Box::new(file) as _),
        };
        let mut patch = Vec::new();
        let read = source.and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut patch));
        read.map(|_| patch).with_context(|| format!("{} cannot be read", name(&path)))
    };
    tokio::task::spawn_blocking(read).await?
}

fn name(path: &Path) -> String {
    if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() }
}
