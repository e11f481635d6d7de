//! What goes to the model again, and what does not.

use super::*;

const NONE: [&str; 0] = [];

#[test]
fn the_same_change_costs_no_call_and_gets_the_same_verdict() {
    let (branch, first) = Branch::with_cart();
    let dry = branch.world.review(&["--dry-run"], 0);
    assert_eq!((&dry["estimate"]["calls"], &dry["unreviewed"]), (&json!(0), &json!([])));
    let again = branch.world.review(&[], 2);
    assert_eq!((branch.passes(&first).len(), branch.passes(&again).len()), (5, 0));
    assert_eq!(
        [standing(&first), standing(&again)],
        [["new src/cart.py:3"], ["open src/cart.py:3"]]
    );
    for field in ["action", "coverage", "blocking", "totals", "unreviewed"] {
        assert_eq!(first[field], again[field], "{field}");
    }
    assert_eq!(first["passes"].as_array().unwrap()[..5], again["passes"].as_array().unwrap()[..]);
    assert_eq!(again["reused"], json!({"review": first["id"], "files": {"src/cart.py": PASSES}}));
    assert_eq!(dry["reused"], again["reused"]);

    let uncached = branch.world.review(&["--no-cache"], 2);
    assert_eq!((branch.passes(&uncached).len(), standing(&uncached)), (5, standing(&first)));
    assert_eq!(branch.world.review(&[], 2)["reused"]["review"], again["id"]);
}

#[test]
fn a_rebase_costs_no_call_although_it_moves_the_lines_and_edits_the_function() {
    let base = "import os\n\n\ndef total(items):\n    log(1)\n    a = 1\n    b = 2\n    c = 3\n    amount = 0\n    return amount\n";
    let branch = Branch::from(&[("src/cart.py", base)]);
    let looping = "    for index in range(1, len(items)):\n        amount += 1\n    return";
    let first = branch.push(&[("src/cart.py", &base.replace("    return", looping))], 2);
    branch
        .rebase_on(&[("src/cart.py", &format!("import re\n{}", base.replace("log(1)", "log(2)")))]);
    let again = branch.world.review(&[], 2);
    assert_eq!(branch.passes(&again), NONE);
    assert_eq!(
        [standing(&first), standing(&again)],
        [["new src/cart.py:10"], ["open src/cart.py:11"]]
    );
    assert_eq!(fingerprints(&first), fingerprints(&again));
    assert_eq!(again["findings"][0]["inline"], true);
}

#[test]
fn a_rename_carries_the_finding_whether_or_not_the_file_is_edited() {
    let (branch, first) = Branch::with_cart();
    branch.world.repo.git(&["mv", "src/cart.py", "src/basket.py"]);
    let renamed = branch.push(&[], 2);
    assert_eq!(branch.passes(&renamed), NONE);
    assert_eq!(standing(&renamed), ["open src/basket.py:3"]);

    branch.world.repo.git(&["mv", "src/basket.py", "src/trolley.py"]);
    let edited = branch.push(&[("src/trolley.py", &format!("import os\n{CART}"))], 2);
    assert_eq!(standing(&edited), ["open src/trolley.py:4"]);
    assert_eq!(
        [fingerprints(&renamed), fingerprints(&edited)],
        [(); 2].map(|()| fingerprints(&first))
    );
}

#[test]
fn only_the_pass_that_failed_runs_again() {
    let branch = Branch::from(&[]);
    branch.set(|mood| mood.failing = vec!["security"]);
    assert_eq!(branch.push(&[("src/cart.py", CART)], 2)["coverage"], "partial");
    branch.set(|mood| mood.failing.clear());
    let again = branch.world.review(&[], 2);
    assert_eq!(
        (branch.passes(&again), &again["coverage"]),
        (vec!["security".into()], &json!("complete"))
    );
    assert_eq!(branch.passes(&branch.world.review(&[], 2)), NONE);
}

#[test]
fn a_finding_whose_judge_failed_is_verified_next_time() {
    let branch = Branch::from(&[]);
    branch.set(|mood| mood.failing = vec!["verify"]);
    branch.push(&[("src/cart.py", CART)], 2);
    branch.set(|mood| mood.failing.clear());
    let again = branch.world.review(&[], 2);
    assert_eq!(branch.passes(&again), ["verify"]);
    assert_eq!(column(&again["findings"], "verification"), ["confirmed"]);
    assert_eq!(branch.passes(&branch.world.review(&[], 2)), NONE);
}

#[test]
fn a_file_is_read_again_when_one_that_it_uses_changes() {
    let tax = "def tax_on(amount):\n    return amount * 0.2\n";
    let bill =
        "from tax import tax_on\n\n\ndef bill(amount):\n    return amount + tax_on(amount)\n";
    let files = [("tax.py", tax), ("bill.py", bill), ("greet.py", "def greet():\n    return 1\n")];
    let branch = Branch::from(&[]);
    branch.push(&files, 0);
    assert_eq!(
        branch.read(&branch.push(&[("tax.py", &tax.replace("0.2", "20"))], 0)),
        ["bill.py", "tax.py"]
    );
    assert_eq!(branch.read(&branch.push(&[("bill.py", &bill.replace('+', "-"))], 0)), ["bill.py"]);
}

