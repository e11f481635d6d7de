//! YAML as a tree that remembers where each node was written.
//!
//! Scalars stay text, so that the key decides the type and `language: no` is Norwegian.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, Span};

use super::problem::{Position, pasted};

const DEEPEST: usize = 32;
/// How much aliases may add to a file, in about the bytes that writing them out would take.
const MOST_ALIASED: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub at: Position,
    pub value: Value,
    /// With aliases written out, as is `height`.
    size: usize,
    height: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Text(Rc<str>, Written),
    List(Rc<[Node]>),
    /// In the file's order, with any repeated keys.
    Map(Rc<[(Node, Node)]>),
    /// Something after an unquoted `!`, which YAML takes for a type.
    Tagged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Written {
    Bare,
    /// Bare, and ended by a `#` that does not look like the start of a comment: `TODO #\d+`.
    Cut,
    Quoted,
    /// Several lines that YAML joined with spaces.
    Folded,
}

pub(crate) struct Unreadable {
    pub at: Position,
    pub message: String,
}

/// The file's one document, or `None` if it is empty.
pub(crate) fn parse(text: &str) -> Result<Option<Node>, Unreadable> {
    let text = text.trim_start_matches('\u{feff}');
    // The parser takes a NUL for the end of the file.
    if let Some((before, _)) = text.split_once('\0') {
        let at = Position { line: from_one(before.matches('\n').count()), column: 1 };
        return refuse(at, "the file has a NUL character; save it as UTF-8");
    }
    let mut tree = Tree::default();
    for step in Parser::new_from_str(text) {
        let (event, span) = step.map_err(|error| explain(&error, text))?;
        tree.take(event, span, text)?;
    }
    Ok(tree.root)
}

impl Node {
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text, _) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }
}

#[derive(Default)]
struct Tree {
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    aliased: usize,
    root: Option<Node>,
}

/// A list or a map whose end has not come yet.
struct Open {
    at: Position,
    anchor: usize,
    tagged: bool,
    children: Vec<Node>,
}

impl Tree {
    fn take(&mut self, event: Event, span: Span, file: &str) -> Result<(), Unreadable> {
        let at = position(&span.start);
        let tagged = event.tag().is_some_and(|tag| !tag.is_yaml_core_schema());
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let size = value.len() + 1;
                let value = if tagged { Value::Tagged } else { scalar(&value, style, span, file) };
                self.add(Node { at, value, size, height: 0 }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.open.push(Open { at, anchor: anchor_id, tagged, children: Vec::new() });
                self.check_depth(at, 0)
            }
            Event::SequenceEnd { .. } => self.close(|items| Value::List(items.into())),
            Event::MappingEnd { .. } => self.close(map),
            Event::Alias { anchor_id, .. } => {
                let Some(node) = self.anchors.get(&anchor_id).cloned() else {
                    return refuse(at, "an alias refers to itself; write the value out");
                };
                self.aliased += node.size;
                if self.aliased > MOST_ALIASED {
                    return refuse(at, "aliases expand past the limit of 1 MiB; use fewer");
                }
                self.check_depth(at, node.height)?;
                self.add(node, 0)
            }
            _ => Ok(()),
        }
    }

    fn check_depth(&self, at: Position, height: usize) -> Result<(), Unreadable> {
        if self.open.len() + height > DEEPEST {
            return refuse(at, format!("the nesting is past the limit of {DEEPEST}; flatten it"));
        }
        Ok(())
    }

    fn close(&mut self, build: fn(Vec<Node>) -> Value) -> Result<(), Unreadable> {
        let Some(Open { at, anchor, tagged, children }) = self.open.pop() else { return Ok(()) };
        let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
        let height = 1 + children.iter().map(|child| child.height).max().unwrap_or(0);
        let value = if tagged { Value::Tagged } else { build(children) };
        self.add(Node { at, value, size, height }, anchor)
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<(), Unreadable> {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None if self.root.is_none() => self.root = Some(node),
            None => {
                return refuse(node.at, "a second YAML document starts; remove the `---` above");
            }
        }
        Ok(())
    }
}

