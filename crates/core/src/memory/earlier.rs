//! Where each remembered finding is now, and whether anything that it rests on has changed.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::placing::{Haystack, Place};
use super::source::side;
use super::text::squeezed;
use super::{Earlier, Fate, Occasion, Recall, Remembered, Standing, Study};
use crate::diff::FileStatus;
use crate::finding::{Finding, Side};
use crate::gate::GATE_PASS;
use crate::plan::Plan;

/// A shorter quote could be in any file, so it is not followed into another.
const TELLING_BYTES: usize = 16;

struct Search<'a> {
    study: &'a Study<'a>,
    plan: &'a Plan,
    recall: &'a Recall,
    /// For each source, its new side and its old.
    haystacks: Vec<[OnceCell<Haystack<'a>>; 2]>,
}

/// Findings on code that reads the same, in one definition: by the file's index, the side, the name and the quote.
type Twins<'a> = (usize, Side, &'a str, String);

pub(super) fn settle(
    study: &Study,
    plan: &Plan,
    recall: &Recall,
    occasion: &Occasion,
    pairs: &BTreeMap<String, usize>,
    findings: Vec<Remembered>,
) -> Vec<Earlier> {
    let haystacks = study.sources.iter().map(|_| Default::default()).collect();
    let search = Search { study, plan, recall, haystacks };
    let indexes: HashMap<&String, usize> =
        study.sources.iter().map(|source| &source.diff.path).zip(0..).collect();
    let home = |was: &Remembered| {
        let path = was.finding.file.as_ref()?;
        pairs.get(path).or_else(|| indexes.get(path)).copied()
    };
    let mut twins: BTreeMap<Twins, Vec<usize>> = BTreeMap::new();
    for (index, was) in findings.iter().enumerate() {
        let Finding { quote, side, .. } = &was.finding;
        if let Some((home, quote)) = home(was).zip(quote.as_deref()) {
            twins.entry((home, *side, &was.definition, squeezed(quote))).or_default().push(index);
        }
    }
    let mut places = HashMap::new();
    for (key, members) in &twins {
        let members: Vec<(usize, &Remembered)> =
            members.iter().map(|it| (*it, &findings[*it])).collect();
        places.extend(search.place(key, &members));
    }

    let mut settled = Vec::new();
    for (index, mut was) in findings.into_iter().enumerate() {
        let mut home = home(&was);
        let mut place = places.remove(&index).or_else(|| search.unmoved(home?, &was));
        if place.is_none()
            && let Some((other, moved)) = search.moved(home, &was)
        {
            (home, place) = (Some(other), Some(moved));
        }
        // It is weighed as any other once the policy has been lifted.
        was.finding.mandatory &= plan.settings.mandate.is_some();
        let mut finding = was.finding.clone();
        if let Some(home) = home {
            finding.file = Some(study.sources[home].diff.path.clone());
            was.finding.file.clone_from(&finding.file);
            was.is_outside = false;
            put(&mut finding, place.as_ref());
        }
        let is_gone =
            home.is_some() && was.finding.quote.is_some() && !place.is_some_and(|it| it.is_exact);
        let fate = search.fate(occasion, home, &was, &finding);
        if fate.is_carried() && was.standing == Standing::Fixed {
            (was.standing, was.is_told) = (Standing::Open, false);
        }
        settled.push(Earlier { was, finding, fate, is_gone, bundle: None });
    }
    settled
}

/// A suggestion replaces exact lines, so it goes if they read any differently.
fn put(finding: &mut Finding, place: Option<&Place>) {
    let code = place.map(|place| place.code.clone()).filter(|_| finding.quote.is_some());
    if code != finding.quote {
        finding.suggestion = None;
    }
    finding.quote = code;
    (finding.line_start, finding.line_end) = place.map(|it| (it.first, it.last)).unzip();
}

