//! What becomes of a finding from push to push.

use super::*;

const LOOP: &str = "for index in range(1, len(items)):";

fn mended() -> String {
    CART.replace("range(1, ", "range(")
}

#[test]
fn a_fix_is_reported_once_and_its_undoing_is_new_again() {
    let (branch, first) = Branch::with_cart();
    let second = branch.push(&[("src/cart.py", &mended())], 0);
    assert_eq!((fixed(&second), &second["action"]), (fingerprints(&first), &json!("APPROVE")));
    assert_eq!(column(&second["dropped"], "reason"), ["fixed: See the loop."]);
    assert_eq!(branch.world.review(&[], 0)["dropped"], json!([]));

    let undone = branch.push(&[("src/cart.py", CART)], 2);
    assert_eq!(standing(&undone), ["new src/cart.py:3"]);
    assert_eq!(fingerprints(&undone), fingerprints(&first));
}

#[test]
fn no_later_finding_takes_the_id_of_one_that_was_fixed() {
    let (branch, first) = Branch::with_cart();
    let second = branch.push(&[("src/cart.py", &mended())], 0);
    assert_eq!(fixed(&second), fingerprints(&first));
    let third = branch.push(&[("src/bill.py", &CART.replace("total", "bill"))], 2);
    assert_eq!(column(&first["findings"], "id"), ["logic-001"]);
    assert_eq!(column(&third["findings"], "id"), ["logic-002"]);
}

#[test]
fn a_finding_that_its_pass_repeats_is_no_duplicate_of_itself() {
    let (branch, _) = Branch::with_cart();
    let again = branch.push(&[("src/cart.py", &format!("{CART}\n\nLIMIT = 3\n"))], 2);
    assert_eq!(branch.read(&again), ["src/cart.py"]);
    assert_eq!(standing(&again), ["open src/cart.py:3"]);
    assert_eq!(again["dropped"], json!([]));
}

#[test]
fn a_reformat_or_an_edit_elsewhere_fixes_nothing_and_asks_no_judge() {
    let (branch, first) = Branch::with_cart();
    branch.set(|mood| mood.is_blind = true);
    let wrapped = CART
        .replace("    ", "  ")
        .replace("range(1, len(items))", "range(\n      1,len(items)\n  )");
    let longer = format!("def count(items):\n  return len(items)\n\n\n{wrapped}");
    for (text, line) in [(&wrapped, 3), (&longer, 7)] {
        let report = branch.push(&[("src/cart.py", text)], 2);
        assert_eq!(standing(&report), [format!("open src/cart.py:{line}")]);
        assert_eq!(
            (fingerprints(&report), branch.passes(&report).len()),
            (fingerprints(&first), 4)
        );
        assert_eq!(report["findings"][0]["line_end"], line + 2);
    }
}

#[test]
fn a_judge_is_asked_when_a_definition_that_the_code_names_changes() {
    let cart =
        format!("from stock import in_stock\n\n\n{}", CART.replace("= 0", "= in_stock(items)"));
    let stock = "def in_stock(items):\n    return 0\n\n\ndef shelves():\n    return 4\n";
    let branch = Branch::from(&[]);
    branch.push(&[("cart.py", &cart), ("stock.py", stock)], 2);
    branch.set(|mood| mood.is_blind = true);
    let is_judged = |stock: String| {
        branch.passes(&branch.push(&[("stock.py", &stock)], 2)).contains(&"verify".into())
    };
    assert!(!is_judged(stock.replace('4', "5")));
    assert!(is_judged(stock.replace('0', "items[0].price")));
}

#[test]
fn a_rewritten_line_with_the_same_defect_stays_one_open_finding() {
    let (branch, first) = Branch::with_cart();
    let report = branch.push(&[("src/cart.py", &CART.replace("index", "place"))], 2);
    assert_eq!(standing(&report), ["open src/cart.py:3"]);
    branch.set(|mood| mood.is_blind = true);
    let unrepeated = branch.push(&[("src/cart.py", &CART.replace("index", "row"))], 2);
    assert_eq!(standing(&unrepeated), ["open src/cart.py:null"]);
    assert_eq!(
        [fingerprints(&report), fingerprints(&unrepeated)],
        [(); 2].map(|()| fingerprints(&first))
    );
    assert_eq!(fixed(&branch.push(&[("src/cart.py", &mended())], 0)), fingerprints(&first));
}

#[test]
fn a_blocker_still_blocks_when_every_call_fails_and_is_asked_about_again() {
    let (branch, first) = Branch::with_cart();
    branch.set(|mood| mood.failing = [&PASSES[..], &["verify"]].concat());
    let down = branch.push(&[("src/cart.py", &mended())], 2);
    assert_eq!(
        (standing(&down), &down["coverage"]),
        (vec!["open src/cart.py:null".into()], &json!("failed"))
    );
    branch.set(|mood| mood.failing.clear());
    assert_eq!(fixed(&branch.world.review(&[], 0)), fingerprints(&first));
}

