//! The checks, through their public functions.

mod dependencies;
mod lines;
mod secrets;

use conclave_core::change::Change;
use conclave_core::diff::{FileDiff, Hunk, Line, LineKind};
use conclave_core::finding::Finding;

/// A bare patch. Each file is one hunk from line `start`, its lines marked with `+`, `-` or a space.
fn patch(start: u32, files: &[(&str, &str)]) -> Change {
    let line = |text: &str| match text.split_at_checked(1) {
        Some(("+", rest)) => Line(LineKind::Added, rest.into()),
        Some(("-", rest)) => Line(LineKind::Deleted, rest.into()),
        rest => Line(LineKind::Context, rest.unwrap_or_default().1.into()),
    };
    let files = files.iter().map(|(path, text)| {
        let lines = text.lines().map(line).collect();
        let hunk = Hunk { old_start: start, new_start: start, lines, heading: String::new() };
        FileDiff { path: (*path).into(), hunks: vec![hunk], ..FileDiff::default() }
    });
    Change { files: files.collect(), ..Change::default() }
}

/// A change whose hunks are whole files, with their contents.
fn whole(files: &[(&str, &str)]) -> Change {
    let mut change = patch(1, files);
    for file in &change.files {
        let lines = file.lines().filter(|line| line.new.is_some());
        change
            .head
            .insert(file.path.clone(), lines.map(|line| format!("{}\n", line.text)).collect());
    }
    change
}

fn added(text: &str) -> String {
    text.lines().map(|line| format!("+{line}\n")).collect()
}

/// Each finding as `rule:line`.
fn brief(findings: &[Finding]) -> String {
    let brief = |finding: &Finding| {
        format!("{}:{}", finding.rule.clone().unwrap_or_default(), finding.line_start.unwrap_or(0))
    };
    findings.iter().map(brief).collect::<Vec<_>>().join(" ")
}
