//! `conclave eval review`: reviews each case, and scores the findings against the expected ones.

use std::path::Path;
use std::pin::pin;

use anyhow::{Context, ensure};
use conclave_aggregator::render::printable_json;
use conclave_core::change::{Change, SettingsOrigin};
use conclave_core::job::{ReviewId, Usage};
use conclave_core::posting::Terminal;
use conclave_core::report::Report;
use conclave_core::submission::{Choices, Masked, Source, Submission};
use conclave_core::text::counted;
use conclave_forge::Forges;
use conclave_model::Model;
use conclave_store::Store;
use futures::StreamExt;
use tokio_util::sync::CancellationToken;

use super::args::ReviewArgs;
use super::case::{self, Case};
use super::code::Loader;
use super::results::{self, CaseResult, Evaluation, Score, Status};
use super::{judge, matching, plain, text};
use crate::cli::ListFormat;
use crate::local::LocalRun;
use crate::operator::Operator;
use crate::terminal;

/// Within a recording.
const JUDGE_FOLDER: &str = "judge";
const INTERRUPTED: &str = "the evaluation was interrupted";

struct Runner<'a> {
    loader: Loader<'a>,
    model: Model,
    judge: Option<Model>,
    plain: bool,
    stop: CancellationToken,
}

pub(super) async fn run(args: ReviewArgs, mut operator: Operator) -> anyhow::Result<u8> {
    args.model.apply(&mut operator);
    operator.set_flag("cache", args.no_cache.then_some("false"));
    let cases = case::find(&args.dir, &args.cases)?;
    if let Some(repos) = &args.repos {
        ensure!(repos.is_dir(), "--repos {} is not a folder of clones", repos.display());
    }
    let choices = Choices {
        profile: args.profile.clone(),
        passes: args.passes.clone(),
        no_verify: args.no_verify,
        ..Choices::default()
    };
    let limits = operator.limits()?;
    let read = |path| conclave_repo::read_settings_file(path, SettingsOrigin::Chosen, &limits);
    let settings = args.config.as_deref().map(read);
    // A mistake in the flags is told once, and not for each case.
    let mut flags = Change::default();
    flags.rules.settings.clone_from(&settings);
    conclave_gateway::admit(flags, &choices)?;

    let (model, judge) = models(&args, &operator)?;
    let name = |model: &Model| model.info().name.clone();
    terminal::status(
        "Evaluating",
        &format!("{} with {}", counted(cases.len(), "case"), name(&model)),
    );
    let loader =
        Loader { repos: args.repos.as_deref(), settings, choices: &choices, operator: &operator };
    let runner = Runner { loader, model, judge, plain: args.plain, stop: CancellationToken::new() };

    let interrupted = terminal::interruption()?;
    let started = futures::stream::iter(&cases).map(|(name, folder)| runner.case(name, folder));
    let mut running = pin!(started.buffer_unordered(args.jobs.get()).collect::<Vec<_>>());
    let mut results = tokio::select! {
        results = &mut running => results,
        code = interrupted => {
            runner.stop.cancel();
            running.await;
            terminal::status("Cancelled", "the evaluation");
            return Ok(code);
        }
    };
    results.sort_by(|a, b| a.name.cmp(&b.name));
    let evaluation =
        Evaluation::new(name(&runner.model), args.plain, runner.judge.as_ref().map(name), results);
    terminal::print(&match args.format {
        ListFormat::Json => printable_json(&evaluation),
        ListFormat::Text => text::text(&evaluation),
    })?;
    Ok(evaluation.exit_code())
}

