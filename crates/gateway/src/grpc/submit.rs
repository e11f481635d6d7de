//! `SubmitReview`: turns a request into a submission, or refuses it and stores nothing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use conclave_core::access::{Access, repository_name};
use conclave_core::change::{About, Change, Document, Limits, Rules, SettingsFile, SettingsOrigin};
use conclave_core::diff::{self, FileDiff, FileStatus};
use conclave_core::encoding::decode;
use conclave_core::owners;
use conclave_core::paths::{self, SETTINGS_FILES};
use conclave_core::pull_request::Mention;
use conclave_core::submission::{RemoteChange, Revisions, Source, Submission};
use conclave_core::time::Time;
use conclave_core::turns::Priority;
use conclave_proto::v1::submit_review_request::Source as Sent;
use conclave_proto::v1::{self, SubmitReviewRequest, SubmitReviewResponse};
use conclave_repo::{Remote, check_revision};
use conclave_store::{Accepted, NewReview, RequestKey};
use prost::Message;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use super::unavailable;
use crate::{Gateway, Refusal, intake};

const MAX_KEY_BYTES: usize = 255;
const MAX_TITLE_BYTES: usize = 4 << 10;
const MAX_DESCRIPTION_BYTES: usize = 1 << 20;
const RETRY_AFTER: Duration = Duration::from_secs(10);

impl Gateway {
    pub(super) async fn submit(
        self: Arc<Self>,
        access: Access,
        mut request: SubmitReviewRequest,
    ) -> Result<SubmitReviewResponse, Status> {
        // It is taken out, since a repeat in another lane is still the same request.
        let priority = match v1::Lane::try_from(std::mem::take(&mut request.lane)) {
            Ok(v1::Lane::Interactive) => Priority::Interactive,
            Ok(v1::Lane::Unspecified | v1::Lane::Normal) => Priority::Normal,
            Ok(v1::Lane::Bulk) => Priority::Bulk,
            Err(_) => {
                return Err(invalid("lane must be LANE_INTERACTIVE, LANE_NORMAL or LANE_BULK"));
            }
        };
        let change_key = crate::choices::change_key(&request.change_key)?;
        let (gateway, caller) = (self.clone(), access.clone());
        let review = tokio::task::spawn_blocking(move || gateway.read_request(&caller, request));
        let review = review.await.map_err(|_| {
            Status::internal("the request hit a bug in Conclave: please report it")
        })??;
        self.refuse_if_paused(&review.repository).await?;
        let review = NewReview { priority, ..review };
        let queued = v1::Review {
            id: review.id.0.clone(),
            repository: review.repository.clone(),
            title: review.title.clone(),
            state: v1::State::Queued.into(),
            create_time: Some(conclave_proto::timestamp(Time::now())),
            ..v1::Review::default()
        };
        match self.accept(review, change_key.as_deref()).await.map_err(unavailable)? {
            Accepted::New => Ok(SubmitReviewResponse { review: Some(queued), repeated: false }),
            Accepted::Repeat(id) => {
                let review = self.describe(self.find(&access, &id.0).await?).await?;
                Ok(SubmitReviewResponse { review: Some(review), repeated: true })
            }
            Accepted::KeyTaken => Err(Status::already_exists(
                "that idempotency key was used for another change: choose a new key",
            )),
            Accepted::Backlogged => Err(backlogged(self.config.max_backlog)),
        }
    }

