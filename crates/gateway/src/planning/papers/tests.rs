use conclave_core::diff::{FileDiff, Hunk, Line, LineKind};
use conclave_core::finding::Severity;
use conclave_core::job::ReviewId;
use conclave_core::pull_request::Ci;
use conclave_core::submission::{Masked, Site};

use super::*;
use crate::{Audience, Planned};

fn document(path: &str, text: &str) -> Document {
    Document { path: path.into(), text: text.into() }
}

fn change(lines: usize) -> Masked {
    let mut masked = Masked::default();
    let lines = (0..lines).map(|n| Line(LineKind::Added, format!("x = {n}"))).collect();
    let hunks = vec![Hunk { old_start: 1, new_start: 1, lines, ..Hunk::default() }];
    masked.change.files.push(FileDiff { path: "a.py".into(), hunks, ..FileDiff::default() });
    (masked.change.about.base, masked.change.about.head) = (Some("a".into()), Some("b".into()));
    masked
}

fn pull_request(description: &str, settings: &str) -> Masked {
    use conclave_core::change::{SettingsFile, SettingsOrigin};
    let mut masked = change(1);
    masked.home = Home {
        repository: "acme/shop".into(),
        site: Site::Host("h".into()),
        pull_request: Some(7),
    };
    masked.change.about.description = description.into();
    let (path, origin) = (".conclave.yml".into(), SettingsOrigin::BaseCommit);
    masked.change.rules.settings = Some(SettingsFile { path, text: Ok(settings.into()), origin });
    masked
}

fn profile(name: &str) -> Choices {
    Choices { profile: Some(name.into()), ..Choices::default() }
}

fn ship(spec: &str) -> Choices {
    let (spec, plan) = (Some(document("spec.md", spec)), Some(document("plan.md", "One step.")));
    Choices { spec, plan, verified: Some(true), ..profile("ship") }
}

/// The plan, and its shared context.
fn plan(masked: Masked, choices: &Choices, found: &[Document]) -> (Plan, String) {
    let mut survey = Survey::new(masked, choices).unwrap();
    survey.add_papers(found);
    let Planned { plan, dossiers, .. } = survey.plan(Some(&Audience {
        model: None,
        context_tokens: 64_000,
        routing: Default::default(),
    }));
    (plan, dossiers.iter().map(|dossier| dossier.open().unwrap().context).collect())
}

#[test]
fn the_tier_is_the_callers_or_the_first_that_fits() {
    let hard = Choices { tier: Some("HARD".into()), ..profile("trace") };
    for (lines, choices, tier, passes) in [
        (20, profile("trace"), "single", "single"),
        (21, profile("trace"), "default", "static dynamic"),
        (1, hard, "hard", "triage static slice"),
    ] {
        let (plan, _) = plan(change(lines), &choices, &[]);
        assert_eq!(
            (plan.tier.unwrap(), plan.bundles[0].passes.join(" ")),
            (tier.into(), passes.into())
        );
    }
}

