//! The settings of the roles, and of their clients.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use conclave_aggregator::AggregatorConfig;
use conclave_core::attempt::AttemptPolicy;
use conclave_forge::Forges;
use conclave_gateway::{Audience, GatewayConfig, Osv};
use conclave_queue::NatsSettings;
use conclave_repo::{Cache, Mirrors};
use conclave_store::Store;
use secrecy::{ExposeSecret, SecretString};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

use super::{Operator, units};

/// Shorter, and an ordinary hiccup would look like a dead worker.
const MIN_LEASE: Duration = Duration::from_millis(100);

impl Operator {
    pub(crate) fn gateway(
        &self,
        audience: Option<Audience>,
        forges: Forges,
    ) -> anyhow::Result<GatewayConfig> {
        let AttemptPolicy { lease, max_attempts, .. } = self.attempts()?;
        let budget = self.sources.parsed("mirror_budget", units::disk)?.unwrap_or(10 << 30);
        let home = self.home().unwrap_or_else(|_| std::env::temp_dir().join("conclave"));
        Ok(GatewayConfig {
            audience,
            estimator: crate::dry_run::estimator(self),
            osv: self.sources.parsed("osv_url", Osv::new)?,
            lease,
            max_attempts,
            deadline: self.span("review_deadline", Duration::from_hours(2))?,
            max_backlog: self.sources.parsed("max_backlog", units::count)?.unwrap_or(10_000),
            limits: self.limits()?,
            hosts: self.sources.parsed("git_hosts", str::parse)?.unwrap_or_default(),
            mirrors: Mirrors::new(home.join("mirrors"), budget),
            cache: self.cache()?,
            catalog: self.catalog()?,
            forges,
            terms: self.terms()?,
            policy: self.policy()?,
            filters: self.filters()?,
            command_bots: self.list("command_bots"),
            settle: self.span("push_settle", Duration::from_secs(3))?,
            catch_up: self.span("catch_up", Duration::from_mins(30))?,
        })
    }

    fn cache(&self) -> anyhow::Result<Cache> {
        let is_on = self.sources.parsed("cache", units::switch)?.unwrap_or(true);
        let home = self.home().ok().filter(|_| is_on);
        Ok(home.map_or_else(Cache::off, |home| Cache::in_folder(home.join("outlines"))))
    }

    pub(crate) fn aggregator(&self, forges: Forges) -> anyhow::Result<AggregatorConfig> {
        Ok(AggregatorConfig {
            attempts: self.attempts()?,
            window: self.sources.parsed("queue_window", units::count)?.unwrap_or(256),
            retention: self.span("retention", Duration::from_hours(30 * 24))?,
            forges,
            mode: self.terms()?.mode,
            policy: self.policy()?,
            budgets: self.budgets()?,
        })
    }

    fn attempts(&self) -> anyhow::Result<AttemptPolicy> {
        let lease = self.sources.parsed("job_lease", |text| match units::span(text)? {
            lease if (MIN_LEASE..=Duration::from_hours(24)).contains(&lease) => Ok(lease),
            _ => Err("expected a time from 100ms to 24h"),
        });
        Ok(AttemptPolicy {
            lease: lease?.unwrap_or(Duration::from_secs(30)),
            max_attempts: self.sources.parsed("max_attempts", units::count)?.unwrap_or(4),
            // It carries on where the model client's own two pauses left off.
            backoff: self.span("retry_backoff", Duration::from_millis(500))? * 4,
            waits_out_limits: true,
        })
    }

    /// It fits the 30 seconds that Kubernetes allows by default.
    pub(crate) fn drain(&self) -> anyhow::Result<Duration> {
        self.span("drain_timeout", Duration::from_secs(25))
    }

    pub(crate) fn address(&self, key: &str) -> anyhow::Result<Option<SocketAddr>> {
        let first = |text: &str| text.to_socket_addrs().ok().and_then(|mut all| all.next());
        self.sources.parsed(key, |text| {
            first(text).ok_or("expected an address and a port, such as 127.0.0.1:8080")
        })
    }

    /// Not yet connected or migrated.
    pub(crate) fn postgres(&self) -> anyhow::Result<Option<Store>> {
        let Some(url) = self.database_url()? else { return Ok(None) };
        let cure = "CONCLAVE_DATABASE_URL must be like postgres://USER:PASSWORD@HOST:5432/DATABASE";
        if !["postgres://", "postgresql://"]
            .iter()
            .any(|scheme| url.expose_secret().starts_with(scheme))
        {
            bail!(cure);
        }
        let connections =
            self.sources.parsed("database_connections", units::count::<u16>)?.unwrap_or(8);
        Ok(Some(Store::postgres(url.expose_secret(), connections.into()).context(cure)?))
    }

    pub(crate) fn database_url(&self) -> anyhow::Result<Option<SecretString>> {
        self.sources.secret("database_url")
    }

    pub(crate) fn has_nats(&self) -> bool {
        self.sources.origin("nats_url").or(self.sources.origin("nats_url_file")).is_some()
    }

    pub(crate) fn nats(&self) -> anyhow::Result<NatsSettings> {
        let path = |key| self.sources.text(key).map(PathBuf::from);
        Ok(NatsSettings {
            url: self
                .sources
                .secret("nats_url")?
                .context("set CONCLAVE_NATS_URL to the fleet's NATS, or run `conclave serve`")?,
            credentials: self.sources.secret("nats_credentials")?,
            ca: path("nats_ca"),
            certificate: path("nats_cert"),
            key: path("nats_key"),
            replicas: self.sources.parsed("nats_replicas", units::count)?,
        })
    }

    pub(crate) fn tls_identity(&self) -> anyhow::Result<Option<Identity>> {
        match (
            self.sources.parsed("tls_cert", |path| std::fs::read(path))?,
            self.sources.parsed("tls_key", |path| std::fs::read(path))?,
        ) {
            (Some(certificate), Some(key)) => Ok(Some(Identity::from_pem(certificate, key))),
            (None, None) => Ok(None),
            _ => bail!("TLS needs both CONCLAVE_TLS_CERT and CONCLAVE_TLS_KEY"),
        }
    }

    /// Where a client sends its calls, if that is set.
    pub(crate) fn server(&self) -> anyhow::Result<Option<Endpoint>> {
        let endpoint = self.sources.parsed("server", |text| {
            let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
            let endpoint = Endpoint::from_shared(url).ok().filter(|it| {
                matches!(it.uri().scheme_str(), Some("http" | "https")) && !text.contains('@')
            });
            endpoint.ok_or("expected a URL such as https://conclave.example.com:50051")
        })?;
        match endpoint {
            Some(endpoint) if endpoint.uri().scheme_str() == Some("https") => {
                let tls = match self.sources.parsed("server_ca", |path| std::fs::read(path))? {
                    Some(authority) => {
                        ClientTlsConfig::new().ca_certificate(Certificate::from_pem(authority))
                    }
                    None => ClientTlsConfig::new().with_native_roots(),
                };
                Ok(Some(
                    endpoint
                        .tls_config(tls)
                        .context("no certificate authority is usable: check CONCLAVE_SERVER_CA")?,
                ))
            }
            plain => Ok(plain),
        }
    }

    pub(crate) fn token(&self) -> anyhow::Result<Option<SecretString>> {
        self.sources.secret("token")
    }

    pub(super) fn span(&self, key: &str, usual: Duration) -> anyhow::Result<Duration> {
        Ok(self.sources.parsed(key, units::span)?.unwrap_or(usual))
    }
}
