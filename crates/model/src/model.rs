//! The model as the rest of the program sees it: ask, and get an answer or a reason.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use conclave_core::routing::Routing;

use crate::chain::{Candidate, Roster, Watch};
use crate::client::Client;
use crate::exchange::{Answer, ModelError, Request};
use crate::recording::Recording;
use crate::settings::{ModelInfo, ModelSettings, SetupError};
use crate::steward::Steward;

/// Clones share their connections, their rate-limit pause and what they learn about the server.
#[derive(Clone)]
pub struct Model(Arc<Source>);

enum Source {
    Server(Box<Client>),
    Recorder(Model, Recording),
    Replay(Recording),
    Stewarded(Model, Arc<dyn Steward>),
    Leading(Model, Roster),
    Watched(Model, Arc<Watch>),
}

impl Model {
    pub fn new(settings: ModelSettings) -> Result<Self, SetupError> {
        Ok(Self(Arc::new(Source::Server(Box::new(Client::new(settings)?)))))
    }

    /// Keeps every exchange in `folder`, and reuses the answers that are there. If the folder
    /// cannot be written or is another model's, every call fails and says so.
    pub fn recording(self, folder: PathBuf) -> Self {
        let recording = Recording::begin(folder, self.info().clone(), self.has_tools());
        Self(Arc::new(Source::Recorder(self, recording)))
    }

    /// Answers from a recording alone.
    pub fn replaying(folder: PathBuf) -> Result<Self, SetupError> {
        Ok(Self(Arc::new(Source::Replay(Recording::open(folder)?))))
    }

    /// The steward that is added last is asked first.
    pub fn stewarded(self, steward: Arc<dyn Steward>) -> Self {
        Self(Arc::new(Source::Stewarded(self, steward)))
    }

    /// Asked directly, it is still this model alone. [`Self::chain`] leads to the others.
    pub fn leading(self, roster: Roster) -> Self {
        Self(Arc::new(Source::Leading(self, roster)))
    }

    pub(crate) fn watched(self, watch: Arc<Watch>) -> Self {
        Self(Arc::new(Source::Watched(self, watch)))
    }

    /// The model for a job and then its fallbacks, each under this one's stewards. Never empty.
    pub fn chain(&self, pass: &str, is_trivial: bool) -> Vec<Candidate> {
        let mut chain = Vec::new();
        match &*self.0 {
            Source::Leading(main, roster) => {
                let first = roster.routing.model_for(pass, is_trivial);
                chain = roster.chain(first.unwrap_or(&main.info().name));
            }
            Source::Stewarded(inner, steward) => {
                chain = inner.chain(pass, is_trivial);
                for candidate in &mut chain {
                    candidate.model = candidate.model.clone().stewarded(steward.clone());
                }
            }
            _ => {}
        }
        if chain.is_empty() { vec![Candidate::alone(self.clone())] } else { chain }
    }

    pub fn routing(&self) -> Routing {
        self.roster().map(|roster| roster.routing.clone()).unwrap_or_default()
    }

    /// Each model's name, and whether its breaker is open.
    pub fn breakers(&self) -> Vec<(String, bool)> {
        self.roster().map(Roster::breakers).unwrap_or_default()
    }

    fn roster(&self) -> Option<&Roster> {
        match &*self.0 {
            Source::Leading(_, roster) => Some(roster),
            Source::Stewarded(inner, _) => inner.roster(),
            _ => None,
        }
    }

    pub fn info(&self) -> &ModelInfo {
        match &*self.0 {
            Source::Server(client) => &client.info,
            Source::Recorder(_, recording) | Source::Replay(recording) => &recording.info,
            Source::Stewarded(inner, _) | Source::Leading(inner, _) | Source::Watched(inner, _) => {
                inner.info()
            }
        }
    }

    /// False once the server has refused tools, or if the operator turned them off. A recording
    /// keeps to its first answer, or its prompts would depend on when the refusal came.
    pub fn has_tools(&self) -> bool {
        match &*self.0 {
            Source::Server(client) => client.has_tools(),
            Source::Recorder(_, recording) | Source::Replay(recording) => recording.has_tools,
            Source::Stewarded(inner, _) | Source::Leading(inner, _) | Source::Watched(inner, _) => {
                inner.has_tools()
            }
        }
    }

    /// The most that its stewards let one call take, where that is less than its context.
    pub fn token_limit(&self) -> Option<usize> {
        let limit = match &*self.0 {
            // A recording's prompts must not depend on a limit that its replay lacks.
            Source::Server(_) | Source::Recorder(..) | Source::Replay(_) => None,
            Source::Leading(inner, _) | Source::Watched(inner, _) => inner.token_limit(),
            Source::Stewarded(inner, steward) => {
                steward.token_limit(self.info()).into_iter().chain(inner.token_limit()).min()
            }
        };
        limit.filter(|limit| *limit < self.info().context_tokens)
    }

    /// Tries again where that can help. Dropping the future closes the connection.
    pub async fn ask(&self, request: Request<'_>) -> Result<Answer, ModelError> {
        let (mut model, mut recordings, mut stewards) = (self, Vec::new(), Vec::new());
        let mut watch: Option<&Watch> = None;
        let mut outcome = loop {
            match &*model.0 {
                Source::Server(client) => {
                    let outcome = client.ask(request, &stewards).await;
                    if let Some(watch) = watch {
                        watch.note(outcome.as_ref().err().map(|(_, blame)| *blame));
                    }
                    break outcome.map_err(|(error, _)| error);
                }
                Source::Leading(inner, _) => model = inner,
                Source::Watched(inner, watcher) => {
                    watch = Some(watcher);
                    model = inner;
                }
                Source::Stewarded(inner, steward) => {
                    stewards.push(steward);
                    model = inner;
                }
                Source::Replay(recording) => break recording.replay(&request).await,
                Source::Recorder(inner, recording) => {
                    let slot = recording.claim(&request).await?;
                    if let Some(answer) = slot.answer().await {
                        break Ok(answer);
                    }
                    recordings.push(slot);
                    model = inner;
                }
            }
        };
        for slot in recordings {
            outcome = slot.keep(request.pass, outcome).await;
        }
        outcome
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.info().name).finish()
    }
}
