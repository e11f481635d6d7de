//! A file that has been read, with its imports resolved and its names placed.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use conclave_core::text::is_word;
use conclave_syntax::{Definition, Kind};

use super::imports::{self, Import};
use super::languages::language;
use super::names::{bare, words};
use super::site::{Site, qualifier};
use super::tree::{Module, Tree};
use crate::codebase::SourceFile;

/// A longer line is data, or was written by a tool.
const LONGEST_LINE: usize = 1000;
const MOST_USES: usize = 40;

pub(super) struct Source<'a> {
    pub(super) file: Arc<SourceFile>,
    pub(super) language: &'static str,
    pub(super) imports: Vec<Import<'a>>,
    /// The package or namespace that it declares.
    pub(super) namespace: Option<String>,
    /// Otherwise only the lines of its hunks are known, and the rest are blank.
    pub(super) is_whole: bool,
    line_starts: Vec<usize>,
    defined_at: HashSet<usize>,
}

impl<'a> Source<'a> {
    pub(super) fn new(file: Arc<SourceFile>, is_whole: bool, tree: &Tree<'a>) -> Self {
        let breaks = memchr::memchr_iter(b'\n', file.text.as_bytes());
        let mut source = Self {
            language: language(&file.path),
            imports: Vec::new(),
            namespace: namespace(&file.text),
            is_whole,
            line_starts: [0].into_iter().chain(breaks.map(|at| at + 1)).collect(),
            defined_at: (file.outline.definitions.iter())
                .filter(|it| it.kind != Kind::Scope)
                .map(|it| it.name.start as usize)
                .collect(),
            file,
        };
        source.imports = imports::read(&source, tree);
        source
    }

    pub(super) fn path(&self) -> &str {
        &self.file.path
    }

    pub(super) fn definitions(&self) -> &[Definition] {
        &self.file.outline.definitions
    }

    pub(super) fn modules(&self) -> impl Iterator<Item = Module<'a>> {
        self.imports.iter().flat_map(|import| import.modules.iter().copied())
    }

    pub(super) fn line_of(&self, byte: usize) -> u32 {
        self.line_starts.partition_point(|start| *start <= byte) as u32
    }

    pub(super) fn span(&self, lines: &RangeInclusive<u32>) -> Range<usize> {
        let start =
            |index: u32| *self.line_starts.get(index as usize).unwrap_or(&self.file.text.len());
        start(lines.start().saturating_sub(1))..start(*lines.end())
    }

    pub(super) fn line(&self, line: u32) -> &str {
        let span = self.span(&(line..=line));
        self.file.text.get(span).filter(|text| text.len() <= LONGEST_LINE).unwrap_or_default()
    }

    pub(super) fn is_import(&self, line: u32) -> bool {
        self.imports.iter().any(|import| import.lines.contains(&line))
    }

    pub(super) fn parent(&self, definition: &Definition) -> Option<&Definition> {
        self.definitions().get(definition.parent? as usize)
    }

    /// From the innermost outwards, beginning with `definition`.
    pub(super) fn lineage<'s>(
        &'s self,
        definition: &'s Definition,
    ) -> impl Iterator<Item = &'s Definition> {
        std::iter::successors(Some(definition), |it| self.parent(it)).take(32)
    }

    /// The definitions that hold `line`, from the innermost outwards.
    pub(super) fn around(&self, line: u32) -> impl Iterator<Item = &Definition> {
        let begun = self.definitions().partition_point(|it| it.first_line <= line);
        let last = self.definitions()[..begun].last();
        last.into_iter().flat_map(|it| self.lineage(it)).filter(move |it| line <= it.last_line)
    }

    pub(super) fn name(&self, definition: &Definition) -> &str {
        bare(self.file.slice(&definition.name))
    }

    /// The lines of its signature.
    pub(super) fn heading(&self, definition: &Definition) -> RangeInclusive<u32> {
        let signature = self.file.slice(&definition.signature).trim_end();
        let start = definition.signature.start as usize;
        let first = self.line_of(start);
        first..=self.line_of(start + signature.len().saturating_sub(1)).min(first + 8)
    }

    /// The type that it is a member of.
    pub(super) fn owner(&self, definition: &Definition) -> Option<&str> {
        if let Some(owner) = &definition.owner {
            return Some(bare(self.file.slice(owner)));
        }
        let parent = self.parent(definition)?;
        let says =
            |keyword| words(self.file.slice(&parent.signature)).take(3).any(|it| it.1 == keyword);
        let is_owner = match parent.kind {
            Kind::Scope => says("impl") || says("extension") || says("class"),
            Kind::Function => false,
            // C's enumerators are used without their type's name.
            _ => self.language != "C" || !says("enum") || says("class"),
        };
        is_owner.then(|| self.name(parent))
    }

    /// The names on a line, but for those in prose and those that it defines.
    pub(super) fn sites_on(&self, line: u32) -> impl Iterator<Item = Site<'_>> {
        let (text, start) = (self.line(line), self.span(&(line..=line)).start);
        let is_use = move |byte| !self.is_prose(byte) && !self.defined_at.contains(&byte);
        words(text).filter(move |(at, _)| is_use(start + at)).map(move |(at, name)| {
            let (before, after) = (&text[..at], &text[at + name.len()..]);
            Site {
                name,
                line,
                end: start + at + name.len(),
                qualifier: qualifier(before),
                before,
                after,
            }
        })
    }

    pub(super) fn sites(&self, name: &str) -> Vec<Site<'_>> {
        let lines = self.file.uses(name).into_iter().take(MOST_USES);
        lines.flat_map(|line| self.sites_on(line)).filter(|site| site.name == name).collect()
    }

    /// How many arguments are in the brackets that follow a name on its line.
    pub(super) fn arity(&self, name_end: usize) -> Option<usize> {
        let list = self.file.text.get(name_end..)?.strip_prefix('(')?;
        let (mut depth, mut commas) = (0_usize, 0);
        for (at, byte) in list.bytes().enumerate().take(LONGEST_LINE) {
            match byte {
                _ if self.is_prose(name_end + 1 + at) => {}
                b')' if depth == 0 => {
                    return Some(commas + usize::from(!list[..at].trim().is_empty()));
                }
                b'(' | b'[' | b'{' => depth += 1,
                b'<' if list[..at].ends_with(is_word) => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                b'>' if !list[..at].ends_with(['-', '=', ' ']) => depth = depth.saturating_sub(1),
                b',' if depth == 0 => commas += 1,
                _ => {}
            }
        }
        None
    }

    fn is_prose(&self, byte: usize) -> bool {
        let prose = &self.file.outline.prose;
        let next = prose.get(prose.partition_point(|range| range.end as usize <= byte));
        next.is_some_and(|range| range.start as usize <= byte)
    }
}

fn namespace(text: &str) -> Option<String> {
    text.lines().take(120).find_map(|line| {
        let line = line.trim_start_matches('\u{feff}').trim_start_matches("<?php ");
        let rest = line.strip_prefix("package ").or_else(|| line.strip_prefix("namespace "))?;
        rest.split([';', '{', ' ']).next().filter(|name| !name.is_empty()).map(str::to_owned)
    })
}
