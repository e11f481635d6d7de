//! A reply to a command or a question.

use conclave_core::text::first_chars;

use super::guard::defused;
use crate::render::markdown::inert;

/// In characters. Escapes can make each several bytes, and the whole still fits a comment.
const LONGEST_REPLY: usize = 4_000;

/// `text` may be anyone's. `marker` is a whole HTML comment, and ends the reply.
pub(crate) fn reply(text: &str, marker: &str) -> String {
    format!("{}\n\n{marker}", defused(&inert::body(&first_chars(text, LONGEST_REPLY))))
}
