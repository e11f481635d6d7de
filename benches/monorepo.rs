//! What it costs to plan a 12-file change in a repository of 200,000 files, with the mirror warm.

#[path = "support/role.rs"]
mod role;

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use conclave_standins::{GitRepo, GitServer, ModelStandin, Reply, free_port};

use self::role::Role;

/// An argument gives another number.
const FILES: usize = 200_000;
const FILES_IN_A_FOLDER: usize = 20;
/// Each has its own settings and guidelines.
const FOLDERS_IN_A_SERVICE: usize = 10;
const CHANGED: usize = 12;
const RUNS: usize = 4;

fn main() -> anyhow::Result<()> {
    let files = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(FILES);
    let dir = tempfile::tempdir()?;
    generate(&GitRepo::create(&dir.path().join("forge/acme/all")), files)?;
    let forge = GitServer::start(&dir.path().join("forge"));
    println!(
        "{files} files; from the submission to the first model call (goal, warm: 5 s and 500 MiB)"
    );
    for run in 0..RUNS {
        let (time, mebibytes) = plan(&dir.path().join("home"), &forge, run)?;
        let mirror = if run == 0 { "cold" } else { "warm" };
        println!("{mirror} mirror: {:.2} s, {mebibytes} MiB", time.as_secs_f64());
    }
    Ok(())
}

/// `main`, and a branch `change-N` for each run.
fn generate(repo: &GitRepo, files: usize) -> anyhow::Result<()> {
    let mut import = Command::new("git");
    import.args(["fast-import", "--quiet", "--force"]).current_dir(repo.path());
    let mut import = import.stdin(Stdio::piped()).spawn()?;
    let mut stream = BufWriter::new(import.stdin.take().context("no pipe")?);
    let commit =
        |branch: &str| format!("commit refs/heads/{branch}\ncommitter Bench <> 0 +0000\ndata 0\n");
    let file =
        |path: &str, text: &str| format!("M 644 inline {path}\ndata {}\n{text}\n", text.len());
    write!(stream, "{}", commit("main"))?;
    for nth in 0..files {
        write!(stream, "{}", file(&path(nth), &source(nth, "order.rate")))?;
    }
    for service in 0..files / FILES_IN_A_FOLDER / FOLDERS_IN_A_SERVICE {
        let settings = format!(
            "ignore: [/fixtures]\ncustom_rules: [{{id: own, pattern: 'legacy_{service}'}}]\n"
        );
        write!(stream, "{}", file(&format!("service_{service}/.conclave.yml"), &settings))?;
        write!(stream, "{}", file(&format!("service_{service}/AGENTS.md"), "Round money once.\n"))?;
    }
    for run in 0..RUNS {
        writeln!(stream, "{}from refs/heads/main", commit(&format!("change-{run}")))?;
        // Four files in each of three services.
        for nth in (0..CHANGED).map(|it| (1 + run * 3 + it / 4) * files / 16 + it) {
            write!(stream, "{}", file(&path(nth), &source(nth, "discounted_rate(order)")))?;
        }
    }
    drop(stream);
    ensure!(import.wait()?.success(), "the repository could not be made");
    Ok(())
}

fn path(nth: usize) -> String {
    let folder = nth / FILES_IN_A_FOLDER;
    format!("service_{}/area_{folder}/prices_{nth}.py", folder / FOLDERS_IN_A_SERVICE)
}

/// Eight functions, which call the next file's functions.
fn source(nth: usize, rate: &str) -> String {
    let next = nth + 1;
    let function = |n| {
        format!(
            "def price_{nth}_{n}(order, customer):\n    amount = price_{next}_{n}(order, customer) * {rate}\n    \
             return round(amount + customer.fee({n}), 2)\n\n\n"
        )
    };
    let names: Vec<String> = (0..8).map(|n| format!("price_{next}_{n}")).collect();
    let module = path(next).trim_end_matches(".py").replace('/', ".");
    let import = format!("from {module} import {}\n\n\n", names.join(", "));
    [import].into_iter().chain((0..8).map(function)).collect()
}

/// In a new process, so that only what is on disk is warm. The memory is its peak, and that of its children together.
fn plan(home: &Path, forge: &GitServer, run: usize) -> anyhow::Result<(Duration, u64)> {
    let (model, grpc) =
        (ModelStandin::start(|_| Reply::clean()), format!("127.0.0.1:{}", free_port()));
    let conclave = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conclave"));
        command.args(args).env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("CONCLAVE_HOME", home).env("CONCLAVE_GRPC", &grpc).env("RUST_LOG", "warn");
        command
            .env("CONCLAVE_MODEL", "openai/instant")
            .env("CONCLAVE_BASE_URL", model.openai_url());
        command.env("CONCLAVE_GIT_HOSTS", forge.url()).stdin(Stdio::null()).stdout(Stdio::piped());
        command
    };
    let token =
        conclave(&["token", "create", &format!("run-{run}"), "--scope=admin"]).output()?.stdout;
    let (serve, _) = Role::start(&mut conclave(&["serve"]))?;
    let (url, range) = (format!("{}/acme/all", forge.url()), format!("main..change-{run}"));
    let mut submit = conclave(&["submit", "--wait", "--format=json", "--repo", &url, &range]);
    submit
        .stderr(Stdio::null())
        .env("CONCLAVE_SERVER", &grpc)
        .env("CONCLAVE_TOKEN", String::from_utf8(token)?.trim());

    let (started, mut submit, mut of_children) = (Instant::now(), submit.spawn()?, 0);
    while model.calls().is_empty() && submit.try_wait()?.is_none() {
        of_children = of_children.max(descendants_kib(serve.0.id()));
        std::thread::sleep(Duration::from_millis(10));
    }
    let (time, peak) = (started.elapsed(), kib(serve.0.id(), "VmHWM:") + of_children);
    let report: serde_json::Value = serde_json::from_slice(&submit.wait_with_output()?.stdout)?;
    ensure!(report["coverage"] == "complete", "{report:#}");
    ensure!(model.calls()[0].prompt.contains("# Related code"), "no caller was found: {report:#}");
    Ok((time, peak >> 10))
}

fn descendants_kib(process: u32) -> u64 {
    let threads =
        std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|it| std::fs::read_to_string(it.path().join("children")).ok());
    let children = lists.collect::<String>();
    let children = children.split_whitespace().filter_map(|id| id.parse().ok());
    children.map(|child| kib(child, "VmRSS:") + descendants_kib(child)).sum()
}

fn kib(process: u32, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    line.and_then(|line| line.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}
