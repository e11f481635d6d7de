//! As much of Markdown as a catalog needs: headings, code blocks and comments, line by line.

pub(super) enum Line<'a> {
    /// With its level, from 1.
    Heading(usize, String),
    Prose(String),
    /// In a code block, or one of its fences.
    Code(&'a str),
}

/// Below every real heading.
pub(super) const BOLD_LEVEL: usize = 7;

/// Whatever ends them.
pub(super) fn split(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

/// The lines with their numbers, and the line of a code block or comment that never ends.
pub(super) fn lines(text: &str) -> (Vec<(usize, Line<'_>)>, Option<usize>) {
    let mut lines = Vec::new();
    let (mut fence, mut comment) = (None::<(usize, &str)>, None);
    for (number, raw) in (1..).zip(split(text)) {
        let trimmed = raw.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if let Some((_, opening)) = fence {
            if fence_of(trimmed).is_some_and(|run| run == trimmed && run.starts_with(opening)) {
                fence = None;
            }
            lines.push((number, Line::Code(raw)));
        } else if comment.is_some() || trimmed.starts_with("<!--") {
            comment = comment.or(Some(number)).filter(|_| !trimmed.contains("-->"));
        } else if let Some(opening) = fence_of(trimmed.trim_start_matches(['-', '*', ' '])) {
            fence = Some((number, opening));
            lines.push((number, Line::Code(raw)));
        } else if let Some(level) = rule(trimmed) {
            if let Some((at, line)) = lines.last_mut()
                && let Line::Prose(text) = line
                && *at + 1 == number
                && super::words::heading(text).is_some()
            {
                *line = Line::Heading(level, text.trim().into());
            }
        } else {
            let prose = || Line::Prose(uncommented(raw).trim_end().into());
            lines.push((number, heading(uncommented(trimmed).trim_end()).unwrap_or_else(prose)));
        }
    }
    (lines, fence.map(|(number, _)| number).or(comment))
}

fn fence_of(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    let run = &line[..line.len() - rest.len()];
    (run.len() >= 3 && !rest.contains('`')).then_some(run)
}

/// A line of dashes or the like, and the level of the heading that it may underline.
fn rule(line: &str) -> Option<usize> {
    let is_of = |mark| line.len() >= 3 && line.chars().all(|c| c == mark);
    ['=', '-', '*', '_'].into_iter().position(is_of).map(|index| (index + 1).min(2))
}

fn heading(line: &str) -> Option<Line<'static>> {
    let text = line.trim_start_matches('#');
    let level = line.len() - text.len();
    let names_pattern = |text| matches!(super::words::heading(text), Some(Ok(_)));
    if (1..=6).contains(&level) && (text.starts_with(char::is_whitespace) || names_pattern(text)) {
        let closed = text.trim_end_matches('#');
        let text = if closed.ends_with(' ') { closed } else { text };
        return Some(Line::Heading(level, text.trim().into()));
    }
    let bold = line.strip_prefix("**")?.strip_suffix("**")?;
    names_pattern(bold).then(|| Line::Heading(BOLD_LEVEL, bold.into()))
}

fn uncommented(line: &str) -> &str {
    let comment = line.rfind("<!--").filter(|_| line.trim_end().ends_with("-->"));
    comment.map_or(line, |start| &line[..start])
}
