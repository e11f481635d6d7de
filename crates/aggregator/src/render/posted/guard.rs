//! Keeps a body from speaking to bots, which read its raw text and know nothing of code blocks.

const MARKER: &str = "<!-- conclave:";
const BROKEN_MARKER: &str = "<!--\u{200b} conclave:";

/// `markdown` with a zero-width space in each marker, and before each possible command.
pub(super) fn defused(markdown: &str) -> String {
    let markdown = markdown.replace(MARKER, BROKEN_MARKER);
    let lines = markdown.split('\n').map(|line| {
        let (indent, text) = line.split_at(line.len() - line.trim_start().len());
        let is_live = line.starts_with(['/', '@']) || is_command(line);
        format!("{indent}{}{text}", if is_live { "\u{200b}" } else { "" })
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Whether `code` may be posted exactly as it is.
pub(super) fn is_harmless(code: &str) -> bool {
    !code.contains(MARKER) && !code.lines().any(is_command)
}

/// Such as `/lgtm` or `@bot merge`, but not `// comment` or `@Override`.
fn is_command(line: &str) -> bool {
    let line = line.trim();
    if let Some(rest) = line.strip_prefix('/') {
        return rest.starts_with(char::is_alphanumeric);
    }
    line.strip_prefix('@').is_some_and(|rest| {
        let is_name = |next: char| next.is_alphanumeric() || "-_/[]:,".contains(next);
        rest.trim_start_matches(is_name).starts_with(char::is_whitespace)
    })
}
