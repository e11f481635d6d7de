//! A map of known keys, which reports what is wrong with it as it is read.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::budget::Budget;
use super::keys;
use super::patterns;
use super::problem::{Position, Problems, quoted};
use super::values::{self, Parsed, mismatch};
use super::yaml::{Node, Value};
use crate::glob::Globs;

/// Advice on a key is costly, and a file with this many problems is not a settings file.
const MOST_EXAMINED: usize = 1000;
const MOST_PAIRS: usize = 200;

pub(crate) struct Section<'a> {
    /// The key that this map is under, such as `path_rules`; empty at the top level.
    name: &'static str,
    at: Position,
    /// `None` for a key that was set twice.
    values: BTreeMap<&'a str, Option<&'a Node>>,
    /// The line of each key that has given a good value.
    taken: RefCell<BTreeMap<String, u32>>,
    problems: &'a Problems<'a>,
    problems_before: usize,
    pub(super) budget: &'a Budget,
}

impl<'a> Section<'a> {
    /// `None` if the node is not a map.
    pub(crate) fn open(
        name: &'static str,
        node: &'a Node,
        known: &[&'a str],
        problems: &'a Problems<'a>,
        budget: &'a Budget,
    ) -> Option<Self> {
        let Value::Map(pairs) = &node.value else { return None };
        let problems_before = problems.count();
        let (values, taken) = Default::default();
        let mut section =
            Self { name, at: node.at, values, taken, problems, problems_before, budget };
        for (key, value) in pairs.iter() {
            if problems.count() >= MOST_EXAMINED {
                let message = format!("the file is past the limit of {MOST_EXAMINED} problems");
                problems.add(Some(key.at), message, true);
                break;
            }
            let text = key.text().unwrap_or("?");
            let Some(known) = keys::find(text, known) else {
                let (advice, may_leak) = match problems.is_settings {
                    true => keys::advise(text, value, known),
                    false => (keys::suggest(text, known), false),
                };
                let within = if name.is_empty() { String::new() } else { format!(" in `{name}`") };
                let message = format!("unknown key {}{within}: {advice}", quoted(text));
                problems.add(Some(key.at), message, may_leak);
                continue;
            };
            if section.values.insert(known, Some(value)).is_some() {
                section.values.insert(known, None);
                section.complain(known, key, "is set twice; merge the two");
            }
        }
        Some(section)
    }

    /// `None` for a key that is absent, empty or wrong.
    pub(crate) fn get<T>(&self, key: &str, parse: impl Fn(&Node) -> Parsed<T>) -> Option<T> {
        self.parse(key, self.node(key)?, parse)
    }

    pub(crate) fn require<T>(&self, key: &str, parse: impl Fn(&Node) -> Parsed<T>) -> Option<T> {
        if self.values.get(key).is_none_or(|node| node.is_some_and(Node::is_null)) {
            self.reject(&format!("has no `{key}`; add one"));
        }
        self.get(key, parse)
    }

    /// The key is required unless there is something to inherit.
    pub(crate) fn or_inherited<T>(
        &self,
        key: &str,
        inherited: Option<T>,
        parse: impl Fn(&Node) -> Parsed<T>,
    ) -> Option<T> {
        match inherited {
            Some(inherited) => Some(self.get(key, parse).unwrap_or(inherited)),
            None => self.require(key, parse),
        }
    }

    /// The good entries of a map whose keys are the author's own, in the file's order.
    pub(crate) fn pairs<T>(
        &self,
        key: &str,
        name: impl Fn(&Node) -> Parsed<String>,
        value: impl Fn(&Node) -> Parsed<T>,
    ) -> Vec<(String, T)> {
        let mut found: Vec<(String, T)> = Vec::new();
        match self.node(key).map(|node| (node, &node.value)) {
            Some((node, Value::Map(pairs))) if pairs.len() > MOST_PAIRS => {
                self.complain(key, node, &format!("is past the limit of {MOST_PAIRS} entries"));
            }
            Some((_, Value::Map(pairs))) => {
                for (left, right) in pairs.iter() {
                    let Some(name) = self.parse(key, left, &name) else { continue };
                    if found.iter().any(|(earlier, _)| earlier.eq_ignore_ascii_case(&name)) {
                        self.complain(key, left, &format!("has {} twice; keep one", quoted(&name)));
                    } else {
                        found.extend(self.parse(key, right, &value).map(|value| (name, value)));
                    }
                }
            }
            // An empty list says as little as an empty map.
            Some((node, _)) if self.has(key) => {
                self.complain(key, node, &mismatch(node, "like {name: value}"));
            }
            _ => {}
        }
        found
    }

    /// The good entries of a list. One value alone is a list of one.
    pub(crate) fn list<T>(&self, key: &str, mut parse: impl FnMut(&Node) -> Parsed<T>) -> Vec<T> {
        self.items(key).iter().filter_map(|item| self.parse(key, item, &mut parse)).collect()
    }

    pub(crate) fn globs(&self, key: &str) -> Vec<String> {
        let mut any_taken = false;
        let globs = self.list(key, |node| {
            let pattern = patterns::glob(node, self.budget);
            any_taken |= !pattern.as_ref().is_ok_and(|pattern| pattern.starts_with('!'));
            match pattern {
                Ok(_) if !any_taken => {
                    Err("starts with a `!` pattern, which only takes back what \
                                            an earlier one matched; put \"**\" or another first"
                        .into())
                }
                pattern => pattern,
            }
        });
        match (self.node(key), Globs::new(&globs)) {
            (Some(node), Err(cause)) => {
                self.complain(
                    key,
                    node,
                    &format!("does not compile ({cause}); use fewer patterns"),
                );
                Vec::new()
            }
            _ => globs,
        }
    }

    /// A map under `key`. `example` shows one, in case it is something else.
    pub(crate) fn child(
        &self,
        key: &'static str,
        known: &[&'a str],
        example: &str,
    ) -> Option<Self> {
        self.descend(key, self.node(key)?, known, example)
    }

    /// Each map in the list under `key`.
    pub(crate) fn children(
        &self,
        key: &'static str,
        known: &[&'a str],
        example: &str,
    ) -> impl Iterator<Item = Self> {
        self.items(key).iter().filter_map(move |item| self.descend(key, item, known, example))
    }

    /// The same, where a word alone stands for `{name: word}`.
    pub(crate) fn named_children(
        &self,
        key: &'static str,
        known: &[&'a str],
        example: &str,
    ) -> impl Iterator<Item = Self> {
        self.items(key).iter().filter_map(move |item| match item.text() {
            None => self.descend(key, item, known, example),
            Some(_) => Some(Self {
                name: key,
                at: item.at,
                values: [("name", Some(item))].into(),
                taken: RefCell::default(),
                problems_before: self.problems.count(),
                ..*self
            }),
        })
    }

    /// Whether the key is written, even with no value.
    pub(crate) fn is_set(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    /// Whether the key is written as `null` or `false`.
    pub(crate) fn is_off(&self, key: &str) -> bool {
        self.is_set(key) && self.node(key).is_none_or(|node| values::switch(node) == Ok(false))
    }

    pub(crate) fn is_map(&self, key: &str) -> bool {
        self.node(key).is_some_and(|node| matches!(node.value, Value::Map(_)))
    }

    /// Reports a list that is longer than `most`.
    pub(crate) fn fits(&self, key: &str, most: usize) -> bool {
        let excess = self.items(key).get(most);
        if let Some(item) = excess {
            self.complain(key, item, &format!("is past the limit of {most} entries; use fewer"));
        }
        excess.is_none()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        !self.items(key).is_empty()
    }

    /// The line of each key that has given a good value so far.
    pub(crate) fn lines(&self) -> BTreeMap<String, u32> {
        self.taken.borrow().clone()
    }

    /// Whether nothing has been reported since the section was opened.
    pub(super) fn is_sound(&self) -> bool {
        self.problems.count() == self.problems_before
    }

    /// Reports what is wrong with an entry as a whole.
    pub(crate) fn reject(&self, fault: &str) {
        let message = match self.name {
            "" => format!("it {fault}"),
            name => format!("an entry of `{name}` {fault}"),
        };
        self.problems.add(Some(self.at), message, false);
    }

    fn descend(
        &self,
        key: &'static str,
        node: &'a Node,
        known: &[&'a str],
        example: &str,
    ) -> Option<Self> {
        let section = Self::open(key, node, known, self.problems, self.budget);
        match section {
            Some(_) => self.take(key, node),
            None => self.complain(key, node, &mismatch(node, &format!("like {example}"))),
        }
        section
    }

    fn take(&self, key: &str, node: &Node) {
        self.taken.borrow_mut().entry(key.into()).or_insert(node.at.line);
    }

    fn node(&self, key: &str) -> Option<&'a Node> {
        self.values.get(key).copied().flatten().filter(|node| !node.is_null())
    }

    fn items(&self, key: &str) -> &'a [Node] {
        match self.node(key) {
            Some(Node { value: Value::List(items), .. }) => items,
            Some(node) => std::slice::from_ref(node),
            None => &[],
        }
    }

    fn parse<T>(
        &self,
        key: &str,
        node: &Node,
        parse: impl FnOnce(&Node) -> Parsed<T>,
    ) -> Option<T> {
        parse(node)
            .inspect(|_| self.take(key, node))
            .inspect_err(|fault| self.complain(key, node, fault))
            .ok()
    }

    fn complain(&self, key: &str, node: &Node, fault: &str) {
        let dot = if self.name.is_empty() { "" } else { "." };
        let mut message = format!("`{}{dot}{key}` {fault}", self.name);
        let hides_ignore = self.problems.is_settings && key != "ignore" && keys::holds_ignore(node);
        if hides_ignore {
            message.push_str("; `ignore` belongs at the top level");
        }
        self.problems.add(Some(node.at), message, key == "ignore" || hides_ignore);
    }
}
