//! `conclave validate`: holds a findings file to its schema, and says whether blockers are open.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use conclave_aggregator::render::{Tally, printable, validate};
use conclave_core::encoding;
use conclave_core::text::counted;

use crate::terminal;

/// In bytes.
const LARGEST: u64 = 64 << 20;

#[derive(Debug, clap::Args)]
#[command(after_help = "Exit codes: 0 valid, 2 valid with open blockers, 1 breaks the schema")]
pub(crate) struct Args {
    /// A JSON array of findings, such as ID.pr-review.json, or - for standard input
    file: PathBuf,
}

pub(super) fn run(Args { file }: Args) -> anyhow::Result<u8> {
    let is_piped = file == Path::new("-");
    let name = if is_piped { "standard input".into() } else { file.display().to_string() };
    let bytes =
        if is_piped { read(std::io::stdin()) } else { std::fs::File::open(&file).and_then(read) };
    let bytes = bytes.with_context(|| format!("{name} cannot be read"))?;
    ensure!(bytes.len() as u64 <= LARGEST, "{name} is over 64 MiB, too large for a findings file");
    let text = encoding::decode(&bytes);
    // Tools that add a byte-order mark may add a second, and DOS ends a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    ensure!(!text.trim().is_empty(), "{name} is empty; a file with no findings holds []");
    let json = serde_json::from_str(text).with_context(|| format!("{name} is not JSON"))?;
    let Tally { findings, open_blockers } = validate(&json)
        .map_err(|faults| anyhow!("{name} breaks the schema\n{}", faults.join("\n")))?;
    let blockers = match open_blockers.len() {
        0 => "no open blockers".into(),
        count => format!("{}: {}", counted(count, "open blocker"), open_blockers.join(", ")),
    };
    let (name, findings) = (printable(&name), counted(findings, "finding"));
    terminal::print(&format!("{name} is valid: {findings}, {blockers}"))?;
    Ok(if open_blockers.is_empty() { 0 } else { 2 })
}

fn read(source: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(LARGEST + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