    fn read_request(
        &self,
        access: &Access,
        mut request: SubmitReviewRequest,
    ) -> Result<NewReview, Status> {
        let key = request_key(&mut request)?;
        let limits = &self.config.limits;
        let choices = crate::read_choices(&request, limits)?;
        let SubmitReviewRequest { source, repository, title, description, settings, .. } = request;
        within("title", title.len(), MAX_TITLE_BYTES)?;
        within("description", description.len(), MAX_DESCRIPTION_BYTES)?;
        let settings = settings.map(|file| settings_file(file, SettingsOrigin::Chosen, limits));

        let (url, revisions) = match source
            .ok_or_else(|| invalid("the request needs a patch, a range or a pull_request"))?
        {
            Sent::Patch(mut patch) => {
                let background = intake::admit_background(&std::mem::take(&mut patch.background));
                let repository = permitted(access, repository, None)?;
                let (mut change, warnings) = read_patch(patch, limits)?;
                (change.about.title, change.about.description) = (title, description);
                change.rules.settings = settings.or(change.rules.settings);
                let mut masked = intake::admit(change, &choices)?;
                (masked.warnings, masked.background) = (warnings, background);
                masked.home.repository.clone_from(&repository);
                let submission = Submission { source: Source::Sent(masked.into()), choices };
                return Ok(self.seal(intake::new_id(), repository, key, submission));
            }
            Sent::Range(v1::Range { url, base, head }) => {
                let base = given(base);
                base.iter()
                    .chain([&head])
                    .try_for_each(|name| check_revision(name))
                    .map_err(invalid)?;
                (url, Revisions::Range { base, head })
            }
            Sent::PullRequest(v1::PullRequest { url, number }) if url.is_empty() => {
                let name = permitted(access, repository.clone(), None)?;
                let ([forge], false, 1..) =
                    (self.config.forges.0.as_slice(), name.is_empty(), number)
                else {
                    return Err(invalid(
                        "give the pull request's web address, ending like /pull/12: a number will do only where the server has one forge",
                    ));
                };
                (format!("{}/{name}", forge.web_url()), Revisions::PullRequest { number })
            }
            Sent::PullRequest(v1::PullRequest { url, .. }) => match Mention::parse(&url) {
                Some(Mention { url: Some(url), number, .. }) => {
                    (url, Revisions::PullRequest { number })
                }
                _ => {
                    return Err(invalid(
                        "name the pull request by its web address, such as https://github.com/acme/shop/pull/12",
                    ));
                }
            },
        };
        let remote = Remote::parse(&url).map_err(invalid)?;
        let name = self
            .config
            .forges
            .serving(remote.url())
            .map_or_else(|| remote.repository().into(), |(_, name)| name);
        let repository = permitted(access, repository, Some(&name))?;
        if !self.config.may_fetch(&remote) {
            let cure =
                "the operator has not listed its host in CONCLAVE_GIT_HOSTS; send a patch instead";
            return Err(Status::permission_denied(format!("{remote} cannot be fetched: {cure}")));
        }
        let change =
            RemoteChange { url: remote.url().into(), revisions, title, description, settings };
        let source = Source::Remote(intake::admit_remote(change, &choices)?.into());
        Ok(self.seal(intake::new_id(), repository, key, Submission { source, choices }))
    }
}

/// The hash covers all of the request but the key.
fn request_key(request: &mut SubmitReviewRequest) -> Result<Option<RequestKey>, Status> {
    let Some(key) = given(std::mem::take(&mut request.idempotency_key)) else { return Ok(None) };
    within("idempotency_key", key.len(), MAX_KEY_BYTES)?;
    let hash = |bytes: &[u8]| blake3::hash(bytes).to_hex().to_string();
    Ok(Some(RequestKey { key: hash(key.as_bytes()), hash: hash(&request.encode_to_vec()) }))
}

/// The repository that the review belongs to. For one that is fetched, that is never the caller's word.
pub(super) fn permitted(
    access: &Access,
    named: String,
    fetched: Option<&str>,
) -> Result<String, Status> {
    let named = given(named).map(|name| repository_name(&name)).transpose().map_err(invalid)?;
    let fetched = fetched.map(repository_name).transpose().map_err(invalid)?;
    if let Some((named, fetched)) =
        named.as_ref().zip(fetched.as_ref()).filter(|(named, fetched)| named != fetched)
    {
        return Err(invalid(format!("repository is {named}, but the URL is that of {fetched}")));
    }
    let repository = fetched
        .or(named)
        .or_else(|| access.repositories.only().map(Into::into))
        .unwrap_or_default();
    if !access.repositories.include(&repository) {
        let asked = if repository.is_empty() {
            "the request names no repository: name one, with --repo on the command line".into()
        } else {
            format!("not {repository}")
        };
        return Err(Status::permission_denied(format!(
            "the token covers {}, and {asked}",
            access.repositories
        )));
    }
    Ok(repository)
}

