//! A story in four parts: the counts, a diagram, the numbered findings, and the coverage.

use std::cmp::Reverse;

use conclave_core::finding::Finding;
use conclave_core::report::{Report, SliceReport};
use conclave_core::text::counted;

use super::extras;
use crate::render::diagram::{self, Spot};
use crate::render::digest;

/// With more findings than this, an index lists them.
const MOST_UNINDEXED: usize = 5;
const ORIGINS: [&str; 3] = ["introduced", "activated", "pre-existing"];

pub(in crate::render) struct Story<'a> {
    report: &'a Report,
    pub findings: Vec<(usize, &'a Finding)>,
}

impl<'a> Story<'a> {
    pub(in crate::render) fn of(report: &'a Report) -> Self {
        Self { report, findings: (1..).zip(report.open_findings()).collect() }
    }

    pub(in crate::render) fn title(&self) -> String {
        match self.report.change.title.trim() {
            "" => "Review: untitled change".into(),
            title => format!("Review: {title}"),
        }
    }

    /// Such as `3 findings: 1 🔴, 2 🟡`.
    pub(in crate::render) fn counts(&self) -> Option<String> {
        let totals = digest::totals(self.report)?;
        Some(match self.findings.len() {
            0 => format!("Findings: {totals}"),
            count => format!("{}: {totals}", counted(count, "finding")),
        })
    }

    pub(in crate::render) fn worst(&self) -> Option<(usize, &'a Finding)> {
        self.findings.iter().copied().min_by_key(|(_, finding)| Reverse(finding.severity))
    }

    pub(in crate::render) fn index(&self) -> &[(usize, &'a Finding)] {
        if self.findings.len() > MOST_UNINDEXED { &self.findings } else { &[] }
    }

    pub(in crate::render) fn diagram(&self) -> String {
        let spots = self.findings.iter().map(|(number, finding)| Spot {
            number: *number,
            file: finding.file.as_deref(),
            lines: finding.line_start.map(|first| (first, finding.line_end.unwrap_or(first))),
        });
        let diagram = self.report.diagram.clone().unwrap_or_default();
        diagram::draw(&diagram, &spots.collect::<Vec<_>>())
    }

    /// The tier, the counts by origin and the files read, by name.
    pub(in crate::render) fn coverage(&self) -> Vec<(&'static str, String)> {
        let mut counts = Vec::from(ORIGINS.map(|origin| (origin, 0)));
        for origin in self.findings.iter().filter_map(|(_, it)| it.fields.get("origin")) {
            match counts.iter_mut().find(|(name, _)| name == origin) {
                Some((_, count)) => *count += 1,
                None => counts.push((origin.as_str(), 1)),
            }
        }
        // A profile may have no such field, or values of its own.
        let total = |counts: &[(&str, usize)]| counts.iter().map(|(_, count)| count).sum::<usize>();
        if !self.findings.is_empty() && total(&counts[..ORIGINS.len()]) == 0 {
            counts.drain(..ORIGINS.len());
        }
        let counts: Vec<_> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
        let tier = self.report.tier.clone().map(|tier| ("Tier", tier));
        tier.into_iter()
            .chain((!counts.is_empty()).then(|| ("Origin", counts.join(", "))))
            .collect()
    }

    /// One line for each slice.
    pub(in crate::render) fn slices(&self) -> impl Iterator<Item = String> {
        self.report
            .slices
            .iter()
            .map(|slice| format!("{}: {}", diagram::unmarked(&slice.name), self.outcome(slice)))
    }

    fn outcome(&self, slice: &SliceReport) -> String {
        let found = self.findings.iter().filter(|(_, it)| slice.findings.contains(&it.id));
        let mut words: Vec<_> = found.map(|(number, _)| diagram::mark(*number)).collect();
        let skipped = slice.skipped.as_deref().map(diagram::unmarked);
        words.extend(skipped.map(|why| format!("not modelled ({why})")));
        if words.is_empty() { "✓".into() } else { words.join(" ") }
    }
}

/// What is beside a finding's body: the short fields that share its place's line, and the others.
pub(in crate::render) fn asides(finding: &Finding) -> (Vec<String>, Vec<(String, &str)>) {
    // A field that the body holds may have been wrapped there.
    let bare = |text: &str| text.split_whitespace().collect::<String>();
    let body = bare(&finding.body);
    let mut extras = extras(finding);
    extras.retain(|(name, text)| !body.contains(&bare(&format!("{name}:{text}"))));
    let (short, long): (Vec<_>, Vec<_>) =
        extras.into_iter().partition(|(name, text)| name != "Note" && text.len() <= 50);
    let short = short.iter().map(|(name, text)| format!("{}: {text}", name.to_lowercase()));
    (short.collect(), long)
}