#[test]
fn in_a_bare_patch_the_names_tell_what_depends_on_what() {
    let branch = Branch::from(&[]);
    let review = |rate: &str| {
        let file = |path: &str, heading: &str, line: &str| {
            format!(
                "--- a/{path}\n+++ b/{path}\n@@ -8 +8 @@ def {heading}(amount):\n-    return 0\n+    return {line}\n"
            )
        };
        let files = [
            file("tax.py", "tax_on", rate),
            file("bill.py", "bill", "tax_on(amount)"),
            file("greet.py", "greet", "amount"),
        ];
        let mut command = branch.world.command(&["review", "--format", "json", "--diff", "-"]);
        branch.read(&command.run_with_input(files.concat().as_bytes()).report(0))
    };
    assert_eq!(review("1").len(), 3);
    assert_eq!(review("2"), ["bill.py", "tax.py"]);
}

#[test]
fn other_settings_guidelines_or_models_read_everything_and_repeat_nothing() {
    let (branch, first) = Branch::with_cart();
    let check = |report: Value| {
        assert_eq!(
            (branch.read(&report), &report["reused"]),
            (vec!["src/cart.py".into()], &Value::Null)
        );
        assert_eq!(standing(&report), ["open src/cart.py:3"]);
        assert_eq!(fingerprints(&report), fingerprints(&first));
    };
    for file in [(".conclave.yml", "max_nits: 2\n"), ("AGENTS.md", "Prefer sums to loops.\n")] {
        branch.rebase_on(&[file]);
        check(branch.world.review(&[], 2));
    }
    check(branch.world.review(&["--model", "openai/other"], 2));
}

#[test]
fn a_file_that_becomes_ignored_reaches_no_model() {
    let (branch, _) = Branch::with_cart();
    branch.rebase_on(&[(".conclave.yml", "ignore: [src/cart.py]\n")]);
    let edited = CART.replace("amount = 0", "amount = 5");
    let report = branch.push(&[("src/cart.py", &edited), ("src/other.py", "x = 1\n")], 0);
    let calls = branch.calls(&report);
    assert_eq!(calls.len(), 4);
    assert!(calls.iter().all(|call| !call.body.contains("range(1") && !call.body.contains("cart")));
    assert_eq!(column(&report["dropped"], "reason"), ["its file is now kept from the passes"]);
}

#[test]
fn a_memory_that_does_not_open_costs_a_full_review() {
    use sqlx::Connection;
    let (branch, first) = Branch::with_cart();
    let database = branch.world.path("home/conclave.db");
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut store = sqlx::SqliteConnection::connect(database.to_str().unwrap()).await.unwrap();
        sqlx::query("UPDATE memories SET body = x'00'").execute(&mut store).await.unwrap();
    });
    let again = branch.world.review(&[], 2);
    assert_eq!((branch.passes(&again).len(), fingerprints(&again)), (5, fingerprints(&first)));
}

#[test]
fn other_work_on_the_same_branch_starts_afresh() {
    let (branch, _) = Branch::with_cart();
    branch
        .world
        .repo
        .write("src/cart.py", format!("{CART}\n\ndef count(items):\n    return len(items)\n"));
    branch.set(|mood| mood.is_blind = true);
    let report = branch.world.review(&[], 0);
    assert_eq!((&report["findings"], &report["dropped"]), (&json!([]), &json!([])));
}

#[test]
fn a_push_to_one_of_twelve_files_takes_at_most_a_quarter_of_the_tokens() {
    let module = |file: usize, rate: usize| -> String {
        let function = |it| {
            format!(
                "def step_{file}_{it}(order):\n    subtotal = order.price * order.count\n    discount = subtotal * {rate} / 100\n    return subtotal - discount\n\n\n"
            )
        };
        (0..15).map(function).collect()
    };
    let branch = Branch::from(&[]);
    (0..12).for_each(|file| {
        _ = branch.world.repo.write(&format!("shop/part_{file}.py"), module(file, 5))
    });
    let (first, second) =
        (branch.push(&[], 0), branch.push(&[("shop/part_7.py", &module(7, 6))], 0));
    let tokens = |report: &Value| report["usage"]["input_tokens"].as_u64().unwrap();
    println!("input tokens: {} and then {}", tokens(&first), tokens(&second));
    assert_eq!(
        (branch.read(&second), &second["coverage"]),
        (vec!["shop/part_7.py".into()], &json!("complete"))
    );
    assert!(4 * tokens(&second) <= tokens(&first));
}
