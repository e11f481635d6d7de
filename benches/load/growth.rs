//! What ten times the files, the findings and the stored reviews cost. The goal is at most twelve times.

use std::path::Path;

use anyhow::ensure;
use conclave_standins::{Call, GitRepo, ModelStandin, Reply, default_script};
use serde_json::{Value, json};

use crate::caller::percentile;
use crate::changes;
use crate::fleet::Fleet;
use crate::program::Program;
use crate::usage::{self, Usage};

const RUNS: usize = 7;
const PASSES: [&str; 4] = ["architecture", "correctness", "security", "conventions"];
/// The lines of the change that the findings are about, in each of its four files.
const LINES: usize = 250;

pub(crate) async fn run(binary: &Path) -> anyhow::Result<()> {
    let model = ModelStandin::builder().unrecorded().start(default_script);
    show("files", [12, 120, 1_200], async |files| {
        let folder = tempfile::tempdir()?;
        let repo = GitRepo::create(folder.path());
        for edit in [0, 1] {
            changes::write_prices(&repo, files, edit);
            repo.commit("Price the items");
        }
        review(&Program::new(binary, &model)?, &repo)
    })
    .await?;
    show("findings", [8, 80, 800], async |count| with_findings(binary, count)).await?;

    let fleet = Fleet::start(Program::new(binary, &model)?, 2).await?;
    fleet.caller.review_all(0, 50, 8).await?;
    show("stored reviews", [1_000, 10_000, 100_000], async |count| with_stored(&fleet, count).await)
        .await
}

async fn show(
    what: &str,
    sizes: [usize; 3],
    cost: impl AsyncFn(usize) -> anyhow::Result<Usage>,
) -> anyhow::Result<()> {
    let mut last: Option<Usage> = None;
    for size in sizes {
        let usage @ Usage { cpu_ms, peak_mib, .. } = cost(size).await?;
        let growth = last.replace(usage).map(|last| {
            format!(", {:.1} and {:.1} times", cpu_ms / last.cpu_ms, peak_mib / last.peak_mib)
        });
        let growth = growth.unwrap_or_default();
        println!("{size:>6} {what}: {cpu_ms:.1} ms of CPU, {peak_mib:.0} MiB{growth}");
    }
    Ok(())
}

/// In a terminal, of the last commit.
fn review(program: &Program, repo: &GitRepo) -> anyhow::Result<Usage> {
    let mut command = program.command(&["review", "HEAD~..HEAD", "--no-cache"]);
    command.current_dir(repo.path());
    let runs: anyhow::Result<Vec<_>> = (0..RUNS).map(|_| usage::run(&command)).collect();
    Ok(usage::median(&runs?))
}

fn with_findings(binary: &Path, count: usize) -> anyhow::Result<Usage> {
    let code = |file: usize, line: usize| format!("LIMIT_{file}_{line} = rate({line}) * {file}");
    let finding = move |file: usize, line: usize| {
        json!({
            "label": "minor", "category": "logic", "file": format!("limits_{file}.py"), "side": "new",
            "line_start": line, "line_end": null, "quote": code(file, line), "suggestion": null,
            "title": format!("Check LIMIT_{file}_{line}"), "confidence": 0.9,
            "body": format!("Nothing bounds LIMIT_{file}_{line}, so rate({line}) can overflow it."),
        })
    };
    // Each pass reports on two files, so each finding has a twin to be merged with.
    let script = move |call: &Call| {
        let Some(pass) = PASSES.iter().position(|it| *it == call.pass) else {
            return default_script(call);
        };
        let lines = (1..=LINES).step_by(LINES * 8 / count).take(count / 8);
        let findings = lines.flat_map(|line| [pass, (pass + 1) % 4].map(|it| finding(it, line)));
        Reply::findings(findings.collect())
    };
    let model = ModelStandin::builder().unrecorded().start(script);
    let (program, folder) = (Program::new(binary, &model)?, tempfile::tempdir()?);
    let repo = GitRepo::create(folder.path());
    for file in 0..4 {
        let lines = (1..=LINES).map(|line| code(file, line) + "\n");
        repo.write(&format!("limits_{file}.py"), lines.collect::<String>());
    }
    repo.commit("Set the limits");

    let mut command = program.command(&["review", "HEAD", "--format=json"]);
    let report: Value = serde_json::from_slice(&command.current_dir(repo.path()).output()?.stdout)?;
    let listed = ["findings", "dropped"].map(|it| report[it].as_array().map_or(0, Vec::len));
    ensure!(listed[0] > 0 && listed[0] + listed[1] == count, "{listed:?} of {count} were reported");
    review(&program, &repo)
}

/// The whole fleet's cost of a small review, once copies of an ended one have filled the store.
async fn with_stored(fleet: &Fleet, count: usize) -> anyhow::Result<Usage> {
    const REVIEWS: usize = 200;
    let copy = |table: &str, key: &str, changed: &str| {
        format!(
            "INSERT INTO {table} SELECT new.* FROM {table} old, copies,
                 jsonb_populate_record(old, jsonb_build_object('{key}', copies.id, {changed})) new
             WHERE old.{key} = (SELECT MAX(id) FROM reviews);"
        )
    };
    let fill = [
        format!(
            "CREATE TEMPORARY TABLE copies AS SELECT '0-' || n AS id
             FROM generate_series((SELECT COUNT(*) + 1 FROM reviews), {count}) n;"
        ),
        copy("reviews", "id", "'request_key', copies.id"),
        copy("jobs", "review_id", "'brief', '', 'outcome', ''"),
        copy("documents", "review_id", "'body', ''"),
    ];
    fleet.execute(&fill.concat()).await?;
    fleet.execute("VACUUM ANALYZE").await?;
    fleet.execute("CHECKPOINT").await?;

    let before: f64 = fleet.cpu_ms()?.values().sum();
    let times = fleet.caller.review_all(count, REVIEWS, 1).await?;
    let cpu_ms = (fleet.cpu_ms()?.values().sum::<f64>() - before) / REVIEWS as f64;
    println!(
        "{count:>6} stored reviews: {:.0} ms from submission to report",
        percentile(&times, 50)
    );
    let peak_mib = fleet.usage()?.values().map(|it| it.peak_mib).sum();
    Ok(Usage { cpu_ms, peak_mib, ..Usage::default() })
}
