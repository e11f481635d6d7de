//! A layout's sheet, cut down to what a forge takes. Room goes to whole blocks, by their need.

use conclave_core::report::Report;

use super::guard::defused;
use super::standing::Standing;
use super::summary::{apology, caveat};
use super::{DraftOptions, LONGEST_BODY, code, comment, line};
use crate::render::digest;
use crate::render::markdown::sheet::{Need, Sheet};

/// Each need, and into how many shares it divides the room that is left, to take one.
const SHARES: [(Need, usize); 6] = [
    (Need::Verdict, 1),
    (Need::Gap, 4),
    (Need::Warning, 4),
    (Need::Name, 1),
    (Need::Detail, 1),
    (Need::Extra, 1),
];

pub(super) fn review(
    mut sheet: Sheet,
    report: &Report,
    standing: Standing,
    options: &DraftOptions,
) -> String {
    // The layout has the text of every open finding already.
    let threadless = standing.threadless.iter().map(|finding| comment::brief(finding));
    sheet.add(Need::Verdict, standing.counts.unwrap_or_default());
    sheet.list(Need::Detail, "**New**", standing.new);
    sheet.list(Need::Detail, "**Still open**", standing.open.into_iter().chain(threadless));
    sheet.list(Need::Detail, "**Fixed**", standing.fixed);
    sheet.list(Need::Detail, "**Dismissed**", standing.dismissed);
    for note in options.notes {
        sheet.add(Need::Gap, format!("> **Note:** {}", line(note)));
    }
    let room = LONGEST_BODY.saturating_sub(options.marker.len());
    format!("{}\n\n{}", fit(sheet, report, room), options.marker)
}

/// The verdict and the names of the findings.
pub(super) fn check(mut sheet: Sheet, report: &Report) -> String {
    sheet.blocks.retain(|block| block.need <= Need::Name);
    fit(sheet, report, LONGEST_BODY)
}

fn fit(mut sheet: Sheet, report: &Report, mut room: usize) -> String {
    let head = report.change.head.as_deref();
    let commit = head.map(|head| format!("Commit {}.", code(head.get(..12).unwrap_or(head))));
    let caveat = caveat(report).filter(|_| digest::is_concluded(report)).map(str::to_owned);
    sheet.add(Need::Verdict, commit.into_iter().chain(caveat).collect::<Vec<_>>().join(" "));
    let mut is_short = false;
    for (need, shares) in SHARES {
        let mut share = room / shares;
        for block in sheet.blocks.iter_mut().filter(|block| block.need == need) {
            block.text = defused(&block.text);
            let size = block.text.len() + "\n\n".len();
            if size <= share {
                (share, room) = (share - size, room - size);
            } else {
                block.text.clear();
                is_short = true;
            }
        }
    }
    if is_short {
        sheet.add(Need::Verdict, apology(report));
    }
    sheet.finish()
}
