//! Token estimates. They err high, since no one tokeniser fits every model.

/// Code runs to three or four bytes a token, so two and a half leaves a margin.
pub fn estimate(bytes: usize) -> usize {
    (bytes * 2).div_ceil(5)
}

/// The most text that is sure to fit in `tokens`.
pub fn bytes_for(tokens: usize) -> usize {
    tokens.saturating_mul(5) / 2
}

/// The share of a model's context that is kept for its reply, thinking included.
pub fn reply_allowance(context_tokens: usize) -> usize {
    (context_tokens / 4).min(16_000)
}
