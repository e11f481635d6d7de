//! Which endpoint, settings and credentials are each model's.

use std::time::Duration;

use anyhow::{anyhow, bail};
use conclave_core::routing::Routing;
use conclave_model::{CredentialCommand, ModelSettings, Price};
use secrecy::ExposeSecret;

use super::sources::Sources;
use super::{Operator, context_size, lists, units};

const CREDENTIALS: [&str; 3] = ["api_key", "api_key_file", "credential_command"];

/// Where a model is, and whose credentials may go there.
struct Seat<'a> {
    base_url: Option<String>,
    /// Its table, unless `--base-url` has moved it from the endpoint that the table is about.
    own: Option<&'a Sources>,
    /// It is at the endpoint that the settings outside the tables are about.
    is_home: bool,
}

impl Operator {
    /// The model that the settings outside the tables were written for. `--model` takes them
    /// over, unless the settings already have a place for the model that it names.
    fn owner(&self) -> anyhow::Result<String> {
        let main = self.sources.text("model").unwrap_or_default();
        let Some(usual) =
            self.sources.model_before_flag().filter(|_| !self.sources.is_flag("base_url"))
        else {
            return Ok(main);
        };
        let Routing { passes, trivial } = self.written_routing()?;
        let mut placed: Vec<String> = passes.into_values().chain(trivial).collect();
        placed.extend(self.sources.model_names().cloned());
        for sources in self
            .sources
            .model_names()
            .filter_map(|it| self.sources.model(it))
            .chain([&self.sources])
        {
            placed.extend(sources.fallback_models()?.into_iter().flatten());
        }
        Ok(if placed.contains(&main) { usual.into() } else { main })
    }

    fn seat(&self, name: &str) -> anyhow::Result<Seat<'_>> {
        let (owner, shared_url) = (self.owner()?, self.sources.text("base_url"));
        let url_of = |name| self.sources.model(name).and_then(|own| own.text("base_url"));
        let is_same = |one: &Option<String>, other: &Option<String>| {
            let [one, other] = [one, other].map(|url| Some(url.as_ref()?.trim_end_matches('/')));
            one == other
        };
        let (own, own_url) = (self.sources.model(name), url_of(name));
        if self.sources.is_flag("base_url") && self.is_main(name) {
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

    pub(super) fn settings_of(&self, name: &str) -> anyhow::Result<ModelSettings> {
        let (usual, seat, none) = (ModelSettings::new(name), self.seat(name)?, Sources::default());
        let is_owner = name == self.owner()?;
        let of = |key| self.nearest(name, key);
        // A size and a price are one model's, so no other inherits them.
        let own_of = |key| match is_owner || (self.is_main(name) && self.sources.is_flag(key)) {
            true => of(key),
            false => self.sources.model(name).unwrap_or(&none),
        };
        let at_endpoint = |key| {
            let own = seat.own.and_then(|own| own.text(key));
            own.or_else(|| self.sources.text(key).filter(|_| seat.is_home))
        };
        Ok(ModelSettings {
            base_url: seat.base_url.clone(),
            context_tokens: own_of("context_tokens").parsed("context_tokens", context_size)?,
            price: own_of("price").price()?,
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
            let mut allowed = own.into_iter().chain(is_home.then_some(&self.sources));
            allowed.find(|sources| keys.iter().any(|key| sources.origin(key).is_some()))
        };
        let mut settings = ModelSettings {
            anthropic_api_key: self.sources.secret("anthropic_api_key")?,
            openai_api_key: self.sources.secret("openai_api_key")?,
            ..self.settings_of(name)?
        };
        if let Some(sources) = giver(&CREDENTIALS) {
            settings.api_key = sources.secret("api_key")?;
            settings.credential_command = match std::ptr::eq(sources, &self.sources) {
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
        let timeout = self.sources.credential_timeout()?.unwrap_or(Duration::from_secs(30));
        let command = lists::words(&text).and_then(|words| CredentialCommand::new(words, timeout));
        command.map(Some).map_err(|why| anyhow!("{origin} cannot be used: {why}"))
    }
}

/// The cure alone, since the model's own error names a variable, and this may be a table's key.
pub(super) fn price(text: &str) -> Result<Price, String> {
    text.parse::<Price>().map_err(|it| it.problem.rsplit(": ").next().unwrap_or_default().into())
}
