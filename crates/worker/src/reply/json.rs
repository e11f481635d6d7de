//! Reads JSON as models write it. Unlike a strict parser, it gives up what it read before a fault.

use serde_json::{Map, Value};

const MAX_DEPTH: usize = 32;
/// Bounds the memory that a reply can take. Real findings fill the size limit with fewer.
const MAX_VALUES: usize = 400_000;

pub(super) struct Parsed {
    /// If not `whole`, what came before the fault, without any unfinished element of an array.
    pub(super) value: Value,
    pub(super) whole: bool,
    /// The bytes that were read.
    pub(super) length: usize,
}

/// Reads the value at the start of `text`.
pub(super) fn parse(text: &str) -> Parsed {
    let mut parser = Parser { rest: text, values: 0 };
    let result = parser.value(0);
    let (whole, length) = (result.is_ok(), text.len() - parser.rest.len());
    Parsed { value: result.unwrap_or_else(|partial| partial), whole, length }
}

/// Keys lose their case and punctuation, so that `lineStart` and `line_start` are one.
pub(super) fn key(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

struct Parser<'a> {
    rest: &'a str,
    values: usize,
}

impl<'a> Parser<'a> {
    /// The error holds the part that was read.
    fn value(&mut self, depth: usize) -> Result<Value, Value> {
        self.values += 1;
        if depth > MAX_DEPTH || self.values > MAX_VALUES {
            Err(Value::Null)
        } else if self.take('{') {
            let mut members = Map::new();
            let closed = self.list('}', |parser| parser.member(&mut members, depth));
            finish(members.into(), closed)
        } else if self.take('[') {
            let mut items = Vec::new();
            let closed =
                self.list(']', |parser| parser.value(depth + 1).ok().map(|v| items.push(v)));
            finish(items.into(), closed)
        } else if self.rest.starts_with(['"', '\'']) {
            self.string().map(Value::from).ok_or(Value::Null)
        } else {
            match self.word().ok_or(Value::Null)? {
                "None" | "undefined" => Ok(Value::Null),
                word => Ok(serde_json::from_str(word).unwrap_or_else(|_| word.into())),
            }
        }
    }

    fn list(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        while !self.take(close) {
            item(self)?;
            if !self.take(',') {
                return self.take(close).then_some(());
            }
        }
        Some(())
    }

    fn member(&mut self, members: &mut Map<String, Value>, depth: usize) -> Option<()> {
        let quoted = self.rest.starts_with(['"', '\'']);
        let key = key(&if quoted { self.string()? } else { self.word()?.to_owned() });
        self.take(':').then_some(())?;
        let result = self.value(depth + 1);
        let whole = result.is_ok();
        match (members.entry(key).or_insert(Value::Null), result.unwrap_or_else(|partial| partial))
        {
            // A repeated key must not wipe out findings.
            (Value::Array(items), Value::Array(more)) => items.extend(more),
            (Value::Array(_), _) => {}
            (slot, value) => *slot = value,
        }
        whole.then_some(())
    }

    /// Raw newlines are allowed, and an unknown escape such as `\d` stands for itself.
    fn string(&mut self) -> Option<String> {
        let quote = self.next_char()?;
        let mut out = String::new();
        loop {
            match self.next_char()? {
                c if c == quote => return Some(out),
                '\\' => match self.next_char()? {
                    'n' => out.push('\n'),
                    't' => out.push('\t'),
                    'r' => out.push('\r'),
                    'b' => out.push('\u{8}'),
                    'f' => out.push('\u{c}'),
                    'u' if let Some(unit) = code_unit(self.rest) => out.push(self.character(unit)),
                    c @ ('"' | '\'' | '\\' | '/') => out.push(c),
                    c => out.extend(['\\', c]),
                },
                c => out.push(c),
            }
        }
    }

    fn character(&mut self, unit: u16) -> char {
        self.rest = &self.rest[4..];
        let low = self.rest.strip_prefix("\\u").and_then(code_unit);
        match char::decode_utf16([unit].into_iter().chain(low)).next() {
            Some(Ok(c)) => {
                self.rest = &self.rest[6 * (c.len_utf16() - 1)..];
                c
            }
            _ => char::REPLACEMENT_CHARACTER,
        }
    }

    fn word(&mut self) -> Option<&'a str> {
        let after =
            self.rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_.+-%…".contains(c));
        let word = &self.rest[..self.rest.len() - after.len()];
        self.rest = after;
        (!word.is_empty()).then_some(word)
    }

    fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    /// Skips spaces and line comments, then takes `wanted` if it is next.
    fn take(&mut self, wanted: char) -> bool {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.split_once('\n').map_or("", |(_, after)| after.trim_start());
        }
        self.rest.strip_prefix(wanted).map(|after| self.rest = after).is_some()
    }
}

fn finish(value: Value, closed: Option<()>) -> Result<Value, Value> {
    if closed.is_some() { Ok(value) } else { Err(value) }
}

fn code_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.get(..4)?, 16).ok()
}
