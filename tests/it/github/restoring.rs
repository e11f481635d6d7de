//! A store that is put back from a backup knows less than the pull request does.

use sqlx::{Connection, SqliteConnection};

use super::site::*;

fn back_up(site: &Site) {
    let [database, backup] = ["home/conclave.db", "backup.db"].map(|it| site.world.path(it));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let mut store = SqliteConnection::connect(database.to_str().unwrap()).await.unwrap();
        let copy = sqlx::query("VACUUM INTO $1").bind(backup.to_str().unwrap());
        copy.execute(&mut store).await.unwrap();
    });
}

fn restore(site: &mut Site) {
    site.serve.kill();
    for beside in ["home/conclave.db-wal", "home/conclave.db-shm"] {
        let _ = std::fs::remove_file(site.world.path(beside));
    }
    std::fs::rename(site.world.path("backup.db"), site.world.path("home/conclave.db")).unwrap();
    site.serve.restart().ready();
}

#[test]
fn a_post_that_the_backup_has_in_flight_does_not_call_a_later_finding_fixed() {
    let mut site = Site::start(&[ENFORCE, ("CONCLAVE_JOB_LEASE", "3s")]);
    let posting = Gate::new();
    site.github.inject(Fault::on("POST", "/events").held_by(&posting));
    let number = site.open(fixed);
    site.github.wait_until_held();
    back_up(&site);
    posting.open();
    site.settle();
    site.push(number, buggy);
    site.settle();

    // A search for missed events would supersede the old review before its post is taken up.
    site.github.inject(Fault::on("GET", "/pulls").until(&Gate::new()).answer(503));
    restore(&mut site);
    site.settle();
    site.push(number, |git| _ = git.write("notes.md", "The cart is summed.\n"));
    site.settle();
    let [thread] = site.github.threads(REPO, number).try_into().unwrap();
    assert_eq!((thread.comments.len(), thread.is_resolved), (1, false), "{thread:#?}");
    assert_eq!(site.github.check(&site.head(number)), "failure");
}
