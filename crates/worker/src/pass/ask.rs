//! One prompt's conversation: the question, and more where the answer falls short.

use conclave_core::job::{Brief, Dossier, Retry};
use conclave_model::{Answer, ModelError};
use serde_json::Value;

use super::fit::Capacity;
use super::gate;
use super::mend::{combine, mend};
use super::tally::Tally;
use crate::anchor::check_suggestions;
use crate::dialogue::{Asker, Dialogue};
use crate::prompt::Prompt;
use crate::reply::{self, Flaw, Reading};
use crate::text::{clip, prose};

/// What every prompt leaves free for a complaint and a little of the reply that it is about.
pub(crate) const SECOND_ASK_BYTES: usize = 220;
/// The most of its own reply that a model is shown again.
const ECHO_BYTES: usize = 8_000;
const LEAST_ECHO_BYTES: usize = 20;

pub(super) struct Conversation<'a> {
    pub(super) asker: Asker<'a>,
    pub(super) dossier: &'a Dossier,
    pub(super) brief: &'a Brief,
    pub(super) prompt: &'a Prompt,
    pub(super) schema: &'a Value,
    pub(super) capacity: Capacity,
}

impl Conversation<'_> {
    /// An error means that there was no answer at all. Its usage is in `tally` already.
    pub(super) async fn run(&self, tally: &mut Tally) -> Result<(), ModelError> {
        let Self { asker, dossier, brief, prompt, schema, capacity } = *self;
        let mut dialogue =
            Dialogue::new(asker, &brief.pass, prompt, schema, dossier.reach, capacity.tokens);
        let answered = self.converse(&mut dialogue).await;
        tally.spend(dialogue.usage);
        let (mut reading, second_failed) = answered?;
        tally.leave_undone(gate::faults(&reading, &dossier.shape, brief));
        gate::settle(&mut reading, &dossier.shape, brief);
        let lookups = asker.lookups.filter(|_| dossier.has_files);
        check_suggestions(&mut reading.findings, lookups, &dossier.shape).await;

        let (sequel, retry) = match second_failed {
            Some(error) => {
                (format!(", and asking again failed: {error}"), super::retry(error.trouble))
            }
            None => {
                (", also when asked again; retry, or use a more capable model".into(), Retry::Never)
            }
        };
        if let Some(flaw) = reading.flaw {
            tally.fail_all(
                &format!("the model's reply {}{sequel}", flaw.describe()),
                retry,
                self.dossier,
            );
        }
        for finding in std::mem::take(&mut reading.unlabelled) {
            // It could be a blocker, so its file does not count as reviewed.
            let reason = format!("the model gave a finding no known label{sequel}");
            let is_changed =
                |path: &&String| dossier.bundle.files.iter().any(|file| file.diff.path == **path);
            match finding.file.as_ref().filter(is_changed) {
                Some(file) => tally.fail(&reason, retry, [file.clone()]),
                None => tally.fail_all(&reason, retry, self.dossier),
            }
            let reason = match finding.label.as_str() {
                "" => "it has no label".into(),
                label => format!("unknown label \"{label}\""),
            };
            reading.dropped.push(finding.dropped(reason));
        }
        if reading.unchecked > 0 {
            let reason = format!(
                "the model listed too many findings, and the {} least severe were left out",
                reading.unchecked
            );
            tally.warn(format!("{}: {reason}", self.brief.pass));
            if reading.serious_unchecked {
                tally.fail_all(&reason, Retry::Never, self.dossier);
            }
        }
        tally.add(reading);
        Ok(())
    }

    /// Also gives the error of a later question that got no answer.
    async fn converse(
        &self,
        dialogue: &mut Dialogue<'_>,
    ) -> Result<(Reading, Option<ModelError>), ModelError> {
        let shape = &self.dossier.shape;
        let mut answer = dialogue.reply().await?;
        let mut reading = self.read(&answer, dialogue);
        // A reply that cannot be read goes back once in every profile.
        for _ in 0..shape.bounces.max(1) {
            let faults = match shape.bounces {
                0 => Vec::new(),
                _ => gate::faults(&reading, shape, self.brief),
            };
            let Some(complaint) = complaint(&reading, &faults) else { break };
            // Mending needs the whole reply, where asking afresh does not.
            let most = if faults.is_empty() { ECHO_BYTES } else { usize::MAX };
            let room = dialogue.make_room(complaint.len() + answer.text.len().min(most));
            let complaint = clip(&complaint, (room / 2).max(SECOND_ASK_BYTES - LEAST_ECHO_BYTES));
            let echo = prose(&answer.text, room.saturating_sub(complaint.len()).min(most));
            // Servers refuse an empty turn.
            dialogue.complain(if echo.is_empty() { "…".into() } else { echo }, complaint);
            answer = match dialogue.reply().await {
                Ok(answer) => answer,
                Err(error) => return Ok((reading, Some(error))),
            };
            let join = if shape.bounces == 0 { combine } else { mend };
            reading = join(reading, self.read(&answer, dialogue));
        }
        Ok((reading, None))
    }

    fn read(&self, answer: &Answer, dialogue: &Dialogue) -> Reading {
        reply::read(&answer.text, answer.cut_off, self.dossier, &dialogue.seen, self.brief)
    }
}

fn complaint(reading: &Reading, faults: &[String]) -> Option<String> {
    let (fault, cure) = match reading.flaw {
        Some(flaw @ Flaw::CutOff) => {
            (flaw.describe(), "much shorter: the worst findings first, one sentence each")
        }
        Some(flaw) => (flaw.describe(), "in the format given, with nothing around it"),
        None if !faults.is_empty() => {
            return Some(format!(
                "Your reply broke the format. Send the whole JSON object again, with every finding, and mend only this:\n- {}",
                faults.join("\n- ")
            ));
        }
        None if reading.unlabelled.is_empty() => return None,
        None => {
            ("had a missing or unknown label", "with the same findings and only the labels given")
        }
    };
    Some(format!("Your reply {fault}. Send the whole JSON object again, {cure}."))
}
