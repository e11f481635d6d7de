//! The files that `--out` writes.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use conclave_aggregator::render::{Format, artifact, render, shortfall};
use conclave_core::profile::Layout;
use conclave_core::report::Report;

use crate::terminal;

/// In bytes, well within what a file system takes.
const LONGEST_ID: usize = 200;

/// Returns the paths that it wrote.
pub(crate) fn write(report: &Report, folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let json = artifact(report).map(|text| ("json", text));
    let files = json.into_iter().chain([("md", render(report, Format::Markdown, 0))]);
    let written = files.map(|(ending, text)| {
        let path = folder.join(format!("{}.pr-review.{ending}", name(report)));
        replace(folder, &path, &text).with_context(|| {
            format!(
                "{} cannot be written; give --out a folder that you can write to",
                path.display()
            )
        })?;
        if ending == "json" && report.layout == Layout::Table && shortfall(report).is_some() {
            terminal::warn(&format!(
                "The review is incomplete, and {} has no place to say so: `conclave validate` may \
                 pass it although blockers stand. The Markdown beside it says what is missing.",
                path.display()
            ));
        }
        Ok(path)
    });
    written.collect()
}

/// A contract's id comes from the change, and so must not lead out of the folder.
fn name(report: &Report) -> String {
    let contract = report.papers.contract.as_ref().map(|contract| &contract.id);
    let id = contract.filter(|id| !id.is_empty()).unwrap_or(&report.id.0);
    let letters = id.char_indices().take_while(|(start, _)| *start < LONGEST_ID);
    let is_safe = |start, next: char| next.is_alphanumeric() || start > 0 && "-_.".contains(next);
    letters.map(|(start, next)| if is_safe(start, next) { next } else { '_' }).collect()
}

/// A reader sees the old file or the new one, never a part.
fn replace(folder: &Path, path: &Path, text: &str) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    // The umask narrows this, as for any new file.
    let usual = Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use conclave_core::job::ReviewId;
    use conclave_core::papers::Contract;

    use super::*;

    #[test]
    fn files_are_named_for_the_contract_or_the_review_and_stay_in_the_folder() {
        let mut report = Report { id: ReviewId("r-1".into()), ..Report::default() };
        assert_eq!(name(&report), "r-1");
        for (id, expected) in [("SHOP-7", "SHOP-7"), ("../a/b", "_._a_b"), ("", "r-1")] {
            report.papers.contract = Some(Contract { id: id.into(), ..Contract::default() });
            assert_eq!(name(&report), expected);
        }
    }
}