/// The reviewer and the judge.
fn models(args: &ReviewArgs, operator: &Operator) -> anyhow::Result<(Model, Option<Model>)> {
    if let Some(folder) = &args.replay {
        let replay = |folder, named: Option<&str>| {
            let model = Model::replaying(folder)?;
            let recorded = &model.info().name;
            if let Some(named) = named.filter(|named| named.trim() != recorded) {
                terminal::warn(&format!(
                    "the recorded answers are {recorded}'s, and not {named}'s"
                ));
            }
            anyhow::Ok(model)
        };
        let model = replay(folder.clone(), args.model.model.as_deref())?;
        let judge = args.judge.as_deref().map(|name| replay(folder.join(JUDGE_FOLDER), Some(name)));
        return Ok((model, judge.transpose().context("no judge was recorded: leave --judge out")?));
    }
    let model = operator.each_model()?.into_iter().next().context(
        "there is no model to measure: name one with --model or CONCLAVE_MODEL, or use --replay",
    )?;
    let model = operator.limited_in_terminal(model)?;
    let judge = args.judge.as_deref().map(|it| operator.judge(it, args.judge_base_url.as_deref()));
    let judge = judge.transpose()?;
    let Some(folder) = &args.record else { return Ok((model, judge)) };
    std::fs::create_dir_all(folder)
        .with_context(|| format!("--record {} cannot be made a folder", folder.display()))?;
    Ok((model.recording(folder.clone()), judge.map(|it| it.recording(folder.join(JUDGE_FOLDER)))))
}

impl Runner<'_> {
    async fn case(&self, name: &str, folder: &Path) -> CaseResult {
        let mut result = CaseResult { name: name.into(), ..CaseResult::default() };
        if self.stop.is_cancelled() {
            return result;
        }
        let problem = self.score(folder, &mut result).await.err();
        result.problem = problem.map(|it| conclave_checks::mask_text(&format!("{it:#}")).into());
        let name = conclave_aggregator::render::printable(name);
        match (&result.problem, &result.by_place) {
            _ if self.stop.is_cancelled() => {}
            (Some(problem), _) => terminal::warn(&format!("{name}: {problem}")),
            (None, score) => {
                let found = counted(score.as_ref().map_or(0, |score| score.found), "finding");
                terminal::status("  Reviewed", &format!("{name}: {found}"));
            }
        }
        result
    }

    /// Fills `result` in as far as it gets.
    async fn score(&self, folder: &Path, result: &mut CaseResult) -> anyhow::Result<()> {
        let case = Case::read(folder)?;
        result.expected_findings.clone_from(&case.expected);
        let store = Store::in_memory().await?;
        let forges = self.loader.operator.forges(&store)?;
        let (masked, source) =
            self.unless_stopped(self.loader.load(&case, folder, &forges)).await?;
        result.source = Some(source);

        let (id, files) = (conclave_gateway::new_id(), masked.change.files.clone());
        let report = result.report.insert(if self.plain {
            self.unless_stopped(plain::review(&id, masked, self.loader.choices, &self.model))
                .await?
        } else {
            self.review(&id, masked, &store, forges).await?
        });
        if let Some((status, problem)) = results::shortfall(report) {
            result.status = status;
            anyhow::bail!(problem);
        }

        let (expected, found) = (&case.expected, matching::counted(report));
        let pairs = matching::by_place(expected, &found, &files);
        result.by_place = Some(Score::new(expected, &found, &pairs));
        if let Some(judge) = &self.judge {
            let mut usage = Usage::default();
            let pairs = self.unless_stopped(judge::pairs(judge, &id, expected, &found, &mut usage));
            let pairs = pairs.await;
            (result.status, result.judge_usage) = (Status::Unjudged, Some(usage.into()));
            result.by_judge = Some(Score::new(expected, &found, &pairs?));
        }
        result.status = Status::Scored;
        Ok(())
    }

    async fn review(
        &self,
        id: &ReviewId,
        masked: Masked,
        store: &Store,
        forges: Forges,
    ) -> anyhow::Result<Report> {
        let Loader { choices, operator, .. } = self.loader;
        let model = Some(self.model.clone());
        let mut run = LocalRun::start(id, store, model, forges, Terminal::default(), operator)?;
        let submission =
            Submission { source: Source::Sent(masked.into()), choices: choices.clone() };
        let report = self.unless_stopped(async {
            run.gateway.accept_local(id, String::new(), submission).await?;
            run.report(|_| ()).await
        });
        let report = report.await;
        run.finish().await;
        report
    }

    async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        self.stop.run_until_cancelled(work).await.context(INTERRUPTED)?
    }
}
