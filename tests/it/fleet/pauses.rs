//! A pause across a fleet, through its API.

use conclave_standins::Gate;

use crate::service::server::held_by;
use crate::support::fleet::Fleet;
use crate::support::process::eventually;
use crate::support::{Run, column};

#[test]
fn a_pause_takes_the_jobs_from_the_workers_stops_the_clock_and_refuses_submissions() {
    let gate = Gate::new();
    let settings = [
        ("CONCLAVE_MAX_ATTEMPTS", "1"),
        ("CONCLAVE_PRICE", "3,15"),
        ("CONCLAVE_BUDGET_REVIEW", "100"),
    ];
    let fleet = Fleet::new(held_by(&gate), &settings);
    let _roles = fleet.start_roles();
    let token = |name: &str, scope: &str| {
        let args = ["create", name, "--scope", scope, "--repos", "acme/*"];
        fleet.role("token").args(args).run().exited(0).stdout.trim_end().to_owned()
    };
    let (ci, admin) = (token("deployer", "gate"), token("operator", "admin"));
    let run = |token: &str, args: &[&str]| fleet.client(args).env("CONCLAVE_TOKEN", token).run();
    let submit = |repository| {
        fleet.client(&["submit", "--repo", repository]).run().exited(0).stdout.trim_end().to_owned()
    };
    let id = submit("acme/shop");
    fleet.world.model.wait_for(|calls| !calls.is_empty());

    run(&ci, &["pause", "acme/*"]).refused(&["scope admin"]);
    run(&admin, &["pause", "*"]).refused(&["beyond the token's repositories"]);
    run(&admin, &["backfill", "acme/shop", "--merged-since=1d"]).refused(&["no forge"]);
    run(&admin, &["pause", "acme/*", "--reason", "costs"]).exited(0);
    eventually("the jobs are parked", || {
        fleet.count_jobs("state <> 'waiting' OR attempts > 0") == 0
    });
    eventually("the calls are dropped", || {
        fleet.world.model.calls().iter().all(|it| it.ended.is_some())
    });
    run(&ci, &["submit", "--repo", "acme/till"]).refused(&["paused the reviews of acme/* (costs)"]);
    assert_eq!(
        column(&run(&ci, &["pause", "--list", "--format=json"]).report(0), "who"),
        ["operator"]
    );

    // As if the pause had lasted for a day.
    fleet.sql().run(
        "UPDATE reviews SET deadline_at = deadline_at - 86400000, parked_at = parked_at - 86400000",
    );
    gate.open();
    fleet.completes(&submit("other/shop"));
    run(&admin, &["resume", "acme/*"]).exited(0);
    fleet.completes(&id);
    assert_eq!(
        run(&admin, &["retry", "--failed", "--since=1h"]).exited(0).stdout,
        "Retrying 0 reviews.\n"
    );
    let acts = "SELECT 1 FROM audit WHERE who = 'operator' AND subject = 'acme/*' AND kind IN ('pause', 'resume', 'retry')";
    assert_eq!(fleet.sql().run(acts).len(), 3);
}
