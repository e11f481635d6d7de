//! How people name a paper: in a line of a description, and by its path.

/// The value of the first line such as `Spec: docs/a.md`, however Markdown dresses it.
pub fn labelled<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    // A template's hints are comments.
    let shown = text.split("<!--").enumerate().filter_map(|(index, part)| match index {
        0 => Some(part),
        _ => part.split_once("-->").map(|(_, after)| after),
    });
    shown.flat_map(|part| part.split(['\n', '\r'])).find_map(|line| {
        let (name, value) = line.split_once(':')?;
        let name = name.trim_matches(|c: char| !c.is_alphabetic());
        name.eq_ignore_ascii_case(label).then(|| undressed(value)).flatten()
    })
}

fn undressed(value: &str) -> Option<&str> {
    let value = value.trim_start_matches(['*', '_']).trim().trim_start_matches('*');
    let inner = match value.chars().next()? {
        '[' => {
            let (text, rest) = value[1..].split_once(']')?;
            let target = rest.strip_prefix('(').and_then(|rest| rest.split(')').next());
            target.filter(|target| !target.contains("://")).unwrap_or(text).trim_matches('`')
        }
        '`' | '"' | '\'' | '<' => value[1..].split(['`', '"', '\'', '>']).next()?,
        _ => value.split_whitespace().next()?.trim_end_matches(['.', ',', ';', '*', ']', ')']),
    };
    let is_nothing =
        ["", "-", "n/a", "none", "tbd"].iter().any(|it| it.eq_ignore_ascii_case(inner));
    (!is_nothing).then_some(inner)
}

/// With forward slashes, and without the steps that lead nowhere.
pub fn plain_path(path: &str) -> String {
    let parts = path.trim().split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    let mut kept = Vec::new();
    for part in parts {
        match kept.last() {
            Some(last) if part == ".." && *last != ".." => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    kept.join("/")
}
