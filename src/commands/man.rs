//! The man pages, written from the command line's own help.

use std::path::Path;

use anyhow::Context;
use clap::CommandFactory;

use crate::cli::Cli;
use crate::terminal;

pub(super) fn run(folder: &Path) -> anyhow::Result<u8> {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("{} cannot be written", folder.display()))?;
    terminal::status("Wrote", &format!("the man pages into {}", folder.display()));
    Ok(0)
}
