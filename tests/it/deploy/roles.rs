//! The roles, started as the manifests start them. Only addresses and the places of mounts differ.

use std::collections::BTreeMap;
use std::process::Command;

use conclave_standins::{Gate, ModelStandin, PrometheusServer, Reply, free_port};
use nix::sys::signal::Signal;
use serde_json::Value;

use super::manifests::{Manifests, ROLES, in_checkout, items, text};
use crate::github::site::{Organisation, REPO};
use crate::support::fleet::{Fleet, report, submit};
use crate::support::process::{Process, eventually};
use crate::support::{CART, Run, World, off_by_one, only};

const MODEL_KEY: &str = "the-key-of-the-model";

struct Cluster<'a> {
    manifests: Manifests,
    fleet: &'a Fleet,
    /// Hosts and ports in the manifests, and those that take their place.
    servers: Vec<(String, String)>,
    /// Settings that send a role to a stand-in, and not to the real service.
    standins: Vec<(&'static str, String)>,
    grpc: String,
}

impl<'a> Cluster<'a> {
    fn new(manifests: Manifests, fleet: &'a Fleet) -> Self {
        let standins = vec![("CONCLAVE_BASE_URL", fleet.world.model.url())];
        let grpc = format!("127.0.0.1:{}", free_port());
        Self { manifests, fleet, servers: Vec::new(), standins, grpc }
    }

    /// The server at `url` takes the place of a Service.
    fn serve(&mut self, service: &str, url: &str) {
        let port = &self.manifests.find("Service", service).unwrap()["spec"]["ports"][0]["port"];
        let address = url.split(['/', '@']).find(|part| part.starts_with("127.")).unwrap();
        self.servers.push((format!("{service}:{port}"), address.into()));
    }

    /// The program as it runs in a role's container.
    fn exec(&self, role: &str, args: &[&str]) -> Command {
        let (root, mounts) = (self.fleet.world.path(role), self.manifests.mounts(role));
        for (folder, files) in &mounts {
            let folder = root.join(&folder[1..]);
            std::fs::create_dir_all(&folder).unwrap();
            files.iter().for_each(|(name, text)| std::fs::write(folder.join(name), text).unwrap());
        }
        let mut command = Command::new(env!("CARGO_BIN_EXE_conclave"));
        command.args(args).current_dir(&root).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).envs(self.standins.clone());
        for (name, value) in self.manifests.environment(role) {
            let value = if let Some(path) = value.strip_prefix('/') {
                let is_mounted = |folder| std::path::Path::new(&value).starts_with(folder);
                assert!(mounts.keys().any(is_mounted), "{role}: {name} is on no volume");
                root.join(path).display().to_string()
            } else if name == "CONCLAVE_GRPC" {
                assert_eq!(value, self.listener(role, &"grpc".into()));
                self.grpc.clone()
            } else {
                self.servers.iter().fold(value, |value, (from, to)| value.replace(from, to))
            };
            command.env(name, value);
        }
        command
    }

    /// What a role must listen on, to be reached on its port of this name.
    fn listener(&self, role: &str, name: &Value) -> String {
        let ports = items(&self.manifests.container(role)["ports"]);
        format!(
            "0.0.0.0:{}",
            ports.iter().find(|port| port["name"] == *name).unwrap()["containerPort"]
        )
    }

    /// Returns once every probe of each has passed.
    fn start(&self) -> [Process; 3] {
        let mut pods = ROLES.map(|role| {
            let args = items(&self.manifests.container(role)["args"]).iter().map(text);
            Process::start(self.exec(role, &Vec::from_iter(args)))
        });
        for (role, pod) in ROLES.into_iter().zip(&mut pods) {
            pod.ready();
            let http = &self.manifests.environment(role)["CONCLAVE_HTTP"];
            for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
                let get = &self.manifests.container(role)[probe]["httpGet"];
                assert_eq!(*http, self.listener(role, &get["port"]));
                eventually(probe, || pod.get(text(&get["path"])).is_some_and(|it| it.0 == 200));
            }
        }
        pods
    }
}

/// Its model finds the bug, once the gate is open.
fn fleet(gate: &Gate) -> Fleet {
    let (gate, finds) =
        (gate.clone(), only("correctness", Reply::findings(vec![off_by_one("blocker")])));
    let script = move |call: &_| finds(call).held_by(&gate);
    Fleet::new(World::with_model(ModelStandin::builder().key(MODEL_KEY).start(script)), &[])
}

