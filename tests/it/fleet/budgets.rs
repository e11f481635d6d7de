//! One budget, and many workers that draw on it.

use conclave_proto::v1::review_service_client::ReviewServiceClient;
use conclave_proto::v1::submit_review_request::Source;
use conclave_proto::v1::{Patch, SubmitReviewRequest};
use conclave_standins::{Call, Inbox, Reply};
use futures::future::join_all;
use serde_json::Value;
use sqlx::Row;

use super::holding;
use crate::support::fleet::{Fleet, SHORT_LEASE};
use crate::support::process::{Process, eventually};
use crate::support::{Run, World, column, slack_settings};

const PRICE: (&str, &str) = ("CONCLAVE_PRICE", "1,2");

fn usage<Nats>(fleet: &Fleet<Nats>) -> Value {
    fleet.role("usage").arg("--format=json").run().report(0)
}

/// A token for every byte, which is far more than the usual estimate, and replies of every length.
fn served(call: &Call) -> (usize, usize) {
    let body = call.json();
    let most = body["max_completion_tokens"].as_u64().or(body["max_tokens"].as_u64()).unwrap();
    (call.prompt.len(), most as usize / [1, 4, 16, 64][call.started as usize % 4])
}

/// All at once, in two repositories of one organisation.
fn submit_many(fleet: &Fleet, count: usize) {
    let client = fleet.client(&[]);
    let setting = |name: &str| {
        let (_, value) = client.get_envs().find(|(key, _)| *key == name).unwrap();
        value.unwrap().to_str().unwrap()
    };
    let submit = async {
        let api = ReviewServiceClient::connect(format!("http://{}", setting("CONCLAVE_SERVER")));
        let api = &api.await.unwrap();
        join_all((0..count).map(|n| async move {
            let diff = format!("--- /dev/null\n+++ b/f{n}.py\n@@ -0,0 +1 @@\n+total = {n}\n");
            let mut request = tonic::Request::new(SubmitReviewRequest {
                repository: format!("acme/shop-{}", n % 2),
                source: Some(Source::Patch(Patch { diff: diff.into(), ..Patch::default() })),
                ..SubmitReviewRequest::default()
            });
            let bearer = format!("Bearer {}", setting("CONCLAVE_TOKEN"));
            request.metadata_mut().insert("authorization", bearer.parse().unwrap());
            api.clone().submit_review(request).await.unwrap();
        }))
        .await
    };
    tokio::runtime::Runtime::new().unwrap().block_on(submit);
}

#[test]
fn two_hundred_reviews_at_once_never_spend_more_than_their_budget() {
    let world = World::new(|call| {
        let (input, output) = served(call);
        Reply::clean().usage(input, output)
    });
    let fleet = Fleet::new(world, &[PRICE, ("CONCLAVE_BUDGET_ORGANISATION_MONTH", "2")]);
    let slack = Inbox::slack("token");
    let url = slack.url();
    let told = slack_settings(&url);
    let roles = ["aggregator", "aggregator", "gateway", "worker", "worker"]
        .map(|role| fleet.start(role, &told));
    submit_many(&fleet, 200);
    let mut sql = fleet.sql();
    let mut reviews = |condition: &str| -> i64 {
        sql.run(&format!("SELECT COUNT(*) FROM reviews WHERE {condition}"))[0].get(0)
    };
    // In steps, since each wait is bounded.
    for ended in [50, 100, 150, 200] {
        eventually("the reviews end", || reviews("state = 'done'") >= ended);
    }

    let calls = fleet.world.model.calls();
    let micro_usd: usize = calls.iter().map(served).map(|(input, output)| input + 2 * output).sum();
    let complete = reviews("coverage = 'complete'");
    println!("{} calls and {complete} whole reviews used {micro_usd} of 2000000", calls.len());
    assert!((1_950_000..=2_000_000).contains(&micro_usd), "{micro_usd}");
    assert!(
        complete > 0 && complete + reviews("coverage = 'partial' AND action <> 'APPROVE'") == 200
    );
    assert_eq!(usage(&fleet)["budgets"][0]["spent_usd"], micro_usd as f64 / 1e6);
    assert_eq!(fleet.count_jobs("attempts <> 1"), 0);
    let logs = roles.each_ref().map(Process::log).concat();
    assert_eq!(logs.matches("of the monthly budget of $2.00").count(), 1, "{logs}");
    assert!(!logs.contains("deadlock"), "{logs}");
    eventually("Slack is told", || slack.taken().len() == 1);
}

#[test]
fn a_killed_worker_is_charged_in_full() {
    let (world, gate) = holding(&["security"]);
    let settings = [PRICE, SHORT_LEASE, ("CONCLAVE_BUDGET_REPOSITORY_MONTH", "5")];
    let fleet = Fleet::new(world, &settings);
    let mut roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    fleet.world.model.wait_for(|calls| calls.iter().any(|call| call.pass == "security"));
    eventually("the other passes end", || fleet.count_jobs("state = 'done'") == 2);
    let allowed = "SELECT allowance FROM attempts WHERE pass = 'security' AND state = 'running'";
    let allowance: i64 = fleet.sql().run(allowed)[0].get(0);
    roles.worker.kill();
    gate.open();
    roles.worker.restart();
    fleet.completes(&id);

    let by_pass = fleet.role("usage").args(["--by=pass", "--format=json"]).run().report(0);
    let security = &by_pass["spend"][3];
    assert_eq!(column(&by_pass["spend"], "pass")[3], "security");
    assert_eq!((&security["lost_attempts"], &security["calls"]), (&1.into(), &1.into()));
    assert!(allowance > 0 && security["presumed_usd"] == allowance as f64 / 1e9, "{security}");
    assert_eq!(by_pass["budgets"][0]["spent_usd"], by_pass["total"]["cost_usd"]);
}

#[test]
fn a_model_with_no_price_is_refused_and_never_called() {
    const BUDGET: (&str, &str) = ("CONCLAVE_BUDGET_REVIEW", "1");
    let fleet = Fleet::new(World::with_cart(|_| Reply::clean()), &[]);
    for role in ["gateway", "worker", "aggregator"] {
        let mut command = fleet.role(role);
        command.envs([BUDGET, ("CONCLAVE_MODEL", "openai/test")]);
        let mut process = Process::start(command);
        assert_eq!(process.wait(), Some(1));
        let log = process.log();
        assert!([BUDGET.0, "openai/test", PRICE.0].iter().all(|word| log.contains(word)), "{log}");
    }

    // Here no role knows both of the budget and of the model.
    let _roles = [
        fleet.start("aggregator", &[BUDGET]),
        fleet.start("gateway", &[]),
        fleet.start("worker", &[]),
    ];
    let report = fleet.report(&fleet.submit(&[]), 1);
    assert!(report["reason"].as_str().unwrap().contains("has no known price"), "{report:#}");
    assert_eq!(fleet.world.model.calls().len(), 0);
}
