//! The fault run.

use std::collections::BTreeMap;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use crate::load::Load;
use crate::record::Record;
use crate::schedule::{Fault, Part, schedule};
use crate::site::{Options, Site};

/// Spreads the faults over the time that `reviews` take to send. The load goes on until the last is over.
pub fn run(options: &Options, reviews: usize, faults: usize) -> Record {
    let span = Duration::from_secs(reviews as u64) / options.rate;
    let mut by_part = BTreeMap::<Part, Vec<Fault>>::new();
    for fault in schedule(options.seed, faults, span) {
        by_part.entry(fault.kind.part()).or_default().push(fault);
    }
    let site = &Site::start(options, &options.binary);
    let began = Instant::now();
    let strike_each = |faults: Vec<Fault>| {
        for fault in faults.into_iter().take_while(|_| !site.is_stuck()) {
            sleep(fault.at.saturating_sub(began.elapsed()));
            site.note(fault.kind, || site.strike(fault));
        }
    };
    thread::scope(|scope| {
        let parts = by_part.into_values().map(|faults| scope.spawn(move || strike_each(faults)));
        let (parts, load) = (Vec::from_iter(parts), Load::new(site));
        load.keep_up(true, || load.sent() < reviews || !parts.iter().all(|it| it.is_finished()));
    });
    site.conclude()
}
