//! What every format says about a report, before any escaping.

mod finding;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use conclave_core::diff::FileStatus;
use conclave_core::finding::{CHECKS_PASS, Status};
use conclave_core::report::{Coverage, PassReport, PassStatus, Report};
use conclave_core::state::State;

pub(super) use self::finding::{
    fix, lines, new_lines, place, placed, provenance, rule_id, subject, unchanged_ends,
};
use super::standing;

const MOST_GROUPS: usize = 10;
const MOST_PATHS: usize = 20;

pub(super) const ADD_A_MODEL: &str = "to add a model, set CONCLAVE_MODEL=anthropic/NAME with \
                                      ANTHROPIC_API_KEY, or CONCLAVE_MODEL=ollama/NAME";

/// Whether there is a verdict to show.
pub(super) fn is_concluded(report: &Report) -> bool {
    !matches!(report.state, State::Queued | State::Planning | State::Running)
}

/// Whether the review fell short of what there was to read.
pub(super) fn is_incomplete(report: &Report) -> bool {
    matches!(report.coverage, Coverage::Partial | Coverage::Failed)
        || !is_concluded(report)
        || matches!(report.state, State::Cancelled | State::Superseded | State::Failed)
}

/// What a reader must know of the state, where the verdict does not say it.
pub(super) fn state_notice(report: &Report) -> Option<&'static str> {
    Some(match report.state {
        State::Queued => "The review is queued and has no verdict yet.",
        State::Planning => "The review is being planned and has no verdict yet.",
        State::Running => "The review is still running and has no verdict yet.",
        State::Held => "The review is held for a person's decision.",
        State::Posting => "The review is being posted.",
        State::Superseded => "The review was superseded by a newer one.",
        State::Cancelled if report.is_paused() => "The commit has not been reviewed.",
        State::Cancelled => "The review was cancelled.",
        State::Failed => "The review failed.",
        State::Done | State::Skipped => return None,
    })
}

/// Such as `partial, 8 of 12 files reviewed in full`.
pub(super) fn coverage(report: &Report) -> String {
    let (name, all) = (report.coverage.as_str(), report.change.files.len());
    if all == 0 {
        return name.into();
    }
    let (reviewed, how) = match (model_ran(report), report.unreviewed.is_empty()) {
        (false, _) => (0, " by a model"),
        (true, whole) => (files_left(report), if whole { "" } else { " in full" }),
    };
    format!("{name}, {reviewed} of {all} files reviewed{how}")
}

/// One passage for formats that would otherwise show an incomplete review as an empty list.
pub(super) fn shortfall(report: &Report) -> Option<String> {
    let opening = match report.coverage {
        _ if is_incomplete(report) => "The review is incomplete.",
        Coverage::Skipped => "The review was skipped.",
        _ => return None,
    };
    let mut sentences = vec![opening.to_owned()];
    sentences.extend(state_notice(report).map(str::to_owned));
    if is_concluded(report) {
        sentences.push(format!("Coverage: {}.", coverage(report)));
    }
    if !report.reason.is_empty() {
        sentences.push(format!("Reason: {}.", report.reason.trim_end_matches('.')));
    }
    Some(sentences.join(" "))
}

pub(super) fn lacks_a_model(report: &Report) -> bool {
    report.model.is_none()
        && (report.state, report.coverage) == (State::Done, Coverage::Partial)
        && !model_ran(report)
        && files_left(report) > 0
}

fn model_ran(report: &Report) -> bool {
    report.passes.iter().any(|pass| pass.name != CHECKS_PASS && pass.status != PassStatus::Skipped)
}

/// The files that are neither excluded nor unreviewed.
fn files_left(report: &Report) -> usize {
    let excluded = report.excluded.iter().map(|file| &file.path);
    let out: HashSet<_> = excluded.chain(report.unreviewed.iter().map(|file| &file.path)).collect();
    report.change.files.iter().filter(|file| !out.contains(&file.path)).count()
}

/// Such as `1 blocker, 2 minor; 1 suppressed`. Only a complete review may say that there are none.
pub(super) fn totals(report: &Report) -> Option<String> {
    let labels = report.totals.iter().filter(|(_, count)| **count != 0);
    let labels: Vec<_> = labels.map(|(label, count)| format!("{count} {label}")).collect();
    let open = match report.open_findings().count() {
        0 if report.coverage == Coverage::Complete && !is_incomplete(report) => "none open".into(),
        open if open > 0 && labels.is_empty() => format!("{open} open"),
        _ => labels.join(", "),
    };
    let [fixed, dismissed] =
        [Status::Fixed, Status::Dismissed].map(|it| standing::of(report, it).count());
    let suppressed =
        report.findings.iter().filter(|it| it.suppressed && it.status != Status::Dismissed);
    let dropped = report.dropped.len() - fixed;
    let aside = [
        (fixed, "fixed"),
        (dismissed, "dismissed"),
        (suppressed.count(), "suppressed"),
        (dropped, "dropped"),
    ];
    let aside = aside.iter().filter(|(count, _)| *count > 0);
    let aside: Vec<_> = aside.map(|(count, fate)| format!("{count} {fate}")).collect();
    let parts: Vec<_> = [open, aside.join(", ")].into_iter().filter(|it| !it.is_empty()).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

pub(super) fn cost(report: &Report) -> Option<String> {
    let reused = report.reused.as_ref().map(|it| {
        format!(
            "earlier work reused for {} of {} changed files",
            it.files.len(),
            report.change.files.len()
        )
    });
    let usage = report.usage;
    if usage.calls == 0 {
        return reused.map(|reused| format!("no call; {reused}"));
    }
    let reused = reused.map(|reused| format!("; {reused}")).unwrap_or_default();
    let price = match usage.cost_usd {
        Some(usd) if usd > 0.0 && usd < 0.01 => format!("${usd:.4}"),
        Some(usd) => format!("${usd:.2}"),
        None => "price unknown".into(),
    };
    let calls = if usage.calls == 1 { "call" } else { "calls" };
    let model = models(report).map(|models| format!(" to {models}")).unwrap_or_default();
    let cached = match usage.cached_tokens {
        0 => String::new(),
        cached => format!(" ({cached} cached)"),
    };
    Some(format!(
        "{price}; {} {calls}{model}, {} tokens in{cached}, {} out{reused}",
        usage.calls, usage.input_tokens, usage.output_tokens
    ))
}

/// Those that answered, with their passes where there is more to say than one name.
fn models(report: &Report) -> Option<String> {
    let mut passes = BTreeMap::<_, Vec<&str>>::new();
    for answerer in &report.models {
        passes.entry((&answerer.fallback_for, &answerer.model)).or_default().push(&answerer.pass);
    }
    let is_one = passes.len() == 1;
    let named = passes.into_iter().map(|((fallback_for, model), passes)| match fallback_for {
        Some(first) => format!("{model} ({}; a fallback for {first})", passes.join(", ")),
        None if is_one => model.clone(),
        None => format!("{model} ({})", passes.join(", ")),
    });
    named.reduce(|all, next| format!("{all} and {next}")).or_else(|| report.model.clone())
}

pub(super) fn status(pass: &PassReport) -> &'static str {
    match pass.status {
        PassStatus::Completed => "completed",
        PassStatus::Skipped => "skipped",
        PassStatus::Error => "error",
    }
}

