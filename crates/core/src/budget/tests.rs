use super::Kind::*;
use super::*;
use crate::job::Usage;
use crate::time::Time;

#[test]
fn the_most_exact_rule_of_each_kind_holds() {
    let rule = |(kind, glob, limit): (Kind, Option<&str>, Option<u64>)| Rule {
        kind,
        glob: glob.map(str::to_owned),
        limit,
        setting: String::new(),
    };
    let mut rules = [
        (OrganisationMonth, Some("acme"), Some(900)),
        (Review, Some("acme/shop"), Some(9)),
        (Review, Some("acme/shop*"), Some(4)),
        (Review, Some("acme/*"), Some(2)),
        (Review, Some("*/docs"), Some(3)),
        (Review, Some("acme/free"), None),
        (Review, None, Some(1)),
        (OrganisationMonth, None, Some(100)),
    ]
    .map(rule);
    for (repository, expected) in [
        ("", &[(Review, 1), (OrganisationMonth, 100)][..]),
        ("acme-two/shop", &[(Review, 1), (OrganisationMonth, 100)]),
        ("Acme/Shop", &[(Review, 9), (OrganisationMonth, 900)]),
        ("acme/shop-two", &[(Review, 4), (OrganisationMonth, 900)]),
        ("acme/docs", &[(Review, 2), (OrganisationMonth, 900)]),
        ("acme/free", &[(OrganisationMonth, 900)]),
    ] {
        for _ in 0..2 {
            rules.reverse();
            let held = Budgets::new(rules.to_vec()).of(repository);
            assert_eq!(Vec::from_iter(held.iter().map(|it| (it.kind, it.limit))), expected);
        }
    }
    assert!(Budgets::new(vec![rule((Review, None, None))]).is_empty());
}

#[test]
fn amounts_are_read_and_written_as_people_do() {
    assert_eq!(["1000", "$1_000", "1000.00"].map(read_limit), [Ok(Some(1_000 * DOLLAR)); 3]);
    assert_eq!(["0.07", "None"].map(read_limit), [Ok(Some(70_000_000)), Ok(None)]);
    for text in ["0", "-1", "1,000", "5 EUR", "NaN", "inf", "1e300", "1e-12", "$"] {
        assert!(read_limit(text).is_err(), "{text}");
    }
    let written = [0, 1_500_000, DOLLAR / 2, 12 * DOLLAR].map(dollars);
    assert_eq!(written, ["$0.00", "$0.0015", "$0.50", "$12.00"]);
}

#[test]
fn a_refusal_names_the_budget_its_reset_and_its_setting() {
    // The last millisecond of February in a leap year.
    let day = Day::of(Time(1_835_481_599_999));
    assert_eq!(Some(day), Day::named("2028-02-29"));
    let refusal = |kind, day| {
        let budget = Budget { kind, limit: 5 * DOLLAR, setting: "KEY".into() };
        budget.refusal(&Account::new(kind, "r1", "acme/shop", day), day)
    };
    assert_eq!(
        refusal(RepositoryDay, day),
        "the daily budget of $5.00 for the repository acme/shop has too little left for another call: it resets on 2028-03-01 at 00:00 UTC, or raise KEY"
    );
    let monthly = refusal(OrganisationMonth, Day::named("2026-12").unwrap());
    assert!(monthly.contains("organisation acme has") && monthly.contains("2027-01-01"));
    assert!(refusal(Review, day).ends_with("raise KEY and retry"));
}

#[test]
fn what_is_only_reserved_is_waited_for() {
    let balance = |kind, (gone, reserved)| Balance { kind, limit: 100, gone, reserved };
    for (day, month, expected) in [
        ((0, 0), (30, 30), Ruling::Granted(40)),
        ((0, 0), (30, 31), Ruling::Wait(1)),
        ((75, 0), (0, 75), Ruling::Granted(25)),
        ((75, 1), (0, 0), Ruling::Wait(0)),
        ((90, 0), (0, 0), Ruling::Granted(10)),
        ((91, 0), (0, 100), Ruling::Spent(0)),
        ((91, 0), (200, 0), Ruling::Spent(1)),
    ] {
        let balances = [balance(RepositoryDay, day), balance(RepositoryMonth, month)];
        assert_eq!(rule(&balances, Need { least: 10, wanted: 40 }), expected, "{balances:?}");
    }
}

#[test]
fn a_lost_attempt_is_charged_all_that_it_was_allowed() {
    let mut bill = Bill::default();
    bill.of_model("first").usage = Usage { nano_usd: 30, ..Usage::default() };
    assert_eq!(bill.clone().against(100).total(), 30);
    bill.lost = true;
    assert_eq!([100, 20].map(|allowed| bill.clone().against(allowed).total()), [100, 30]);
    assert_eq!(Bill::LOST.against(100).total(), 100);
}

/// Attempts open, plead, call, end and get lost in any order.
#[test]
fn a_budget_is_never_passed_and_is_used_to_its_end() {
    struct Attempt {
        allowance: u64,
        spent: u64,
        waits: bool,
    }
    const NEXT_CALL: Need = Need { least: 50, wanted: 200 };
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let limit = random.u64(1..20_000);
        let (mut settled, mut open, mut is_spent) = (0, Vec::<Attempt>::new(), false);
        let balance = |settled: u64, others: &[Attempt]| {
            let held = |waits| -> u64 {
                others.iter().filter(|it| it.waits == waits).map(|it| it.allowance).sum()
            };
            [Balance { kind: Review, limit, gone: settled + held(true), reserved: held(false) }]
        };
        for step in 0.. {
            assert!(step < 1_000_000, "seed {seed} is stuck");
            assert!(settled + open.iter().map(|it| it.allowance).sum::<u64>() <= limit, "{seed}");
            if !is_spent && (open.is_empty() || (open.len() < 8 && random.bool())) {
                let allowance = opening(&balance(settled, &open));
                open.push(Attempt { allowance, spent: 0, waits: false });
            }
            if open.is_empty() {
                break;
            }
            let Attempt { allowance, spent, waits } = open.swap_remove(random.usize(..open.len()));
            let need = Need { least: spent + NEXT_CALL.least, wanted: spent + NEXT_CALL.wanted };
            match (random.u8(..10), rule(&balance(settled, &open), need)) {
                (0, _) => settled += allowance,
                (1..4, _) if !waits => settled += spent,
                (_, Ruling::Granted(allowance)) => {
                    let spent = random.u64(spent..=allowance);
                    open.push(Attempt { allowance, spent, waits: false });
                }
                (_, Ruling::Wait(_)) => open.push(Attempt { allowance: spent, spent, waits: true }),
                (_, Ruling::Spent(_)) => (settled, is_spent) = (settled + spent, true),
            }
        }
        assert!(limit - settled < NEXT_CALL.least, "seed {seed} left {}", limit - settled);
    }
}
