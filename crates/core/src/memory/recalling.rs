//! Holds a memory against the change as it is now: which files are which, and whose work stands.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use super::source::Source;
use super::study::Study;
use super::text::{hash, line_hash};
use super::{FileMemory, FileRecall, Keeps, Memory, Recall, Said, earlier};
use crate::diff::FileStatus;
use crate::paths;
use crate::plan::Plan;
use crate::submission::Afresh;

/// For a whole change. Past it a file's lines are not remembered, and all count as unread once it changes.
const MAX_LINES: usize = 100_000;
/// Bounds the search for files that were both renamed and edited.
const MAX_COMPARED: usize = 10_000;

/// What planning knows beside the plan and the code.
pub struct Occasion<'a> {
    pub memory: Memory,
    pub keeps: Keeps,
    pub afresh: &'a Afresh,
    /// Only a folder and a branch link it to the memory, so it may be other work altogether.
    pub is_loose: bool,
    /// It is all that a branch adds to its base.
    pub is_branch: bool,
    pub has_model: bool,
    pub is_private: &'a dyn Fn(&str) -> bool,
}

impl Study<'_> {
    /// The earlier findings have no bundle yet.
    pub fn recall(&self, plan: &Plan, mut occasion: Occasion) -> Recall {
        let mut recall = Recall {
            keeps: occasion.keeps,
            digest: self.digest(),
            basis: self.whole(),
            ..Recall::default()
        };
        let mut room = if occasion.keeps == Keeps::Nothing { 0 } else { MAX_LINES };
        let mut files: Vec<FileRecall> = (0..self.sources.len())
            .map(|index| self.file(index, plan, &recall, &mut room))
            .collect();

        let mut memory = std::mem::take(&mut occasion.memory);
        let mut pairs = pair(&self.sources, &files, &memory);
        let is_same_work = match occasion.is_branch {
            true => !pairs.is_empty(),
            false => continues(plan, &files, &pairs, &memory),
        };
        if occasion.is_loose && !is_same_work {
            (memory, pairs) = Default::default();
        }
        let mut has_moved = false;
        for (path, index) in &pairs {
            let (source, file) = (&self.sources[*index], &mut files[*index]);
            let Some(mut before) = memory.files.remove(path) else { continue };
            has_moved |= before.layout != file.now.layout;
            file.now.origin.clone_from(&before.origin);
            let stands = |pass: &&String| {
                occasion.keeps == Keeps::FindingsAndWork
                    && !occasion.afresh.includes(pass)
                    && before.work.get(*pass).is_some_and(|it| file.now.work.get(*pass) == Some(it))
            };
            file.reused = source.passes.iter().filter(stands).cloned().collect();
            if before.digest == file.now.digest {
                before.lines.clear();
            } else if before.gist != file.now.gist {
                file.unread = unread(source, &before.lines);
            }
            file.before = Some(before);
        }
        let is_partial =
            files.iter().zip(&self.sources).any(|(it, source)| it.reused != source.passes);
        if plan.profile.has_parts() && is_partial {
            files.iter_mut().for_each(|file| file.reused.clear());
        }
        recall.files = self.sources.iter().map(|it| it.diff.path.clone()).zip(files).collect();
        recall.review = memory.review;
        if memory.digest == recall.digest {
            recall.said = said(memory.said, has_moved);
        }
        recall.earlier = earlier::settle(self, plan, &recall, &occasion, &pairs, memory.findings);
        recall
    }

    fn file(&self, index: usize, plan: &Plan, recall: &Recall, room: &mut usize) -> FileRecall {
        let Source { diff, digest, terms, passes, is_whole, .. } = &self.sources[index];
        let is_one = plan.profile.reads_whole();
        let basis = if is_one { recall.basis.clone() } else { self.file_basis(index) };
        let needed = if is_one { recall.digest.clone() } else { self.needed(index) };
        // A new file's name matters only for what it says of it. Others' code may use an old one's.
        let name = (
            (diff.status != FileStatus::Added).then_some((diff.status, &diff.path)),
            paths::language(&diff.path),
            paths::is_test(&diff.path),
        );
        let work = |pass: &String| {
            let is_told = plan.profile.pass(pass).is_some_and(|pass| pass.advisories);
            let advisories = is_told.then_some(&plan.advisories);
            (pass.clone(), hash(&(terms, digest, &needed, &name, advisories)))
        };
        let mut lines = Vec::new();
        if let Some(left) =
            room.checked_sub(diff.added_lines().count()).filter(|_| !passes.is_empty())
        {
            *room = left;
            lines.extend(diff.added_lines().map(|(_, line)| line_hash(line)));
        }
        FileRecall {
            now: FileMemory {
                origin: diff.base_path().into(),
                base_path: diff.base_path().into(),
                digest: digest.clone(),
                gist: self.gists[index],
                layout: hash(&plan.hunks.get(&diff.path)),
                work: passes.iter().map(work).collect(),
                lines,
                read_by: Vec::new(),
            },
            regions: self.regions(index, (is_one || !is_whole).then_some(&basis.code)),
            basis,
            ..FileRecall::default()
        }
    }
}

