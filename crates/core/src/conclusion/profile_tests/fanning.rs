//! Tiers, fan-out, and the order of arrival.

use super::*;
use crate::job::Retry;
use crate::parts::{Arrow, Diagram, Node, Slice};
use crate::report::{Action, Coverage};

fn listing(names: impl IntoIterator<Item = impl ToString>) -> Outcome {
    let slice = |name: String| Slice { name, ..Slice::default() };
    let slices = names.into_iter().map(|name| slice(name.to_string())).collect();
    Outcome { slices, ..Outcome::default() }
}

fn hard(paths: &[&str]) -> Review {
    Review::new("trace", Some("hard"), paths)
}

fn down() -> Outcome {
    Outcome::failed("500", Retry::Never)
}

fn slices(report: &Report) -> Vec<String> {
    let line = |it: &crate::report::SliceReport| {
        format!("{}: {}", it.name, it.skipped.clone().unwrap_or(it.findings.join(" ")))
    };
    report.slices.iter().map(line).collect()
}

#[test]
fn only_the_passes_of_the_tier_run_and_are_reported() {
    for (tier, passes) in [
        ("single", "checks single"),
        ("default", "checks static dynamic"),
        ("hard", "checks triage static slice"),
    ] {
        let report = Review::new("trace", Some(tier), &["a"]).finds(&[]);
        let names: Vec<_> = report.passes.iter().map(|pass| pass.name.as_str()).collect();
        assert_eq!((names.join(" ").as_str(), report.coverage), (passes, Coverage::Complete));
    }
}

#[test]
fn with_no_slices_the_others_stand_alone_and_a_warning_says_so() {
    let mut review = hard(&["a"]);
    let report = review.finds(&[]);
    assert_eq!((review.jobs.len(), report.action, report.exit_code()), (2, Action::Approve, 0));
    assert!(report.warnings[0].starts_with("triage listed no slices"));
}

#[test]
fn each_slice_gets_a_job_and_a_failed_one_is_tried_again_alone() {
    let mut review = hard(&["a"]);
    let found = review.found("slice 3 race 1 Lost");
    let report = review.run(|brief, _| match brief.slice.as_ref().map(|it| it.name.as_str()) {
        Some("cart") => Outcome { findings: vec![found.clone()], ..Outcome::default() },
        Some("stock") => down(),
        None if brief.lists_only => listing(["cart", "stock", "Cart", "mail"]),
        _ => Outcome::default(),
    });
    assert_eq!(slices(&report), ["cart: trace-001", "stock: 500", "mail: "]);
    assert_eq!((report.coverage, report.exit_code()), (Coverage::Partial, 3));

    review.jobs.values_mut().filter(|it| **it == Some(down())).for_each(|it| *it = None);
    let report = review.finds(&[]);
    assert_eq!((review.jobs.len(), report.coverage), (5, Coverage::Complete));
}

#[test]
fn the_bound_is_the_reviews_and_the_bundles_share_it() {
    let mut review = hard(&["a", "b"]);
    let report = review.run(|brief, bundle| match brief.lists_only {
        true => listing((0..7).map(|n| format!("{bundle}.{n}"))),
        false => Outcome::default(),
    });
    let over: Vec<_> =
        slices(&report).into_iter().filter(|it| it.contains("limit of 12")).collect();
    assert!(over.len() == 2 && over[0].starts_with("0.6") && over[1].starts_with("1.6"));
    assert_eq!(
        (review.jobs.len(), report.action, report.exit_code()),
        (16, Action::CommentOnly, 3)
    );
}

#[test]
fn a_failed_source_is_partial_and_a_list_alone_is_no_review() {
    let report = hard(&["a"]).run(|it, _| if it.lists_only { down() } else { Outcome::default() });
    assert_eq!((report.coverage, report.exit_code()), (Coverage::Partial, 3));
    assert_eq!(report.warnings, [""; 0]);
    let report = hard(&["a"]).run(|it, _| if it.lists_only { listing(["cart"]) } else { down() });
    assert_eq!(report.coverage, Coverage::Failed);
}

