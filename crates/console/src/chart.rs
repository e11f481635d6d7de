//! Bars that show what became of findings. Each resolution has a texture as well as a colour.

use conclave_core::learning::{Resolution, Tally};
use maud::{Markup, html};

use crate::widgets::number;

pub(crate) fn name(resolution: Resolution) -> &'static str {
    match resolution {
        Resolution::Fixed => "Fixed",
        Resolution::Dismissed => "Dismissed",
        Resolution::MergedOver => "Merged over",
        Resolution::Closed => "Closed",
        Resolution::Withdrawn => "Withdrawn",
        Resolution::Open => "Open",
    }
}

/// What the bars and swatches of a page are filled with. A page holds it once.
pub(crate) fn textures() -> Markup {
    let marks = |resolution| match resolution {
        Resolution::Dismissed => "M-1 1l2-2M0 6l6-6M5 7l2-2",
        Resolution::MergedOver => "M0 0l6 6M0 6l6-6",
        Resolution::Closed => "M3 0v6",
        Resolution::Withdrawn => "M3 3h.01",
        Resolution::Fixed | Resolution::Open => "M0 0",
    };
    html! {
        svg.unseen aria-hidden="true" { defs {
            @for resolution in Resolution::ALL {
                pattern id={ "texture-" (resolution.as_str()) } width="6" height="6" patternUnits="userSpaceOnUse" {
                    rect width="6" height="6" {}
                    path d=(marks(resolution)) {}
                }
            }
        } }
    }
}

pub(crate) fn swatch(resolution: Resolution) -> Markup {
    html! { svg.swatch aria-hidden="true" { rect width="100%" height="100%" fill=(fill(resolution)) {} } }
}

/// The whole width is all of the tally's findings.
pub(crate) fn bar(tally: &Tally) -> Markup {
    let parts = parts(tally);
    let words =
        |it: Resolution| format!("{}: {} ({})", name(it), number(tally[it]), share(tally, it));
    let all: Vec<String> = parts.iter().map(|(resolution, ..)| words(*resolution)).collect();
    html! {
        svg.shares role="img" aria-label=(all.join(", ")) {
            @for (resolution, start, width) in parts {
                rect x=(format!("{start:.2}%")) width=(format!("{width:.2}%")) height="100%" fill=(fill(resolution)) {
                    title { (words(resolution)) }
                }
            }
        }
    }
}

/// Never 0% or 100% unless it is so.
pub(crate) fn share(tally: &Tally, resolution: Resolution) -> String {
    match percent(tally, tally[resolution]) {
        share if 0.0 < share && share < 1.0 => "<1%".into(),
        share if 99.0 < share && share < 100.0 => ">99%".into(),
        share => format!("{share:.0}%"),
    }
}

/// Each with its start and its width, in percent.
fn parts(tally: &Tally) -> Vec<(Resolution, f64, f64)> {
    let mut before = 0;
    let part = |resolution: Resolution| {
        let start = percent(tally, before);
        before += tally[resolution];
        (resolution, start, percent(tally, tally[resolution]))
    };
    Resolution::ALL.into_iter().filter(|it| tally[*it] > 0).map(part).collect()
}

fn percent(tally: &Tally, count: u64) -> f64 {
    count as f64 * 100.0 / tally.total().max(1) as f64
}

fn fill(resolution: Resolution) -> String {
    format!("url(#texture-{})", resolution.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_fill_the_bar_and_a_small_one_is_not_rounded_away() {
        let (fixed, open) = (Resolution::Fixed, Resolution::Open);
        let mut tally = Tally::default();
        assert_eq!((parts(&tally), share(&tally, fixed)), (vec![], "0%".into()));
        tally.add(open, 1);
        tally.add(fixed, 399);
        assert_eq!(parts(&tally), [(fixed, 0.0, 99.75), (open, 99.75, 0.25)]);
        assert_eq!([share(&tally, fixed), share(&tally, open)], [">99%", "<1%"]);
    }
}
