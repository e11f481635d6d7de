//! Prometheus, which scrapes several times a second.

use std::path::Path;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::ports::Port;
use super::process::Process;
use super::tool;

pub struct PrometheusServer {
    _process: Process,
    _home: TempDir,
    port: Port,
    http: reqwest::Client,
    runtime: Runtime,
}

impl PrometheusServer {
    /// Each target is `HOST:PORT`.
    pub fn start(targets: &[&str], rules: &Path) -> Self {
        let (home, port) = (TempDir::new().expect("a temporary folder"), Port::reserve());
        let config = json!({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [rules],
            "scrape_configs": [{"job_name": "test", "static_configs": [{"targets": targets}]}],
        });
        std::fs::write(home.path().join("config.yml"), config.to_string()).expect("its settings");
        let mut command = Command::new(tool("prometheus"));
        command.current_dir(home.path()).env_clear();
        command.args(["--config.file=config.yml", "--storage.tsdb.path=data"]);
        command.arg(format!("--web.listen-address=127.0.0.1:{}", port.number));
        let mut process = Process::spawn(&mut command, &home.path().join("log"), Signal::SIGKILL);
        Process::wait_for_log(&mut [&mut process], "ready to receive web requests");
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let (http, runtime) = (http.expect("a client"), runtime.expect("a runtime"));
        Self { _process: process, _home: home, port, http, runtime }
    }

    /// The `data` of an answer from `/api/v1/`. Panics if the request is refused.
    #[track_caller]
    pub fn api(&self, path: &str, query: &[(&str, &str)]) -> Value {
        let url = format!("http://127.0.0.1:{}/api/v1/{path}", self.port.number);
        let ask = async { self.http.get(url).query(query).send().await?.json::<Value>().await };
        let mut answer = self.runtime.block_on(ask).expect("an answer from Prometheus");
        assert_eq!(answer["status"], "success", "{query:?}: {answer}");
        answer["data"].take()
    }

    /// The value of each series that the expression gives now.
    #[track_caller]
    pub fn query(&self, expression: &str) -> Vec<f64> {
        let found = self.api("query", &[("query", expression)]);
        let value = |series: &Value| series["value"][1].as_str()?.parse().ok();
        let values = found["result"].as_array().and_then(|all| all.iter().map(value).collect());
        values.expect("a vector of numbers")
    }
}