#[test]
fn a_rerun_of_the_source_runs_only_new_slices_and_one_of_the_pass_runs_all() {
    let mut review = hard(&["a"]);
    let lists = |names: [&'static str; 2]| {
        move |it: &Brief, _| if it.lists_only { listing(names) } else { Outcome::default() }
    };
    review.run(lists(["cart", "stock"]));
    review.decide(rerun("triage")).unwrap();
    assert_eq!(slices(&review.run(lists(["cart", "mail"]))), ["cart: ", "mail: "]);
    assert_eq!(review.jobs.len(), 6);
    review.decide(rerun("slice")).unwrap();
    review.finds(&[]);
    assert_eq!(review.jobs.len(), 8);
}

#[test]
fn diagrams_are_joined_and_what_was_left_undone_costs_no_coverage() {
    let report = Review::new("trace", Some("single"), &["a", "b"]).run(|_, bundle| {
        let node = |name: &str, file| Node { name: name.into(), file, line: None };
        let boxes = vec![node("run", Some(bundle.to_string())), node("db", None)];
        let arrows = vec![Arrow { from: "run".into(), to: "db".into(), label: "saves".into() }];
        let undone = vec!["too long".into()];
        Outcome { diagram: Some(Diagram { boxes, arrows }), undone, ..Outcome::default() }
    });
    let Diagram { boxes, arrows } = report.diagram.unwrap();
    assert_eq!(Vec::from_iter(boxes.iter().map(|it| &it.name)), ["run", "db", "run (2)"]);
    assert_eq!(Vec::from_iter(arrows.iter().map(|it| &it.from)), ["run", "run (2)"]);
    assert_eq!((report.undone, report.coverage), (vec!["too long".into()], Coverage::Complete));
}

#[test]
fn every_profile_ends_the_same_in_any_order_and_no_reviewer_sees_anothers_findings() {
    let titles = ["Check the bound", "Check the upper bound", "Close the file", "Escape the query"];
    let tiers = ["single", "default", "hard"].map(|tier| ("trace", Some(tier)));
    for (profile, tier) in [("defects", None), ("ship", None)].into_iter().chain(tiers) {
        let fresh = Review::new(profile, tier, &["a", "b", "c"]);
        for seed in 0..12 {
            let answer = |brief: &Brief, bundle| {
                let asked = (seed, &brief.pass, bundle, &brief.slice);
                let mut rng = fastrand::Rng::with_seed(stage::fan_out::hashed_round(&asked).into());
                let mut outcome = if rng.u8(..8) == 0 { down() } else { Outcome::default() };
                outcome.slices = listing(0..rng.u8(..7) * u8::from(brief.lists_only)).slices;
                for _ in 0..rng.u8(..9) * u8::from(brief.claims.is_empty() && !brief.lists_only) {
                    let (level, title) =
                        (rng.choice([1, 3, 5]).unwrap(), rng.choice(titles).unwrap());
                    let category = rng.choice(["bug", "security", "cosmetic"]).unwrap();
                    let spec =
                        format!("{} {level} {category} {} {title}", brief.pass, rng.u8(1..9));
                    outcome.findings.push(fresh.found(&spec));
                }
                outcome
            };
            let mut review = fresh.clone();
            let expected = review.run(answer);
            assert!(review.briefs.iter().all(|(_, brief)| brief.earlier.is_empty()));

            let reported: usize = review.jobs.values().flatten().map(|it| it.findings.len()).sum();
            let all = expected.findings.iter().chain(expected.dropped.iter().map(|it| &it.finding));
            let numbers = all.map(|it| it.id.rsplit('-').next().unwrap().parse().unwrap());
            assert_eq!(
                Vec::<usize>::from_iter(numbers),
                Vec::from_iter(1..=reported),
                "{profile} {seed}"
            );

            let mut order = fastrand::Rng::with_seed(seed);
            for _ in 0..2 {
                let report = fresh.clone().run_in_order(answer, |open| order.usize(..open));
                assert_eq!(report, expected, "{profile} {seed}");
            }
        }
    }
}
