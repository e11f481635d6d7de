//! Checks a request, masks its secrets and stores it.

use conclave_checks::{mask_change, mask_file, mask_text, read_sarif};
use conclave_core::background::{Background, Related, Touched};
use conclave_core::change::Change;
use conclave_core::finding::Finding;
use conclave_core::job::ReviewId;
use conclave_core::sealed::Sealed;
use conclave_core::submission::{Afresh, Choices, Masked, RemoteChange, Submission};
use conclave_core::time::Time;
use conclave_core::turns::Priority;
use conclave_proto::v1;
use conclave_store::{Accepted, NewReview, RequestKey, StoreError};
use conclave_telemetry::traces::{Kind, Span};

use crate::Gateway;
use crate::planning::choices::check;
use crate::planning::rules;

const MAX_BACKGROUND_BYTES: usize = 16 << 20;

/// Why a request was not taken. It names the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub(crate) String);

/// Refuses what the caller can mend at once. What it returns holds no detected secret.
pub fn admit(mut change: Change, choices: &Choices) -> Result<Masked, Refusal> {
    let secrets = mask_change(&mut change);
    let profile = rules::resolve(&change, choices)?.profile;
    check(&profile, choices)?;
    if let Afresh::Passes(passes) = &choices.afresh
        && let Some(unknown) = passes.iter().find(|name| profile.pass(name).is_none())
    {
        let names: Vec<&str> = profile.passes.iter().map(|pass| pass.name.as_str()).collect();
        let names = names.join(", ");
        return Err(Refusal(format!(
            "there is no pass {unknown:?} to run afresh: choose from {names}"
        )));
    }
    Ok(Masked { change, secrets, ..Masked::default() })
}

/// Whether the review will read papers or carry marks, and so must be told where the change belongs.
pub fn reads_papers(change: &Change, choices: &Choices) -> bool {
    rules::resolve(change, choices).is_ok_and(|rules::Resolved { profile, .. }| {
        !profile.reads.is_empty() || !profile.needs.is_empty() || profile.release.is_some()
    })
}

/// The same as [`admit`] for a change that is yet to be fetched.
pub fn admit_remote(mut remote: RemoteChange, choices: &Choices) -> Result<RemoteChange, Refusal> {
    let settings = remote.settings.iter_mut().flat_map(|file| &mut file.text);
    for text in [&mut remote.title, &mut remote.description].into_iter().chain(settings) {
        *text = mask_text(text).into_owned();
    }
    rules::check_unfetched(remote.settings.as_ref(), choices)?;
    Ok(remote)
}

pub fn read_lints(files: &[v1::File], root: &str) -> Result<Vec<Finding>, Refusal> {
    let read = |file: &v1::File| {
        read_sarif(&file.content, root).map_err(|why| Refusal(format!("{}: {why}", file.path)))
    };
    Ok(files.iter().map(read).collect::<Result<Vec<_>, _>>()?.concat())
}

/// Masked, whatever its sender did. One that cannot be read is worked out again from the files sent.
pub(crate) fn admit_background(json: &[u8]) -> Option<Background> {
    let json = Some(json).filter(|json| json.len() <= MAX_BACKGROUND_BYTES)?;
    let mut background: Background = serde_json::from_slice(json).ok()?;
    let mask = |path: &str, text: &mut String| *text = mask_file(path, text).into_owned();
    background.retain(|path| mask_text(path) == path);
    for habit in &mut background.habits {
        *habit = mask_text(habit).replace(char::is_control, " ");
    }
    for (path, file) in &mut background.files {
        for Touched { name, signature, .. } in &mut file.touched {
            [name, signature].into_iter().for_each(|text| mask(path, text));
        }
        for Related { name, passage, .. } in &mut file.related {
            [name, &mut passage.text].into_iter().for_each(|text| mask(&passage.path, text));
        }
    }
    Some(background)
}

/// Ids sort by age.
pub fn new_id() -> ReviewId {
    ReviewId(uuid::Uuid::now_v7().to_string())
}

impl Gateway {
    /// Takes a change from this process's own terminal.
    pub async fn accept_local(
        &self,
        id: &ReviewId,
        repository: String,
        submission: Submission,
    ) -> Result<(), StoreError> {
        let span = Span::start("review", Kind::Internal, Span::current().trace());
        span.around(self.accept(self.seal(id.clone(), repository, None, submission), None))
            .await
            .map(drop)
    }

    pub(crate) fn seal(
        &self,
        id: ReviewId,
        repository: String,
        key: Option<RequestKey>,
        submission: Submission,
    ) -> NewReview {
        let (title, deadline) =
            (submission.source.title().into(), Time::now() + self.config.deadline);
        let (submission, priority) = (Sealed::new(&submission), Priority::Normal);
        NewReview { id, repository, title, key, submission, deadline, priority }
    }

    pub(crate) async fn accept(
        &self,
        review: NewReview,
        change_key: Option<&str>,
    ) -> Result<Accepted, StoreError> {
        let id = review.id.clone();
        let (store, backlog, now) = (&self.store, self.config.max_backlog, Time::now());
        let accepted = match change_key {
            Some(key) => store.accept_version(review, key, backlog, now).await?,
            None => store.accept(review, backlog, now).await?,
        };
        match &accepted {
            Accepted::New => drop(Span::current().about(&id)),
            Accepted::Repeat(earlier) => drop(Span::current().about(earlier)),
            _ => {}
        }
        self.accepted.notify_one();
        Ok(accepted)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_sent_background_is_masked_and_a_damaged_one_is_passed_over() {
        let token = ["ghp", "_", "u8Jz3KqP0vLm", "9XwRt5YbNc2H", "d7FgAs4EkT1o"].concat();
        let passage =
            json!({"path": "till.py", "first_line": 1, "text": format!("pay('{token}')\n")});
        let file = json!({
            "imports": [token], "related": [{"relation": "caller", "name": token, "passage": passage}],
            "touched": [{"name": token, "signature": token, "touch": "added"}],
        });
        let sent = json!({"files": {"cart.py": file, token.as_str(): {}}, "habits": [token]});
        let kept = format!("{:?}", super::admit_background(sent.to_string().as_bytes()));
        assert!(kept.contains("pay('[masked secret]')") && !kept.contains(&token), "{kept}");
        assert_eq!(super::admit_background(b"{\"files\": 7}"), None);
    }
}
