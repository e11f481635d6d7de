//! `conclave profile list` and `profile show`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use conclave_aggregator::render::printable;
use conclave_core::profile::{Folder, Library, Profile, profile_file};
use conclave_core::text::counted;
use serde_json::{Value, json};

use super::{config, table};
use crate::cli::ListFormat;
use crate::operator::Operator;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the built-in profiles and this repository's
    List {
        /// How to print the list
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: ListFormat,
    },
    /// Print a profile's YAML and its prompts
    Show {
        /// As `conclave profile list` gives it
        name: String,
        /// Write the files into this folder instead, such as .conclave/profiles/ours
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

pub(super) async fn run(
    args: Args,
    operator: impl Fn() -> anyhow::Result<Operator>,
) -> anyhow::Result<u8> {
    let root = config::root().await?;
    let documents = conclave_repo::read_documents(&root, &operator()?.limits()?).await?;
    let library = Library::new(&documents, &[]);
    match args.command {
        Command::List { format } => {
            let rows: Vec<_> = library.names().iter().map(|name| row(&library, name)).collect();
            table::print(&rows, format, "profiles")
        }
        Command::Show { name, out } => {
            let mut folder = library.folder(&name).ok_or_else(|| anyhow!(library.lacks(&name)))?;
            folder.files.sort_by_key(|(name, _)| name.to_ascii_lowercase().ends_with(".md"));
            match out {
                Some(out) => write(&folder, &out)?,
                None => show(&folder)?,
            }
            Ok(0)
        }
    }
}

fn row(library: &Library, name: &str) -> Value {
    let source = library.own_folder(name).map_or("built-in", |it| it.path.trim_end_matches('/'));
    let about = match library.load(name) {
        Some(Ok(profile)) => profile.about,
        _ => "It does not load: `conclave config check` says why.".to_owned(),
    };
    json!({"name": name, "source": source, "about": about})
}

fn show(folder: &Folder) -> anyhow::Result<()> {
    let section = |(name, text): &(&str, &str)| {
        let lines: Vec<_> = text.trim_end().lines().map(printable).collect();
        format!("==> {} <==\n{}\n", printable(name), lines.join("\n"))
    };
    terminal::print(&folder.files.iter().map(section).collect::<Vec<_>>().join("\n"))
}

fn write(folder: &Folder, out: &Path) -> anyhow::Result<()> {
    let main = out.join("profile.yml").to_string_lossy().replace('\\', "/");
    let name = main.rfind(".conclave/").and_then(|start| Some(profile_file(&main[start..])?.0));
    if let Some(name) = name.filter(|name| Profile::built_in(name).is_some()) {
        bail!("{name} is a built-in profile: give the folder a name of its own");
    }
    let mut paths = folder.files.iter().map(|(name, _)| out.join(name));
    if let Some(taken) = paths.find(|path| path.symlink_metadata().is_ok()) {
        bail!("{} is already there: remove it, or choose another folder", taken.display());
    }
    for (name, text) in &folder.files {
        let path = out.join(name);
        fs::create_dir_all(path.parent().unwrap_or(out))
            .and_then(|()| fs::File::create_new(&path))
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("{} cannot be written", path.display()))?;
    }
    let count = counted(folder.files.len(), "file");
    terminal::status("Wrote", &format!("{count} to {}.", out.display()));
    Ok(())
}
