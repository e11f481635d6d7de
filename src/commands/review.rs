//! `conclave review`.

use std::pin::pin;

use anyhow::bail;
use conclave_core::submission::{Choices, Submission};

use super::change;
use crate::cli::ReviewArgs;
use crate::local::{self, LocalRun};
use crate::operator::Operator;
use crate::{dry_run, terminal};

pub(super) async fn run(args: ReviewArgs, mut operator: Operator) -> anyhow::Result<u8> {
    operator.set_flag("model", args.model.as_deref());
    operator.set_flag("base_url", args.base_url.as_deref());
    operator.set_flag("context_tokens", args.context_tokens.as_deref());
    if args.post {
        bail!("--post needs a pull request to post to, and this target is local: leave it out");
    }
    let model = if args.dry_run { None } else { operator.model()? };

    let mut interrupted = pin!(terminal::interruption()?);
    let (submission, what) = tokio::select! {
        admitted = admit(&args, &operator) => admitted?,
        code = &mut interrupted => return Ok(code),
    };
    if args.dry_run {
        return dry_run::print(submission, &operator, args.format).map(|()| 0);
    }
    let with = model.as_ref().map_or("the deterministic checks", |model| &model.info().name);
    let files = terminal::counted(submission.change.files.len(), "file");
    terminal::status("Reviewing", &format!("{what} ({files}) with {with}"));

    let id = conclave_gateway::new_id();
    let mut run =
        LocalRun::start(&id, &local::open_store_or_memory(&operator).await?, model, &operator)?;
    run.gateway.accept(&id, "", submission).await?;
    let ended = tokio::select! {
        report = run.report() => Ok(report),
        code = &mut interrupted => Err(code),
    };
    run.finish().await;
    match ended {
        Ok(report) => terminal::print_report(&report?, args.format),
        Err(code) => {
            terminal::status("Cancelled", &format!("review {id}"));
            Ok(code)
        }
    }
}

/// The masked change, and what to call it.
async fn admit(args: &ReviewArgs, operator: &Operator) -> anyhow::Result<(Submission, String)> {
    let loaded = change::load(&args.change, &operator.limits()?).await?;
    let choices = Choices {
        profile: args.change.profile.clone(),
        passes: args.change.passes.clone(),
        no_verify: args.no_verify,
    };
    let submission =
        tokio::task::spawn_blocking(|| conclave_gateway::admit(loaded.change, choices)).await??;
    Ok((submission, conclave_checks::mask_text(&loaded.what).into_owned()))
}
