//! Composes successive edits of one file into one, without the file.

use super::hunks::without_ending;
use super::{Hunk, Line, LineKind};

/// `None` if an edit disagrees with an earlier one about a line.
pub(super) fn compose_hunks(mut edits: Vec<Vec<Hunk>>) -> Option<Vec<Hunk>> {
    if edits.len() <= 1 {
        return Some(edits.pop().unwrap_or_default());
    }
    let mut scripts: Vec<_> = edits.into_iter().map(to_script).collect();
    // In pairs, since a fold would walk the growing result once for every patch.
    while scripts.len() > 1 {
        let mut rest = std::mem::take(&mut scripts).into_iter();
        while let Some(first) = rest.next() {
            scripts.push(chain(first, rest.next().unwrap_or_default())?);
        }
    }
    to_hunks(scripts.pop()?)
}

/// An edit is a walk down the file. Past its last piece, the file is unchanged.
enum Piece {
    /// Lines that are unchanged and not shown; at least one.
    Unseen(u64),
    Seen(Line),
}

fn to_script(hunks: Vec<Hunk>) -> Vec<Piece> {
    let mut script = Vec::new();
    let mut next = 1;
    for hunk in hunks {
        let start = u64::from(hunk.old_start);
        script.extend((start > next).then(|| Piece::Unseen(start - next)));
        next = start + hunk.lines.iter().filter(|line| line.0 != LineKind::Added).count() as u64;
        script.extend(hunk.lines.into_iter().map(Piece::Seen));
    }
    script
}

/// Walks the file between the two edits: what `first` writes is what `second` reads.
fn chain(first: Vec<Piece>, second: Vec<Piece>) -> Option<Vec<Piece>> {
    use LineKind::{Added, Context, Deleted};
    use Piece::{Seen, Unseen};
    let (mut first, mut second) = (first.into_iter(), second.into_iter());
    let after = |unseen: u64, taken: u64, rest: &mut std::vec::IntoIter<Piece>| {
        if unseen > taken { Some(Unseen(unseen - taken)) } else { rest.next() }
    };
    let mut script = Vec::new();
    let mut heads = (first.next(), second.next());
    loop {
        let piece;
        (piece, heads) = match heads {
            (None, None) => return Some(script),
            (a @ Some(Seen(Line(Deleted, _))), b) | (a, b @ None) => (a, (first.next(), b)),
            (a, b @ Some(Seen(Line(Added, _)))) | (a @ None, b) => (b, (a, second.next())),
            (Some(Unseen(a)), Some(Unseen(b))) => {
                let both = a.min(b);
                (Some(Unseen(both)), (after(a, both, &mut first), after(b, both, &mut second)))
            }
            (Some(Unseen(a)), b) => (b, (after(a, 1, &mut first), second.next())),
            (a, Some(Unseen(b))) => (a, (first.next(), after(b, 1, &mut second))),
            (Some(Seen(Line(a, written))), Some(Seen(Line(b, read)))) => {
                if without_ending(&written) != without_ending(&read) {
                    return None;
                }
                let kind = match (a, b) {
                    (kind, Context) | (Context, kind) => Some(kind),
                    _ => None,
                };
                (kind.map(|kind| Seen(Line(kind, written))), (first.next(), second.next()))
            }
        };
        script.extend(piece);
    }
}

fn to_hunks(script: Vec<Piece>) -> Option<Vec<Hunk>> {
    let mut hunks = Vec::new();
    let (mut old, mut new) = (1_u64, 1_u64);
    let mut seen = Vec::new();
    for piece in script.into_iter().chain([Piece::Unseen(1)]) {
        let unseen = match piece {
            Piece::Seen(line) => {
                seen.push(line);
                continue;
            }
            Piece::Unseen(count) => count,
        };
        let lines = tidy(std::mem::take(&mut seen));
        let (old_start, new_start) = (old.try_into().ok()?, new.try_into().ok()?);
        let all_but = |kind| lines.iter().filter(|line| line.0 != kind).count() as u64;
        old += all_but(LineKind::Added) + unseen;
        new += all_but(LineKind::Deleted) + unseen;
        if all_but(LineKind::Context) > 0 {
            hunks.push(Hunk { old_start, new_start, heading: String::new(), lines });
        }
    }
    Some(hunks)
}

/// Puts each run's deletions before its additions, and makes context of lines that were put back.
fn tidy(lines: Vec<Line>) -> Vec<Line> {
    let mut tidied = Vec::with_capacity(lines.len());
    let (mut deleted, mut added) = (Vec::new(), Vec::new());
    for line in lines.into_iter().map(Some).chain([None]) {
        match line {
            Some(Line(LineKind::Deleted, text)) => deleted.push(text),
            Some(Line(LineKind::Added, text)) => added.push(text),
            context => {
                let same = |(a, b): &(&String, &String)| a == b;
                let before = deleted.iter().zip(&added).take_while(same).count();
                let ends = deleted[before..].iter().rev().zip(added[before..].iter().rev());
                let after = ends.take_while(same).count();
                let (deletions, additions) =
                    (deleted.len() - before - after, added.len() - before - after);
                let line = |kind| move |text| Line(kind, text);
                tidied.extend(deleted.drain(..before).map(line(LineKind::Context)));
                tidied.extend(deleted.drain(..deletions).map(line(LineKind::Deleted)));
                tidied.extend(
                    added.drain(..).skip(before).take(additions).map(line(LineKind::Added)),
                );
                tidied.extend(deleted.drain(..).map(line(LineKind::Context)).chain(context));
            }
        }
    }
    tidied
}
