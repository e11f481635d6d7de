//! Who may reach whom, worked out from the network policies by Kubernetes' rules.

use serde_json::{Value, json};

use super::manifests::{Manifests, ROLES, items, overlays, selects};

/// One end of a connection. Outside the cluster it has no labels at all.
#[derive(Default)]
struct End {
    pod: Value,
    namespace: Value,
    is_ours: bool,
}

impl End {
    fn ours(manifests: &Manifests, name: &str) -> Self {
        let namespace = json!({ "kubernetes.io/metadata.name": manifests.namespace() });
        Self { pod: manifests.pod(name)["metadata"]["labels"].clone(), namespace, is_ours: true }
    }

    fn in_namespace(namespace: Value) -> Self {
        Self { pod: json!({}), namespace, is_ours: false }
    }

    fn is(&self, peer: &Value) -> bool {
        assert!(peer.get("ipBlock").is_none(), "addresses are not understood here");
        let in_namespace = peer.get("namespaceSelector").map_or(self.is_ours, |selector| {
            !self.namespace.is_null() && selects(selector, &self.namespace)
        });
        in_namespace && selects(&peer["podSelector"], &self.pod)
    }

    /// `side` is `Ingress` or `Egress`.
    fn allows(&self, manifests: &Manifests, side: &str, other: &Self, port: u64) -> bool {
        let policies = manifests.all("NetworkPolicy").map(|policy| &policy["spec"]);
        let policies = Vec::from_iter(policies.filter(|policy| {
            self.is_ours
                && selects(&policy["podSelector"], &self.pod)
                && items(&policy["policyTypes"]).contains(&side.into())
        }));
        let covers = |range: &Value| {
            let first = range["port"].as_u64().unwrap();
            (first..=range["endPort"].as_u64().unwrap_or(first)).contains(&port)
        };
        let mut rules = policies.iter().flat_map(|policy| items(&policy[side.to_lowercase()]));
        policies.is_empty()
            || rules.any(|rule| {
                let peers = items(&rule[if side == "Ingress" { "from" } else { "to" }]);
                let ports = items(&rule["ports"]);
                (peers.is_empty() || peers.iter().any(|peer| other.is(peer)))
                    && (ports.is_empty() || ports.iter().any(covers))
            })
    }

    fn reaches(&self, manifests: &Manifests, other: &Self, port: u64) -> bool {
        self.allows(manifests, "Egress", other, port)
            && other.allows(manifests, "Ingress", self, port)
    }
}

#[test]
fn each_role_reaches_what_it_needs_and_a_worker_has_no_path_to_the_database() {
    for overlay in overlays() {
        let manifests = &Manifests::of(&overlay);
        let named = |name| End::in_namespace(json!({ "kubernetes.io/metadata.name": name }));
        let [stranger, monitoring, dns] = ["default", "monitoring", "kube-system"].map(named);
        let caller = End::in_namespace(json!({ "conclave-caller": "true" }));
        let outside = End::default();
        let servers = match manifests.find("StatefulSet", "postgres") {
            Some(_) => vec![["postgres", "nats"].map(|name| End::ours(manifests, name))],
            None => vec![Default::default(), ["data", "data"].map(named)],
        };

        for role in ROLES {
            let (pod, at) = (End::ours(manifests, role), format!("{overlay}: {role}"));
            for [database, nats] in &servers {
                assert_eq!(pod.reaches(manifests, database, 5432), role != "worker", "{at}");
                assert!(pod.reaches(manifests, nats, 4222), "{at}");
                assert_eq!(stranger.reaches(manifests, database, 5432), !database.is_ours);
                assert_eq!(stranger.reaches(manifests, nats, 4222), !nats.is_ours);
            }
            for (needed, port) in [(&dns, 53), (&outside, 443), (&monitoring, 4318)] {
                assert!(pod.reaches(manifests, needed, port), "{at} to port {port}");
            }
            assert!(monitoring.reaches(manifests, &pod, 8080), "{at}");
            for port in [8080, 50051] {
                assert_eq!(caller.reaches(manifests, &pod, port), role == "gateway", "{at}");
                for unwanted in [&End::ours(manifests, "worker"), &stranger, &outside] {
                    assert!(!unwanted.reaches(manifests, &pod, port), "{at} on port {port}");
                }
            }
        }
    }
}
