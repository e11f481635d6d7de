//! Gives a job to its pass's model, and from the top to each fallback while they fail.

use conclave_core::job::{Brief, Dossier, Outcome, Retry, Usage};
use conclave_core::policy::allows_model;
use conclave_model::{Candidate, Model, Trial};
use conclave_telemetry::logs::unquoted;

use crate::Asker;

/// One model's go at the job.
struct Go {
    model: String,
    outcome: Outcome,
}

/// Never fails. The outcome names its model, and has the usage of all that were asked.
pub(crate) async fn run(asker: Asker<'_>, dossier: &Dossier, brief: &Brief) -> Outcome {
    let chain = match allowed_chain(asker.model, dossier, brief) {
        Ok(chain) => chain,
        Err(reason) => return Outcome::failed(reason, Retry::Never),
    };
    let (mut goes, mut has_skipped) = (Vec::<Go>::new(), false);
    // With every breaker open there is nothing to save, so each model is asked after all.
    for is_last_resort in [false, true] {
        has_skipped = false;
        for candidate in &chain {
            let trial = if is_last_resort { Some(candidate.insist()) } else { candidate.admit() };
            let Some(trial) = trial else {
                has_skipped = true;
                continue;
            };
            if let Some(failure) = goes.last().and_then(|go| go.outcome.failure.as_ref()) {
                let (review, next) = (asker.review, candidate.name());
                tracing::warn!(review.id = %review, "falling back to {next}: {}", unquoted(&failure.reason));
            }
            let outcome = attempt(&trial, asker, dossier, brief).await;
            let is_final = outcome.failure.is_none() || !trial.calls_for_fallback();
            goes.push(Go { model: candidate.name().into(), outcome });
            if is_final {
                break;
            }
        }
        if !goes.is_empty() {
            break;
        }
    }
    settle(chain.first().map_or("", |first| first.name()), goes, has_skipped)
}

/// Where the policy allows none of a job's own models, it goes to the pass's, and then to the main one.
fn allowed_chain(
    model: &Model,
    dossier: &Dossier,
    brief: &Brief,
) -> Result<Vec<Candidate>, String> {
    let Some(globs) = &dossier.allowed_models else {
        return Ok(model.chain(&brief.pass, brief.trivial));
    };
    let mut chains = [(&*brief.pass, brief.trivial), (&brief.pass, false), ("", false)]
        .into_iter()
        .map(|(pass, is_trivial)| {
            let mut chain = model.chain(pass, is_trivial);
            chain.retain(|candidate| allows_model(globs, candidate.name()));
            chain
        });
    chains.find(|chain| !chain.is_empty()).ok_or_else(|| {
        format!(
            "the policy lets only {} read this repository, and the worker has {}: name an allowed model or fallback on the workers",
            globs.join(", "),
            model.info().name
        )
    })
}

async fn attempt(trial: &Trial, asker: Asker<'_>, dossier: &Dossier, brief: &Brief) -> Outcome {
    if let Some(lookups) = asker.lookups {
        lookups.restart();
    }
    let asker = Asker { model: trial.model(), ..asker };
    if brief.question.is_some() {
        crate::question::run(asker, dossier, brief).await
    } else if brief.claims.is_empty() {
        crate::run_pass(asker, dossier, brief).await
    } else {
        crate::verify::run(asker, dossier, brief).await
    }
}

/// Keeps the go that got furthest. If that one failed too, the failure gives every model's reason.
fn settle(first: &str, goes: Vec<Go>, has_skipped: bool) -> Outcome {
    let mut usage = Usage::default();
    goes.iter().for_each(|go| usage += go.outcome.usage);
    let failures = || goes.iter().filter_map(|go| go.outcome.failure.as_ref());
    let reason = failures().map(|it| it.reason.as_str()).collect::<Vec<_>>().join("; then ");
    // Another attempt is worth making as soon as any model may do better, one that was passed over too.
    let retries = failures().map(|it| it.retry).chain(has_skipped.then_some(Retry::Later));
    let retry = retries.min_by_key(|retry| match retry {
        Retry::Wait { millis } => (0, *millis),
        Retry::Later => (1, 0),
        Retry::Never => (2, 0),
    });

    let progress = |Go { outcome, .. }: &Go| {
        let found = outcome.findings.len() + outcome.verdicts.len();
        (outcome.failure.is_none(), outcome.has_answer(), found)
    };
    let Some(Go { model, mut outcome }) = goes.into_iter().rev().max_by_key(progress) else {
        return Outcome::failed("there was no model to ask", Retry::Never);
    };
    if let (Some(failure), Some(retry)) = (&mut outcome.failure, retry) {
        (failure.reason, failure.retry) = (reason, retry);
    }
    let fallback_for = (model != first).then(|| first.into());
    Outcome { model: Some(model), fallback_for, usage, ..outcome }
}
