//! One open pull request, on either forge.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use async_trait::async_trait;
use conclave_core::finding::Side;
use conclave_core::posting::{Check, CheckStatus, Comment, Draft};
use conclave_core::pull_request::{ForgeKind, PullRequestId, Repo};
use conclave_core::time::Time;
use conclave_forge::{
    Call, CheckRun, CheckUpdate, Forge, Gitea, Github, GithubAuth, GithubSettings, Pacer, Result,
};
use conclave_standins::{CommitStatus, GitRepo, GiteaServer, GithubStandin};
use serde_json::{Value, json};

pub(crate) const INSTALLATION: u64 = 7;
pub(crate) const PATH: &str = "src/pay.rs";

pub(crate) struct Stage {
    pub(crate) forge: Arc<dyn Forge>,
    pub(crate) pacer: Arc<Recorder>,
    pub(crate) id: PullRequestId,
    pub(crate) head: String,
    pub(crate) server: Server,
}

pub(crate) enum Server {
    Github(GithubStandin),
    Gitea(Arc<GiteaServer>),
}

impl Stage {
    pub(crate) fn app() -> Self {
        Self::on_github(app_auth)
    }

    pub(crate) fn token() -> Self {
        Self::on_github(|server| GithubAuth::Token(server.user_token("bot").into()))
    }

    pub(crate) fn on_github(auth: impl FnOnce(&GithubStandin) -> GithubAuth) -> Self {
        let (server, pacer) = (GithubStandin::start(), Arc::<Recorder>::default());
        start(&server.repository("acme/shop", INSTALLATION));
        let number = server.open_from_fork("acme/shop", change);
        Self {
            forge: Arc::new(github(&server.api_url(), auth(&server), &pacer).unwrap()),
            pacer,
            id: PullRequestId { repo: repo(ForgeKind::Github, "acme/shop"), number },
            head: server.pull_request("acme/shop", number).head,
            server: Server::Github(server),
        }
    }

    /// The tests that run at one time share a server.
    pub(crate) fn on_gitea() -> Self {
        static SHARED: Mutex<Weak<GiteaServer>> = Mutex::new(Weak::new());
        static REPOSITORIES: AtomicU32 = AtomicU32::new(0);
        let mut shared = SHARED.lock().unwrap();
        let server = shared.upgrade().unwrap_or_else(|| Arc::new(GiteaServer::start()));
        *shared = Arc::downgrade(&server);
        drop(shared);
        let name = server
            .create_repository(&format!("shop{}", REPOSITORIES.fetch_add(1, Ordering::Relaxed)));
        let folder = tempfile::tempdir().unwrap();
        let git = GitRepo::create(folder.path());
        start(&git);
        git.git(&["switch", "--create", "change"]);
        change(&git);
        let head = git.commit("Change");
        git.git(&["push", &server.push_url(&name), "main", "change"]);
        let number = server.open_pull_request(&name, "change", "main", "Change 1");
        let pacer = Arc::<Recorder>::default();
        let forge =
            Gitea::new(&server.url(), Some(server.bot_token().into()), pacer.clone()).unwrap();
        let id = PullRequestId { repo: repo(ForgeKind::Gitea, &name), number };
        Self { forge: Arc::new(forge), pacer, id, head, server: Server::Gitea(server) }
    }

    pub(crate) fn github(&self) -> &GithubStandin {
        let Server::Github(server) = &self.server else { panic!("this is Gitea") };
        server
    }

    pub(crate) fn gitea(&self) -> &GiteaServer {
        let Server::Gitea(server) = &self.server else { panic!("this is GitHub") };
        server
    }

    /// A call by the author, below the repository.
    pub(crate) fn gitea_api(&self, method: &str, rest: &str, body: Value) -> Value {
        self.gitea().api(method, &format!("repos/{}/{rest}", self.id.repo.name), body)
    }

    pub(crate) fn count(&self, method: &str, route: &str) -> usize {
        self.github().requests().iter().filter(|request| request.is(method, route)).count()
    }

    pub(crate) async fn set_check(
        &self,
        run: CheckRun,
        key: &str,
        status: CheckStatus,
        text: &str,
    ) -> Result<Option<u64>> {
        let check = &Check { status, title: text.into() };
        self.forge
            .set_check(CheckUpdate {
                repo: &self.id.repo,
                head: &self.head,
                key,
                run,
                check,
                summary: text,
            })
            .await
    }
}

/// What other people do and see.
impl Stage {
    pub(crate) fn add_review(&self, body: &str) {
        match &self.server {
            Server::Github(server) => {
                _ = server.add_review("acme/shop", self.id.number, "dev", "COMMENTED", body)
            }
            Server::Gitea(_) => {
                _ = self.gitea_api(
                    "POST",
                    "pulls/1/reviews",
                    json!({ "event": "COMMENT", "body": body }),
                )
            }
        }
    }

