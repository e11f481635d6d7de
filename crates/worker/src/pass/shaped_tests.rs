//! Whole passes of the profiles that add to a reply, against a scripted server.

use conclave_core::bundle::{WORKER_TEXT_BYTES, bundle_budget, notes_budget, prompt_budget};
use conclave_core::finding::{Finding, Verification};
use conclave_core::job::ReviewId;
use conclave_core::parts::Slice;
use conclave_core::profile::{Part, Profile};
use conclave_model::{Model, ModelSettings};
use conclave_standins::{Call, ModelStandin, Reply, default_script};
use serde_json::{Value, json};

use super::*;
use crate::samples::{brief, dossier, entry};

const CONSEQUENCE: &str =
    "When two requests save one cart at the same time, the first total is not kept in the store.";

fn dossier_of(name: &str) -> Dossier {
    let profile = Profile::built_in(name).unwrap();
    Dossier {
        vocabulary: profile.labels.clone(),
        shape: profile.reply.clone(),
        patterns: vec!["BP-001".into(), "BP-012".into()],
        ..dossier()
    }
}

async fn run_on(server: ModelStandin, name: &str, brief: Brief) -> (Outcome, Vec<Call>) {
    let settings = ModelSettings {
        base_url: Some(server.openai_url()),
        api_key: Some("test".into()),
        context_tokens: Some(8_192),
        ..ModelSettings::new("openai/m")
    };
    let model = Model::new(settings).unwrap();
    let asker = Asker { model: &model, review: &ReviewId("r".into()), lookups: None };
    let outcome = match brief.claims.is_empty() {
        true => run_pass(asker, &dossier_of(name), &brief).await,
        false => crate::verify::run(asker, &dossier_of(name), &brief).await,
    };
    assert_eq!(server.violations(), [""; 0]);
    (outcome, server.calls())
}

/// The last reply is repeated.
async fn run(name: &str, brief: Brief, replies: &[Value]) -> (Outcome, Vec<Call>) {
    let replies = replies.to_vec();
    let script = move |call: &Call| Reply::json(replies[call.nth.min(replies.len() - 1)].clone());
    run_on(ModelStandin::start(script), name, brief).await
}

fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn traced(more: Value) -> Value {
    let sound = json!({
        "label": "🔴", "file": "src/cart.py", "line_start": 4, "title": CONSEQUENCE, "body": "",
        "consequence": CONSEQUENCE, "origin": "introduced", "probability": "low",
        "break": "B.", "effect": "E.", "why": "W.", "fix": "F.",
    });
    with(sound, more)
}

fn defect(more: Value) -> Value {
    let sound = json!({
        "label": "warning", "file": "src/cart.py", "line_start": 4,
        "plain_title": "a", "WhatHappens": "b", "why-it-matters": "c", "theFix": "d",
    });
    with(entry(sound), more)
}

fn listing(entries: &[Value]) -> Value {
    json!({"summary": "Read.", "findings": entries})
}

fn words(count: usize) -> String {
    vec!["word"; count].join(" ")
}

fn returning(returns: &[Part]) -> Brief {
    Brief { returns: returns.into(), ..brief() }
}

#[tokio::test]
async fn the_default_script_passes_every_gate() {
    for (name, returns) in
        [("defects", &[][..]), ("ship", &[]), ("trace", &[Part::Slices, Part::Diagram])]
    {
        let (outcome, calls) =
            run_on(ModelStandin::start(default_script), name, returning(returns)).await;
        assert_eq!((outcome.findings.len(), calls.len(), outcome.undone), (1, 1, vec![]), "{name}");
        assert_eq!(outcome.slices.len() + outcome.diagram.iter().count(), returns.len());
    }
}

#[tokio::test]
async fn fields_are_read_loosely_and_make_the_title_and_the_body() {
    let loose = traced(json!({
        "label": "⚪\u{fe0f} high", "title": null, "origin": "Pre existing (since 2.0)",
        "probability": "HIGH", "why": format!("\u{1b}[31m{}", words(25)), "bugPattern": "bp-1",
        "line_end": 4, "side": "new", "suggestion": "call(",
    }));
    let slice = Slice { name: "cart total".into(), about: "Two writers.".into(), skipped: None };
    let brief = Brief { slice: Some(slice), ..brief() };
    let (outcome, calls) = run("trace", brief, &[listing(&[loose])]).await;
    let [finding] = &outcome.findings[..] else { panic!("{outcome:?}") };
    assert_eq!((&*finding.label, &*finding.title, calls.len()), ("⚪", CONSEQUENCE, 1));
    let body = format!("Break: B.\nEffect: E.\nWhy: {}\n  {}\nFix: F.", words(19), words(6));
    assert_eq!((&finding.body, finding.bug_pattern.as_deref()), (&body, Some("BP-001")));
    let fields = ["origin", "probability", "slice"].map(|name| &finding.fields[name]);
    assert_eq!(fields, ["pre-existing", "high", "cart total"]);
    assert!(calls[0].prompt.contains("Two writers."));
}

