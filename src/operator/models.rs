//! The models in use, and which endpoint and credentials are each one's.

use std::time::Duration;

use anyhow::{anyhow, bail};
use conclave_core::routing::Routing;
use conclave_gateway::Audience;
use conclave_model::{BreakerPolicy, CredentialCommand, Model, ModelInfo, ModelSettings, Roster};
use secrecy::ExposeSecret;

use super::sources::Sources;
use super::tables::model_name;
use super::{Operator, context_size, lists, units};

const CREDENTIALS: [&str; 3] = ["api_key", "api_key_file", "credential_command"];

/// What is known of a model without its keys.
#[derive(Clone, Debug)]
pub(crate) struct ModelInUse {
    pub info: ModelInfo,
    pub rpm: Option<u32>,
    pub tpm: Option<u32>,
}

/// Where a model is, and whose credentials may go there.
struct Seat<'a> {
    base_url: Option<String>,
    /// Its table, unless `--base-url` has moved it from the endpoint that the table is about.
    own: Option<&'a Sources>,
    /// It is at the endpoint that the settings outside the tables are about.
    is_home: bool,
}

impl Operator {
    /// Every model that a job may go to, the main one first. It opens no key.
    pub(crate) fn models(&self) -> anyhow::Result<Vec<ModelInUse>> {
        // A mistake in a table that is not in use today stops the role too.
        self.0.model_names().try_for_each(|name| self.in_use(name).map(drop))?;
        self.names()?.iter().map(|name| self.in_use(name)).collect()
    }

