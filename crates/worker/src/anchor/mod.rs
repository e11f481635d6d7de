//! Puts a finding on real code, or says why it cannot be. The quote decides the place.

mod listing;
mod parsing;
mod quote;
mod suggestion;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use conclave_core::bundle::{Bundle, BundleFile, SHORTENED};
use conclave_core::diff::FileStatus;
use conclave_core::finding::{Finding, Side};
use conclave_core::profile::Shape;

use self::listing::{Listing, any_changed};
pub(crate) use self::parsing::check_suggestions;
use self::quote::{Fit, Quote};
use crate::reply::Claim;
use crate::text::without_escapes;

/// A claimed range that is longer than this says nothing about where it ends.
const MAX_RANGE: u32 = 200;
const QUOTED_LINE_BYTES: usize = 2_000;

/// The code that a model was shown.
pub(crate) struct Code<'a> {
    files: Vec<File<'a>>,
    /// How many of them, from the first, are under review.
    changed: usize,
    shape: &'a Shape,
}

/// Given a file's path and its path before the change.
type PathTest<'a> = &'a dyn Fn(&str, &str) -> bool;

struct File<'a> {
    shown: &'a BundleFile,
    /// The new side and the old, made when a finding first needs them.
    listings: OnceCell<[Listing<'a>; 2]>,
}

#[derive(Clone, Copy)]
struct Place {
    side: Side,
    start: u32,
    end: u32,
    /// The quote is less than these lines.
    in_part: bool,
    /// The lines go on past the quote.
    extended: bool,
}

impl<'a> Code<'a> {
    pub(crate) fn new(bundle: &'a Bundle, changed: usize, shape: &'a Shape) -> Self {
        let files = bundle.files.iter().map(|shown| File { shown, listings: OnceCell::new() });
        Self { files: files.collect(), changed, shape }
    }

    /// The one file that a claim names, and its line if that exists.
    pub(crate) fn locate(&self, claim: &Claim) -> Option<(String, Option<u32>)> {
        let (files, path_line) = self.named(claim.file?)?;
        let [file] = files[..] else { return None };
        let line = claim.lines.map(|lines| lines.0).or(path_line);
        let place = line.and_then(|line| file.at(Side::New, (line, line)));
        Some((file.shown.diff.path.clone(), place.map(|place| place.start)))
    }

    /// Corrects the finding's file, side, lines, quote and suggestion, or leaves it as claimed.
    pub(crate) fn place(&self, claim: &Claim, finding: &mut Finding) -> Result<(), String> {
        let (files, path_line) = match claim.file {
            Some(path) => self.named(path).ok_or("its file is not among those under review")?,
            None => (self.files.iter().take(self.changed).collect(), None),
        };
        let lines = claim.lines.or(path_line.map(|line| (line, line)));
        // A file with no lines to quote, such as a renamed one, invites quoting its header.
        let quote = claim.quote.as_deref().filter(|quote| !quote.starts_with("=== \""));

        let (file, place) = match (quote, &files[..], lines) {
            (Some(quote), ..) => {
                let quote = Quote::new(quote);
                let mut found =
                    files.iter().filter_map(|f| Some((f, f.find(&quote, claim.side, lines)?)));
                let (file, place) =
                    found.next().ok_or("its quote is not in the code under review")?;
                if found.next().is_some() {
                    return Err("its quote is in several files, and it does not say which".into());
                }
                (Some(file), Some(place))
            }
            (None, _, None) if claim.file.is_none() => (None, None),
            (None, ..) if claim.file.is_none() => {
                return Err("it gives a line but neither a file nor a quote".into());
            }
            (None, [file], None) => (Some(file), None),
            (None, [file], Some(lines)) => {
                let missing =
                    || format!("it has no quote, and no line {} is known in its file", lines.0);
                (Some(file), Some(file.at(claim.side, lines).ok_or_else(missing)?))
            }
            (None, ..) => return Err("its file name fits several files".into()),
        };

        finding.file = file.map(|file| file.shown.diff.path.clone());
        finding.side = place.map_or(Side::New, |place| place.side);
        finding.line_start = place.map(|place| place.start);
        finding.line_end = place.map(|place| place.end);
        finding.quote = file.zip(place).and_then(|(file, place)| file.text(place));
        suggestion::settle(
            claim,
            finding,
            file.zip(place).map(|(file, place)| (file.listing(place.side), place)),
            self.shape,
        );
        Ok(())
    }