/// As the kubelet stops them. None may have been given a setting that it does not know.
fn stop(pods: [Process; 3]) {
    for mut pod in pods {
        pod.signal(Signal::SIGTERM);
        assert_eq!(pod.wait(), Some(0));
        for line in pod.log().lines() {
            let is_json = serde_json::from_str::<Value>(line).is_ok();
            assert!(is_json && !line.contains("is not a setting"), "{line}");
        }
    }
}

#[test]
fn the_overlay_to_try_reviews_a_submitted_change() {
    let gate = Gate::new();
    gate.open();
    let fleet = fleet(&gate);
    let manifests = Manifests::of("try").with_manual_secrets(|key| match key {
        "CONCLAVE_MODEL" => "anthropic/claude-sonnet-5-5".into(),
        "CONCLAVE_API_KEY" => MODEL_KEY.into(),
        _ => panic!("the manual asks for {key}"),
    });
    // What PostgreSQL's image does at its first start. The test's server asks for no password.
    let postgres = manifests.environment("postgres");
    let [user, password, database] =
        ["USER", "PASSWORD", "DB"].map(|name| &postgres[&format!("POSTGRES_{name}")]);
    fleet.sql().run(&format!("CREATE USER {user}"));
    fleet.sql().run(&format!("CREATE DATABASE {database} OWNER {user}"));
    for role in ["gateway", "aggregator"] {
        let url = &manifests.environment(role)["CONCLAVE_DATABASE_URL"];
        assert!(url.contains(&format!(":{password}@")), "{url}");
    }
    let mut cluster = Cluster::new(manifests, &fleet);
    cluster.serve("nats", &fleet.nats.url());
    cluster.serve("postgres", &fleet.postgres.url());
    let pods = cluster.start();

    let mut create = cluster.exec("gateway", &["token", "create", "me", "--scope", "admin"]);
    let token = create.run().exited(0).stdout;
    let client = || {
        let mut client = fleet.world.command_without_model(&[]);
        client.env("CONCLAVE_SERVER", &cluster.grpc).env("CONCLAVE_TOKEN", token.trim());
        client
    };
    fleet.world.repo.write("src/cart.py", CART);
    let report = report(client(), &submit(client(), &[]), 2);
    assert_eq!(report["coverage"], "complete");
    assert_eq!(report["findings"][0]["title"], off_by_one("blocker")["title"]);
    stop(pods);
}

#[test]
fn production_counts_a_pull_requests_jobs_for_keda_and_posts_its_review() {
    let gate = Gate::new();
    let (fleet, github) = (fleet(&gate), Organisation::start());
    let mut secrets = BTreeMap::from_iter(github.settings());
    secrets.extend([
        ("CONCLAVE_NATS_URL", fleet.nats.url()),
        ("CONCLAVE_DATABASE_URL", fleet.postgres.url()),
        ("CONCLAVE_API_KEY", MODEL_KEY.into()),
    ]);
    let manifests = Manifests::of("production").with_manual_secrets(|key| secrets[key].clone());
    let mut cluster = Cluster::new(manifests, &fleet);
    cluster.standins.push(("CONCLAVE_GITHUB_URL", github.api_url()));
    github.repository(REPO, 7);
    let pods = cluster.start();

    let number = github.open_pull_request(REPO, |git| {
        git.write("src/cart.py", CART);
    });
    github.tell(&pods[0], "opened", REPO, number);

    let mut second = Process::start(cluster.exec("aggregator", &["aggregator"]));
    let urls = [pods[2].url(""), second.ready().url("")];
    let targets = urls.each_ref().map(|url| url.trim_start_matches("http://"));
    let prometheus =
        PrometheusServer::start(&targets, &in_checkout("deploy/monitoring/alerts.yml"));
    let scaling = cluster.manifests.all("ScaledObject").next().unwrap();
    let query = text(&scaling["spec"]["triggers"][0]["metadata"]["query"]);
    fleet.world.model.wait_for(|calls| !calls.is_empty());
    let jobs = fleet.count_jobs("TRUE") as f64;
    eventually("both aggregators report the jobs", || {
        prometheus.query("sum(conclave_jobs)") == [2.0 * jobs]
    });
    assert_eq!(prometheus.query(&query.replace("namespace=\"conclave\"", "")), [jobs]);

    gate.open();
    eventually("the review is posted", || {
        github.reviews(REPO, number).iter().any(|review| !review.is_pending())
    });
    assert_eq!(github.posted(REPO, number)[0].comments.len(), 1);
    stop(pods);
}