fn scalar(text: &str, style: ScalarStyle, span: Span, file: &str) -> Value {
    let after = span.end.byte_offset().and_then(|end| file.get(end..)?.strip_prefix(" #"));
    let is_cut = after.is_some_and(|rest| rest.starts_with(|next: char| !next.is_whitespace()));
    let written = match style {
        ScalarStyle::Plain { .. } if matches!(text, "" | "~" | "null" | "Null" | "NULL") => {
            return Value::Null;
        }
        ScalarStyle::Literal { .. } => Written::Quoted,
        ScalarStyle::Folded { .. } => Written::Folded,
        _ if span.end.line() > span.start.line() => Written::Folded,
        ScalarStyle::Plain { .. } if is_cut => Written::Cut,
        ScalarStyle::Plain { .. } => Written::Bare,
        _ => Written::Quoted,
    };
    Value::Text(text.into(), written)
}

/// Pairs keys with values, and gives each `<<` the keys that the map lacks.
fn map(children: Vec<Node>) -> Value {
    let (mut pairs, mut merged) = (Vec::new(), Vec::new());
    for [key, value] in children.as_chunks().0 {
        match (key.text() == Some("<<")).then(|| merge_sources(value)).flatten() {
            Some(sources) => merged.extend(sources),
            None => pairs.push((key.clone(), value.clone())),
        }
    }
    let name = |(key, _): &(Node, Node)| key.text().map(str::to_owned);
    let mut taken: HashSet<_> = pairs.iter().map(name).collect();
    for source in merged {
        pairs.extend(source.iter().filter(|pair| !taken.contains(&name(pair))).cloned());
        taken.extend(source.iter().map(name));
    }
    Value::Map(pairs.into())
}

fn merge_sources(node: &Node) -> Option<Vec<&[(Node, Node)]>> {
    let nodes = match &node.value {
        Value::List(nodes) => nodes,
        _ => std::slice::from_ref(node),
    };
    let sources = nodes.iter().map(|node| match &node.value {
        Value::Map(pairs) => Some(&**pairs),
        _ => None,
    });
    sources.collect()
}

/// Puts a syntax error in terms of what people usually did to cause it.
fn explain(error: &ScanError, text: &str) -> Unreadable {
    let at = position(error.marker());
    let line = text.lines().nth(error.marker().line().saturating_sub(1)).unwrap_or("");
    let indent = &line[..line.len() - line.trim_start().len()];
    let starts_a_value = |mark: char| {
        let mut places = line.match_indices(mark).map(|(start, _)| line[..start].trim_end());
        places.any(|before| before.is_empty() || before.ends_with(['-', ':', '[', ',']))
    };
    let cure = match error.kind() {
        ErrorKind::UnknownQuotedScalarEscape | ErrorKind::InvalidQuotedScalarHexEscape => {
            "a backslash is special in double quotes; use single quotes, and `/` in paths".into()
        }
        ErrorKind::RecursionLimitExceeded => format!("the limit of nesting is {DEEPEST}"),
        _ if line.trim_start().starts_with("```") => "remove the Markdown fence".into(),
        _ if indent.contains('\t') => "indent with spaces, not tabs".into(),
        _ if let Some(cause) = pasted(line) => format!("the line {cause}"),
        _ if starts_a_value('*') || starts_a_value('!') => {
            "put a pattern that starts with `*` or `!` in quotes, as in \"*.ts\"".into()
        }
        _ => match text.lines().enumerate().find_map(|(n, line)| Some((n, pasted(line)?))) {
            Some((index, cause)) => format!("line {} {cause}", index + 1),
            None => "check the indentation, brackets and quotes, and that a space follows each \
                     `:` and `-`"
                .into(),
        },
    };
    Unreadable { at, message: format!("not valid YAML ({}): {cure}", error.info()) }
}

fn refuse<T>(at: Position, message: impl Into<String>) -> Result<T, Unreadable> {
    Err(Unreadable { at, message: message.into() })
}

fn position(marker: &Marker) -> Position {
    Position { line: from_one(marker.line().saturating_sub(1)), column: from_one(marker.col()) }
}

fn from_one(index: usize) -> u32 {
    u32::try_from(index + 1).unwrap_or(u32::MAX)
}