    /// The files that a model's path can mean, and the line of a `path:12`.
    fn named(&self, given: &str) -> Option<(Vec<&File<'a>>, Option<u32>)> {
        let plain = without_escapes(given).replace('\\', "/");
        let plain = plain.trim().trim_matches(['`', '"', '\'']);
        let (bare, line) = plain.split_once([':', '#']).map_or((plain, None), |(path, after)| {
            let digits = after.trim_start_matches('L').split(|c: char| !c.is_ascii_digit()).next();
            digits.and_then(|digits| digits.parse().ok()).map_or((plain, None), |n| (path, Some(n)))
        });
        let relative = bare.trim_start_matches("./").trim_start_matches('/');
        let unprefixed =
            ["a/", "b/"].iter().find_map(|p| relative.strip_prefix(p)).unwrap_or(relative);
        let ends =
            |long: &str, short: &str| long.strip_suffix(short).is_some_and(|s| s.ends_with('/'));

        let tests: [PathTest; 7] = [
            &|path, _| path == given,
            &|path, _| path == relative,
            &|path, _| path == unprefixed,
            &|_, old| old == relative || old == unprefixed,
            &|path, _| path.eq_ignore_ascii_case(unprefixed),
            &|path, _| ends(path, unprefixed),
            // Only an absolute path may have folders of its own, or an invented one would pass.
            &|path, _| bare.starts_with('/') && ends(bare, path),
        ];
        tests.iter().find_map(|test| {
            let fits = |file: &&File| test(&file.shown.diff.path, file.shown.diff.base_path());
            let files: Vec<_> = self.files.iter().filter(fits).collect();
            (!files.is_empty()).then_some((files, line))
        })
    }
}

impl<'a> File<'a> {
    fn listing(&self, side: Side) -> &Listing<'a> {
        let both = self.listings.get_or_init(|| {
            let lines = self.shown.lines();
            [Side::New, Side::Old].map(|side| Listing::new(&lines, side))
        });
        &both[usize::from(side == Side::Old)]
    }

    fn find(&self, quote: &Quote, side: Side, lines: Option<(u32, u32)>) -> Option<Place> {
        let claimed = lines.map(|lines| lines.0).or(quote.line);
        let old_first = side == Side::Old || quote.deleted;
        let sides = if old_first { [Side::Old, Side::New] } else { [Side::New, Side::Old] };
        let (side, hit) = sides
            .into_iter()
            .find_map(|side| Some((side, quote.find(self.listing(side), side, claimed)?)))?;
        let shown_to = |end| self.listing(side).run(hit.start, end).last().map(|row| row.number);
        // A model often quotes only the first line of the range that it means.
        let meant = lines.filter(|(start, end)| {
            *start == hit.start
                && *end > hit.end
                && end - start < MAX_RANGE
                && shown_to(*end) == Some(*end)
        });
        let end = meant.map(|lines| lines.1).or_else(|| shown_to(hit.end))?;
        Some(Place {
            side,
            start: hit.start,
            end,
            in_part: hit.fit >= Fit::Part,
            extended: meant.is_some(),
        })
    }

    /// The place of a finding with no quote, if its first line exists.
    fn at(&self, side: Side, (start, end): (u32, u32)) -> Option<Place> {
        let end = if end - start < MAX_RANGE { end } else { start };
        let deleted = self.shown.diff.status == FileStatus::Deleted;
        let (side, start, end) = if side == Side::Old || deleted {
            let rows = self.listing(Side::Old).run(start, end);
            let last = rows.last()?.number;
            if any_changed(rows) {
                (Side::Old, start, last)
            } else {
                // Unchanged code is named by its new numbers.
                let moved = self.shown.lines().iter().find(|line| line.old == Some(start))?.new?;
                (Side::New, moved, moved.saturating_add(last - start))
            }
        } else {
            let shown = self.listing(Side::New).run(start, end).last().map(|row| row.number);
            let count = self.shown.line_count.filter(|count| (1..=*count).contains(&start));
            (Side::New, start, shown.or(count.map(|count| end.min(count)))?)
        };
        Some(Place { side, start, end, in_part: false, extended: false })
    }

    /// The real lines, where all of them are known.
    fn text(&self, place: Place) -> Option<String> {
        let rows = self.listing(place.side).run(place.start, place.end);
        let lines = rows.iter().map(|row| match row.text.floor_char_boundary(QUOTED_LINE_BYTES) {
            end if end < row.text.len() => format!("{}{SHORTENED}", &row.text[..end]),
            _ => row.text.to_owned(),
        });
        (rows.last()?.number == place.end).then(|| lines.collect::<Vec<_>>().join("\n"))
    }
}
