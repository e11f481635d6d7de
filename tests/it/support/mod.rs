//! A repository, a home and a model for each test, and ways to run the program among them.

pub(crate) mod collector;
pub(crate) mod fleet;
pub(crate) mod gitea;
pub(crate) mod process;
pub(crate) mod rewording;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use conclave_standins::{Call, GitRepo, ModelStandin, Reply, default_script};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const PASSES: [&str; 4] = ["architecture", "correctness", "security", "conventions"];

pub(crate) const CART: &str = "\
def total(items):
    amount = 0
    for index in range(1, len(items)):
        amount += items[index].price
    return amount
";

pub(crate) struct World {
    pub repo: GitRepo,
    pub model: ModelStandin,
    dir: TempDir,
}

/// What a finished command left.
#[derive(Debug)]
pub(crate) struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    pub(crate) fn new(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::with_model(ModelStandin::start(script))
    }

    pub(crate) fn with_model(model: ModelStandin) -> Self {
        let dir = TempDir::new().unwrap();
        Self { repo: GitRepo::create(&dir.path().join("repo")), model, dir }
    }

    /// With `src/cart.py` as uncommitted work.
    pub(crate) fn with_cart(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let world = Self::new(script);
        world.repo.write("src/cart.py", CART);
        world
    }

    /// A place outside the repository.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Makes it the whole of `conclave.toml`.
    pub(crate) fn set_operator_settings(&self, text: &str) {
        std::fs::create_dir_all(self.path("home")).unwrap();
        std::fs::write(self.path("home/conclave.toml"), text).unwrap();
    }

    /// With an empty environment, so that no real key or endpoint can leak in.
    pub(crate) fn command_without_model(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conclave"));
        command.args(args).current_dir(self.repo.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.dir.path());
        command.env("CONCLAVE_HOME", self.path("home")).env("CONCLAVE_RETRY_BACKOFF", "5ms");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.command_without_model(args);
        command
            .env("CONCLAVE_MODEL", "openai/test")
            .env("CONCLAVE_BASE_URL", self.model.openai_url());
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        self.command(args).run()
    }

    /// The JSON report of `conclave review`, which must exit with `code`.
    #[track_caller]
    pub(crate) fn review(&self, args: &[&str], code: i32) -> Value {
        let report = self.run(&[&["review", "--format", "json"], args].concat()).report(code);
        assert_eq!(self.model.violations(), [""; 0]);
        report
    }

    /// Every request's body.
    pub(crate) fn sent(&self) -> String {
        self.model.calls().iter().map(|call| call.body.as_str()).collect()
    }
}

pub(crate) trait Run {
    fn run(&mut self) -> Ran;
    fn run_with_input(&mut self, input: &[u8]) -> Ran;
}

impl Run for Command {
    fn run(&mut self) -> Ran {
        self.output().unwrap().into()
    }

    fn run_with_input(&mut self, input: &[u8]) -> Ran {
        let mut child = self.stdin(Stdio::piped()).spawn().unwrap();
        // The program may refuse the input before it has read it all.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap().into()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn report(self, code: i32) -> Value {
        serde_json::from_str(&self.exited(code).stdout).unwrap()
    }

    /// Exit code 1, no output, and an error with these words.
    #[track_caller]
    pub(crate) fn refused(self, words: &[&str]) {
        let Self { stdout, stderr, .. } = self.exited(1);
        assert!(
            stdout.is_empty() && words.iter().all(|word| stderr.contains(word)),
            "{words:?}: {stdout}{stderr}"
        );
    }
}

pub(crate) fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().try_into().unwrap()), signal).unwrap();
}

/// A finding on the loop in [`CART`], as a model would give it.
pub(crate) fn off_by_one(label: &str) -> Value {
    json!({
        "label": label, "category": "logic", "file": "src/cart.py", "side": "new", "line_start": 3, "line_end": null,
        "quote": "for index in range(1, len(items)):", "title": "Start the loop at the first item",
        "body": "With one item in the cart the total is 0, because the loop skips `items[0]`.",
        "suggestion": "    for index in range(len(items)):", "confidence": 0.95,
    })
}

/// A script in which `pass` gives this reply and the others find nothing.
pub(crate) fn only(
    pass: &'static str,
    reply: Reply,
) -> impl Fn(&Call) -> Reply + Send + Sync + 'static {
    move |call| match call.pass.as_str() {
        name if name == pass => reply.clone(),
        "verify" => default_script(call),
        _ => Reply::clean(),
    }
}

/// One field of each element of a report's list.
#[track_caller]
pub(crate) fn column(list: &Value, field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    list.as_array().unwrap().iter().map(|element| text(&element[field])).collect()
}

pub(crate) fn id(report: &Value) -> &str {
    report["id"].as_str().unwrap()
}

/// The settings by which alerts go to a Slack at `url`, whose token is `token`.
pub(crate) fn slack_settings(url: &str) -> [(&str, &str); 3] {
    [
        ("CONCLAVE_SLACK_URL", url),
        ("CONCLAVE_SLACK_TOKEN", "token"),
        ("CONCLAVE_SLACK_CHANNEL", "C0OPS"),
    ]
}

/// Built here, so that the repository holds nothing shaped like a token.
pub(crate) fn github_token() -> String {
    ["ghp", "_", "u8Jz3KqP0vLm", "9XwRt5YbNc2H", "d7FgAs4EkT1o"].concat()
}

/// Every value in a SQLite store, with the compressed ones opened.
pub(crate) fn stored_text(database: &Path) -> String {
    use sqlx::{Connection, Row};
    let read = async {
        let mut connection =
            sqlx::SqliteConnection::connect(database.to_str().unwrap()).await.unwrap();
        let tables = sqlx::query_scalar("SELECT name FROM sqlite_master WHERE type = 'table'");
        let tables: Vec<String> = tables.fetch_all(&mut connection).await.unwrap();
        let mut text = String::new();
        for table in tables {
            let query = sqlx::query(sqlx::AssertSqlSafe(format!("SELECT * FROM {table}")));
            for row in query.fetch_all(&mut connection).await.unwrap() {
                for bytes in (0..row.len())
                    .filter_map(|index| row.try_get_unchecked::<Vec<u8>, _>(index).ok())
                {
                    text += &String::from_utf8_lossy(
                        &zstd::decode_all(bytes.as_slice()).unwrap_or(bytes),
                    );
                }
            }
        }
        text
    };
    tokio::runtime::Runtime::new().unwrap().block_on(read)
}
