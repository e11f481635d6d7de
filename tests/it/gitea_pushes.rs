//! A pull request on a real Gitea gets quieter from push to push.

use conclave_core::posting::marked_finding;
use conclave_standins::{GitRepo, GiteaServer};
use serde_json::Value;

use crate::service::server::Server;
use crate::support::gitea::enforcing;
use crate::support::process::eventually;
use crate::support::rewording::*;
use crate::support::*;

const REPO: &str = "dev/shop";
const SHELF: &str = "def shelves(store):\n    return store.shelves\n\n\n";

struct Pull<'a> {
    gitea: &'a GiteaServer,
    git: &'a GitRepo,
    server: Server<'a>,
}

impl Pull<'_> {
    fn get(&self, path: &str) -> Value {
        self.gitea.api("GET", &format!("repos/{REPO}/{path}"), Value::Null)
    }

    /// Sends what is checked out, and returns its commit.
    fn push(&self, branch: &str) -> String {
        let (url, target) = (self.gitea.push_url(REPO), format!("HEAD:refs/heads/{branch}"));
        self.git.git(&["push", "--force", &url, &target]);
        self.git.git(&["rev-parse", "HEAD"]).trim().into()
    }

    /// Waits for the review of `head`, and checks the verdict. Returns the one summary that looks current.
    #[track_caller]
    fn reviewed(&self, head: &str, is_blocked: bool) -> String {
        let status = if is_blocked { "failure" } else { "success" };
        eventually("the review is posted", || {
            let shown = self.server.run(&["show", &format!("{REPO}#1"), "--format=json"]).stdout;
            let report = serde_json::from_str::<Value>(&shown).unwrap_or_default();
            report["change"]["head"] == head && report["pull_request"]["posted"].is_string()
        });
        eventually(&format!("the status is {status}"), || {
            self.get(&format!("commits/{head}/status"))["statuses"][0]["status"] == status
        });
        let reviews = self.get("pulls/1/reviews");
        let blocks = |it: &Value| it["state"] == "REQUEST_CHANGES" && it["dismissed"] == false;
        assert_eq!(reviews.as_array().unwrap().iter().any(blocks), is_blocked, "{reviews:#}");
        let current = self.gitea.summaries(REPO, 1).into_iter().filter(|it| !is_outdated(it));
        let [summary] = Vec::from_iter(current).try_into().unwrap();
        assert!(summary.contains(&head[..12]), "{summary}");
        summary
    }

    /// Each of the bot's comments on the diff: a finding's topic, or the first word of a reply.
    fn said(&self) -> Vec<String> {
        let comments = self.gitea.thread_comments(REPO, 1);
        let own = comments.iter().filter(|comment| comment["user"]["login"] == "bot");
        let gist = |body: &str| topics(body).pop().or(body.split(' ').next()).unwrap().to_owned();
        let mut said = Vec::from_iter(own.map(|comment| gist(comment["body"].as_str().unwrap())));
        said.sort();
        said
    }
}

#[test]
fn five_pushes_repeat_no_comment_and_each_gets_the_right_verdict() {
    let (gitea, world) = (GiteaServer::start(), World::new(rewording()));
    let (git, (server, _)) =
        (&world.repo, enforcing(&gitea, &world, &[("CONCLAVE_PUSH_SETTLE", "1ms")]));
    let pull = Pull { gitea: &gitea, git, server };
    git.write("README.md", "A shop.\n").commit("Begin");
    pull.push("main");
    git.git(&["checkout", "-b", "checkout"]);
    [REFUND, STOCK, POSTAGE].iter().for_each(|bug| bug.plant(git));
    git.commit("Add the checkout");
    let head = pull.push("checkout");
    gitea.open_pull_request(REPO, "checkout", "main", "Add the checkout");
    pull.reviewed(&head, true);
    assert_eq!(pull.said(), ["postage", "refund", "stock"]);

    let is_quiet = |is_blocked: bool, open: &[&str]| {
        let summary = pull.reviewed(&pull.push("checkout"), is_blocked);
        assert_eq!(listed(&summary, "Still open"), open, "{summary}");
        assert_eq!(listed(&summary, "Fixed"), ["refund"], "{summary}");
        assert_eq!(pull.said(), ["Fixed", "postage", "refund", "stock"]);
        assert_eq!(gitea.summaries(REPO, 1).len(), 1);
        summary
    };

    REFUND.mend(git);
    git.commit("Fix one of the two blockers");
    is_quiet(true, &["stock", "postage"]);
    let on_refund =
        gitea.thread_comments(REPO, 1).into_iter().filter(|it| it["path"] == REFUND.path);
    let [finding, reply] = Vec::from_iter(on_refund).try_into().unwrap();
    let link = format!("#issuecomment-{})", finding["id"]);
    assert!(reply["body"].as_str().unwrap().contains(&link), "{reply:#}");

    git.write(STOCK.path, format!("{SHELF}{}", STOCK.faulty_code())).commit("List the shelves");
    assert!(is_quiet(true, &["stock", "postage"]).contains("src/shelf.py:7"));

    git.git(&["mv", STOCK.path, "src/store.py"]);
    git.commit("Rename a file");
    assert!(is_quiet(true, &["stock", "postage"]).contains("src/store.py:7"));

    git.git(&["checkout", "main"]);
    git.write("NOTICE.md", "Open on Sundays.\n").commit("Move on");
    pull.push("main");
    git.git(&["rebase", "main", "checkout"]);
    let calls = world.model.calls().len();
    is_quiet(true, &["stock", "postage"]);
    assert_eq!(world.model.calls().len(), calls);

    let comments = gitea.thread_comments(REPO, 1);
    let blocker = comments.iter().find(|comment| comment["path"] == STOCK.path).unwrap();
    let fingerprint = marked_finding(blocker["body"].as_str().unwrap()).unwrap();
    pull.server.run(&["dismiss", &format!("{REPO}#1"), fingerprint]).exited(0);
    eventually("the summary is updated", || {
        listed(&gitea.summaries(REPO, 1)[0], "Dismissed") == ["stock"]
    });
    pull.reviewed(&pull.push("checkout"), false);
    git.write("src/store.py", format!("import math\n\n\n{SHELF}{}", STOCK.faulty_code()));
    git.commit("Go on after the dismissal");
    assert_eq!(listed(&is_quiet(false, &["postage"]), "Dismissed"), ["stock"]);

    let calls = world.model.calls();
    let readings =
        calls.iter().filter(|it| it.pass == "correctness" && it.prompt.contains("count < wanted"));
    assert!(readings.count() >= 3, "the model has reworded the blocker");

    let summary = pull.get("pulls/1/reviews")[0]["html_url"].as_str().unwrap().to_owned();
    gitea.delete_comment(REPO, summary.rsplit('-').next().unwrap().parse().unwrap());
    git.write("README.md", "A good shop.\n").commit("Go on after the summary was deleted");
    is_quiet(false, &["postage"]);
}