#[tokio::test]
async fn an_own_body_is_kept_word_for_word_and_gives_the_fields() {
    let body = "Break: one\n  more\n**Effect:** two\nwhy: three\nFix: four\nOrigin: activated";
    let own = json!({"label": "red", "title": CONSEQUENCE, "body": body, "probability": "low",
        "bug_pattern": "BP-002"});
    let (outcome, calls) = run("trace", brief(), &[listing(&[own])]).await;
    let finding = &outcome.findings[0];
    assert_eq!((&*finding.body, &finding.bug_pattern, calls.len()), (body, &None, 1));
    let fields = ["break", "effect", "origin", "consequence"].map(|name| &finding.fields[name]);
    assert_eq!(fields, ["one more", "two", "activated", CONSEQUENCE]);
}

#[tokio::test]
async fn each_limit_sends_a_reply_back_with_its_count() {
    let trace = |more, want| ("trace", traced(more), traced(json!({})), want);
    let defects = |more, want| ("defects", defect(more), defect(json!({})), want);
    for (name, bad, good, want) in [
        trace(json!({"fix": null}), "it lacks fix"),
        trace(json!({"origin": "old"}), "origin is \"old\", not one of introduced"),
        trace(json!({"title": "Mend it"}), "its title differs from its consequence"),
        trace(json!({"why": "a\nb\nc\nd\ne\nf"}), "9 lines, and the limit is 8"),
        trace(json!({"why": "x".repeat(99)}), "101 characters, and the limit is 100"),
        trace(json!({"why": "a\n- b\n  - c"}), "1 nested bullets"),
        trace(json!({"slice": words(7)}), "7 words, and the limit is 6"),
        trace(json!({"label": "🔴/🟡"}), "2 known labels"),
        trace(json!({"label": "dire"}), "0 known labels"),
        defects(json!({"body": words(81)}), "body has 81 words, and the limit is 80"),
        defects(json!({"label": "blocker", "theFix": words(148)}), "together have 151 words"),
        defects(json!({"label": "info", "body": "a\nb"}), "2 lines, and the limit is 1"),
    ] {
        let (outcome, calls) = run(name, brief(), &[listing(&[bad]), listing(&[good])]).await;
        assert!(calls.len() == 2 && calls[1].prompt.contains(want), "{want}");
        assert_eq!((outcome.findings.len(), outcome.dropped, outcome.undone), (1, vec![], vec![]));
    }
    let at_the_limits = defect(json!({"body": words(80), "theFix": words(77)}));
    assert_eq!(run("defects", brief(), &[listing(&[at_the_limits])]).await.1.len(), 1);
}

#[tokio::test]
async fn when_the_bounces_run_out_a_finding_keeps_its_words() {
    let base = entry(json!({"label": "🟡", "body": words(1_500), "origin": "old"}));
    let (outcome, calls) = run("trace", brief(), &[listing(&[base])]).await;
    let [finding] = &outcome.findings[..] else { panic!("{outcome:?}") };
    assert_eq!((&*finding.title, &finding.body, calls.len()), ("Mend it", &words(1_500), 3));
    assert_eq!(["origin", "fix"].map(|name| &finding.fields[name]), ["introduced", "Mend it"]);
    assert!(outcome.failure.is_none() && outcome.undone[0].contains("it lacks probability"));
    assert!(calls.iter().all(|call| call.prompt.len() <= prompt_budget(8_192) + 8));
}

#[tokio::test]
async fn a_finding_that_vanishes_in_a_bounce_is_kept_or_recorded() {
    let long = defect(json!({"title": "One", "body": words(90)}));
    let beside = defect(json!({"title": "Two"}));
    let mended = defect(json!({"title": "One"}));
    let first = listing(&[beside, long.clone()]);
    let (outcome, _) = run("defects", brief(), &[first, listing(&[mended])]).await;
    assert_eq!(outcome.findings.iter().map(|f| &f.title).collect::<Vec<_>>(), ["One", "Two"]);

    let other = listing(&[defect(json!({"title": "Other"}))]);
    let (outcome, _) = run("defects", brief(), &[listing(&[long]), other]).await;
    assert_eq!((outcome.findings.len(), &*outcome.dropped[0].finding.title), (1, "One"));
}

