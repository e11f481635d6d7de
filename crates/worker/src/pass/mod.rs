//! Runs a pass over a dossier, in parts if the model turns out to be too small for it.

mod ask;
mod fit;
mod gate;
mod mend;
#[cfg(test)]
mod shaped_tests;
mod tally;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use conclave_core::job::{Brief, Dossier, Outcome, Retry};
use conclave_model::Trouble;

use self::ask::Conversation;
pub(crate) use self::ask::SECOND_ASK_BYTES;
use self::fit::Capacity;
use self::tally::Tally;
use crate::prompt::prompt;
use crate::schema::schema;
use crate::{Asker, Lookups};

/// Bounds the calls of one job.
const MAX_PARTS: usize = 128;
/// How often the server may say that a prompt is too long.
const MAX_REFUSALS: usize = 6;

const SET_CONTEXT: &str =
    "set CONCLAVE_CONTEXT_TOKENS to the model's real context size, or use a larger model";

/// Never fails: what could not be reviewed is in the outcome's `failure`, beside what could.
pub async fn run_pass(asker: Asker<'_>, dossier: &Dossier, brief: &Brief) -> Outcome {
    let schema = schema(dossier);
    let mut capacity = Capacity::of(asker.model);
    let mut tally = Tally::default();
    let (mut asked, mut refusals) = (0, 0);
    // A stack, so the next part is the last.
    let mut parts = vec![Cow::Borrowed(dossier)];
    while let Some(part) = parts.pop() {
        let prompt = prompt(&part, brief, capacity.tokens);
        if !capacity.holds(&prompt, &part) {
            let smaller = capacity.split(&prompt, &part, brief, &mut tally);
            parts.extend(smaller.into_iter().rev().map(Cow::Owned));
            continue;
        }
        let conversation = Conversation {
            asker,
            dossier: &part,
            brief,
            prompt: &prompt,
            schema: &schema,
            capacity,
        };
        let (reason, retry) = if asked == MAX_PARTS {
            (
                format!(
                    "the files need more than {MAX_PARTS} requests of this size; {}",
                    capacity.cure()
                ),
                Retry::Never,
            )
        } else {
            match conversation.run(&mut tally).await {
                Ok(()) => {
                    asked += 1;
                    continue;
                }
                Err(error) => match error.trouble {
                    Trouble::ContextExceeded(stated) if refusals < MAX_REFUSALS => {
                        refusals += 1;
                        capacity.shrink(stated, &prompt, &part);
                        parts.push(part);
                        continue;
                    }
                    Trouble::ContextExceeded(_) => {
                        (format!("{error}; {}", capacity.cure()), Retry::Never)
                    }
                    trouble => (error.message, retry(trouble)),
                },
            }
        };
        // The other parts would fare no better.
        for part in std::iter::once(part).chain(parts.drain(..)) {
            tally.fail_all(&reason, retry, &part);
        }
    }
    if asker.lookups.is_some_and(Lookups::has_given_up) {
        tally.warn(
            "No gateway answered the passes' questions about the code around the change.".into(),
        );
    }
    tally.finish(dossier)
}

pub(crate) fn retry(trouble: Trouble) -> Retry {
    match trouble {
        Trouble::Transient => Retry::Later,
        Trouble::RateLimited(wait) => {
            Retry::Wait { millis: wait.as_millis().try_into().unwrap_or(u64::MAX) }
        }
        Trouble::ContextExceeded(_) | Trouble::Permanent => Retry::Never,
    }
}
