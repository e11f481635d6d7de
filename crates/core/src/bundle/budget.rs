//! How a model's context is shared out. The planner and the worker must agree on it.

use crate::tokens;

/// What the worker adds to every prompt: the reply's format, headings, and a second request.
pub const WORKER_TEXT_BYTES: usize = 1_500;

/// The bytes left for the shared context and a bundle together.
///
/// `instructions_bytes` is the general prompt plus the longest pass prompt.
pub fn bundle_budget(context_tokens: usize, instructions_bytes: usize) -> usize {
    prompt_budget(context_tokens)
        .saturating_sub(instructions_bytes)
        .saturating_sub(WORKER_TEXT_BYTES + notes_budget(context_tokens))
}

/// The bytes that a whole request may take, leaving room for the reply.
pub fn prompt_budget(context_tokens: usize) -> usize {
    tokens::bytes_for(context_tokens - tokens::reply_allowance(context_tokens))
}

/// The bytes kept for advisories and for earlier passes' findings.
pub fn notes_budget(context_tokens: usize) -> usize {
    (prompt_budget(context_tokens) / 16).min(16_000)
}

/// The bytes kept for what tools show. A small model needs them all for the change, and gets no tools.
pub fn tools_budget(context_tokens: usize) -> usize {
    if context_tokens < 16_000 { 0 } else { prompt_budget(context_tokens) / 4 }
}
