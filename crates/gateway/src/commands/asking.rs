//! Turns a question in a finding's thread into a job.

use conclave_checks::mask_text;
use conclave_core::codebase::{Found, Lookup, Passage, Reach};
use conclave_core::command::{Command, MOST_QUESTIONS, Question, Remark};
use conclave_core::finding::{Finding, Side};
use conclave_core::job::Dossier;
use conclave_core::report::Report;
use conclave_core::state::State;
use conclave_forge::{Comment, Thread};
use conclave_repo::Codebase;
use conclave_store::{Effect, StoreError};

use super::{Step, Turn};
use crate::PlanError;

/// On each side of the finding. Tools show the rest.
const LINES_AROUND: u32 = 60;

impl Turn<'_> {
    pub(super) async fn ask(&self, text: &str) -> Result<Step, PlanError> {
        let Some((fingerprint, thread)) = &self.heard.thread else { return Ok(Step::Ignore) };
        if self.past.iter().filter(|it| it.name == Command::QUESTION).count() >= MOST_QUESTIONS {
            return Ok(Step::reply(format!(
                "This pull request has had its {MOST_QUESTIONS} questions, so no more are answered."
            )));
        }
        let report = match self.last_report().await? {
            Ok(report) => report,
            Err(step) => return Ok(step),
        };
        let (store, config) = (&self.gateway.store, &self.gateway.config);
        if let Some(current) = store.tracked(&self.noted.id).await?.current
            && store.review(&current).await?.is_some_and(|it| it.state == State::Skipped)
        {
            return Ok(Step::reply(
                "This pull request is left out of reviews, so no model is asked about it.",
            ));
        }
        let (Some(plan), Some(scope)) =
            (store.plan_of(&report.id).await?, store.scope(&report.id).await?)
        else {
            return Ok(Step::reply(
                "The review has kept no code to answer from: `/conclave review` makes another.",
            ));
        };
        let code = config.open(scope.open().map_err(StoreError::from)?).await?;
        let finding = finding_of(&report, fingerprint, thread);
        // The finding and the thread quote the file.
        if !finding.file.iter().chain([&thread.place.path]).all(|path| code.may_show(path)) {
            return Ok(Step::reply(
                "This file is kept from models, so questions about it are not answered.",
            ));
        }
        let dossier = Dossier {
            context: around(&code, &finding).await?,
            reach: Reach::Repository,
            allowed_models: config.policy.of(&self.noted.id.repo.name).models(),
            ..Dossier::default()
        };
        let remark = |it: &Comment| Remark {
            author: (!it.is_own).then(|| it.author.login.clone()),
            text: mask_text(&it.body).into(),
        };
        let question = Question {
            text: mask_text(text).into(),
            thread: thread.comments.iter().skip(1).map(remark).collect(),
        };
        let brief = question.brief(&finding, plan.settings.language);
        Ok(Step::Await(None, Effect::Ask(report.id, (dossier, brief).into())))
    }
}

/// One that was fixed or withdrawn some pushes ago is known only by its comment.
fn finding_of(report: &Report, fingerprint: &str, thread: &Thread) -> Finding {
    let mut known = report.findings.iter().chain(report.dropped.iter().map(|it| &it.finding));
    known.find(|it| it.fingerprint == fingerprint).cloned().unwrap_or_else(|| Finding {
        id: fingerprint.into(),
        file: Some(thread.place.path.clone()),
        side: thread.place.side,
        line_start: Some(thread.place.line),
        title: "A finding on an earlier commit, which is no longer open".into(),
        body: thread.comments.first().map(|it| mask_text(&it.body).into()).unwrap_or_default(),
        ..Finding::default()
    })
}

/// The finding's file at the head, and before the change too if it is about deleted code.
async fn around(code: &Codebase, finding: &Finding) -> Result<String, PlanError> {
    let (mut shown, start) = (String::new(), finding.line_start.unwrap_or(1));
    let Some(path) = &finding.file else { return Ok(shown) };
    let sides = [(Side::Old, "before the change"), (Side::New, "now")];
    for (side, when) in
        sides.into_iter().filter(|(side, _)| [Side::New, finding.side].contains(side))
    {
        let lookup = Lookup::Read {
            path: path.clone(),
            side,
            first_line: Some(start.saturating_sub(LINES_AROUND)),
            last_line: Some(finding.line_end.unwrap_or(start).saturating_add(LINES_AROUND)),
        };
        let text = match code.answer(lookup).await? {
            Found::Code { passages, .. } => passages.iter().map(Passage::layout).collect(),
            Found::Refused(why) => why + "\n",
            Found::Parses(_) => continue,
        };
        shown += &format!("# The code {when}\n\n{text}\n");
    }
    Ok(shown)
}
