//! What became of the findings of a pull request.

use conclave_core::learning::{Resolution, Tally};
use conclave_core::time::Time;
use conclave_store::Store;

use super::site::*;

/// Once the service has settled.
fn tally(site: &Site) -> Tally {
    site.settle();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open_sqlite(&site.world.path("home/conclave.db")).await.unwrap();
        store.resolutions(Time(0), |_| true).await.unwrap().by_repository[REPO]
    })
}

#[test]
fn a_fixed_finding_stays_fixed_and_an_open_one_is_closed_with_its_pull_request() {
    let site = Site::start(&[]);
    let [mended, abandoned] = [(); 2].map(|()| site.open(buggy));
    site.settle();
    site.push(mended, |git| {
        std::fs::remove_file(git.path().join("src/cart.py")).unwrap();
        git.write("notes.py", "note = 1\n");
    });
    site.settle();
    assert_eq!(send(&site.github.merge(REPO, mended), &site.serve), 202);
    site.github.edit(REPO, abandoned, |pull| pull.open = false);
    site.tell("closed", abandoned);
    let tally = tally(&site);
    assert_eq!((tally.total(), tally[Resolution::Fixed], tally[Resolution::Closed]), (2, 1, 1));
}