    pub(crate) fn add_status(&self, context: &str, state: &str, description: &str) {
        match &self.server {
            Server::Github(server) => {
                let [head, context, state, description] =
                    [&self.head, context, state, description].map(String::from);
                server.add_status("acme/shop", CommitStatus { head, context, state, description });
            }
            Server::Gitea(_) => {
                let status =
                    json!({ "context": context, "state": state, "description": description });
                self.gitea_api("POST", &format!("statuses/{}", self.head), status);
            }
        }
    }

    pub(crate) fn open_issue(&self, title: &str, body: &str) -> u64 {
        match &self.server {
            Server::Github(server) => server.open_issue("acme/shop", title, body),
            Server::Gitea(_) => {
                self.gitea_api("POST", "issues", json!({ "title": title, "body": body }))["number"]
                    .as_u64()
                    .unwrap()
            }
        }
    }

    pub(crate) fn close(&self) {
        match &self.server {
            Server::Github(server) => {
                server.edit("acme/shop", self.id.number, |pull| pull.open = false)
            }
            Server::Gitea(_) => {
                _ = self.gitea_api("PATCH", "pulls/1", json!({ "state": "closed" }))
            }
        }
    }

    /// The last line of each comment, which is negative on the old side.
    pub(crate) fn commented_lines(&self, review: u64) -> Vec<i64> {
        let mut lines: Vec<i64> = match &self.server {
            Server::Github(server) => {
                let reviews = server.reviews("acme/shop", self.id.number);
                let comments =
                    reviews.iter().filter(|it| it.id == review).flat_map(|it| &it.comments);
                comments
                    .map(|it| it.line.cast_signed() * if it.side == "LEFT" { -1 } else { 1 })
                    .collect()
            }
            Server::Gitea(_) => {
                let comments = self.gitea_api(
                    "GET",
                    &format!("pulls/1/reviews/{review}/comments"),
                    Value::Null,
                );
                let line = |it: &Value| {
                    it["position"].as_i64().unwrap() - it["original_position"].as_i64().unwrap()
                };
                comments.as_array().unwrap().iter().map(line).collect()
            }
        };
        lines.sort_unstable();
        lines
    }

    /// The state and the description of the head's latest status.
    pub(crate) fn status(&self) -> (String, String) {
        match &self.server {
            Server::Github(server) => {
                server.statuses(&self.head).pop().map(|it| (it.state, it.description)).unwrap()
            }
            Server::Gitea(_) => {
                let combined =
                    self.gitea_api("GET", &format!("commits/{}/status", self.head), Value::Null);
                let field = |name| combined["statuses"][0][name].as_str().unwrap().to_owned();
                (field("status"), field("description"))
            }
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Server::Github(server) = &self.server
            && !std::thread::panicking()
        {
            assert_eq!(server.violations(), [""; 0]);
        }
    }
}

pub(crate) fn app_auth(server: &GithubStandin) -> GithubAuth {
    GithubAuth::App { id: server.app_id(), key: server.app_key().into() }
}

pub(crate) fn github(
    api_url: &str,
    auth: GithubAuth,
    pacer: &Arc<Recorder>,
) -> std::result::Result<Github, String> {
    let settings =
        GithubSettings { api_url: api_url.into(), web_url: None, auth, write_gap: Duration::ZERO };
    Github::new(settings, pacer.clone())
}

pub(crate) fn repo(forge: ForgeKind, name: &str) -> Repo {
    Repo { forge, name: name.into(), installation: None }
}

/// With a comment on a line, on a range, and on a deleted line.
pub(crate) fn draft() -> Draft {
    let comment = |(side, line_start, line_end)| Comment {
        finding: "f".into(),
        path: PATH.into(),
        side,
        line_start,
        line_end,
        body: "Is this “right”?".into(),
    };
    let comments =
        [(Side::New, 10, 10), (Side::New, 9, 12), (Side::Old, 30, 30)].map(comment).into();
    Draft { body: "Three findings.\n\n<!-- marker -->".into(), comments }
}

fn start(git: &GitRepo) {
    git.write(PATH, numbered()).write("gone.txt", "one\ntwo\n").commit("Add");
}

fn change(git: &GitRepo) {
    git.write(PATH, numbered().replace("line 10\n", "ten\n").replace("line 30\n", ""));
    git.write("new é.txt", "@@ -5,5 +5,5 @@\n").write("logo.png", b"\0\x01");
    git.git(&["rm", "gone.txt"]);
}

fn numbered() -> String {
    (1..=40).map(|number| format!("line {number}\n")).collect()
}

/// A pacer that never waits.
#[derive(Default)]
pub(crate) struct Recorder {
    pub(crate) turns: Mutex<Vec<(String, Call)>>,
    pub(crate) closed: Mutex<Vec<(String, Time)>>,
}

#[async_trait]
impl Pacer for Recorder {
    async fn turn(&self, lane: &str, call: Call, _: Duration) -> std::result::Result<(), Time> {
        self.turns.lock().unwrap().push((lane.into(), call));
        self.closed
            .lock()
            .unwrap()
            .iter()
            .find(|closed| closed.0 == lane)
            .map_or(Ok(()), |closed| Err(closed.1))
    }

    async fn close(&self, lane: &str, until: Time) {
        self.closed.lock().unwrap().push((lane.into(), until));
    }
}
