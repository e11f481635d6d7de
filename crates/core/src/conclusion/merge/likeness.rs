//! How alike two findings read: TF-IDF cosine, as far as they also share a concern.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::words::{Kind, Passage, passages, terms};
use crate::finding::Finding;

/// What a part of an identifier counts for, beside a word of its own.
const PART: f64 = 0.25;
/// Any two findings on a line name its code. So all that they share counts for at most this many
/// times what they share of a concern.
const BEYOND_CONCERN: f64 = 3.0;

/// Two long bodies with so many plain words in common tell one story, whatever their titles say.
const ONE_STORY: usize = 12;

pub(super) struct Wording {
    /// In the order of their ids, with weights that make a unit vector.
    terms: Vec<Term>,
    /// In lower case. `None` if it has no telling word.
    title: Option<String>,
}

struct Term {
    id: usize,
    weight: f64,
    /// It is a word of the title that does not name the code.
    concern: bool,
    /// It does not name the code.
    plain: bool,
}

impl Wording {
    /// A word weighs less the more of these findings use it.
    pub(super) fn of_all(findings: &[&Finding]) -> Vec<Self> {
        let boilerplate = boilerplate(findings);
        let mut ids = HashMap::new();
        let mut wordings: Vec<Self> =
            findings.iter().map(|finding| Self::of(finding, &boilerplate, &mut ids)).collect();

        let mut users = vec![0.0; ids.len()];
        wordings.iter().flat_map(|wording| &wording.terms).for_each(|term| users[term.id] += 1.0);
        for Self { terms, .. } in &mut wordings {
            for term in terms.iter_mut() {
                term.weight *= 1.0 + ((1.0 + findings.len() as f64) / (1.0 + users[term.id])).ln();
            }
            let length = terms.iter().map(|term| term.weight.powi(2)).sum::<f64>().sqrt();
            terms.iter_mut().for_each(|term| term.weight /= length);
        }
        wordings
    }

    fn of(
        finding: &Finding,
        boilerplate: &HashSet<&str>,
        ids: &mut HashMap<String, usize>,
    ) -> Self {
        let title = terms(&finding.title);
        let own = sentences(&finding.body).filter(|sentence| !boilerplate.contains(sentence));
        let body: Vec<_> = own.flat_map(terms).collect();
        let all = || title.iter().chain(&body);

        let quoted = terms(finding.quote.as_deref().unwrap_or_default());
        let named = all().filter(|(_, kind)| *kind == Kind::Code);
        let code: HashSet<_> = named.chain(&quoted).map(|(term, _)| term).collect();
        let is_prose =
            |(term, kind): &&(String, Kind)| *kind == Kind::Prose && !code.contains(term);
        let mut concern: HashSet<_> = title.iter().filter(is_prose).map(|(term, _)| term).collect();
        if concern.is_empty() {
            concern.extend(body.iter().filter(is_prose).map(|(term, _)| term));
        }

        let mut counts: BTreeMap<usize, (f64, bool, bool)> = BTreeMap::new();
        for word @ (term, kind) in all() {
            let next = ids.len();
            let id = *ids.entry(term.clone()).or_insert(next);
            let (count, ..) =
                counts.entry(id).or_insert((0.0, concern.contains(term), is_prose(&word)));
            *count += if *kind == Kind::Part { PART } else { 1.0 };
        }
        let term =
            |(id, (count, concern, plain))| Term { id, weight: f64::sqrt(count), concern, plain };
        Self {
            terms: counts.into_iter().map(term).collect(),
            title: (!title.is_empty()).then(|| finding.title.to_lowercase()),
        }
    }

    /// From 0 to 1.
    pub(super) fn likeness(&self, other: &Self) -> f64 {
        if self.title.is_some() && self.title == other.title {
            return 1.0;
        }
        let (mut shared, mut concern, mut plain) = (0.0, 0.0, 0);
        let (mut ours, mut theirs) = (&self.terms[..], &other.terms[..]);
        while let ([a, after_a @ ..], [b, after_b @ ..]) = (ours, theirs) {
            match a.id.cmp(&b.id) {
                Ordering::Less => ours = after_a,
                Ordering::Greater => theirs = after_b,
                Ordering::Equal => {
                    shared += a.weight * b.weight;
                    plain += usize::from(a.plain && b.plain);
                    if a.concern || b.concern {
                        concern += a.weight * b.weight;
                    }
                    (ours, theirs) = (after_a, after_b);
                }
            }
        }
        if plain >= ONE_STORY { shared } else { f64::min(shared, BEYOND_CONCERN * concern) }
    }
}

/// The sentences that stand word for word under different titles.
fn boilerplate<'a>(findings: &[&'a Finding]) -> HashSet<&'a str> {
    let mut titles = HashMap::new();
    let mut repeated = HashSet::new();
    for finding in findings {
        for sentence in sentences(&finding.body) {
            if *titles.entry(sentence).or_insert(&finding.title) != &finding.title {
                repeated.insert(sentence);
            }
        }
    }
    repeated
}

/// Code blocks are left out: they mostly repeat the lines that both findings are on.
fn sentences(body: &str) -> impl Iterator<Item = &str> {
    passages(body).into_iter().filter_map(|passage| match passage {
        Passage::Sentence(sentence) => Some(sentence),
        Passage::Block(_) => None,
    })
}
