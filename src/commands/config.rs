//! `conclave init`, `config check` and `config schema`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, anyhow, bail};
use conclave_core::change::{Limits, SettingsOrigin};
use conclave_core::paths::SETTINGS_FILES;
use conclave_core::profile::Library;
use conclave_core::settings;

use super::explain;
use crate::operator::Operator;
use crate::terminal;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Report every mistake in the settings
    Check {
        /// [default: this repository's .conclave.yml]
        file: Option<PathBuf>,
        /// The same as FILE
        #[arg(long, value_name = "FILE", conflicts_with = "file")]
        config: Option<PathBuf>,
    },
    /// Print each setting in force, and where it came from
    Explain(explain::Args),
    /// Print the JSON Schema of .conclave.yml, for editors
    Schema,
}

pub(super) async fn run(
    command: Command,
    operator: impl FnOnce() -> anyhow::Result<Operator>,
) -> anyhow::Result<u8> {
    match command {
        Command::Check { file, config } => check(file.or(config), &operator()?).await,
        Command::Explain(args) => explain::run(args, &operator()?).await,
        Command::Schema => schema().await,
    }
}

pub(super) async fn init(force: bool) -> anyhow::Result<u8> {
    let root = root().await?;
    if let Some(existing) =
        conclave_repo::read_settings(&root, &Limits::default()).filter(|_| !force)
    {
        bail!(
            "{} already holds this repository's settings: edit it, or pass --force",
            existing.path
        );
    }
    let path = root.join(SETTINGS_FILES[0]);
    // Removed first, so that a symbolic link is replaced and not written through.
    if force {
        let _ = std::fs::remove_file(&path);
    }
    std::fs::File::create_new(&path)
        .and_then(|mut file| file.write_all(settings::TEMPLATE.as_bytes()))
        .with_context(|| format!("{} cannot be written", path.display()))?;
    terminal::status(
        "Wrote",
        &format!("{}. Edit it, then run `conclave config check`.", path.display()),
    );
    Ok(0)
}

async fn check(file: Option<PathBuf>, operator: &Operator) -> anyhow::Result<u8> {
    let limits = operator.limits()?;
    let root = root().await?;
    let nested = match file {
        Some(_) => Vec::new(),
        None => conclave_repo::read_nested_settings(&root, &[], &limits).await?,
    };
    let file = match file {
        Some(path) => {
            Some(conclave_repo::read_settings_file(&path, SettingsOrigin::Chosen, &limits))
        }
        None => conclave_repo::read_settings(&root, &limits),
    };
    let own = file.iter().filter(|it| it.origin != SettingsOrigin::Chosen).chain(&nested);
    for path in conclave_repo::unread_settings(&root, own).await? {
        terminal::warn(&settings::unread_warning(&path));
    }
    let documents = conclave_repo::read_documents(&root, &limits).await?;
    let mut library = Library::new(&documents, &[]);
    let (mut sound, mut problems) = (Vec::new(), Vec::new());
    match file {
        None => terminal::print(
            "There is no .conclave.yml, so the defaults apply. `conclave init` writes one.",
        )?,
        Some(file) => {
            let reading = library.read_settings(&file);
            library.withhold(&documents, &reading.settings);
            problems = reading.problems;
            sound.extend(problems.is_empty().then_some(file.path));
        }
    }
    for (file, reading) in nested.iter().zip(library.read_each(&nested)) {
        sound.extend(reading.problems.is_empty().then(|| file.path.clone()));
        problems.extend(reading.problems);
    }
    for folder in library.own() {
        match library.load(folder.name) {
            Some(Err(found)) => {
                // A profile's mistakes are also those of the ones that extend it.
                let new: Vec<_> = found.into_iter().filter(|it| !problems.contains(it)).collect();
                problems.extend(new);
            }
            _ => sound.push(folder.path.trim_end_matches('/').to_owned()),
        }
    }
    for problem in &problems {
        terminal::error(&anyhow!("{}", conclave_checks::mask_text(&problem.to_string())));
    }
    for path in sound {
        terminal::print(&format!("{} is valid.", conclave_aggregator::render::printable(&path)))?;
    }
    Ok(u8::from(!problems.is_empty()))
}

async fn schema() -> anyhow::Result<u8> {
    let documents = conclave_repo::read_documents(&root().await?, &Limits::default()).await?;
    let schema = Library::new(&documents, &[]).settings_schema();
    terminal::print(&serde_json::to_string_pretty(&schema)?)?;
    Ok(0)
}

pub(super) async fn root() -> anyhow::Result<PathBuf> {
    Ok(conclave_repo::working_root(
        &std::env::current_dir().context("the working directory cannot be read")?,
    )
    .await)
}
