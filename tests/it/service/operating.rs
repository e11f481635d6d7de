//! What an operator sees: the first start, TLS, restarts, retention and secrets.

use std::path::{Path, PathBuf};
use std::process::Command;

use conclave_standins::{Certificates, Gate, PostgresServer};
use nix::sys::signal::Signal;

use super::server::*;

#[test]
fn only_the_first_start_prints_a_token_with_commands_that_work_as_printed() {
    let world = World::with_cart(|_| Reply::clean());
    let mut server = Server::start(&world);
    let welcome = server.process.stdout();
    let script = Vec::from_iter(welcome.lines().filter(|line| line.starts_with("    "))).join("\n");
    let programs = Path::new(env!("CARGO_BIN_EXE_conclave")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]).current_dir(world.repo.path()).env_clear();
    let report = shell.env("PATH", path).env("HOME", world.path("")).run().exited(0).stdout;
    assert!(report.contains("APPROVE"), "{report}");

    server.process.signal(Signal::SIGTERM);
    assert_eq!(server.process.wait(), Some(0));
    server.process.restart().ready();
    assert_eq!(column(&server.json(&["list"], 0), "state"), ["done"]);
    assert_eq!(server.process.stdout(), welcome);
}

#[test]
fn a_waiting_client_outlasts_a_kill_of_the_server() {
    let gate = Gate::new();
    let world = held_by(&gate);
    let mut server = Server::with(&world, &[("CONCLAVE_JOB_LEASE", "1s")]);
    let client = server.command(&["submit", "--wait", "--format=json"]).spawn().unwrap();
    world.model.wait_for(|calls| calls.len() >= 3);
    server.process.restart();
    gate.open();
    assert_eq!(Ran::from(client.wait_with_output().unwrap()).report(0)["coverage"], "complete");
    assert_eq!(column(&server.json(&["list"], 0), "state"), ["done"]);
}

#[test]
fn with_tls_only_a_client_that_trusts_the_certificate_gets_in() {
    let world = World::with_cart(|_| Reply::clean());
    let (ours, others) = (Certificates::new(), Certificates::new());
    let text = |path: PathBuf| path.display().to_string();
    let (certificate, key) = (text(ours.certificate()), text(ours.key()));
    let server =
        Server::with(&world, &[("CONCLAVE_TLS_CERT", &certificate), ("CONCLAVE_TLS_KEY", &key)]);
    let url = format!("https://{}", server.address);
    assert!(server.process.stdout().contains(&url));
    let submit = |authority: &Certificates| {
        let mut command = server.command(&["submit", "--wait"]);
        command.env("CONCLAVE_SERVER", &url).env("CONCLAVE_SERVER_CA", authority.ca()).run()
    };
    submit(&ours).exited(0);
    submit(&others).refused(&["certificate", "CONCLAVE_SERVER_CA"]);
    server.run(&["list"]).refused(&["https://"]);
}

#[test]
fn an_ended_review_is_deleted_with_its_code_after_the_retention_period() {
    let gate = Gate::new();
    let world = held_by(&gate);
    let server = Server::with(&world, &[("CONCLAVE_RETENTION", "1ms")]);
    let id = server.submit(&[]);
    let holds_code = || stored_text(&world.path("home/conclave.db")).contains("items[index]");
    assert!(holds_code());
    gate.open();
    eventually("the review is gone", || server.run(&["show", &id]).stderr.contains("retention"));
    assert!(!holds_code());
}

#[test]
fn a_password_in_a_setting_that_takes_none_is_refused_and_not_shown() {
    let world = World::new(|_| Reply::clean());
    let url = format!("http://me:hunter2@127.0.0.1:{}", conclave_standins::free_port());
    for setting in ["CONCLAVE_GIT_HOSTS", "CONCLAVE_SERVER"] {
        let ran = world.command(&["list"]).env(setting, &url).run();
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
        ran.refused(&[setting]);
    }
}

#[test]
fn a_database_that_is_away_or_misnamed_is_told_of_without_its_password() {
    let world = World::new(|_| Reply::clean());
    let mut postgres = PostgresServer::start();
    let url = postgres.url().replace('@', ":hunter2@");
    let mut said = String::new();
    for wrong in [
        format!("{url}_missing"),
        url.replace("postgres:", "mysql:"),
        format!("{url}?sslmode=x"),
        url.replace('@', "/x@"),
    ] {
        let mut command = world.command(&["migrate"]);
        let ran = command.env("CONCLAVE_DATABASE_URL", wrong).env("RUST_LOG", "trace").run();
        said += &ran.stderr;
        ran.refused(&["CONCLAVE_DATABASE_URL"]);
    }

    let server = Server::with(&world, &[("CONCLAVE_DATABASE_URL", &url), ("RUST_LOG", "debug")]);
    postgres.kill();
    let away = server.send(&server.admin, request("", DIFF)).unwrap_err();
    assert_eq!(away.code(), Code::Unavailable);
    said.extend([away.to_string(), server.process.get("/readyz").unwrap().1, server.process.log()]);
    assert!(!said.contains("hunter2"), "{said}");
}
