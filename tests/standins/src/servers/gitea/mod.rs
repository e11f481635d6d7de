//! Gitea, with the users `dev` and `bot`.

mod talk;

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;
use std::sync::Mutex;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::ports::Port;
use super::process::{Process, wait_until};
use super::tool;
use super::unprivileged::{Home, run};

const PASSWORD: &str = "test-pass-123";

/// Repositories belong to `dev`, and are named in full, as `dev/shop`.
pub struct GiteaServer {
    _process: Process,
    home: Home,
    port: Port,
    dev_token: String,
    bot_token: String,
    /// By login.
    tokens: Mutex<HashMap<String, String>>,
}

impl GiteaServer {
    pub fn start() -> Self {
        let (home, port) = (Home::create("conclave-gitea-"), Port::reserve());
        configure(&home, port.number);
        run(gitea(&home).arg("migrate"));
        let [dev_token, bot_token] =
            [("dev", "all"), ("bot", "write:repository,write:issue,read:user")]
                .map(|(user, scopes)| create_user(&home, user, scopes));
        let mut process =
            Process::spawn(gitea(&home).arg("web"), &home.path().join("output"), Signal::SIGKILL);
        Process::wait_for_log(&mut [&mut process], "Starting new Web server");
        // It says so just before it listens.
        wait_until("Gitea to listen", || {
            TcpStream::connect((Ipv4Addr::LOCALHOST, port.number)).is_ok()
        });
        let tokens = [("dev".into(), dev_token.clone()), ("bot".into(), bot_token.clone())];
        let tokens = Mutex::new(HashMap::from(tokens));
        Self { _process: process, home, port, dev_token, bot_token, tokens }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port.number)
    }

    pub fn dev_token(&self) -> &str {
        &self.dev_token
    }

    /// It has only the scopes that Conclave needs.
    pub fn bot_token(&self) -> &str {
        &self.bot_token
    }

    /// A new user's.
    pub fn token_with_scopes(&self, login: &str, scopes: &str) -> String {
        create_user(&self.home, login, scopes)
    }

    /// A public, empty repository, of which `bot` is an administrator, as dismissing a review needs. Returns its full name.
    pub fn create_repository(&self, name: &str) -> String {
        self.api("POST", "user/repos", json!({ "name": name, "default_branch": "main" }));
        let repository = format!("dev/{name}");
        self.set_bot_permission(&repository, "admin");
        repository
    }

    /// `read`, `write` or `admin`.
    pub fn set_bot_permission(&self, repository: &str, permission: &str) {
        self.set_permission(repository, "bot", permission);
    }

    /// For every event about pull requests, their comments and reviews among them.
    pub fn add_webhook(&self, repository: &str, url: &str, secret: &str) {
        let config = json!({ "url": url, "content_type": "json", "secret": secret });
        let hook = json!({ "type": "gitea", "active": true, "events": ["pull_request"], "config": config });
        self.api("POST", &format!("repos/{repository}/hooks"), hook);
    }

    /// It holds the credentials of `dev`.
    pub fn push_url(&self, repository: &str) -> String {
        format!("http://dev:{}@127.0.0.1:{}/{repository}.git", self.dev_token, self.port.number)
    }

    /// Returns its number.
    pub fn open_pull_request(&self, repository: &str, head: &str, base: &str, title: &str) -> u64 {
        // Gitea learns of a first push in the background, and has no pull requests until then.
        let path = format!("repos/{repository}");
        wait_until("the first push", || self.api("GET", &path, Value::Null)["empty"] == false);
        let pull = self.api(
            "POST",
            &format!("{path}/pulls"),
            json!({ "title": title, "head": head, "base": base }),
        );
        pull["number"].as_u64().expect("the pull request's number")
    }

    /// A merge then needs the status `context`, and no request for changes.
    pub fn protect_branch(&self, repository: &str, branch: &str, context: &str) {
        let rule = json!({
            "rule_name": branch,
            "enable_status_check": true,
            "status_check_contexts": [context],
            "block_on_rejected_reviews": true,
            "block_admin_merge_override": true,
        });
        self.api("POST", &format!("repos/{repository}/branch_protections"), rule);
    }

    /// A call by `dev` that must succeed. `path` is below `/api/v1/`, and a null body is not sent.
    #[track_caller]
    pub fn api(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.api_as(&self.dev_token, method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {answer}");
        answer
    }

    /// The status and the answer, which is a string if it is not JSON.
    pub fn api_as(&self, token: &str, method: &str, path: &str, body: Value) -> (u16, Value) {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let path = format!("/api/v1/{}", path.trim_start_matches('/'));
        let headers = format!("Authorization: token {token}\r\nContent-Type: application/json");
        let (status, _, answer) = self.http(method, &path, &headers, &body);
        (status, serde_json::from_str(&answer).unwrap_or_else(|_| answer.into()))
    }

    /// The status, the head and the body of the answer.
    fn http(&self, method: &str, path: &str, headers: &str, body: &str) -> (u16, String, String) {
        // HTTP/1.0 has no chunks, and a plain socket works inside and outside an async runtime.
        let request = format!(
            "{method} {path} HTTP/1.0\r\nHost: 127.0.0.1:{}\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}",
            self.port.number,
            body.len()
        );
        let mut socket =
            TcpStream::connect((Ipv4Addr::LOCALHOST, self.port.number)).expect("Gitea listens");
        socket.write_all(request.as_bytes()).expect("Gitea reads the request");
        let mut response = String::new();
        socket.read_to_string(&mut response).expect("Gitea answers");
        let (head, answer) = response.split_once("\r\n\r\n").expect("an HTTP response");
        let status = head.split(' ').nth(1).and_then(|code| code.parse().ok()).expect("a status");
        (status, head.into(), answer.into())
    }
}

fn configure(home: &Home, port: u16) {
    let settings = format!(
        "RUN_USER = {}\nWORK_PATH = {}\n\
         [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
         DISABLE_SSH = true\nOFFLINE_MODE = true\n\
         [database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 60000\n\
         [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n\
         [queue]\nTYPE = channel\nBATCH_LENGTH = 1\n\
         [cron.update_checker]\nENABLED = false\n\
         [webhook]\nALLOWED_HOST_LIST = loopback\nDELIVER_TIMEOUT = 60\n",
        home.user(),
        home.path().display()
    );
    home.write("app.ini", &settings);
}

/// Returns the user's token.
fn create_user(home: &Home, user: &str, scopes: &str) -> String {
    let output = run(gitea(home)
        .args(["admin", "user", "create", "--username", user, "--password", PASSWORD])
        .args(["--email", &format!("{user}@example.invalid"), "--must-change-password=false"])
        .args(["--access-token", "--access-token-scopes", scopes]));
    let is_token =
        |word: &&str| word.len() == 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    output.split_whitespace().rfind(is_token).expect("the user's token").to_owned()
}

fn gitea(home: &Home) -> Command {
    let mut command = home.command(&tool("gitea"));
    command
        .env("HOME", home.path())
        .env("USER", home.user())
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .arg("--config")
        .arg(home.path().join("app.ini"));
    command
}
