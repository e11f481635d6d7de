//! The context that every pass shares: what the change says of itself, its files and the repository's guidelines.

use std::collections::HashSet;
use std::fmt::Write;

use conclave_core::background::Background;
use conclave_core::change::{About, Document};
use conclave_core::diff::{FileDiff, LineKind};
use conclave_core::pull_request::{Ci, Issue};

use super::catalog::Patterns;
use super::outline::Outline;
use super::papers::Shown;
use super::quoting::quoted;

const OUTLINE: &str = "the list of changed files";
const HABITS: &str = "the habits of neighbouring files";
const PATTERNS: &str = "the bug patterns";
const CUT: &str = "[the rest is left out]\n";

pub(super) struct Context<'a> {
    pub about: &'a About,
    /// Without the private ones. The flag says that a file is excluded from the passes.
    pub files: Vec<(&'a FileDiff, bool)>,
    /// Each with the folder that it is confined to, if any.
    pub guidelines: Vec<(&'a Document, String)>,
    pub background: &'a Background,
    /// The files that no pass reads again. The outline only names them.
    pub resting: &'a HashSet<&'a str>,
    pub patterns: Patterns,
    pub papers: &'a [Shown],
    pub large: bool,
}

struct Section {
    name: String,
    text: String,
}

impl Context<'_> {
    /// The papers that may not be cut.
    pub(super) fn needed(&self) -> String {
        self.papers(true).map(|section| section.text).collect()
    }

    fn papers(&self, needed: bool) -> impl Iterator<Item = Section> {
        let papers = self.papers.iter().filter(move |paper| paper.is_needed == needed);
        papers.map(|paper| Section::new(paper.name, quoted(&paper.text)))
    }

    /// All the rest in at most `budget` bytes, with a warning for each section that had to be cut.
    pub(super) fn layout(&self, budget: usize, warnings: &mut Vec<String>) -> String {
        let mut sections = vec![Section::new("the change", self.facts())];
        if !self.about.description.trim().is_empty() {
            sections.push(Section::new("the description", quoted(&self.about.description)));
        }
        for Issue { number, title, body } in &self.about.issues {
            sections.push(Section::new(
                &format!("the issue that it closes, #{number}"),
                quoted(&format!("{title}\n{body}")),
            ));
        }
        sections.extend(self.papers(false));
        if self.about.ci != Ci::default() {
            sections.push(Section::new("the CI status", ci(&self.about.ci)));
        }
        let outline =
            Outline { files: &self.files, background: self.background, resting: self.resting };
        sections.push(Section::new(OUTLINE, outline.whole()));
        if !self.background.habits.is_empty() {
            let habits = self.background.habits.iter().flat_map(|habit| ["- ", habit, "\n"]);
            sections.push(Section::new(HABITS, habits.collect()));
        }
        if !self.patterns.text.is_empty() {
            sections.push(Section::new(PATTERNS, self.patterns.text.clone()));
        }
        for (Document { path, text }, folder) in &self.guidelines {
            let reach = match folder.as_str() {
                "" => String::new(),
                _ => format!(", which hold only below {folder:?}, and there beat the earlier ones"),
            };
            if !text.trim().is_empty() {
                sections.push(Section::new(
                    &format!("the guidelines in {path:?}{reach}"),
                    quoted(text),
                ));
            }
        }

        // The shortest first, so that what one does not need goes to the longer ones.
        let mut by_length: Vec<&mut Section> = sections.iter_mut().collect();
        by_length.sort_by_key(|section| section.text.len());
        let (mut left, count) = (budget, by_length.len());
        for (index, section) in by_length.into_iter().enumerate() {
            let (share, mut is_whole) = (left / (count - index), true);
            if section.name == OUTLINE && section.text.len() > share {
                let frame = Section::new(OUTLINE, String::new()).text.len();
                let (text, names_every_file) = outline.within(share.saturating_sub(frame));
                (*section, is_whole) = (Section::new(OUTLINE, text), names_every_file);
            }
            if section.name == PATTERNS {
                let frame = Section::new(PATTERNS, String::new()).text.len();
                match self.patterns.within(share.saturating_sub(frame)) {
                    "" => section.text.clear(),
                    text => *section = Section::new(PATTERNS, text.into()),
                }
            }
            if (section.cut_to(share) || !is_whole) && section.name != HABITS {
                warnings.push(format!(
                    "The model was shown only part of {}, to fit its context.",
                    section.name
                ));
            }
            left -= section.text.len();
        }
        sections.into_iter().map(|section| section.text).collect()
    }

    fn facts(&self) -> String {
        let About { title, description, author, base_branch, head_branch, draft, .. } = self.about;
        let mut text = format!("Title: {title:?}\n");
        for (name, value) in [("Author", author), ("Branch", head_branch), ("Into", base_branch)] {
            if let Some(value) = value {
                let _ = writeln!(text, "{name}: {value:?}");
            }
        }
        let count = |kind| self.files.iter().map(|(file, _)| file.count(kind)).sum::<usize>();
        let _ = writeln!(
            text,
            "Files: {}, +{} -{}",
            self.files.len(),
            count(LineKind::Added),
            count(LineKind::Deleted)
        );
        let breaking = title.split_once(':').is_some_and(|(kind, _)| kind.ends_with('!'))
            || [title, description].iter().any(|text| text.contains("BREAKING"));
        let flags = [
            (*draft, "draft"),
            (self.large, "large"),
            (description.trim().is_empty(), "no description"),
            (!self.about.ci.failed.is_empty(), "CI failing"),
            (breaking, "marked as breaking"),
        ];
        let flags: Vec<&str> =
            flags.into_iter().filter_map(|(set, flag)| set.then_some(flag)).collect();
        if !flags.is_empty() {
            let _ = writeln!(text, "Flags: {}", flags.join(", "));
        }
        text
    }
}

impl Section {
    fn new(name: &str, body: String) -> Self {
        Self { name: name.into(), text: format!("## T{}\n{body}\n", &name[1..]) }
    }

    /// Returns whether anything was lost.
    fn cut_to(&mut self, bytes: usize) -> bool {
        if self.text.len() <= bytes {
            return false;
        }
        match bytes.checked_sub(CUT.len() + 1) {
            Some(room) => {
                self.text.truncate(self.text.floor_char_boundary(room));
                self.text.extend(["\n", CUT]);
            }
            None => self.text.clear(),
        }
        true
    }
}

fn ci(Ci { passed, pending, failed }: &Ci) -> String {
    let counts = format!(
        "{} failed, {} passed, {} still running\n",
        failed.len(),
        passed.len(),
        pending.len()
    );
    failed
        .iter()
        .fold(counts, |text, (name, reason)| format!("{text}- failed: {name:?} {reason:?}\n"))
}