    /// The main model, which leads to the others by `Model::chain`.
    pub(crate) fn model(&self) -> anyhow::Result<Option<Model>> {
        let models = self.each_model()?;
        let Some(main) = models.first().cloned() else { return Ok(None) };
        let usual = BreakerPolicy::default();
        let policy = BreakerPolicy {
            failures: self.0.parsed("breaker_failures", units::count)?.unwrap_or(usual.failures),
            pause: self.span("breaker_pause", usual.pause)?,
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
        let shared = if models.is_empty() { None } else { self.command(&self.0)? };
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

    /// The main model's, without its keys, which planning has no use for.
    pub(crate) fn model_settings(&self) -> anyhow::Result<Option<ModelSettings>> {
        self.context_tokens()?;
        self.0.text("model").map(|name| self.settings_of(&name)).transpose()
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
        Ok(if self.0.is_flag("model") { Routing::default() } else { self.written_routing()? })
    }

    fn written_routing(&self) -> anyhow::Result<Routing> {
        Ok(Routing {
            passes: self.0.parsed("pass_models", lists::pass_models)?.unwrap_or_default(),
            trivial: self.0.parsed("trivial_model", model_name)?,
        })
    }

    /// A fallback's own fallbacks are not followed.
    pub(crate) fn fallbacks(&self, name: &str) -> anyhow::Result<Vec<String>> {
        let listed =
            self.nearest(name, "fallback_models").parsed("fallback_models", lists::models)?;
        let names = listed.into_iter().flatten().filter(|it| it != name);
        Ok(if self.0.is_flag("model") { Vec::new() } else { distinct(names) })
    }

    fn names(&self) -> anyhow::Result<Vec<String>> {
        let Some(main) = self.model_settings()? else {
            let needy = ["pass_models", "trivial_model", "fallback_models"];
            if let Some(origin) = needy.iter().find_map(|key| self.0.origin(key)) {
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
        let rate = |key| self.nearest(name, key).parsed(key, units::count);
        Ok(ModelInUse {
            info: self.settings_of(name)?.info()?,
            rpm: rate("rpm")?,
            tpm: rate("tpm")?,
        })
    }

    /// A model's table beats the settings outside it, but no flag.
    fn nearest(&self, name: &str, key: &str) -> &Sources {
        let is_overruled = self.0.is_flag(key) && self.is_main(name);
        self.0
            .model(name)
            .filter(|own| own.origin(key).is_some() && !is_overruled)
            .unwrap_or(&self.0)
    }

    fn is_main(&self, name: &str) -> bool {
        self.0.text("model").is_some_and(|main| main == name)
    }

    /// The model that the settings outside the tables were written for. `--model` takes them
    /// over, unless the settings already have a place for the model that it names.
    fn owner(&self) -> anyhow::Result<String> {
        let main = self.0.text("model").unwrap_or_default();
        let Some(usual) = self.0.model_before_flag().filter(|_| !self.0.is_flag("base_url")) else {
            return Ok(main);
        };
        let Routing { passes, trivial } = self.written_routing()?;
        let mut placed: Vec<String> = passes.into_values().chain(trivial).collect();
        placed.extend(self.0.model_names().cloned());
        for sources in self.0.model_names().filter_map(|it| self.0.model(it)).chain([&self.0]) {
            placed.extend(sources.parsed("fallback_models", lists::models)?.into_iter().flatten());
        }
        Ok(if placed.contains(&main) { usual.into() } else { main })
    }

    fn seat(&self, name: &str) -> anyhow::Result<Seat<'_>> {
        let (owner, shared_url) = (self.owner()?, self.0.text("base_url"));
        let url_of = |name| self.0.model(name).and_then(|own| own.text("base_url"));
        let is_same = |one: &Option<String>, other: &Option<String>| {
            let [one, other] = [one, other].map(|url| Some(url.as_ref()?.trim_end_matches('/')));
            one == other
        };
        let (own, own_url) = (self.0.model(name), url_of(name));
        if self.0.is_flag("base_url") && self.is_main(name) {
            let own = own.filter(|_| is_same(&own_url, &shared_url));
            return Ok(Seat { base_url: shared_url, own, is_home: true });
        }
        let is_kin = name.split('/').next() == owner.split('/').next();
        let inherits = is_kin && own_url.is_none() && shared_url.is_some();
        let key = own.and_then(|own| CREDENTIALS.iter().find_map(|key| own.origin(key)));
        if let Some(key) = key.filter(|_| inherits && name != owner) {
            bail!("{key} could be for CONCLAVE_BASE_URL or for the provider: add a base_url to it");
        }
        let base_url = if inherits { shared_url.clone() } else { own_url };
        let home = shared_url.or_else(|| url_of(&owner));
        let is_home = is_same(&base_url, &home) && (is_kin || home.is_some());
        Ok(Seat { base_url, own, is_home })
    }

    fn settings_of(&self, name: &str) -> anyhow::Result<ModelSettings> {
        let (usual, seat, none) = (ModelSettings::new(name), self.seat(name)?, Sources::default());
        let is_owner = name == self.owner()?;
        let of = |key| self.nearest(name, key);
        // A size and a price are one model's, so no other inherits them.
        let own_of = |key| match is_owner || (self.is_main(name) && self.0.is_flag(key)) {
            true => of(key),
            false => self.0.model(name).unwrap_or(&none),
        };
        let at_endpoint = |key| {
            let own = seat.own.and_then(|own| own.text(key));
            own.or_else(|| self.0.text(key).filter(|_| seat.is_home))
        };
        Ok(ModelSettings {
            base_url: seat.base_url.clone(),
            context_tokens: own_of("context_tokens").parsed("context_tokens", context_size)?,
            price: own_of("price").parsed("price", str::parse)?,
            timeout: of("model_timeout")
                .parsed("model_timeout", units::span)?
                .unwrap_or(usual.timeout),
            first_backoff: self.span("retry_backoff", usual.first_backoff)?,
            tools: of("tools").parsed("tools", units::switch)?.unwrap_or(usual.tools),
            anthropic_version: at_endpoint("anthropic_version"),
            key_header: at_endpoint("key_header"),
            is_in_table: !is_owner || seat.own.is_some_and(|own| own.origin("base_url").is_some()),
            ..usual
        })
    }

    /// `shared` is the credential command from outside the tables.
    pub(super) fn with_credentials(
        &self,
        name: &str,
        shared: Option<&CredentialCommand>,
    ) -> anyhow::Result<ModelSettings> {
        let Seat { own, is_home, .. } = self.seat(name)?;
        let giver = |keys: &[&str]| {
            let mut allowed = own.into_iter().chain(is_home.then_some(&self.0));
            allowed.find(|sources| keys.iter().any(|key| sources.origin(key).is_some()))
        };
        let mut settings = ModelSettings {
            anthropic_api_key: self.0.secret("anthropic_api_key")?,
            openai_api_key: self.0.secret("openai_api_key")?,
            ..self.settings_of(name)?
        };
        if let Some(sources) = giver(&CREDENTIALS) {
            settings.api_key = sources.secret("api_key")?;
            settings.credential_command = match std::ptr::eq(sources, &self.0) {
                true => shared.cloned(),
                false => self.command(sources)?,
            };
        }
        if let Some(sources) = giver(&["headers", "headers_file"])
            && let Some(text) = sources.secret("headers")?
        {
            let origin = sources.origin("headers").or(sources.origin("headers_file"));
            settings.headers = lists::headers(text.expose_secret())
                .map_err(|why| anyhow!("{} cannot be used: {why}", origin.unwrap_or_default()))?;
        }
        Ok(settings)
    }

    /// No error quotes it, since an argument may be a secret.
    pub(super) fn command(&self, sources: &Sources) -> anyhow::Result<Option<CredentialCommand>> {
        let key = "credential_command";
        let Some((text, origin)) = sources.text(key).zip(sources.origin(key)) else {
            return Ok(None);
        };
        if let Some(other) = sources.origin("api_key").or(sources.origin("api_key_file")) {
            bail!("both {other} and {origin} are set: keep one");
        }
        let timeout = self.span("credential_timeout", Duration::from_secs(30))?;
        let command = lists::words(&text).and_then(|words| CredentialCommand::new(words, timeout));
        command.map(Some).map_err(|why| anyhow!("{origin} cannot be used: {why}"))
    }
}

fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}
