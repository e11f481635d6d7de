//! A profile's shape put to work: what a model is told of it, and what stands in for a missing field.

use crate::finding::Finding;
use crate::profile::{Field, Part, Shape};

const BUG_PATTERN: &str =
    "\"bug_pattern\": the id of the listed bug pattern that it is a case of, or null";
const SLICES: &str = r#""slices":[{"name":"…","about":"…","skipped":null}]. about: its state, who touches it, and where. skipped: why you did not model it, or null."#;
const DIAGRAM: &str = r#""diagram":{"boxes":[{"name":"…","file":"…","line":12}],"arrows":[{"from":"…","to":"…","label":"…"}]}. A box's name is short and unique; line: where its code starts; file and line may be null. from, to: names of boxes."#;
/// For what a task says of the parts that it returns, and of its slice, which has the room of the notes too.
const TASK_BYTES: usize = 500;

impl Field {
    /// Its value where no model gave one.
    pub fn fallback(&self, title: &str, body: &str) -> String {
        let body = if body.trim().is_empty() { title } else { body };
        fill(&self.otherwise, |name| match name {
            "title" => Some(title),
            "body" => Some(body),
            _ => None,
        })
    }
}

impl Shape {
    /// Gives a finding the required fields that it lacks. No word that it has is changed.
    pub fn complete(&self, finding: &mut Finding) {
        for field in self.fields.iter().filter(|field| !field.optional) {
            let value = finding.fields.entry(field.name.clone()).or_default();
            if value.is_empty() && self.title.as_ref() == Some(&field.name) {
                value.clone_from(&finding.title);
            } else if value.is_empty() {
                *value = field.fallback(&finding.title, &finding.body);
            }
        }
    }

    /// The lines that follow the base format in a prompt. An empty shape has none.
    pub fn format_text(&self, has_patterns: bool) -> String {
        let mut lines = Vec::new();
        if has_patterns || !self.fields.is_empty() {
            lines.push("Each finding also has these keys:".to_owned());
        }
        lines.extend(self.fields.iter().map(describe));
        lines.extend(has_patterns.then(|| BUG_PATTERN.into()));
        lines.extend(self.title.iter().map(|name| format!("title: exactly the same as {name}.")));
        if let Some(body) = &self.body {
            lines.push(format!("body: \"\", since it is made from the keys, as {body:?}."));
        }
        if !self.parts.is_empty() {
            lines.push("The object also has these keys, null unless your task asks:".into());
        }
        lines.extend(self.parts.iter().map(|part| match part {
            Part::Slices => SLICES.into(),
            Part::Diagram => DIAGRAM.into(),
        }));
        let limits = self.limit_lines();
        if !limits.is_empty() {
            lines.push("Code counts these limits:".into());
        }
        lines.iter().chain(&limits).flat_map(|line| ["\n", line]).collect()
    }

    /// The most that the shape adds to a prompt, for a planner to leave room for.
    pub fn prompt_bytes(&self, has_patterns: bool) -> usize {
        self.format_text(has_patterns).len() + if self.parts.is_empty() { 0 } else { TASK_BYTES }
    }

    /// The fields whose words are counted beside the body's.
    pub fn prose_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.choices.is_empty())
    }

    fn limit_lines(&self) -> Vec<String> {
        let limits = &self.limits;
        let names: Vec<_> = self.prose_fields().map(|field| field.name.as_str()).collect();
        let names = Some(names.join(", ")).filter(|names| !names.is_empty());
        let mut lines = Vec::new();
        for (label, words) in &limits.words {
            let fields =
                names.as_ref().map(|names| format!(", and {words} more in {names} together"));
            let fields = fields.unwrap_or_default();
            lines.push(format!("- {label}: at most {words} words in the body{fields}"));
        }
        for label in &limits.one_line {
            lines.push(format!("- {label}: the body is one line"));
        }
        lines.extend(limits.body_lines.map(|most| format!("- a body has at most {most} lines")));
        lines.extend(limits.line_chars.map(|most| match self.body {
            Some(_) => format!("- a body is wrapped at {most} characters, and each line counts"),
            None => format!("- a line of a body has at most {most} characters"),
        }));
        lines.extend(limits.flat.then(|| "- no bullet stands under another".into()));
        lines.extend(
            limits.slice_words.map(|most| format!("- a slice's name has at most {most} words")),
        );
        lines
    }
}

fn describe(field: &Field) -> String {
    let choices =
        (!field.choices.is_empty()).then(|| format!("one of {}", field.choices.join(", ")));
    let about = Some(field.about.trim().to_owned()).filter(|about| !about.is_empty());
    let null = field.optional.then(|| "or null".to_owned());
    let said: Vec<_> = [about.or_else(|| choices.is_none().then(|| "text".into())), choices, null]
        .into_iter()
        .flatten()
        .collect();
    format!("\"{}\": {}", field.name, said.join("; "))
}

/// Whether this is a letter of Chinese or Japanese, which put no spaces between words.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '々' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
        || matches!(letter, '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}')
        || matches!(letter, '\u{20000}'..='\u{3ffff}')
}

/// Replaces each `{name}` that has a value. A value is never searched for names itself.
pub fn fill<'a>(template: &str, value: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut pieces = template.split('{');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some([value(name)?, rest])) {
            Some(filled) => out.extend(filled),
            None => out.extend(["{", piece]),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(name: &str, otherwise: &str) -> Field {
        Field { name: name.into(), otherwise: otherwise.into(), ..Field::default() }
    }

    #[test]
    fn a_fallback_is_filled_once() {
        let field = field("why", "{title}: {body} {other} {");
        assert_eq!(field.fallback("Use {body}", "B"), "Use {body}: B {other} {");
        assert_eq!(field.fallback("T", " "), "T: T {other} {");
    }

    #[test]
    fn completing_adds_only_the_required_fields_that_are_missing() {
        let optional = Field { optional: true, ..field("slice", "x") };
        let fields = vec![field("head", "x"), field("why", "{body}"), field("fix", "x"), optional];
        let shape = Shape { fields, title: Some("head".into()), ..Shape::default() };
        let mut finding = Finding { title: "T".into(), body: "B".into(), ..Finding::default() };
        finding.fields.insert("fix".into(), "Mine".into());
        shape.complete(&mut finding);
        let values: Vec<_> = finding.fields.iter().map(|(k, v)| format!("{k}={v}")).collect();
        assert_eq!(values, ["fix=Mine", "head=T", "why=B"]);
    }

    #[test]
    fn an_empty_shape_adds_nothing_to_a_prompt() {
        assert_eq!(Shape::default().prompt_bytes(false), 0);
        assert!(Shape::default().format_text(true).contains("bug_pattern"));
    }
}
