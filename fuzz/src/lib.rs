//! What must hold for any input to each parser. A target panics where it does not.

// A panic is how a target reports.
#![allow(clippy::unwrap_used)]

mod changes;
mod checks;
mod forges;
mod markdown;
mod models;
mod rules;
mod stretch;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use conclave_core::change::Document;

pub use changes::{diff, outline, series};
pub use checks::{manifest, sarif, secrets};
pub use forges::{comment, names, webhook};
pub use markdown::markdown;
pub use models::{reply, stream};
pub use rules::{catalog, globs, owners, papers, policy, profile, settings};

/// Parts the input of a target that needs several texts.
const CUT: &str = "\n--8<--\n";

/// With `FUZZ_STRETCH` set, the input is first made long, so that work that is not linear runs out of time.
pub fn run(target: fn(&[u8]), input: &[u8]) {
    static STRETCHES: LazyLock<bool> = LazyLock::new(|| std::env::var_os("FUZZ_STRETCH").is_some());
    if *STRETCHES { target(&stretch::stretch(input)) } else { target(input) }
}

fn text(input: &[u8]) -> String {
    String::from_utf8_lossy(input).into()
}

/// The last takes all that is left, and a missing one is empty.
fn parts<const N: usize>(input: &[u8]) -> [String; N] {
    let text = text(input);
    let mut parts = text.splitn(N, CUT);
    [(); N].map(|()| parts.next().unwrap_or_default().into())
}

fn document(path: &str, text: &str) -> Document {
    Document { path: path.into(), text: text.into() }
}

/// It cannot steer a terminal.
fn is_printable(text: &str) -> bool {
    !text.contains(|next: char| next.is_control() && !"\n\t".contains(next))
}
