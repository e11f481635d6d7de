//! `conclave review`.

use std::pin::pin;

use anyhow::bail;
use conclave_core::submission::{Choices, Masked};

use super::change::{self, Named};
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
    let choices = Choices {
        profile: args.change.profile.clone(),
        passes: args.change.passes.clone(),
        no_verify: args.no_verify,
    };

    let mut interrupted = pin!(terminal::interruption()?);
    let (masked, what) = tokio::select! {
        admitted = admit(&args, choices.clone(), &operator) => admitted?,
        code = &mut interrupted => return Ok(code),
    };
    if args.dry_run {
        return dry_run::print(masked, &choices, &operator, args.output.format).map(|()| 0);
    }
    let with = model.as_ref().map_or("the deterministic checks", |model| &model.info().name);
    let files = terminal::counted(masked.change.files.len(), "file");
    terminal::status("Reviewing", &format!("{what} ({files}) with {with}"));

    let id = conclave_gateway::new_id();
    let run =
        LocalRun::start(&id, &local::open_store_or_memory(&operator).await?, model, &operator)?;
    run.gateway.accept_local(&id, masked, choices).await?;
    run.print(args.output.format, interrupted).await
}

/// The masked change, and what to call it.
async fn admit(
    args: &ReviewArgs,
    choices: Choices,
    operator: &Operator,
) -> anyhow::Result<(Masked, String)> {
    let Named::Change(loaded) = change::load(&args.change, &operator.limits()?).await? else {
        bail!(
            "a pull request is reviewed by `conclave submit`; here, check its branch out and name its range"
        );
    };
    let what = conclave_checks::mask_text(&loaded.what).into_owned();
    Ok((
        tokio::task::spawn_blocking(move || conclave_gateway::admit(loaded.change, &choices))
            .await??,
        what,
    ))
}