/// A pass's error, or else its summary and key concern.
pub(super) fn remarks(report: &Report, pass: &PassReport) -> String {
    if let Some(error) = &pass.error {
        return error.clone();
    }
    let concern = pass.key_concern.as_ref().map(|concern| format!("Key concern: {concern}"));
    let sentences = [&pass.summary, &concern].into_iter().flatten();
    let sentences = sentences.flat_map(|text| text.split_inclusive(". ")).map(str::trim);
    // One pass's all-clear would read as the whole review's.
    let misleads = pass.status == PassStatus::Completed && is_incomplete(report);
    let kept = sentences.filter(|sentence| !(misleads && is_all_clear(sentence)));
    kept.collect::<Vec<_>>().join(" ")
}

/// The first word of an all-clear, and how one of the next few words starts.
const ALL_CLEARS: [(&[&str], &[&str]); 5] = [
    (
        &["no", "any", "without"],
        &["issue", "problem", "finding", "concern", "bug", "defect", "vulnerab"],
    ),
    (&["look", "looks", "all"], &["good", "fine", "clean"]),
    (&["nothing"], &["found", "wrong", "report", "flag", "note", "notable", "concern"]),
    (&["found", "find", "see"], &["nothing"]),
    (&["lgtm"], &[""]),
];

fn is_all_clear(sentence: &str) -> bool {
    let sentence = sentence.to_lowercase() + " ";
    let words: Vec<_> = sentence.split(|next: char| !next.is_alphabetic()).collect();
    words.iter().enumerate().any(|(index, word)| {
        let follows =
            |start: &&str| words[index + 1..].iter().take(4).any(|next| next.starts_with(start));
        ALL_CLEARS.iter().any(|(firsts, nexts)| firsts.contains(word) && nexts.iter().any(follows))
    })
}

/// The files that share a reason.
pub(super) struct Group<'a> {
    pub heading: String,
    paths: BTreeSet<&'a str>,
}

impl Group<'_> {
    /// The first paths, each as `show` writes it, and a count of the rest.
    pub(super) fn list(&self, show: impl Fn(&str) -> String) -> String {
        let shown: Vec<_> = self.paths.iter().take(MOST_PATHS).map(|path| show(path)).collect();
        match self.paths.len() - shown.len() {
            0 => shown.join(", "),
            more => format!("{} and {more} more", shown.join(", ")),
        }
    }
}

pub(super) fn excluded(report: &Report) -> Vec<Group<'_>> {
    let mut groups: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for file in &report.excluded {
        groups.entry(&file.reason).or_default().insert(&file.path);
    }
    bounded(groups.into_iter().map(|(reason, paths)| Group { heading: reason.into(), paths }))
}

pub(super) fn unreviewed(report: &Report) -> Vec<Group<'_>> {
    let mut gaps: BTreeMap<(&str, &str), BTreeSet<&str>> = BTreeMap::new();
    for file in &report.unreviewed {
        gaps.entry((&file.reason, &file.pass)).or_default().insert(&file.path);
    }
    // Passes share a group only if they missed the same files.
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for ((reason, pass), paths) in gaps {
        groups.entry((reason, paths)).or_default().push(pass);
    }
    bounded(groups.into_iter().map(|((reason, paths), passes)| Group {
        heading: format!("{}: {reason}", passes.join(", ")),
        paths,
    }))
}

fn bounded<'a>(mut all: impl Iterator<Item = Group<'a>>) -> Vec<Group<'a>> {
    let mut groups: Vec<_> = all.by_ref().take(MOST_GROUPS).collect();
    let paths: BTreeSet<_> = all.flat_map(|group| group.paths).collect();
    if !paths.is_empty() {
        groups.push(Group { heading: "other reasons".into(), paths });
    }
    groups
}

/// A file on which to hang what is about the whole change.
pub(super) fn anchor(report: &Report) -> Option<&str> {
    let files = &report.change.files;
    let file = files.iter().find(|file| file.status != FileStatus::Deleted).or(files.first());
    file.map(|file| file.path.as_str())
}