/// With a warning for each file whose content could not be used.
fn read_patch(patch: v1::Patch, limits: &Limits) -> Result<(Change, Vec<String>), Status> {
    let files = diff::parse(&patch.diff, limits)
        .map_err(|error| invalid(format!("patch.diff: {error}")))?;
    drop(patch.diff);
    for text in [
        &patch.author,
        &patch.base_commit,
        &patch.head_commit,
        &patch.base_branch,
        &patch.head_branch,
    ] {
        within("an author, a commit or a branch", text.len(), MAX_TITLE_BYTES)?;
    }
    let document =
        |file: v1::File| Document { text: decode(&file.content).into_owned(), path: file.path };
    let by_path = |sent: Vec<v1::File>| {
        sent.into_iter().map(document).map(|it| (it.path, it.text)).collect::<HashMap<_, _>>()
    };
    let (mut sent_head, mut sent_base) = (by_path(patch.files), by_path(patch.base_files));
    let (mut head, mut base, mut warnings) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for file in &files {
        base.extend(sent_base.remove_entry(file.base_path()));
        match sent_head.remove(&file.path).filter(|text| text.len() <= limits.content_bytes) {
            Some(text) if file.revert(&text).is_some() => {
                drop(head.insert(file.path.clone(), text))
            }
            Some(_) => warnings.push(format!(
                "The content sent for {} does not match the diff, so it was not used.",
                file.path
            )),
            None => head.extend(added_text(file, limits).map(|text| (file.path.clone(), text))),
        }
    }
    let unreadable = given(patch.base_settings_error);
    let settings = patch.base_settings.or_else(|| unreadable.as_ref().map(|_| v1::File::default()));
    let settings = settings.map(|file| settings_file(file, SettingsOrigin::BaseCommit, limits));
    let origin = match patch.head_commit.is_empty() {
        true => SettingsOrigin::WorkingDirectory,
        false => SettingsOrigin::BaseCommit,
    };
    let nested = patch.folder_settings.into_iter().map(|v1::FolderSettings { file, error }| {
        let file = settings_file(file.unwrap_or_default(), origin, limits);
        match paths::is_nested_settings(&file.path) {
            true => Ok(SettingsFile { text: given(error).map_or(file.text, Err), ..file }),
            false => {
                Err(invalid("each of patch.folder_settings needs a path like FOLDER/.conclave.yml"))
            }
        }
    });
    let change = Change {
        about: About {
            author: given(patch.author),
            base: given(patch.base_commit),
            head: given(patch.head_commit),
            base_branch: given(patch.base_branch),
            head_branch: given(patch.head_branch),
            draft: patch.draft,
            ..About::default()
        },
        rules: Rules {
            settings: settings
                .map(|file| SettingsFile { text: unreadable.map_or(file.text, Err), ..file }),
            guidelines: patch.guidelines.into_iter().map(document).collect(),
            attributes: patch.attributes.into_iter().map(document).collect(),
            documents: patch.documents.into_iter().map(document).collect(),
            owners: patch.owners.map(document).filter(is_owners),
            nested: nested.collect::<Result<_, _>>()?,
            ..Rules::default()
        },
        lockfiles: patch.lockfiles.into_iter().collect(),
        origin: None,
        unchanged: sent_head
            .into_iter()
            .filter(|(_, text)| text.len() <= limits.content_bytes)
            .collect(),
        files,
        head,
        base,
    };
    Ok((change, warnings))
}

/// Any other file is one that no forge would read.
fn is_owners(file: &Document) -> bool {
    owners::PLACES.contains(&file.path.as_str()) && file.text.len() <= owners::LARGEST_BYTES
}

fn added_text(file: &FileDiff, limits: &Limits) -> Option<String> {
    let is_new_text = file.status == FileStatus::Added
        && !file.hunks.is_empty()
        && !file.is_symlink()
        && !file.is_submodule();
    is_new_text.then(|| file.apply("")).flatten().filter(|text| text.len() <= limits.content_bytes)
}

fn settings_file(file: v1::File, origin: SettingsOrigin, limits: &Limits) -> SettingsFile {
    let text = match file.content.len() > limits.settings_bytes {
        true => Err(format!(
            "it is over the limit of {} bytes for a settings file",
            limits.settings_bytes
        )),
        false => Ok(decode(&file.content).into_owned()),
    };
    SettingsFile {
        path: given(file.path).unwrap_or_else(|| SETTINGS_FILES[0].into()),
        text,
        origin,
    }
}

fn backlogged(limit: u32) -> Status {
    let seconds = RETRY_AFTER.as_secs();
    let message = format!(
        "the backlog is at its limit of {limit} reviews (CONCLAVE_MAX_BACKLOG): retry in {seconds}s"
    );
    let details = ErrorDetails::with_retry_info(Some(RETRY_AFTER));
    let mut status = Status::with_error_details(Code::ResourceExhausted, message, details);
    // gRPC's own retry policies read this one.
    status.metadata_mut().insert("grpc-retry-pushback-ms", (seconds * 1_000).into());
    status
}

fn within(field: &str, bytes: usize, limit: usize) -> Result<(), Status> {
    if bytes > limit {
        Err(invalid(format!("{field} is over the limit of {limit} bytes")))
    } else {
        Ok(())
    }
}

fn given(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

/// The message travels in a header, which proxies keep small, and may quote the request.
pub(super) fn invalid(message: impl AsRef<str>) -> Status {
    let message = conclave_checks::mask_text(message.as_ref());
    Status::invalid_argument(&message[..message.floor_char_boundary(2_000)])
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        invalid(refusal.0)
    }
}
