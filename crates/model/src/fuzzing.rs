//! The readers of a provider's answers, for the targets in `fuzz/`. Not a stable interface.

use std::time::Duration;

use reqwest::header::HeaderMap;

use crate::exchange::ToolCall;
use crate::frames::Frames;
use crate::rejection::Rejection;
use crate::reply::Reply;
use crate::transport::absorb;
use crate::wire::Protocol;

/// For each protocol: the tool calls in a body that arrives in these chunks, and a dump of all else.
pub fn read_body(chunks: &[&[u8]]) -> [(Vec<ToolCall>, String); 3] {
    [Protocol::Anthropic, Protocol::OpenAi, Protocol::Ollama].map(|protocol| {
        let (mut frames, mut reply) = (Frames::default(), Reply::default());
        let ending = (chunks.iter())
            .try_for_each(|chunk| absorb(frames.push(chunk), protocol, &mut reply))
            .and_then(|()| absorb(frames.finish(), protocol, &mut reply));
        let calls = protocol.tool_use(&mut reply, &[]).map(|it| it.calls).unwrap_or_default();
        (calls, format!("{ending:?} {reply:?}"))
    })
}

/// A dump of why the provider said no, and how long it asks to be left alone.
pub fn read_rejection(status: u16, headers: &HeaderMap, body: &[u8]) -> (String, Option<Duration>) {
    let cause = Rejection::from_body(status, body).cause();
    (format!("{cause:?}"), crate::pacing::retry_after(headers, jiff::Timestamp::UNIX_EPOCH))
}
