//! Quotes people's text, so that it cannot pass for a heading or a file of the prompt.

pub(super) fn quoted(text: &str) -> String {
    marked(lines(text.trim()))
}

/// Without its blank lines.
pub(super) fn quoted_tightly(text: &str) -> String {
    marked(lines(text).filter(|line| !line.trim().is_empty()))
}

/// Whether any reader could take it for the end of a line.
pub(super) fn breaks_line(c: char) -> bool {
    (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}')
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split(breaks_line))
}

fn marked<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.flat_map(|line| ["> ", line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_break_leads_out_of_a_quote() {
        for end in ["\n", "\r\n", "\r", "\u{b}", "\u{c}", "\u{1e}", "\u{85}", "\u{2028}"] {
            let text = format!("a\tb{end}{end}# c");
            assert_eq!(quoted(&text), "> a\tb\n> \n> # c\n", "{end:?}");
            assert_eq!(quoted_tightly(&text), "> a\tb\n> # c\n", "{end:?}");
        }
    }
}
