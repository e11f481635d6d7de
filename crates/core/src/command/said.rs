//! What a comment's author says in their own voice: all but quotes, code and hidden text.

/// What opens and what closes HTML whose text is not said.
const SHOWN_OR_HIDDEN: [(&str, &str); 4] =
    [("<!--", "-->"), ("<pre", "</pre>"), ("<code", "</code>"), ("<blockquote", "</blockquote>")];

/// A line without its indent.
pub(super) struct Line<'a> {
    pub text: &'a str,
    /// In bytes, from the start of the comment.
    pub start: usize,
}

enum Inside {
    Prose,
    Fence { mark: char, length: usize, indent: usize },
    Html(&'static str),
}

/// Lines in `body` must end in a line feed alone.
pub(super) fn lines(body: &str) -> Vec<Line<'_>> {
    let (mut said, mut inside, mut end) = (Vec::new(), Inside::Prose, 0);
    for whole in body.split('\n') {
        let text = whole.trim_start();
        let margin = &whole[..whole.len() - text.len()];
        let indent = margin.matches(' ').count() + 4 * margin.matches('\t').count();
        let start = end + margin.len();
        end += whole.len() + 1;
        inside = match inside {
            Inside::Fence { mark, length, indent: opened } => {
                let rest = text.trim_start_matches(mark);
                let closes = text.len() - rest.len() >= length
                    && rest.trim().is_empty()
                    && indent < opened + 4;
                if closes { Inside::Prose } else { inside }
            }
            Inside::Html(close) => match text.to_ascii_lowercase().split_once(close) {
                Some((_, rest)) => left_open(rest),
                None => inside,
            },
            Inside::Prose if text.starts_with('>') => Inside::Prose,
            Inside::Prose => fence(text, indent).unwrap_or_else(|| {
                said.extend((indent < 4).then_some(Line { text, start }));
                left_open(&without_code(text).to_ascii_lowercase())
            }),
        };
    }
    said
}

/// One can open on the line of a list's bullet.
fn fence(text: &str, indent: usize) -> Option<Inside> {
    let after =
        text.trim_start_matches(|next: char| next.is_ascii_digit() || "-*+.) ".contains(next));
    let mark = after.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
    let info = after.trim_start_matches(mark);
    let (length, indent) = (after.len() - info.len(), indent + text.len() - after.len());
    (length >= 3 && !(mark == '`' && info.contains('`'))).then_some(Inside::Fence {
        mark,
        length,
        indent,
    })
}

fn left_open(line: &str) -> Inside {
    let is_open = |(open, close): &&(&str, &str)| {
        line.rsplit_once(open).is_some_and(|(_, rest)| {
            (*open == "<!--" || rest.starts_with(['>', ' '])) && !rest.contains(close)
        })
    };
    SHOWN_OR_HIDDEN.iter().find(is_open).map_or(Inside::Prose, |(_, close)| Inside::Html(close))
}

/// The line without its code spans.
pub(super) fn without_code(line: &str) -> String {
    let (mut prose, mut rest) = (String::new(), line);
    while let Some(start) = rest.find('`') {
        let code = rest[start..].trim_start_matches('`');
        let ticks = &rest[start..rest.len() - code.len()];
        let Some((_, after)) = code.split_once(ticks) else { break };
        prose += &rest[..start];
        rest = after;
    }
    prose + rest
}
