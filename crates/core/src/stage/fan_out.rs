//! How a pass's work is shared out: a job for each bundle, or for each slice that another pass listed.

use std::collections::HashSet;

use super::Jobs;
use crate::job::JobKey;
use crate::parts::Slice;
use crate::plan::Plan;
use crate::profile::Pass;

#[derive(Clone)]
pub(crate) struct Share<'a> {
    pub key: JobKey,
    pub slice: Option<&'a Slice>,
    /// It is past the pass's bound, and gets no job.
    pub is_over: bool,
}

/// In the order of the bundles, and then of each one's list.
pub(crate) fn shares<'a>(plan: &Plan, pass: &Pass, jobs: &'a Jobs) -> Vec<Share<'a>> {
    let keys = plan.bundles_of(&pass.name).map(|(bundle, _)| plan.job(&pass.name, bundle));
    let Some(each) = &pass.each else {
        return keys.map(|key| Share { key, slice: None, is_over: false }).collect();
    };
    let mut earlier = plan.profile.passes.iter().take_while(|other| other.name != pass.name);
    let source = earlier.find(|other| other.name == each.of);
    let lists = source.map(|source| shares(plan, source, jobs)).unwrap_or_default();

    let (mut shares, mut turns) = (Vec::new(), Vec::new());
    for key in keys {
        let here = lists.iter().filter(|list| list.key.bundle == key.bundle);
        let listed = here.filter_map(|list| jobs.get(&list.key)?.as_ref());
        let mut names = HashSet::new();
        let slices = listed.flat_map(|outcome| &outcome.slices);
        for (turn, slice) in slices.filter(|it| names.insert(it.name.to_lowercase())).enumerate() {
            turns.push((turn, shares.len()));
            // A slice that is listed again, after a retry or a rerun of its source, keeps its result.
            let round = hashed_round(&(key.round, &slice.name, &slice.about));
            let key = JobKey { round, ..key.clone() };
            shares.push(Share { key, slice: Some(slice), is_over: false });
        }
    }
    // The bundles take turns, so that the first cannot use up the bound.
    turns.sort_unstable();
    for (_, index) in turns.into_iter().skip(each.at_most as usize) {
        shares[index].is_over = true;
    }
    shares
}

/// The round of a job that is told apart by what it is asked.
pub(crate) fn hashed_round(asked: &impl serde::Serialize) -> u32 {
    let hash = blake3::hash(&serde_json::to_vec(asked).unwrap_or_default());
    hash.as_bytes().first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes))
}
