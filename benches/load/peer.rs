//! PR-Agent, set up to run `/review` alone against the same stand-ins.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use conclave_standins::{ModelStandin, Reply, free_port};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::forge::{Forge, REPO, SECRET};

const HEADER: &str = "Look at this line again";

pub(crate) struct Peer {
    python: PathBuf,
    home: TempDir,
    settings: Vec<(&'static str, String)>,
}

/// Stopped when it is dropped.
pub(crate) struct Server {
    process: Child,
    url: String,
}

/// A review with one finding, in the format that its prompt asks for.
pub(crate) fn reply() -> Reply {
    Reply::text(format!(
        "review:\n  estimated_effort_to_review_[1-5]: 2\n  relevant_tests: \"No\"\n  key_issues_to_review:\n    \
         - relevant_file: shop/area_0/prices_0.py\n      issue_header: {HEADER}\n      \
         issue_content: It could be clearer.\n      start_line: 3\n      end_line: 3\n  security_concerns: \"No\"\n"
    ))
}

/// Its review is there, with the finding, and its note of progress is gone.
pub(crate) fn has_reviewed(forge: &Forge, number: u64) -> bool {
    matches!(&forge.github.comments(REPO, number)[..], [only] if only.body.contains(HEADER))
}

impl Peer {
    pub(crate) fn new(
        environment: &Path,
        forge: &Forge,
        model: &ModelStandin,
    ) -> anyhow::Result<Self> {
        let python = std::path::absolute(environment.join("bin/python"))?;
        ensure!(python.exists(), "{} is no virtual environment", environment.display());
        let packages = Command::new(&python)
            .args(["-c", "import site; print(site.getsitepackages()[0])"])
            .output()?;
        let packages = String::from_utf8(packages.stdout)?;
        let settings = vec![
            // It would download the tokenizer, of which LiteLLM has a copy.
            (
                "TIKTOKEN_CACHE_DIR",
                format!("{}/litellm/litellm_core_utils/tokenizers", packages.trim()),
            ),
            ("PATH", std::env::var("PATH").context("no PATH")?),
            // Whatever it might ask of the internet goes to a closed port instead.
            ("HTTPS_PROXY", format!("http://127.0.0.1:{}", free_port())),
            ("LITELLM_LOCAL_MODEL_COST_MAP", "true".into()),
            ("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "true".into()),
            ("CONFIG__LOG_LEVEL", "WARNING".into()),
            ("CONFIG__MODEL", "gpt-4o".into()),
            ("CONFIG__FALLBACK_MODELS", "[]".into()),
            // As Conclave assumes. With its default it would leave files out.
            ("CONFIG__MAX_MODEL_TOKENS", "128000".into()),
            // Conclave sets no labels either.
            ("PR_REVIEWER__ENABLE_REVIEW_LABELS_EFFORT", "false".into()),
            ("PR_REVIEWER__ENABLE_REVIEW_LABELS_SECURITY", "false".into()),
            ("OPENAI__KEY", "none".into()),
            ("OPENAI__API_BASE", model.openai_url()),
            ("GITHUB__BASE_URL", forge.github.api_url()),
        ];
        Ok(Self { python, home: tempfile::tempdir()?, settings })
    }

    pub(crate) fn serve(&self, forge: &Forge, processes: usize) -> anyhow::Result<Server> {
        let port = free_port();
        let mut command = self.command("uvicorn");
        command.args([
            "pr_agent.servers.github_app:app",
            "--host=127.0.0.1",
            "--log-level=warning",
        ]);
        command.args([format!("--port={port}"), format!("--workers={processes}")]).envs([
            ("GITHUB__APP_ID", forge.github.app_id().to_string().as_str()),
            ("GITHUB__PRIVATE_KEY", forge.github.app_key()),
            ("GITHUB__WEBHOOK_SECRET", SECRET),
            ("GITHUB_APP__PR_COMMANDS", r#"["/review"]"#),
        ]);
        let url = format!("http://127.0.0.1:{port}/api/v1/github_webhooks");
        let mut server = Server { process: command.spawn()?, url };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            ensure!(server.process.try_wait()?.is_none(), "PR-Agent has ended");
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(server)
    }

    pub(crate) fn command_line(&self, forge: &Forge, url: &str) -> Command {
        let mut command = self.command("pr_agent.cli");
        command.args(["--pr_url", url, "review"]);
        command.env("GITHUB__USER_TOKEN", forge.github.user_token("peer"));
        command
    }

    fn command(&self, module: &str) -> Command {
        let mut command = Command::new(&self.python);
        command.args(["-m", module]).env_clear().envs(self.settings.iter().cloned());
        command.env("HOME", self.home.path()).current_dir(self.home.path()).stdin(Stdio::null());
        command
    }
}

impl Server {
    pub(crate) fn id(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn review(&self, forge: &Forge, number: u64) -> anyhow::Result<()> {
        forge.announce(number, &self.url)?;
        forge.github.wait_for(|| has_reviewed(forge, number));
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Killed outright, it would leave its workers running.
        if let Ok(None) = self.process.try_wait() {
            let _ = kill(Pid::from_raw(self.id().cast_signed()), Signal::SIGTERM);
            let _ = self.process.wait();
        }
    }
}
