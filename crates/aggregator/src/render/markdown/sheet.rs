//! A layout as blocks of Markdown, each with its claim on a page that may be too small for all.

use conclave_core::report::Report;
use conclave_core::state::State;
use conclave_core::text::first_chars;

use super::inert::{code, inline};
use super::{fate_item, pass_item};
use crate::render::digest::{self, Group};
use crate::render::layout;

/// In characters, for a title, a path or a reason.
const LONGEST_LINE: usize = 500;

/// In the order in which room is given out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::render) enum Need {
    /// Few and short, so they always fit.
    Verdict,
    Gap,
    Warning,
    /// The line that names a finding.
    Name,
    Detail,
    Extra,
}

pub(in crate::render) struct Block {
    pub need: Need,
    pub text: String,
    /// It carries on the list or the table above it.
    is_row: bool,
}

pub(in crate::render) struct Sheet {
    pub blocks: Vec<Block>,
    /// It is for a forge.
    pub(super) is_posted: bool,
}

impl Sheet {
    pub(in crate::render) fn add(&mut self, need: Need, text: impl Into<String>) {
        self.blocks.push(Block { need, text: text.into(), is_row: false });
    }

    pub(super) fn row(&mut self, need: Need, text: String) {
        self.blocks.push(Block { need, text, is_row: true });
    }

    /// Nothing, where there are no items.
    pub(in crate::render) fn list(
        &mut self,
        need: Need,
        heading: &str,
        items: impl IntoIterator<Item = String>,
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index == 0 {
                self.add(need, heading);
            }
            self.blocks.push(Block { need, text: item, is_row: index > 0 });
        }
    }

    pub(super) fn cautions(&mut self, report: &Report) {
        for text in layout::cautions(report) {
            self.add(Need::Warning, format!("> **Warning:** {}", self.line(&text)));
        }
    }

    /// The state, the action with its reason, and the coverage.
    pub(super) fn facts(&mut self, report: &Report) {
        let mut items = Vec::new();
        // Whoever reads a review that is being posted sees it posted.
        let is_stale = self.is_posted && report.state == State::Posting;
        let notice = digest::state_notice(report).filter(|_| !is_stale);
        items.extend(notice.map(|notice| format!("- **State:** {notice}")));
        if digest::is_concluded(report) {
            let reason = self.line(&report.reason);
            let reason = if reason.is_empty() { reason } else { format!(" ({reason})") };
            items.push(format!("- **Action:** {}{reason}", report.action.as_str()));
            items.push(format!("- **Coverage:** {}", digest::coverage(report)));
        }
        if !self.is_posted {
            items.extend(fate_item(report));
        }
        self.add(Need::Verdict, items.join("\n"));
    }

    pub(super) fn unreviewed(&mut self, report: &Report) {
        self.list(Need::Gap, "**Not reviewed**", digest::unreviewed(report).iter().map(group));
    }

    pub(super) fn passes(&mut self, report: &Report) {
        self.list(Need::Extra, "**Passes**", report.passes.iter().map(|it| pass_item(report, it)));
        self.list(Need::Extra, "**Excluded**", digest::excluded(report).iter().map(group));
    }

    /// Anyone's text as one line, which is cut short for a forge.
    pub(super) fn line(&self, text: &str) -> String {
        inline(&self.clipped(text))
    }

    pub(super) fn clipped(&self, text: &str) -> String {
        if self.is_posted { first_chars(text, LONGEST_LINE) } else { text.into() }
    }

    pub(in crate::render) fn finish(self) -> String {
        let mut page = String::new();
        for block in self.blocks.iter().filter(|block| !block.text.is_empty()) {
            if !page.is_empty() {
                page += if block.is_row { "\n" } else { "\n\n" };
            }
            page += &block.text;
        }
        page
    }
}

fn group(group: &Group) -> String {
    let paths = group.list(|path| code(&first_chars(path, 200)));
    format!("- {paths} ({})", inline(&first_chars(&group.heading, LONGEST_LINE)))
}