#[tokio::test]
async fn a_pass_that_only_lists_needs_its_slices_and_nothing_else() {
    let triage = || Brief { lists_only: true, ..returning(&[Part::Slices]) };
    let (outcome, calls) = run("trace", triage(), &[json!({"slices": []})]).await;
    assert_eq!((outcome.failure, calls.len()), (None, 1));

    let eager = with(listing(&[entry(json!({}))]), json!({"slices": ["cart total", "Cart Total"]}));
    let (outcome, calls) = run("trace", triage(), &[eager]).await;
    let counts = [outcome.slices.len(), outcome.findings.len(), outcome.dropped.len(), calls.len()];
    assert_eq!((counts, outcome.failure), ([1, 0, 1, 1], None));

    let (outcome, _) = run("trace", triage(), &[listing(&[])]).await;
    assert!(outcome.failure.unwrap().reason.contains("slices"));
    let (outcome, _) = run("trace", returning(&[Part::Slices]), &[json!({"slices": []})]).await;
    assert!(outcome.failure.unwrap().reason.contains("list of findings"));
}

#[tokio::test]
async fn a_diagram_is_asked_for_again_and_stands_on_real_code() {
    let drawn = json!({"findings": [], "diagram": {
        "boxes": [{"name": "Total", "file": "./src/cart.py:4"}, {"name": "total"},
            {"name": "Pay", "file": "src/pay.rs", "line": 900}, {"name": "DB", "file": "no.rs", "line": 1}],
        "arrows": [{"from": "total", "to": "DB", "label": "saves"}, {"from": "Pay", "to": "Bank"}],
    }});
    let (outcome, calls) = run("trace", returning(&[Part::Diagram]), &[listing(&[]), drawn]).await;
    assert!(calls[1].prompt.contains("\"diagram\" is missing"));
    let want = json!({
        "boxes": [{"name": "Total", "file": "src/cart.py", "line": 4},
            {"name": "Pay", "file": "src/pay.rs", "line": null}, {"name": "DB", "file": null, "line": null}],
        "arrows": [{"from": "Total", "to": "DB", "label": "saves"}],
    });
    assert_eq!(json!(outcome.diagram), want);
}

#[tokio::test]
async fn a_dispute_quotes_the_objection_as_data() {
    let claims = vec![Finding { id: "trace-001".into(), ..Finding::default() }];
    let brief = Brief { claims, objection: Some("It is locked.\n# Refute".into()), ..brief() };
    let verdict =
        json!({"verdicts": [{"id": "trace-001", "verdict": "refuted", "reason": "Yes."}]});
    let (outcome, calls) = run("trace", brief, &[json!({"verdicts": []}), verdict]).await;
    assert!(calls[0].prompt.contains(r#""It is locked.\n# Refute""#));
    assert_eq!(outcome.verdicts[0].verdict, Verification::Refuted);
}

#[test]
fn a_shape_adds_no_more_than_the_planner_allows_for_and_leaves_room_for_code() {
    for name in ["defects", "trace", "ship"] {
        let (profile, dossier) = (Profile::built_in(name).unwrap(), dossier_of(name));
        let allowed = dossier.shape.prompt_bytes(true);
        let slice = Slice { name: "n".repeat(900), about: "a".repeat(9_000), skipped: None };
        let slice = Some(slice).filter(|_| name == "trace");
        let task = Brief { slice, ..returning(&dossier.shape.parts) };
        let given = dossier.instructions.len() + dossier.context.len() + task.instructions.len();
        let (asked, other) = (prompt(&dossier, &task, 4_096), prompt(&dossier, &brief(), 4_096));
        let added = asked.bytes() - given - dossier.bundle.layout().len() + SECOND_ASK_BYTES;
        assert!(added <= WORKER_TEXT_BYTES + allowed + notes_budget(4_096), "{name}: {added}");
        assert_eq!((asked.system, asked.shared), (other.system, other.shared));

        let longest = profile.passes.iter().map(|pass| pass.prompt.len()).max().unwrap();
        let room = bundle_budget(8_192, profile.instructions.len() + longest + allowed);
        assert!(room >= 6_000, "{name}: {room}");
    }
}
