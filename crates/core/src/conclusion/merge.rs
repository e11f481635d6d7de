//! Makes one finding of several about one defect, and keeps different defects on one line apart.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::drop_where;
use crate::finding::{Dropped, Finding, Severity};
use crate::profile::Profile;

/// How alike two findings on overlapping lines must read.
const ALIKE_IN_PLACE: f64 = 0.3;
/// Without lines, the wording is the only evidence.
const ALIKE_ANYWHERE: f64 = 0.6;

const COMMON_WORDS: &str = "about add after all also and any are because been before being but can code could does for \
    from has have here instead into its line make may more not now only other should than that the their them then there \
    these this use used uses was when where which while will with would you your";

pub(super) fn duplicates(
    profile: &Profile,
    findings: &mut Vec<Finding>,
    dropped: &mut Vec<Dropped>,
) {
    let is_nit = |finding: &Finding| profile.is_nit_pass(&finding.pass);
    // The member that a merged finding takes after comes first. A nit gives way to any other pass.
    let mut order: Vec<usize> =
        (0..findings.len()).filter(|index| !findings[*index].suppressed).collect();
    order.sort_by(|a, b| {
        let (a, b) = (&findings[*a], &findings[*b]);
        is_nit(a)
            .cmp(&is_nit(b))
            .then(b.severity.cmp(&a.severity))
            .then(b.confidence.total_cmp(&a.confidence))
    });

    let mut leaders: HashMap<_, Vec<(usize, Wording)>> = HashMap::new();
    let mut absorbed: BTreeMap<usize, usize> = BTreeMap::new();
    for index in order {
        let finding = &findings[index];
        let wording = Wording::of(finding);
        let nearby = leaders.entry((&finding.file, finding.side)).or_default();
        let same = nearby.iter().find(|(leader, theirs)| {
            likeness_needed(&findings[*leader], finding)
                .is_some_and(|needed| theirs.likeness(&wording) >= needed)
        });
        match same {
            Some((leader, _)) => drop(absorbed.insert(index, *leader)),
            None => nearby.push((index, wording)),
        }
    }

    let mut reasons = HashMap::new();
    for (member, leader) in absorbed {
        if is_nit(&findings[member]) && !is_nit(&findings[leader]) {
            reasons.insert(member, format!("duplicate of {}", findings[leader].id));
        } else {
            reasons.insert(member, format!("merged into {}", findings[leader].id));
            let id = findings[member].id.clone();
            findings[leader].related_to.push(id);
        }
    }
    drop_where(findings, dropped, |index, _| reasons.remove(&index));
}

/// `None` if the two cannot be about one defect, however they read.
fn likeness_needed(a: &Finding, b: &Finding) -> Option<f64> {
    let both_checks = a.rule.is_some() && b.rule.is_some();
    let remark_and_defect =
        (a.severity == Severity::REMARK || b.severity == Severity::REMARK) && a.label != b.label;
    if both_checks || remark_and_defect {
        return None;
    }
    let lines = |finding: &Finding| finding.line_start.zip(finding.line_end);
    match (lines(a), lines(b)) {
        (Some((a_start, a_end)), Some((b_start, b_end))) if a_start > b_end || b_start > a_end => {
            None
        }
        // A pass that says two things about one place usually means two things.
        (Some(_), Some(_)) if a.pass != b.pass => Some(ALIKE_IN_PLACE),
        _ => Some(ALIKE_ANYWHERE),
    }
}

struct Wording {
    title: BTreeSet<String>,
    all: BTreeSet<String>,
}

impl Wording {
    fn of(finding: &Finding) -> Self {
        // Any two findings on a line name its identifiers, so those say nothing about the concern.
        let quoted = stems(finding.quote.as_deref().unwrap_or_default());
        let telling = |text: &str| {
            let all = stems(text);
            Some(&all - &quoted).filter(|rest| !rest.is_empty()).unwrap_or(all)
        };
        let title = telling(&finding.title);
        Self { all: &title | &telling(&finding.body), title }
    }

    /// From 0 to 1. The title counts for most, since it names the concern and the body describes its surroundings.
    fn likeness(&self, other: &Self) -> f64 {
        let (title, all) = (cosine(&self.title, &other.title), cosine(&self.all, &other.all));
        if title == 0.0 { all / 3.0 } else { (title + all) / 2.0 }
    }
}

/// The first five letters of a word stand for all its forms.
fn stems(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    let is_common = |word: &String| COMMON_WORDS.split(' ').any(|common| common == word);
    let telling =
        words.filter(|word| word.len() > 2 || word.bytes().any(|byte| byte.is_ascii_digit()));
    telling
        .filter(|word| !is_common(word))
        .map(|word| word.trim_end_matches('s').chars().take(5).collect())
        .collect()
}

fn cosine(a: &BTreeSet<String>, b: &BTreeSet<String>) -> f64 {
    a.intersection(b).count() as f64 / ((a.len() * b.len()).max(1) as f64).sqrt()
}
