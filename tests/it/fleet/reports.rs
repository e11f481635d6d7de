//! The fleet reviews a change as the terminal does.

use std::fmt::Write;

use conclave_standins::{Reply, default_script};
use serde_json::{Value, json};

use super::serve;
use crate::support::fleet::{self, Fleet};
use crate::support::{CART, World, column, github_token, off_by_one};

const SETTINGS: &str = "\
ignore: [\"private/**\"]
custom_rules:
  - {id: no-print, pattern: 'print\\(', severity: minor, message: Use the logger}
";

#[test]
fn a_change_gets_the_same_report_from_review_serve_and_the_fleet() {
    let world = World::new(|call| match call.pass.as_str() {
        "correctness" => Reply::findings(vec![off_by_one("major")]),
        _ => default_script(call),
    });
    let repo = &world.repo;
    repo.write(".conclave.yml", SETTINGS).write("AGENTS.md", "Prices are in cents.");
    repo.write("src/cart.py", "def total(items):\n    return 0\n").commit("Set the rules");
    repo.write("src/cart.py", CART).write("private/plan.txt", "The merger is in May.\n");
    repo.write("src/deploy.py", format!("print(1)\nTOKEN = \"{}\"\n", github_token()));
    repo.commit("Sum the cart\n\nAdds up the prices.");
    let range = ["HEAD~..HEAD"];
    let outcome = |world: &World, mut report: Value| {
        let id = report["id"].take();
        let calls = world.model.calls().into_iter().filter(|call| call.review == id);
        let mut prompts = Vec::from_iter(calls.map(|call| call.prompt));
        prompts.sort();
        (report, prompts)
    };

    let expected = outcome(&world, world.review(&range, 2));
    let (report, prompts) = &expected;
    assert_eq!(column(&report["excluded"], "path"), ["private/plan.txt"]);
    let findings = report["findings"].to_string();
    assert!(["Use the logger", "Start the loop"].iter().all(|title| findings.contains(title)));
    assert!(prompts.iter().all(|it| it.contains("in cents") && !it.contains("merger")));
    {
        let (_server, client) = serve(&world, &[]);
        let report = fleet::report(client(), &fleet::submit(client(), &range), 2);
        assert_eq!(outcome(&world, report), expected);
    }

    let fleet = Fleet::new(world, &[]);
    let _others = ["worker", "aggregator"].map(|name| fleet.start(name, &[]));
    for told in [&[("CONCLAVE_MODEL", "openai/test")][..], &[]] {
        let _gateway = fleet.start("gateway", told);
        let report = fleet.report(&fleet.submit(&range), 2);
        assert_eq!(outcome(&fleet.world, report), expected, "{told:?}");
    }
    assert_eq!(fleet.world.model.violations(), [""; 0]);
}

#[test]
fn a_change_of_20_mib_goes_through_although_nats_carries_one() {
    const FILES: u64 = 100;
    const LINES: u64 = 1_000;
    let fleet = Fleet::new(World::new(|_| Reply::clean()), &[]);
    let mut patch = String::new();
    for file in 0..FILES {
        writeln!(patch, "--- /dev/null\n+++ b/rates/table_{file}.py\n@@ -0,0 +1,{LINES} @@")
            .unwrap();
        for line in file * LINES..(file + 1) * LINES {
            // Scattered numbers, so that compression cannot bring it under the limit.
            let rate =
                |nth: u64| (line * 10 + nth).wrapping_pow(5).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            writeln!(patch, "+row_{line} = {:?}", Vec::from_iter((0..10).map(rate))).unwrap();
        }
    }
    assert!(patch.len() > 20 << 20);
    let path = fleet.world.path("large.diff");
    std::fs::write(&path, patch).unwrap();

    let _roles = fleet.start_roles();
    let id = fleet.submit(&["--diff", path.to_str().unwrap(), "--pass=correctness"]);
    let report = fleet.report(&id, 0);
    assert_eq!([&report["unreviewed"], &report["excluded"]], [&json!([]); 2]);
    let calls = fleet.world.model.calls();
    let rows: usize = calls.iter().map(|call| call.prompt.matches("|row_").count()).sum();
    assert_eq!(rows as u64, FILES * LINES);
}