impl Search<'_> {
    fn haystack(&self, home: usize, wanted: Side) -> &Haystack<'_> {
        let source = &self.study.sources[home];
        self.haystacks[home][usize::from(wanted == Side::Old)].get_or_init(|| {
            Haystack::new(match wanted {
                Side::New => source.lines.clone(),
                Side::Old => side(source.diff, Side::Old),
            })
        })
    }

    /// The line that an offset counts from, for a finding at `line`.
    fn anchor(&self, home: usize, side: Side, line: u32) -> u32 {
        let file = Some(self.study.sources[home].diff.path.clone());
        self.plan.anchor(
            self.recall,
            &Finding { file, side, line_start: Some(line), ..Finding::default() },
        )
    }

    /// No two lines of the earlier code become one, so a finding that is fixed does not move to its twin.
    fn place(&self, key: &Twins, members: &[(usize, &Remembered)]) -> Vec<(usize, Place)> {
        let (home, side, name, quote) = key;
        let source = &self.study.sources[*home];
        let mut found = self.haystack(*home, *side).find(quote);
        let named: Vec<_> =
            source.definitions.iter().filter(|it| it.full_name() == *name).collect();
        let is_inside = |place: &Place| {
            named.iter().any(|it| (it.first_line..=it.last_line).contains(&place.first))
        };
        // What a bare patch shows of a definition is not enough to say that a line has left it.
        if (source.is_whole && !named.is_empty()) || found.iter().any(is_inside) {
            found.retain(is_inside);
        }
        if found.iter().any(|place| place.is_exact) {
            found.retain(|place| place.is_exact);
        }
        let lines: BTreeSet<_> =
            members.iter().map(|(_, it)| (it.finding.line_start, it.offset)).collect();
        let offsets: Vec<u32> = found
            .iter()
            .map(|it| it.first.saturating_sub(self.anchor(*home, *side, it.first)))
            .collect();
        let mut pairs = Vec::new();
        for (rank, (line, offset)) in lines.iter().enumerate() {
            for (index, place) in found.iter().enumerate() {
                let is_out_of_turn = lines.len() == found.len() && rank != index;
                let moved = place.first.abs_diff(line.unwrap_or_default());
                pairs.push((is_out_of_turn, offsets[index].abs_diff(*offset), moved, *line, index));
            }
        }
        pairs.sort_unstable();
        let (mut chosen, mut taken) = (HashMap::new(), BTreeSet::new());
        for (.., line, index) in pairs {
            if !chosen.contains_key(&line) && taken.insert(index) {
                chosen.insert(line, index);
            }
        }
        let placed = |(index, was): &(usize, &Remembered)| {
            Some((*index, found[*chosen.get(&was.finding.line_start)?].clone()))
        };
        members.iter().filter_map(placed).collect()
    }

    /// For a finding with no quote to go by, in a file whose change is as it was.
    fn unmoved(&self, home: usize, was: &Remembered) -> Option<Place> {
        let Finding { side, line_start, line_end, .. } = was.finding;
        let (first, last) = line_start.zip(line_end)?;
        let diff = self.study.sources[home].diff;
        let file = self.recall.files.get(&diff.path)?;
        let region = file.regions.iter().find(|region| region.name == was.definition);
        let is_same = file.basis.change == was.basis.change
            || (was.finding.quote.is_none() && region.is_some_and(|it| it.code == was.basis.code));
        let starts =
            diff.hunks.iter().map(|it| if side == Side::Old { it.old_start } else { it.new_start });
        let nearest = starts.min_by_key(|start| start.saturating_add(was.offset).abs_diff(first));
        let anchor = region.map(|region| region.first_line).or(nearest).filter(|_| is_same)?;
        self.haystack(home, side).at(anchor.saturating_add(was.offset), last.saturating_sub(first))
    }

    /// Its code, if that is new in exactly one place of another file.
    fn moved(&self, home: Option<usize>, was: &Remembered) -> Option<(usize, Place)> {
        let quote =
            was.finding.quote.as_deref().filter(|it| squeezed(it).len() >= TELLING_BYTES)?;
        if was.is_outside || was.finding.side == Side::Old || was.standing == Standing::Fixed {
            return None;
        }
        let mut found = Vec::new();
        for (other, source) in self.study.sources.iter().enumerate() {
            let file = self.recall.files.get(&source.diff.path)?;
            if Some(other) == home
                || source.passes.is_empty()
                || (file.before.is_some() && file.unread.is_empty())
            {
                continue;
            }
            let is_new = |place: &Place| match file.before {
                Some(_) => file.unread.iter().any(|lines| lines.contains(&place.first)),
                None => source.diff.added_lines().any(|(number, _)| number == place.first),
            };
            let places = self.haystack(other, Side::New).find(quote).into_iter();
            found.extend(places.filter(|it| it.is_exact && is_new(it)).map(|it| (other, it)));
        }
        found.pop().filter(|_| found.is_empty())
    }

    fn fate(
        &self,
        occasion: &Occasion,
        home: Option<usize>,
        was: &Remembered,
        now: &Finding,
    ) -> Fate {
        let fate = self.fate_if_open(occasion, home, was, now);
        match was.standing {
            Standing::Open => fate,
            // The work that found it may be reused, so nothing else would bring it back with its code.
            Standing::Fixed if fate == Fate::Stands => fate,
            _ => Fate::Dormant,
        }
    }

    fn fate_if_open(
        &self,
        occasion: &Occasion,
        home: Option<usize>,
        was: &Remembered,
        now: &Finding,
    ) -> Fate {
        let (plan, pass) = (self.plan, now.pass.as_str());
        let source = home.map(|home| &self.study.sources[home]);
        if was.is_checked() {
            return Fate::Fixed("the check no longer finds it".into());
        }
        let is_chosen = |chosen: &Vec<String>| chosen.iter().any(|it| it == pass);
        if !occasion.has_model || plan.chosen.as_ref().is_some_and(|it| !is_chosen(it)) {
            return Fate::Dormant;
        }
        let is_excluded = |path: &String| {
            (occasion.is_private)(path) || plan.excluded.iter().any(|it| it.path == *path)
        };
        let is_a_pass = pass != GATE_PASS && !now.is_deterministic();
        let is_off = plan.profile.pass(pass).is_none()
            || (plan.is_in_tier(pass) && !plan.is_on(pass))
            || source.is_some_and(|it| {
                plan.is_on(pass) && !it.passes.is_empty() && !it.passes.iter().any(|it| it == pass)
            });
        let is_deleted = source.is_some_and(|it| it.diff.status == FileStatus::Deleted);
        if now.file.as_ref().is_some_and(is_excluded) {
            Fate::Aside("its file is now kept from the passes".into())
        } else if is_a_pass && is_off {
            Fate::Aside(format!("the pass {pass} no longer runs on it"))
        } else if plan.change.files.is_empty()
            || (now.file.is_some() && home.is_none() && !was.is_outside)
        {
            Fate::Fixed("its file has left the change".into())
        } else if was.basis.matches(&self.recall.basis_of(now)) && !was.awaits_verifying {
            Fate::Stands
        } else if is_deleted && now.side == Side::New && was.finding.quote.is_some() {
            Fate::Fixed("its file has been deleted".into())
        } else {
            Fate::Doubted
        }
    }
}
