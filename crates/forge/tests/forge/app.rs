//! A GitHub App's tokens.

use std::sync::Arc;
use std::time::Duration;

use conclave_core::pull_request::{ForgeKind, PullRequestId, Repo};
use conclave_core::report::Action;
use conclave_forge::GithubAuth;
use conclave_standins::Fault;

use crate::assert_fails;
use crate::stage::{INSTALLATION, Stage, draft, github, repo};

#[tokio::test]
async fn each_installation_has_one_token_and_one_lane() {
    let stage @ Stage { forge, id, pacer, .. } = &Stage::app();
    stage.github().repository("other/site", 8);
    let number = stage.github().open_pull_request("other/site", |git| _ = git.write("a", "a"));
    let other = PullRequestId {
        repo: Repo { installation: Some(8), ..repo(ForgeKind::Github, "other/site") },
        number,
    };
    let (first, second, third) = tokio::join!(
        forge.pull_request(&other),
        forge.pull_request(id),
        forge.pull_request(&other)
    );
    assert_eq!(
        [first, second, third].map(|pull| pull.unwrap().id),
        [other.clone(), id.clone(), other.clone()]
    );
    forge.pull_request(id).await.unwrap();
    assert_eq!(
        (stage.count("POST", "/access_tokens"), stage.count("GET", "/installation")),
        (2, 1)
    );
    for lane in ["github/installation/7", "github/installation/8"] {
        assert_eq!(pacer.turns.lock().unwrap().iter().filter(|turn| turn.0 == lane).count(), 2);
    }
    let shop = Repo { installation: Some(INSTALLATION), ..id.repo.clone() };
    assert_eq!(forge.installed().await, Ok(vec![shop, other.repo]));
}

#[tokio::test]
async fn a_token_near_its_end_is_replaced_before_it_is_refused() {
    let stage = Stage::app();
    stage.github().set_token_lifetime(Duration::from_secs(300));
    for _ in 0..2 {
        stage.forge.pull_request(&stage.id).await.unwrap();
    }
    assert_eq!(
        (stage.count("POST", "/access_tokens"), stage.count("GET", "/{pull_number}")),
        (2, 2)
    );
}

#[tokio::test]
async fn a_write_with_an_expired_token_is_made_once_more_and_no_more() {
    let stage @ Stage { forge, id, head, .. } = &Stage::app();
    forge.pull_request(id).await.unwrap();
    stage.github().expire_tokens();
    forge.post(id, head, Action::CommentOnly, &draft()).await.unwrap();
    assert_eq!(
        (stage.count("POST", "/reviews"), stage.github().reviews("acme/shop", 1).len()),
        (2, 1)
    );

    stage.github().inject(Fault::on("POST", "/reviews").answer(401).always());
    assert_fails!(forge.post(id, head, Action::CommentOnly, &draft()).await, Denied, "new token");
    assert_eq!(stage.count("POST", "/reviews"), 4);
}

#[tokio::test]
async fn an_installation_that_is_gone_is_looked_up_again() {
    let Stage { forge, id, head, .. } = &Stage::app();
    let mut id = id.clone();
    id.repo.installation = Some(404);
    assert_eq!(&forge.pull_request(&id).await.unwrap().head, head);
    id.repo.name = "acme/other".into();
    assert_fails!(forge.pull_request(&id).await, NotFound, "not installed on acme/other");
}

#[tokio::test]
async fn a_refused_jwt_suggests_the_clock() {
    let stage = Stage::on_github(|server| GithubAuth::App {
        id: 1,
        key: server.app_key().replace('\n', "\\n").into(),
    });
    assert_fails!(stage.forge.pull_request(&stage.id).await, Denied, "clock");
}

#[tokio::test]
async fn each_kind_of_credential_knows_its_login() {
    let workflow = Stage::on_github(|server| {
        GithubAuth::Token(server.installation_token(INSTALLATION).into())
    });
    for (stage, login) in [
        (Stage::app(), "acme-reviewer[bot]"),
        (Stage::token(), "bot"),
        (workflow, "github-actions[bot]"),
    ] {
        for _ in 0..2 {
            assert_eq!(stage.forge.login(&stage.id.repo).await.unwrap(), login);
        }
        assert_eq!(stage.github().requests().len(), 1);
    }
    let anonymous = Stage::on_github(|_| GithubAuth::Anonymous);
    assert_fails!(anonymous.forge.login(&anonymous.id.repo).await, Denied, "CONCLAVE_GITHUB_TOKEN");
}

#[test]
fn bad_credentials_name_their_setting_and_are_not_repeated() {
    for (auth, setting) in [
        (GithubAuth::App { id: 1, key: "hunter2".into() }, "CONCLAVE_GITHUB_APP_KEY"),
        (GithubAuth::Token("hunter2\nmore".into()), "CONCLAVE_GITHUB_TOKEN"),
        (GithubAuth::Token(" ".into()), "CONCLAVE_GITHUB_TOKEN"),
    ] {
        let error = github("http://127.0.0.1", auth, &Arc::default()).err().unwrap();
        assert!(error.contains(setting) && !error.contains("hunter2"), "{error}");
    }
}
