//! Short forms of the fault run and of the upgrade. docs/faults.md has the long ones.

use std::time::Duration;

use conclave_faults::{KINDS_OF_FAULT, Options, Record, check, run, tally, upgrade};
use tempfile::TempDir;

/// The logs stay if it fails.
#[track_caller]
fn keeps_every_promise(least_complete: f64, trial: impl FnOnce(&Options) -> Record) {
    let options = Options {
        binary: env!("CARGO_BIN_EXE_conclave").into(),
        seed: 1,
        rate: 1,
        most_open: 6,
        patience: Duration::from_secs(180),
        logs: TempDir::with_prefix("conclave-faults-").unwrap().keep(),
    };
    let record = trial(&options);
    std::fs::write(options.logs.join("record.json"), serde_json::to_vec(&record).unwrap()).unwrap();
    let breaches = check(&record);
    println!("{}\nThe logs are in {}.", tally(&record, &breaches), options.logs.display());
    assert!(breaches.is_empty() && record.misses().is_empty());
    assert!(record.share_complete() >= least_complete);
    std::fs::remove_dir_all(options.logs).unwrap();
}

#[test]
fn a_fleet_under_every_kind_of_fault_keeps_its_promises() {
    keeps_every_promise(0.5, |options| run(options, 30, KINDS_OF_FAULT));
}

#[test]
fn history_and_dismissals_survive_an_upgrade_under_load_and_a_restore() {
    keeps_every_promise(0.7, |options| upgrade(options, &options.binary, 0));
}
