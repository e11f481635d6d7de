//! Reads the reply to a person's question.

use super::extract::{THINKING_TAGS, is_placeholder};
use super::json::parse;
use crate::text::{prose, unfenced};

const ANSWER_BYTES: usize = 3_500;
/// Bounds the work on a reply that is all braces.
const STARTS_TRIED: usize = 16;

/// A model that ignores the format and simply answers is taken at its word. Its thinking never is.
pub(crate) fn read_answer(reply: &str) -> Option<String> {
    let whole = |text: &str| parse(text).value["answer"].as_str().map(str::to_owned);
    let ends =
        THINKING_TAGS.iter().filter_map(|(_, close)| Some(reply.rfind(close)? + close.len()));
    let said =
        if reply.trim_start().starts_with('{') { reply } else { &reply[ends.max().unwrap_or(0)..] };
    let said = unfenced(said).unwrap_or(said).trim();
    if THINKING_TAGS.iter().any(|(open, _)| said.starts_with(open)) {
        return None;
    }
    let in_json = said.match_indices('{').take(STARTS_TRIED).find_map(|(at, _)| whole(&said[at..]));
    let is_prose = !said.starts_with(['{', '[']) && !said.contains("\"answer\"");
    let answer = prose(&in_json.or_else(|| is_prose.then(|| said.into()))?, ANSWER_BYTES);
    (!answer.is_empty() && !is_placeholder(&answer)).then_some(answer)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_said_as_the_answer_is_one() {
        for (reply, answer) in [
            (r#"{"answer": "Line 3 has </think>."}"#, Some("Line 3 has </think>.")),
            ("Sure {!}\n```json\n{\"answer\": \"Yes.\"}\n```", Some("Yes.")),
            (r#"<think>{"answer": "No."}</think>{"answer": "Yes."}"#, Some("Yes.")),
            ("<think>Hm.</think>\nUse `{}` here.", Some("Use `{}` here.")),
            (r#"<think>{"answer": "No."}"#, None),
            (r#"{"answer": "It bre"#, None),
            (r#"{"answer": "…"}"#, None),
            (r#"{"findings": []}"#, None),
            ("", None),
        ] {
            assert_eq!(super::read_answer(reply).as_deref(), answer, "{reply}");
        }
    }
}
