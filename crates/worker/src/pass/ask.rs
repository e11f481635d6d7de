//! One prompt's conversation: the question, and one more where the answer falls short.

use conclave_core::finding::Finding;
use conclave_core::job::{Brief, Dossier, Retry};
use conclave_model::{Answer, ModelError};
use serde_json::Value;

use super::fit::Capacity;
use super::tally::Tally;
use crate::anchor::check_suggestions;
use crate::dialogue::{Asker, Dialogue};
use crate::prompt::Prompt;
use crate::reply::{self, Flaw, Reading};
use crate::text::prose;

/// What every prompt leaves free for a complaint and a little of the reply that it is about.
pub(crate) const SECOND_ASK_BYTES: usize = 220;
/// The most of its own reply that a model is shown again.
const ECHO_BYTES: usize = 8_000;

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
        check_suggestions(&mut reading.findings, asker.lookups.filter(|_| dossier.has_files)).await;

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

    /// Also gives the error of a second question that got no answer.
    async fn converse(
        &self,
        dialogue: &mut Dialogue<'_>,
    ) -> Result<(Reading, Option<ModelError>), ModelError> {
        let answer = dialogue.reply().await?;
        let reading = self.read(&answer, dialogue);
        let Some(complaint) = complaint(&reading) else { return Ok((reading, None)) };
        let room = dialogue.spare().saturating_sub(complaint.len());
        // Servers refuse an empty turn.
        let echo = Some(prose(&answer.text, room.min(ECHO_BYTES))).filter(|echo| !echo.is_empty());
        dialogue.complain(echo.unwrap_or_else(|| "…".into()), complaint);
        Ok(match dialogue.reply().await {
            Ok(answer) => (combine(reading, self.read(&answer, dialogue)), None),
            Err(error) => (reading, Some(error)),
        })
    }

    fn read(&self, answer: &Answer, dialogue: &Dialogue) -> Reading {
        reply::read(&answer.text, answer.cut_off, self.dossier, &dialogue.seen, self.brief)
    }
}

fn complaint(reading: &Reading) -> Option<String> {
    let (fault, cure) = match reading.flaw {
        Some(flaw @ Flaw::CutOff) => {
            (flaw.describe(), "much shorter: the worst findings first, one sentence each")
        }
        Some(flaw) => (flaw.describe(), "in the format given, with nothing around it"),
        None if reading.unlabelled.is_empty() => return None,
        None => {
            ("had a missing or unknown label", "with the same findings and only the labels given")
        }
    };
    Some(format!("Your reply {fault}. Send the whole JSON object again, {cure}."))
}

/// The second reply, with whatever only the first one said.
fn combine(first: Reading, mut second: Reading) -> Reading {
    let place = |f: &Finding| (f.file.clone(), f.side, f.line_start);
    let restated = second.findings.len();
    for old in first.findings {
        let mut twins = second.findings[..restated]
            .iter()
            .filter(|new| place(new) == place(&old) && new.severity >= old.severity);
        if twins.clone().any(|new| new.title == old.title) {
            continue;
        }
        if twins.any(|new| new.category.is_some() && new.category == old.category) {
            second.dropped.push(old.dropped("restated in the model's second reply"));
        } else {
            second.findings.push(old);
        }
    }
    for old in first.unlabelled {
        let mut again = second.findings[..restated].iter().chain(&second.unlabelled);
        if !again.any(|new| new.title == old.title || place(new) == place(&old)) {
            second.unlabelled.push(old);
        }
    }
    for old in first.dropped {
        if !second.dropped.contains(&old) {
            second.dropped.push(old);
        }
    }
    Reading {
        summary: second.summary.or(first.summary),
        key_concern: second.key_concern.or(first.key_concern),
        unchecked: second.unchecked.max(first.unchecked),
        serious_unchecked: second.serious_unchecked || first.serious_unchecked,
        // A first reply that was whole stays so, whatever came of asking for its labels.
        flaw: first.flaw.and(second.flaw),
        ..second
    }
}