#[test]
fn the_same_code_twice_is_two_findings_that_are_fixed_one_by_one() {
    let twice = CART.replace("    return", &format!("    {LOOP}\n        amount += 1\n    return"));
    let branch = Branch::from(&[]);
    let first = fingerprints(&branch.push(&[("src/cart.py", &twice)], 2));
    assert_ne!(first[0], first[1]);
    let moved =
        branch.push(&[("src/cart.py", &twice.replace("= 0\n", "= 0\n    a = 1\n    b = 2\n"))], 2);
    assert_eq!(standing(&moved), ["open src/cart.py:5", "open src/cart.py:7"]);
    assert_eq!(fingerprints(&moved), first);

    let one =
        twice.replace("= 0\n", "= 0\n    a = 1\n    b = 2\n").replacen("range(1, ", "range(", 1);
    let report = branch.push(&[("src/cart.py", &one)], 2);
    assert_eq!([fixed(&report), fingerprints(&report)], [[first[0].clone()], [first[1].clone()]]);
}

#[test]
fn a_finding_follows_its_code_to_another_file_and_is_fixed_when_that_leaves() {
    let branch = Branch::from(&[]);
    let first = branch.push(&[("src/cart.py", CART), ("src/sums.py", "import os\n")], 2);
    let moved = branch
        .push(&[("src/cart.py", "x = 1\n"), ("src/sums.py", &format!("import os\n{CART}"))], 2);
    assert_eq!(
        (standing(&moved), fingerprints(&moved)),
        (vec!["open src/sums.py:4".into()], fingerprints(&first))
    );
    branch.world.repo.git(&["rm", "src/sums.py"]);
    let left = branch.push(&[], 0);
    assert_eq!((fixed(&left), branch.passes(&left).len()), (fingerprints(&first), 0));
}

#[test]
fn a_graver_defect_on_the_same_line_is_a_finding_of_its_own() {
    let branch = Branch::from(&[]);
    let slight = on_cart("minor", "logic", LOOP, "Iterate over the items themselves");
    branch.set(|mood| (mood.is_blind, mood.also) = (true, vec![("correctness", slight)]));
    let first = branch.push(&[("src/cart.py", CART)], 0);
    branch.set(|mood| *mood = Mood::default());
    let second = branch.push(&[("src/cart.py", &format!("{CART}\n\nRATE = 1\n"))], 2);
    assert_eq!(standing(&second), ["new src/cart.py:3", "open src/cart.py:3"]);
    assert_eq!(fingerprints(&second)[1], fingerprints(&first)[0]);
    assert_ne!(fingerprints(&second)[0], fingerprints(&first)[0]);
}

#[test]
fn a_new_nit_is_heard_only_on_new_lines() {
    let (branch, _) = Branch::with_cart();
    let nit = |quote, title| ("conventions", on_cart("nitpick", "naming", quote, title));
    branch.set(|mood| {
        mood.also = vec![nit("amount = 0", "Call it sum"), nit("RATE = 1", "Say which rate")]
    });
    let report = branch.push(&[("src/cart.py", &format!("{CART}\n\nRATE = 1\n"))], 2);
    assert_eq!(standing(&report), ["open src/cart.py:3", "new src/cart.py:8"]);
    assert!(
        column(&report["dropped"], "reason")
            .contains(&"a nit on lines that an earlier review has read".into())
    );
}

#[test]
fn without_verify_only_code_that_is_gone_is_fixed() {
    let branch = Branch::from(&[(".conclave.yml", "verify: false\n")]);
    let first = branch.push(&[("src/cart.py", CART)], 2);
    branch.set(|mood| mood.is_blind = true);
    let edited = branch.push(&[("src/cart.py", &CART.replace("= 0", "= 1"))], 2);
    assert_eq!(standing(&edited), ["open src/cart.py:3"]);
    assert_eq!(fixed(&branch.push(&[("src/cart.py", &mended())], 0)), fingerprints(&first));
    assert!(branch.world.model.calls().iter().all(|call| call.pass != "verify"));
}

#[test]
fn a_check_says_whether_its_own_finding_is_fixed() {
    let branch = Branch::from(&[]);
    let secret = format!("TOKEN = \"{}\"\n", github_token());
    let first = branch.push(&[("src/keys.py", &secret)], 2);
    let moved = branch.push(&[("src/keys.py", &format!("import os\n{secret}"))], 2);
    assert_eq!(standing(&moved), ["open src/keys.py:2"]);
    let gone = branch.push(&[("src/keys.py", "import os\n")], 0);
    assert_eq!((fixed(&gone), branch.passes(&gone).len()), (fingerprints(&first), 4));
    assert!(!stored_text(&branch.world.path("home/conclave.db")).contains(&github_token()));
}

#[test]
fn a_suppression_may_name_the_fingerprint_of_today_or_of_an_earlier_release() {
    let (branch, first) = Branch::with_cart();
    for fingerprint in [fingerprints(&first)[0].as_str(), "d4328ba24d9066aa"] {
        branch.rebase_on(&[(
            ".conclave.yml",
            &format!("suppressions: [{{id: \"{fingerprint}\"}}]\n"),
        )]);
        assert_eq!(column(&branch.world.review(&[], 0)["findings"], "suppressed"), ["true"]);
    }
}