#[test]
fn a_choice_with_no_use_is_refused() {
    for (choices, words) in [
        (Choices { tier: Some("hard".into()), ..Choices::default() }, "leave out --tier"),
        (Choices { tier: Some("deep".into()), ..profile("trace") }, "single, default, hard"),
        (Choices { verified: Some(true), ..profile("trace") }, "leave out --verify-status"),
        (Choices { profile: Some("trace".into()), ..ship("a") }, "leave out --plan"),
        (Choices { spec: Some(document("a.md", " ")), ..profile("trace") }, "empty"),
    ] {
        let refusal = crate::admit(change(1).change, &choices).unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn what_is_unresolved_is_one_finding_and_the_review_goes_on() {
    let found = [document(".manifest/repos.yml", "repos: [")];
    let (plan, context) = plan(pull_request("For PAY-9", ""), &profile("defects"), &found);
    let [finding] = &plan.checks[..] else { panic!("{:?}", plan.checks) };
    assert!(finding.body.contains("PAY-9.md was not found") && finding.body.contains("YAML"));
    assert_eq!((finding.severity, plan.bundles.len()), (Severity::NITPICK, 1));
    assert!(context.contains("## The stack\n> Python\n"));
}

#[test]
fn an_ignored_paper_reaches_no_model() {
    let found = [document(".manifest/contracts/PAY-9.md", "takeover")];
    let masked = pull_request("For PAY-9", "ignore: ['.manifest/**', spec.md]");
    let (defects, context) = plan(masked.clone(), &profile("defects"), &found);
    assert!(defects.checks[0].body.contains("`ignore`") && !context.contains("takeover"));
    let (ship, _) = plan(masked, &ship("takeover"), &[]);
    assert!(ship.papers.gaps[0].contains("`ignore`") && ship.bundles.is_empty());
}

#[test]
fn each_gap_is_named_and_no_bundle_is_planned() {
    let mut masked = change(1);
    masked.change.about.head = None;
    let (plan, _) = plan(masked, &profile("ship"), &[]);
    let cures = ["--spec FILE", "--plan FILE", "main..HEAD", "--verify-status pass"];
    assert_eq!((plan.papers.gaps.len(), plan.bundles.len()), (4, 0));
    assert!(plan.papers.gaps.iter().zip(cures).all(|(gap, cure)| gap.contains(cure)));
}

#[test]
fn a_pull_request_names_its_papers_and_ci_verifies_it() {
    let found =
        [document("ours.md", "Ours"), document("theirs.md", "Theirs"), document("p.md", "P")];
    let names = |count: usize| vec!["tests".to_owned(); count];
    for (passed, pending, failed, verified) in
        [(1, 0, 0, Some(true)), (1, 1, 0, None), (1, 1, 1, Some(false)), (0, 0, 0, None)]
    {
        let mut masked = pull_request("Spec: theirs.md\nPlan: ./p.md", "spec: ours.md");
        let failed = vec![Default::default(); failed];
        masked.change.about.ci = Ci { passed: names(passed), pending: names(pending), failed };
        let (plan, context) = plan(masked, &profile("ship"), &found);
        assert_eq!(
            (plan.papers.verified, plan.papers.spec.as_deref()),
            (verified, Some("ours.md"))
        );
        assert_eq!(plan.papers.gaps.is_empty(), verified == Some(true));
        assert_eq!(
            context.contains("## The spec\n> Ours\n\n## The plan\n> P\n"),
            verified == Some(true)
        );
    }
}

#[test]
fn a_needed_paper_is_shown_whole_or_the_files_are_unreviewed() {
    let spec = |lines: usize| "It must refund in full.\n".repeat(lines) + "The end.";
    let (fits, context) = plan(change(1), &ship(&spec(2_200)), &[]);
    assert!(context.contains("> The end.") && fits.unreviewed.is_empty());
    let (over, _) = plan(change(1), &ship(&spec(20_000)), &[]);
    assert!(over.bundles.is_empty() && over.unreviewed[0].reason.contains("shorten them"));
}

#[test]
fn a_thread_is_shared_only_by_runs_on_one_piece_of_work() {
    let thread = |review: &str, repository: &str, site: Site, number, choices: &Choices| {
        let home = Home { repository: repository.into(), site, pull_request: number };
        let masked = Masked { home, ..pull_request("", "profile: ship") };
        Survey::new(masked, choices).unwrap().thread(&ReviewId(review.into())).unwrap()
    };
    let (host, none, chosen) = (|| Site::Host("h".into()), Choices::default(), ship("a"));
    let named = |review| {
        [
            thread(review, "acme/shop", host(), Some(7), &none),
            thread(review, "acme/shop", host(), Some(7), &chosen),
            thread(review, "acme/shop", host(), Some(8), &none),
            thread(review, "acme/web", host(), Some(7), &none),
            thread(review, "acme/shop", host(), None, &none),
            thread(review, "acme/shop", Site::Sent, None, &none),
            thread(review, "acme/shop", Site::Sent, None, &chosen),
            thread(review, "acme/shop", Site::Checkout("/a".into()), None, &chosen),
            thread(review, "acme/shop", Site::Checkout("/b".into()), None, &chosen),
        ]
    };
    assert_eq!(named("1"), named("2"));
    assert_eq!(BTreeSet::from(named("1")).len(), 9);
    assert_ne!(thread("1", "", Site::Sent, None, &none), thread("2", "", Site::Sent, None, &none));
}
