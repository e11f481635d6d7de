//! A folder of exchanges with one model, from which a run can be repeated without that model.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use conclave_core::job::Usage;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::OwnedMutexGuard;

use crate::exchange::{Answer, ModelError, Request, Trouble};
use crate::settings::{ModelInfo, SetupError};

const MODEL_FILE: &str = "model.json";

pub(crate) struct Recording {
    pub info: ModelInfo,
    pub has_tools: bool,
    folder: PathBuf,
    /// Why nothing may be recorded here.
    refusal: Option<String>,
    /// Equal requests take turns, so that a run sees the one answer that its replay will.
    turns: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<()>>>>,
}

/// The sole right to one exchange's file.
pub(crate) struct Slot {
    path: PathBuf,
    _turn: OwnedMutexGuard<()>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct ModelFile {
    #[serde(flatten)]
    info: ModelInfo,
    tools: bool,
}

#[derive(Serialize, Deserialize)]
struct ExchangeFile {
    pass: String,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Answer(Answer),
    Error(ModelError),
}

impl Recording {
    pub(crate) fn begin(folder: PathBuf, info: ModelInfo, tools: bool) -> Self {
        let model = ModelFile { info, tools };
        let path = folder.join(MODEL_FILE);
        let problem = match read::<ModelFile>(&path) {
            Ok(recorded) if recorded == model => None,
            Ok(recorded) if recorded.info.name != model.info.name => {
                Some(format!("it was recorded with {}", recorded.info.name))
            }
            Ok(_) => {
                Some("it was recorded with another context size, price or tools setting".into())
            }
            Err(error) if error.kind() == ErrorKind::NotFound => std::fs::create_dir_all(&folder)
                .and_then(|()| write(&path, &model))
                .err()
                .map(|error| error.to_string()),
            Err(error) => Some(format!("{MODEL_FILE} cannot be read ({error})")),
        };
        let refusal = problem.map(|problem| {
            let (name, folder) = (&model.info.name, folder.display());
            format!("cannot record {name} into {folder}: {problem}. Name another folder")
        });
        Self { refusal, ..Self::new(folder, model) }
    }

    pub(crate) fn open(folder: PathBuf) -> Result<Self, SetupError> {
        let model = read(&folder.join(MODEL_FILE)).map_err(|error| {
            let problem = format!(
                "names {}, which holds no recording ({MODEL_FILE}: {error}): make one with --record",
                folder.display()
            );
            SetupError::new("--replay", problem)
        })?;
        Ok(Self::new(folder, model))
    }

    pub(crate) async fn claim(&self, request: &Request<'_>) -> Result<Slot, ModelError> {
        if let Some(refusal) = &self.refusal {
            return Err(permanent(refusal.clone()));
        }
        let path = self.path(request);
        let turn = {
            let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(turns.entry(path.clone()).or_default())
        };
        Ok(Slot { path, _turn: turn.lock_owned().await })
    }

    pub(crate) async fn replay(&self, request: &Request<'_>) -> Result<Answer, ModelError> {
        let path = self.path(request);
        match read_outcome(&path).await {
            Ok(Outcome::Answer(answer)) => Ok(answer),
            // No wait would lift a recorded limit.
            Ok(Outcome::Error(error @ ModelError { trouble: Trouble::RateLimited(_), .. })) => {
                Err(ModelError { trouble: Trouble::Permanent, ..error })
            }
            Ok(Outcome::Error(error)) => Err(error),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(permanent(format!(
                "the recording in {} has no answer to this request of the pass {}. The prompts \
                 have changed: record again",
                self.folder.display(),
                request.pass
            ))),
            Err(error) => {
                Err(permanent(format!("cannot read {} ({error}): record again", path.display())))
            }
        }
    }

    fn new(folder: PathBuf, ModelFile { info, tools }: ModelFile) -> Self {
        Self { info, has_tools: tools, folder, refusal: None, turns: Mutex::default() }
    }

    fn path(&self, request: &Request<'_>) -> PathBuf {
        let Request { pass, system, shared, own, turns, schema, tools, must_answer, .. } = *request;
        let key = json!([pass, system, shared, own, turns, schema, tools, must_answer]);
        let hash = blake3::hash(key.to_string().as_bytes()).to_hex();
        self.folder.join(format!("{}.json", &hash[..32]))
    }
}

impl Slot {
    /// After an error, or where the file is damaged, the model is asked again.
    pub(crate) async fn answer(&self) -> Option<Answer> {
        match read_outcome(&self.path).await {
            Ok(Outcome::Answer(answer)) => Some(answer),
            Ok(Outcome::Error(_)) | Err(_) => None,
        }
    }

    /// Hands `outcome` back once it is on disk.
    pub(crate) async fn keep(
        self,
        pass: &str,
        outcome: Result<Answer, ModelError>,
    ) -> Result<Answer, ModelError> {
        let file = ExchangeFile {
            pass: pass.to_owned(),
            outcome: outcome.clone().map_or_else(Outcome::Error, Outcome::Answer),
        };
        let path = self.path.clone();
        let Err(error) = off_thread(move || write(&path, &file)).await else { return outcome };
        let path = self.path.display();
        Err(ModelError {
            usage: outcome.map_or_else(|error| error.usage, |answer| answer.usage),
            ..permanent(format!("cannot write {path} ({error}): mend that and record again"))
        })
    }
}

fn permanent(message: String) -> ModelError {
    ModelError { trouble: Trouble::Permanent, message, usage: Usage::default() }
}

async fn read_outcome(path: &Path) -> io::Result<Outcome> {
    let path = path.to_owned();
    Ok(off_thread(move || read::<ExchangeFile>(&path)).await?.outcome)
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

fn read<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

/// By a rename, so that a run which is cut short leaves no half of a file.
fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let draft = path.with_extension(format!("{}.part", std::process::id()));
    let mut file = std::fs::File::create(&draft)?;
    file.write_all((serde_json::to_string_pretty(value)? + "\n").as_bytes())?;
    std::fs::rename(draft, path)
}
