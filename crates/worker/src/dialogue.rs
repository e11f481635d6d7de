//! A conversation with a model, in which its calls of tools are answered until it replies.

use conclave_core::bundle::prompt_budget;
use conclave_core::codebase::{ANSWER_BYTES, Found, Lookup, Passage, Reach};
use conclave_core::finding::Side;
use conclave_core::job::{ReviewId, Usage};
use conclave_core::tokens;
use conclave_model::{Answer, Model, ModelError, Request, ToolResult, ToolUse, Turn};
use futures::future::join_all;
use serde_json::Value;

use crate::prompt::Prompt;
use crate::tools::{Lookups, TOOLS, lookup_of, shown};

/// Kept from tools' answers, for the tools' descriptions and the turns that end a conversation.
const KEPT_BYTES: usize = 4_000;
/// With less, an answer would say nothing.
const LEAST_ANSWER_BYTES: usize = 1_000;
const CALLS_IN_A_ROUND: usize = 16;

const ANSWER_NOW: &str =
    "No more tools can be called. Reply now with the JSON object, from what you have seen.";
const SENT_FILES_ONLY: &str =
    "Only the files sent with the change can be read: the repository has more.";

/// What all the conversations of one job share.
#[derive(Clone, Copy)]
pub struct Asker<'a> {
    pub model: &'a Model,
    pub review: &'a ReviewId,
    /// `None` where there is no gateway to ask.
    pub lookups: Option<&'a Lookups>,
}

pub(crate) struct Dialogue<'a> {
    asker: Asker<'a>,
    pass: &'a str,
    prompt: &'a Prompt,
    schema: &'a Value,
    reach: Reach,
    context_tokens: usize,
    turns: Vec<Turn>,
    /// The bytes that the model's context has left.
    spare: usize,
    /// The pairs of turns, at the end, in which a reply was sent back, and their bytes.
    complaints: (usize, usize),
    tools: Tools,
    /// Code after the change that tools have shown.
    pub(crate) seen: Vec<Passage>,
    pub(crate) usage: Usage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tools {
    Open,
    /// Still described, but not to be called.
    Closed,
    Absent,
}

impl<'a> Dialogue<'a> {
    pub(crate) fn new(
        asker: Asker<'a>,
        pass: &'a str,
        prompt: &'a Prompt,
        schema: &'a Value,
        reach: Reach,
        context_tokens: usize,
    ) -> Self {
        let spare = prompt_budget(context_tokens).saturating_sub(prompt.bytes());
        let useful = reach != Reach::Bundle && spare >= KEPT_BYTES + LEAST_ANSWER_BYTES;
        let tools = match asker.lookups.filter(|_| useful && asker.model.has_tools()) {
            Some(lookups) if lookups.may_go_on() => Tools::Open,
            _ => Tools::Absent,
        };
        let (turns, seen, usage, complaints) = Default::default();
        Self {
            asker,
            pass,
            prompt,
            schema,
            reach,
            context_tokens,
            turns,
            spare,
            complaints,
            tools,
            seen,
            usage,
        }
    }

    /// The bytes that are free, after forgetting earlier complaints if fewer than `wanted` were.
    pub(crate) fn make_room(&mut self, wanted: usize) -> usize {
        if self.spare.saturating_sub(self.complaints.1) < wanted {
            let (count, _) = std::mem::take(&mut self.complaints);
            self.turns.truncate(self.turns.len() - 2 * count);
        }
        self.spare.saturating_sub(self.complaints.1)
    }

    /// Answers the model's reply with a complaint, for it to reply again.
    pub(crate) fn complain(&mut self, echo: String, complaint: String) {
        self.complaints.0 += 1;
        self.complaints.1 += echo.len() + complaint.len();
        self.turns.extend([Turn::Model(echo), Turn::User(complaint)]);
        if self.tools == Tools::Open {
            self.tools = Tools::Closed;
        }
    }

    pub(crate) async fn reply(&mut self) -> Result<Answer, ModelError> {
        loop {
            let mut answer = self.ask().await?;
            match (answer.tool_use.take(), self.tools, self.asker.lookups) {
                (Some(used), Tools::Open, Some(lookups)) => self.serve(used, lookups).await,
                _ => return Ok(answer),
            }
        }
    }

    async fn ask(&mut self) -> Result<Answer, ModelError> {
        let request = Request {
            review: self.asker.review,
            pass: self.pass,
            system: &self.prompt.system,
            shared: &self.prompt.shared,
            own: &self.prompt.own,
            turns: &self.turns,
            schema: self.schema,
            tools: if self.tools == Tools::Absent { &[] } else { &*TOOLS },
            must_answer: self.tools == Tools::Closed,
            max_output_tokens: tokens::reply_allowance(self.context_tokens),
        };
        let result = self.asker.model.ask(request).await;
        self.usage += result.as_ref().map_or_else(|error| error.usage, |answer| answer.usage);
        result
    }

    async fn serve(&mut self, used: ToolUse, lookups: &Lookups) {
        lookups.count_round();
        let find = async |(index, call)| {
            if index >= CALLS_IN_A_ROUND {
                return Err(format!("at most {CALLS_IN_A_ROUND} calls are answered in one turn"));
            }
            let lookup = lookup_of(call)?;
            let is_old = matches!(lookup, Lookup::Read { side: Side::Old, .. });
            match lookups.find(lookup).await {
                Some(Found::Code { passages, note }) => Ok((passages, note, is_old)),
                Some(Found::Refused(reason)) => Err(reason),
                _ => Err("the repository cannot be reached".into()),
            }
        };
        let answers = join_all(used.calls.iter().enumerate().map(find)).await;

        self.spare = self.spare.saturating_sub(serde_json::to_vec(&used).map_or(0, |it| it.len()));
        let mut results = Vec::new();
        let caveat = (self.reach == Reach::SentFiles).then_some(SENT_FILES_ONLY);
        for (index, answer) in answers.into_iter().enumerate() {
            let sharers = used.calls.len().min(CALLS_IN_A_ROUND).saturating_sub(index).max(1);
            let bytes = (self.spare.saturating_sub(KEPT_BYTES) / sharers).min(ANSWER_BYTES);
            let is_error = answer.is_err();
            let (passages, note, is_old) =
                answer.unwrap_or_else(|reason| (Vec::new(), Some(reason), false));
            // A search says so itself, but a file that was not sent is only refused.
            let caveat = caveat.filter(|_| is_error);
            let notes: Vec<&str> = note.as_deref().into_iter().chain(caveat).collect();
            let text = shown(&passages, &notes, bytes.max(LEAST_ANSWER_BYTES / 4));
            self.spare = self.spare.saturating_sub(text.len());
            self.seen.extend(passages.into_iter().filter(|_| !is_old));
            results.push(ToolResult { text, is_error });
        }
        self.turns.push(Turn::Tools(used, results));
        if !lookups.may_go_on() || self.spare < KEPT_BYTES + LEAST_ANSWER_BYTES {
            self.turns.push(Turn::User(ANSWER_NOW.into()));
            self.tools = Tools::Closed;
        }
    }
}
