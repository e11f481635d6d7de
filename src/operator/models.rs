//! The models in use: the main one, those of the passes and of trivial changes, and their fallbacks.

use anyhow::{anyhow, bail};
use conclave_core::routing::Routing;
use conclave_gateway::Audience;
use conclave_model::{BreakerPolicy, Model, ModelInfo, ModelSettings, Roster};

use super::Operator;
use super::sources::Sources;

/// What is known of a model without its keys.
#[derive(Clone, Debug)]
pub(crate) struct ModelInUse {
    pub info: ModelInfo,
    pub rpm: Option<u32>,
    pub tpm: Option<u32>,
}

impl Operator {
    /// Every model that a job may go to, the main one first. It opens no key.
    pub(crate) fn models(&self) -> anyhow::Result<Vec<ModelInUse>> {
        // A mistake in a table that is not in use today stops the role too.
        self.sources.model_names().try_for_each(|name| self.in_use(name).map(drop))?;
        self.model_names()?.iter().map(|name| self.in_use(name)).collect()
    }

    /// The main model, which leads to the others by `Model::chain`.
    pub(crate) fn model(&self) -> anyhow::Result<Option<Model>> {
        let models = self.each_model()?;
        let Some(main) = models.first().cloned() else { return Ok(None) };
        let usual = BreakerPolicy::default();
        let policy = BreakerPolicy {
            failures: self.sources.breaker_failures()?.unwrap_or(usual.failures),
            pause: self.sources.breaker_pause()?.unwrap_or(usual.pause),
        };
        let mut members = Vec::new();
        for model in models {
            let fallbacks = self.fallbacks(&model.info().name)?;
            members.push((model, fallbacks));
        }
        Ok(Some(main.leading(Roster::new(self.routing()?, members, policy))))
    }

    /// Each by itself, with no fallback, in the order of [`Self::models`].
    pub(crate) fn each_model(&self) -> anyhow::Result<Vec<Model>> {
        let models = self.models()?;
        let shared = if models.is_empty() { None } else { self.command(&self.sources)? };
        let connect = |model: &ModelInUse| {
            let settings = self.with_credentials(&model.info.name, shared.as_ref())?;
            let (name, is_in_table) = (settings.model.clone(), settings.is_in_table);
            Model::new(settings).map_err(|error| match is_in_table {
                true => anyhow!("[models.{name:?}]: {}", error.for_table()),
                false => error.into(),
            })
        };
        models.iter().map(connect).collect()
    }

    /// With its credentials.
    pub(crate) fn settings_to_call(&self, name: &str) -> anyhow::Result<ModelSettings> {
        self.with_credentials(name, self.command(&self.sources)?.as_ref())
    }

    /// The main model's, without its keys, which planning has no use for.
    pub(crate) fn model_settings(&self) -> anyhow::Result<Option<ModelSettings>> {
        self.context_tokens()?;
        self.sources.text("model").map(|name| self.settings_of(&name)).transpose()
    }

    pub(crate) fn audience(&self) -> anyhow::Result<Option<Audience>> {
        let Some(ModelInUse { info, .. }) = self.models()?.into_iter().next() else {
            return Ok(None);
        };
        let (model, routing) = (Some(info.name), self.routing()?);
        Ok(Some(Audience { model, context_tokens: info.context_tokens, routing }))
    }

    /// `--model` is for everything.
    pub(crate) fn routing(&self) -> anyhow::Result<Routing> {
        Ok(if self.sources.is_flag("model") { Routing::default() } else { self.written_routing()? })
    }

    pub(super) fn written_routing(&self) -> anyhow::Result<Routing> {
        Ok(Routing {
            passes: self.sources.pass_models()?.unwrap_or_default(),
            trivial: self.sources.trivial_model()?,
        })
    }

    /// A fallback's own fallbacks are not followed.
    pub(crate) fn fallbacks(&self, name: &str) -> anyhow::Result<Vec<String>> {
        let listed = self.nearest(name, "fallback_models").fallback_models()?;
        let names = listed.into_iter().flatten().filter(|it| it != name);
        Ok(if self.sources.is_flag("model") { Vec::new() } else { distinct(names) })
    }

    pub(crate) fn model_names(&self) -> anyhow::Result<Vec<String>> {
        let Some(main) = self.model_settings()? else {
            let needy = ["pass_models", "trivial_model", "fallback_models"];
            if let Some(origin) = needy.iter().find_map(|key| self.sources.origin(key)) {
                bail!("{origin} needs a main model beside it: set CONCLAVE_MODEL");
            }
            return Ok(Vec::new());
        };
        let Routing { passes, trivial } = self.routing()?;
        let mut names = vec![main.info()?.name];
        names.extend(passes.into_values().chain(trivial));
        for first in names.clone() {
            names.extend(self.fallbacks(&first)?);
        }
        Ok(distinct(names.into_iter()))
    }

    fn in_use(&self, name: &str) -> anyhow::Result<ModelInUse> {
        self.fallbacks(name)?;
        Ok(ModelInUse {
            info: self.settings_of(name)?.info()?,
            rpm: self.nearest(name, "rpm").rpm()?,
            tpm: self.nearest(name, "tpm").tpm()?,
        })
    }

    /// A model's table beats the settings outside it, but no flag.
    pub(super) fn nearest(&self, name: &str, key: &str) -> &Sources {
        let is_overruled = self.sources.is_flag(key) && self.is_main(name);
        self.sources
            .model(name)
            .filter(|own| own.origin(key).is_some() && !is_overruled)
            .unwrap_or(&self.sources)
    }

    pub(super) fn is_main(&self, name: &str) -> bool {
        self.sources.text("model").is_some_and(|main| main == name)
    }
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}