/// For each remembered path that is still in the change, under whatever name, its file's index.
fn pair(sources: &[Source], files: &[FileRecall], memory: &Memory) -> BTreeMap<String, usize> {
    let mut pairs = BTreeMap::new();
    let mut left = Vec::new();
    for (index, Source { diff, .. }) in sources.iter().enumerate() {
        match memory.files.contains_key(&diff.path) {
            true => _ = pairs.insert(diff.path.clone(), index),
            false => left.push(index),
        }
    }
    let keys: [fn(&FileMemory) -> &String; 2] = [|it| &it.base_path, |it| &it.digest];
    for key in keys {
        let mut lost: HashMap<&String, Vec<&String>> = HashMap::new();
        for (path, file) in memory.files.iter().rev().filter(|(path, _)| !pairs.contains_key(*path))
        {
            lost.entry(key(file)).or_default().push(path);
        }
        left.retain(|index| {
            let path = lost.get_mut(key(&files[*index].now)).and_then(Vec::pop);
            path.map(|path| pairs.insert(path.clone(), *index)).is_none()
        });
    }
    let lost: Vec<_> = memory.files.iter().filter(|(path, _)| !pairs.contains_key(*path)).collect();
    let mut alike = Vec::new();
    for index in left.iter().take(MAX_COMPARED / lost.len().max(1)) {
        for (path, before) in &lost {
            let (shared, most) = shared(before, &files[*index].now);
            alike.extend((shared > 0 && 2 * shared >= most).then_some((shared, *path, *index)));
        }
    }
    alike.sort_unstable();
    let mut taken = HashSet::new();
    for (_, path, index) in alike.into_iter().rev() {
        if !pairs.contains_key(path) && taken.insert(index) {
            pairs.insert(path.clone(), index);
        }
    }
    pairs
}

/// How many different lines both add, and how many the larger does.
fn shared(one: &FileMemory, other: &FileMemory) -> (usize, usize) {
    let blank = line_hash("");
    let [one, other]: [HashSet<&u32>; 2] =
        [one, other].map(|file| file.lines.iter().filter(|line| **line != blank).collect());
    (one.intersection(&other).count(), one.len().max(other.len()))
}

/// Work that was committed, and other work begun on the same file, has another base and other lines.
fn continues(
    plan: &Plan,
    files: &[FileRecall],
    pairs: &BTreeMap<String, usize>,
    memory: &Memory,
) -> bool {
    pairs.iter().any(|(path, index)| {
        let (before, now) = (&memory.files[path], &files[*index].now);
        let (shared, _) = shared(before, now);
        memory.base == plan.change.base || before.digest == now.digest || shared > 0
    })
}

fn unread(source: &Source, read: &[u32]) -> Vec<RangeInclusive<u32>> {
    let mut counts: HashMap<u32, u32> = HashMap::new();
    read.iter().for_each(|line| *counts.entry(*line).or_default() += 1);
    let mut unread: Vec<RangeInclusive<u32>> = Vec::new();
    for (number, line) in source.diff.added_lines() {
        match (counts.get_mut(&line_hash(line)), unread.last_mut()) {
            (Some(count), _) if *count > 0 => *count -= 1,
            (_, Some(last)) if last.end().checked_add(1) == Some(number) => {
                *last = *last.start()..=number;
            }
            _ => unread.push(number..=number),
        }
    }
    unread
}

/// A diagram keeps its files, but not lines that may have moved.
fn said(mut said: Said, has_moved: bool) -> Said {
    let boxes = said.diagram.iter_mut().flat_map(|diagram| &mut diagram.boxes);
    boxes.filter(|_| has_moved).for_each(|node| node.line = None);
    said
}
