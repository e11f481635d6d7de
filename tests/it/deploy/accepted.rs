//! The manifests before a real API server.

use conclave_standins::KubeApiServer;

use super::manifests::{Manifests, in_checkout, overlays};
use crate::support::Run;

#[test]
fn an_api_server_accepts_every_overlay_with_no_warning() {
    let server = KubeApiServer::start();
    let apply = || {
        let mut kubectl = server.kubectl();
        kubectl.args(["apply", "--warnings-as-errors", "--validate=strict"]);
        kubectl
    };
    apply().arg("-f").arg(in_checkout("tests/it/deploy/scaled-objects.yaml")).run().exited(0);
    let wait = ["wait", "--for=condition=Established", "crd/scaledobjects.keda.sh"];
    server.kubectl().args(wait).run().exited(0);

    for overlay in overlays() {
        let folder = in_checkout("deploy/k8s/overlays").join(&overlay);
        let applied = apply().arg("-k").arg(folder).run().exited(0);
        let manifests = Manifests::of(&overlay);
        assert_eq!(applied.stderr, "", "{overlay}");
        assert_eq!(applied.stdout.lines().count(), manifests.0.len(), "{}", applied.stdout);

        // The silence above means something only if the namespace is watched.
        let mut lax = manifests.find("Deployment", "conclave-worker").unwrap().clone();
        lax["spec"]["template"]["spec"]["securityContext"]["runAsNonRoot"] = false.into();
        let warned = apply().args(["-f", "-"]).run_with_input(lax.to_string().as_bytes()).exited(1);
        assert!(warned.stderr.contains("PodSecurity \"restricted"), "{}", warned.stderr);
    }
}
