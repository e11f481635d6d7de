//! What the manifests promise, and where two files must agree.

use super::manifests::{Manifests, ROLES, in_checkout, items, overlays, selects, text};

/// What a role may take to stop, beyond its drain: three times `STOP_GRACE`.
const STOP_SECONDS: u64 = 12;

#[test]
fn only_workers_hold_the_models_key_and_they_hold_no_other() {
    for overlay in overlays() {
        let manifests = Manifests::of(&overlay).with_manual_secrets(|_| "a value".into());
        for role in ROLES {
            let given = format!("{:?} {:?}", manifests.environment(role), manifests.mounts(role));
            let holds = |word| given.to_uppercase().contains(word);
            let is_worker = role == "worker";
            assert_eq!(holds("API_KEY"), is_worker, "{overlay}: {given}");
            assert_eq!(holds("DATABASE_URL"), !is_worker, "{overlay}: {given}");
            let others = ["POSTGRES", "GITHUB", "GITEA", "WEBHOOK", "SLACK"];
            assert!(!(is_worker && others.into_iter().any(holds)), "{overlay}: {given}");
            // With a token, a pod might ask the API server for the others' Secrets.
            assert_eq!(manifests.pod(role)["spec"]["automountServiceAccountToken"], false);
        }
    }
}

#[test]
fn production_has_no_secret_of_its_own_and_no_pod_starts_without_one() {
    let manifests = Manifests::of("production");
    assert_eq!(manifests.all("Secret").count(), 0);
    for role in ROLES {
        let required = serde_json::json!([{ "secretRef": { "name": format!("conclave-{role}") } }]);
        assert_eq!(manifests.container(role)["envFrom"], required);
    }
}

#[test]
fn a_pod_has_time_to_drain_and_one_disruption_budget() {
    for overlay in overlays() {
        let manifests = Manifests::of(&overlay).with_manual_secrets(|_| String::new());
        for role in ROLES {
            let (pod, container) = (manifests.pod(role), manifests.container(role));
            let drain = &manifests.environment(role)["CONCLAVE_DRAIN_TIMEOUT"];
            let drain: u64 = drain.strip_suffix('s').unwrap().parse().unwrap();
            let pause = container["lifecycle"]["preStop"]["sleep"]["seconds"].as_u64().unwrap_or(0);
            let grace = pod["spec"]["terminationGracePeriodSeconds"].as_u64().unwrap();
            assert!(grace > pause + drain + STOP_SECONDS, "{overlay}: {role}");

            let budgets = manifests.all("PodDisruptionBudget");
            let own =
                budgets.filter(|it| selects(&it["spec"]["selector"], &pod["metadata"]["labels"]));
            assert_eq!(own.count(), 1, "{overlay}: {role}");
        }
    }
}

#[test]
fn keda_alone_counts_the_workers_and_adds_one_for_each_workers_worth_of_jobs() {
    let manifests = Manifests::of("production").with_manual_secrets(|_| String::new());
    let scaling = &manifests.all("ScaledObject").next().unwrap()["spec"];
    let target = manifests.find("Deployment", text(&scaling["scaleTargetRef"]["name"])).unwrap();
    assert_eq!(&target["spec"]["template"], manifests.pod("worker"));
    assert_eq!(target["spec"].get("replicas"), None);
    let trigger = &scaling["triggers"][0]["metadata"];
    assert_eq!(trigger["threshold"], manifests.environment("worker")["CONCLAVE_CONCURRENCY"]);
    assert!(text(&trigger["query"]).contains(&format!("namespace={:?}", manifests.namespace())));
}

#[test]
fn the_image_fits_the_code_and_the_manifests() {
    let dockerfile = std::fs::read_to_string(in_checkout("Dockerfile")).unwrap();
    assert!(dockerfile.contains(concat!("FROM rust:", env!("CARGO_PKG_RUST_VERSION"), "-")));
    let manifests = Manifests::of("production");
    for role in ROLES {
        let (user, container) =
            (&manifests.pod(role)["spec"]["securityContext"], manifests.container(role));
        assert!(
            dockerfile.contains(&format!("USER {}:{}\n", user["runAsUser"], user["runAsGroup"]))
        );
        assert!(text(&container["image"]).ends_with(concat!(":", env!("CARGO_PKG_VERSION"))));
        assert!(items(&container["command"]).is_empty(), "it would bypass the entry point");
    }
}
