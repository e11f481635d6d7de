//! Conflict markers, and characters that make code read differently from how it runs.

use conclave_core::diff::{FileDiff, FileStatus, LineKind};
use conclave_core::finding::Severity;
use conclave_core::paths::extension;

use crate::findings::{Findings, Place, Rule};

const CONFLICT: Rule =
    Rule { id: "conflict-marker", category: "left-over", severity: Severity::BLOCKER };
const BIDI: Rule = Rule { id: "bidi-control", category: "left-over", severity: Severity::CRITICAL };

const PROSE: &[&str] = &["md", "markdown", "mdx", "rst", "txt", "adoc", "tex", "csv", "tsv", "srt"];
const TRANSLATIONS: &[&str] =
    &["po", "pot", "xlf", "xliff", "arb", "strings", "stringsdict", "xcstrings", "ftl", "resx"];
const DATA: &[&str] = &["json", "yml", "yaml", "xml", "properties", "toml", "ini"];
const LOCALE_FOLDERS: &[&str] = &[
    "locale",
    "locales",
    "i18n",
    "l10n",
    "lang",
    "langs",
    "languages",
    "translations",
    "messages",
];

pub(crate) fn check(file: &FileDiff, findings: &mut Findings) {
    conflict_markers(file, findings);
    if !is_prose(&file.path) {
        bidi_controls(file, findings);
    }
}

/// One finding for each conflict. A row of `=` also underlines headings, so it never counts alone.
fn conflict_markers(file: &FileDiff, findings: &mut Findings) {
    // A new page about git may show a conflict in a code block. In an edited page it is real.
    let new_page = file.status == FileStatus::Added
        && matches!(extension(&file.path).as_str(), "md" | "markdown" | "mdx");
    let (mut reported, mut fenced) = (false, false);
    for line in file.lines() {
        let Some(number) = line.new else { continue };
        let opens = is_marker(line.text, "<<<<<<<");
        let closes = is_marker(line.text, ">>>>>>>");
        fenced ^= new_page && line.text.starts_with("```");
        reported &= !opens;
        let is_any = opens || closes || is_marker(line.text, "|||||||");
        if is_any && line.kind == LineKind::Added && !reported && !fenced {
            reported = true;
            let at = Place { file: &file.path, line: Some(number), quoted: &[line.text] };
            findings.add(CONFLICT, at, || {
                let body = "This line is a marker from an unfinished merge. Keep the right side \
                            of the conflict and delete all of its markers.";
                ("Resolve the merge conflict".into(), body.into())
            });
        }
        reported &= !closes;
    }
}

/// Git writes seven characters and a label. Without the label they may be a decoration.
fn is_marker(line: &str, marker: &str) -> bool {
    let label = line.strip_prefix(marker).and_then(|rest| rest.strip_prefix(' '));
    label.is_some_and(|label| {
        !label.trim().is_empty() && !label.trim_end().ends_with(['<', '>', '|'])
    })
}

fn bidi_controls(file: &FileDiff, findings: &mut Findings) {
    let is_control = |c: &char| matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    for (number, text) in file.added_lines().filter(|(_, text)| !text.is_ascii()) {
        let Some(control) = text.chars().find(is_control) else { continue };
        let at = Place { file: &file.path, line: Some(number), quoted: &[text] };
        findings.add(BIDI, at, || {
            let code = format!("U+{:04X}", u32::from(control));
            let body = format!(
                "{code} is invisible and reorders the text around it, so a reader sees other \
                 code than the compiler does. Delete it, or write it as an escape sequence."
            );
            (format!("Remove the bidirectional control character {code}"), body)
        });
    }
}

/// Text for people, where right-to-left languages need the controls.
fn is_prose(path: &str) -> bool {
    let extension = extension(path);
    let translated = path.split('/').any(|part| {
        LOCALE_FOLDERS.contains(&part)
            || part.starts_with("values-")
            || part.starts_with("messages_")
    });
    let is = |kinds: &[&str]| kinds.contains(&extension.as_str());
    let is_script = path.ends_with("CMakeLists.txt") || conclave_core::paths::is_manifest(path);
    (is(PROSE) && !is_script) || is(TRANSLATIONS) || (translated && is(DATA))
}
