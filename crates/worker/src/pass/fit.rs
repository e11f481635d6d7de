//! Fits a dossier to the model at hand, which may be smaller than the one it was planned for.

use conclave_core::bundle::prompt_budget;
use conclave_core::job::{Brief, Dossier, Retry};
use conclave_core::tokens;
use conclave_model::Model;

use super::tally::Tally;
use super::{SECOND_ASK_BYTES, SET_CONTEXT};
use crate::limits;
use crate::prompt::Prompt;

const CONTEXT_SHORTENED: &str = "\n[the rest of this context is left out]";
/// A context is never guessed to be smaller, since the reply's share would shrink with it.
const LEAST_GUESS: usize = 4_096;

/// What the model is believed to take.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    pub(super) tokens: usize,
    /// A limit on the shared context and the bundle, once a server has refused what should fit.
    material: usize,
    /// `tokens` is a rate limit, which is smaller than the context.
    is_limited: bool,
}

impl Capacity {
    pub(super) fn of(model: &Model) -> Self {
        let limit = model.token_limit();
        let tokens = limit.unwrap_or(model.info().context_tokens);
        Self { tokens, material: usize::MAX, is_limited: limit.is_some() }
    }

    /// For what does not fit.
    pub(super) fn cure(self) -> String {
        if self.is_limited { limits::raise(self.tokens) } else { SET_CONTEXT.into() }
    }

    /// The bytes that a request may have beyond `prompt`.
    fn spare(self, prompt: &Prompt) -> usize {
        prompt_budget(self.tokens).saturating_sub(prompt.bytes())
    }

    pub(super) fn holds(self, prompt: &Prompt, dossier: &Dossier) -> bool {
        self.spare(prompt) >= SECOND_ASK_BYTES
            && (self.material == usize::MAX || material(dossier) <= self.material)
    }

    /// Learns from a refusal, so that the same request is not sent again.
    pub(super) fn shrink(&mut self, stated: Option<usize>, prompt: &Prompt, dossier: &Dossier) {
        let reply = tokens::reply_allowance(self.tokens);
        let guess = || (2 * tokens::estimate(prompt.bytes())).max(LEAST_GUESS);
        let tokens = stated.unwrap_or_else(guess);
        self.is_limited &= tokens >= self.tokens;
        self.tokens = self.tokens.min(tokens);
        // The room kept for the reply counts too, so asking for less of it may be all it takes.
        if self.holds(prompt, dossier) && tokens::reply_allowance(self.tokens) > reply / 2 {
            self.material = material(dossier) / 2;
        }
    }

    /// Dossiers that fit. What none of them holds is told to `tally`.
    pub(super) fn split(
        self,
        prompt: &Prompt,
        dossier: &Dossier,
        brief: &Brief,
        tally: &mut Tally,
    ) -> Vec<Dossier> {
        let code = dossier.bundle.layout().len();
        let context = dossier.context.trim_end();
        let fixed = prompt.bytes() - code - context.len() + SECOND_ASK_BYTES;
        let room = prompt_budget(self.tokens).saturating_sub(fixed).min(self.material);

        // The code is what is under review, so the context gives way first.
        let share = room.saturating_sub(code).max(room / 3);
        let context = if context.len() <= share {
            context.to_owned()
        } else {
            tally.warn(format!(
                "{}: the description and guidelines were shortened to fit the model's context",
                brief.pass
            ));
            let kept = share.checked_sub(CONTEXT_SHORTENED.len());
            let start = |bytes| {
                format!("{}{CONTEXT_SHORTENED}", &context[..context.floor_char_boundary(bytes)])
            };
            kept.map(start).unwrap_or_default()
        };

        let packed = dossier.bundle.repack(room - context.len());
        for (path, reason) in packed.left_out {
            let reason = if room == 0 {
                format!("the instructions alone fill the model's context; {}", self.cure())
            } else if self.is_limited {
                format!("{reason}; {}", self.cure())
            } else {
                reason
            };
            tally.fail(&reason, Retry::Never, [path]);
        }
        let part = |bundle| Dossier {
            allowed_models: dossier.allowed_models.clone(),
            instructions: dossier.instructions.clone(),
            vocabulary: dossier.vocabulary.clone(),
            context: context.clone(),
            bundle,
            reach: dossier.reach,
            has_files: dossier.has_files,
            shape: dossier.shape.clone(),
            papers: dossier.papers.clone(),
            patterns: dossier.patterns.clone(),
        };
        packed.bundles.into_iter().map(part).collect()
    }
}

fn material(dossier: &Dossier) -> usize {
    dossier.context.trim_end().len() + dossier.bundle.layout().len()
}
