//! A run's counts, for a person to read.

use std::collections::BTreeMap;

use crate::check::{Breach, Kind};
use crate::record::{Plant, Record, Report, Version};

const MOST_SHOWN_OF_A_KIND: usize = 5;

impl Record {
    /// Of the reviews that ended and were not superseded, those that read every file in every pass.
    pub fn share_complete(&self) -> f64 {
        let reviews = self.reviews().iter().filter(|it| it.has_ended && it.state != "superseded");
        let complete = reviews.clone().filter(|it| it.coverage == "complete").count();
        complete as f64 / reviews.count().max(1) as f64
    }

    /// The kinds of the faults that met nothing.
    pub fn misses(&self) -> Vec<&str> {
        self.faults.iter().filter(|it| !it.has_hit).map(|it| &*it.kind).collect()
    }

    fn reviews(&self) -> &[Report] {
        self.listings.last().map_or(&[], |listing| &listing.reviews)
    }
}

pub fn tally(record: &Record, breaches: &[Breach]) -> String {
    let faults = record.faults.iter().map(|fault| match fault.has_hit {
        true => fault.kind.clone(),
        false => format!("{}, which met nothing", fault.kind),
    });
    let outcomes = record.reviews().iter().map(|review| match &*review.state {
        "done" => format!("done, {}", review.coverage),
        state => state.into(),
    });
    let of_kind = |kind| breaches.iter().filter(move |breach| breach.kind == kind);
    let kinds = Kind::NAMED.map(|(kind, name)| (name.into(), of_kind(kind).count()));
    let share = 100.0 * record.share_complete();
    let mut text = [
        format!("Seed {}, {} s.\n", record.seed, record.lasted / 1000),
        section(&format!("Faults: {}", record.faults.len()), counted(faults)),
        section("Load", load(record)),
        section(&format!("Reviews: {}", record.reviews().len()), counted(outcomes)),
        format!("{share:.1}% of those that ended, less the superseded, are complete.\n"),
        section(&format!("Breaches: {}", breaches.len()), kinds),
    ]
    .concat();
    for (kind, _) in Kind::NAMED {
        text.extend(of_kind(kind).take(MOST_SHOWN_OF_A_KIND).map(|it| format!("{it}\n")));
    }
    text
}

fn load(record: &Record) -> Vec<(String, usize)> {
    let changes = record.changes.iter();
    let pull_requests = changes.clone().filter(|it| it.pull_request.is_some());
    let versions = changes.clone().flat_map(|it| &it.versions);
    let having = |is_so: &dyn Fn(&Version) -> bool| versions.clone().filter(|it| is_so(it)).count();
    let planted = |plant| having(&|version| version.files.iter().any(|file| file.plant == plant));
    let posted = changes.clone().flat_map(|it| &it.pull_request).flat_map(|it| &it.reviews);
    let rows = [
        ("pull requests", pull_requests.clone().count()),
        ("later pushes", pull_requests.map(|it| it.versions.len().saturating_sub(1)).sum()),
        ("patches over gRPC", having(&|it| it.head.is_empty())),
        ("accepted more than once", having(&|it| it.receipts.len() > 1)),
        ("with a planted defect", planted(Plant::Defect)),
        ("with a planted secret", planted(Plant::Secret)),
        ("with a pass that never answers", planted(Plant::Silence)),
        ("dismissals", changes.filter(|it| it.dismissal.is_some()).count()),
        ("calls to the model", record.model_calls.len()),
        ("reviews on the forge", posted.count()),
    ];
    let earlier = record.listings.iter().rev().skip(1).rev();
    let listed = earlier.map(|it| (format!("reviews listed {}", it.moment), it.reviews.len()));
    rows.into_iter().map(|(name, count)| (name.into(), count)).chain(listed).collect()
}

fn counted(names: impl Iterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

fn section(title: &str, rows: impl IntoIterator<Item = (String, usize)>) -> String {
    let rows = rows.into_iter().map(|(name, count)| format!("{count:>7}  {name}\n"));
    format!("\n{title}\n{}", String::from_iter(rows))
}
