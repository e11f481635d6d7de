//! Sends spans to a collector, from a thread of its own. No review ever waits for that thread.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock, mpsc as blocking};
use std::time::{Duration, Instant};

use conclave_core::trace::Trace;
use opentelemetry::KeyValue;
use opentelemetry_otlp::tonic_types::transport::{Certificate, ClientTlsConfig, Identity};
use opentelemetry_otlp::{
    Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SpanData, SpanExporter as _};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::settings::{Sampler, Settings, WrongSetting};

/// How long the spans that are open at the exit have to end.
const LAST_SPANS: Duration = Duration::from_millis(200);
const BETWEEN_WARNINGS: Duration = Duration::from_hours(1);

static OUTLET: RwLock<Option<(Outlet, Sampler)>> = RwLock::new(None);
static OVERFLOWED: AtomicBool = AtomicBool::new(false);

/// Each open span holds one, so the queue closes when the last of them has ended.
#[derive(Clone)]
pub(super) struct Outlet(mpsc::Sender<SpanData>);

/// A process has one at most.
pub struct Exporter {
    stop: CancellationToken,
    /// Says once whether the client could be made, and closes when the thread ends.
    news: blocking::Receiver<Result<(), String>>,
}

impl Outlet {
    pub(super) fn send(self, span: SpanData) {
        if self.0.try_send(span).is_err() {
            OVERFLOWED.store(true, Ordering::Relaxed);
        }
    }
}

/// Whether a new span is sampled, and where it goes if it is also exported.
pub(super) fn sample(id: u128, parent: Option<Trace>) -> (bool, Option<Outlet>) {
    let outlet = OUTLET.read().unwrap_or_else(PoisonError::into_inner);
    let Some((outlet, Sampler { follows_parent, ratio })) = &*outlet else {
        return (parent.is_none_or(|parent| parent.sampled), None);
    };
    let sampled = match parent {
        Some(parent) if *follows_parent => parent.sampled,
        // By the id, so that every role decides alike.
        _ => (id as u64 >> 1) < (ratio * (1u64 << 63) as f64) as u64,
    };
    (sampled, sampled.then(|| outlet.clone()))
}

impl Exporter {
    /// Returns at once: loading certificates is left to the thread.
    pub fn start(settings: Settings) -> std::io::Result<Self> {
        let (outlet, spans) = mpsc::channel(settings.queue);
        let ((tell, news), stop) = (blocking::channel(), CancellationToken::new());
        let (sampler, stopped) = (settings.sampler, stop.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().name("traces".into()).spawn(move || {
            runtime.block_on(async {
                match client(&settings) {
                    Ok(client) => {
                        tell.send(Ok(())).ok();
                        export(client, &settings, spans, stopped).await;
                    }
                    Err(error) => drop(tell.send(Err(error.to_string()))),
                }
            });
            runtime.shutdown_background();
        })?;
        *OUTLET.write().unwrap_or_else(PoisonError::into_inner) = Some((Outlet(outlet), sampler));
        Ok(Self { stop, news })
    }

    /// Waits until the client is made. That makes no connection.
    pub fn check(&self) -> Result<(), WrongSetting> {
        self.news.recv().unwrap_or(Ok(())).map_err(unusable)
    }

    /// Sends what is left, and gives up after `patience`.
    pub fn flush(self, patience: Duration) {
        OUTLET.write().unwrap_or_else(PoisonError::into_inner).take();
        self.stop.cancel();
        let began = Instant::now();
        while let Ok(made) = self.news.recv_timeout(patience.saturating_sub(began.elapsed())) {
            if let Err(why) = made {
                tracing::warn!("{}", unusable(why));
            }
        }
    }
}

fn unusable(why: String) -> WrongSetting {
    let reason = format!("and its certificates cannot be used: {why}");
    WrongSetting { key: "OTEL_EXPORTER_OTLP_ENDPOINT".into(), reason }
}

async fn export(
    client: SpanExporter,
    settings: &Settings,
    mut spans: mpsc::Receiver<SpanData>,
    stop: CancellationToken,
) {
    let mut warned: Option<Instant> = None;
    loop {
        let mut batch = Vec::new();
        let gather = async {
            while let Some(span) = spans.recv().await {
                batch.push(span);
                if batch.len() >= settings.batch {
                    break;
                }
            }
        };
        let stopped = async {
            stop.cancelled().await;
            sleep(LAST_SPANS).await;
        };
        tokio::select! {
            () = gather => {}
            () = stopped => {}
            () = sleep(settings.delay) => {}
        }
        match (batch.is_empty(), stop.is_cancelled()) {
            (true, true) if spans.is_empty() => return,
            (true, _) => continue,
            _ => {}
        }
        let why = match timeout(settings.timeout, client.export(batch)).await {
            Ok(Ok(())) if !OVERFLOWED.swap(false, Ordering::Relaxed) => continue,
            Ok(Ok(())) => "it is too slow for OTEL_BSP_MAX_QUEUE_SIZE".into(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it did not answer in time".into(),
        };
        if warned.is_none_or(|warned| warned.elapsed() > BETWEEN_WARNINGS) {
            warned = Some(Instant::now());
            let collector = settings.endpoint.origin().ascii_serialization();
            tracing::warn!("spans for {collector} are dropped, which affects no review: {why}");
        }
    }
}

fn client(settings: &Settings) -> Result<SpanExporter, Box<dyn Error>> {
    let Settings { endpoint, timeout, authority, identity, .. } = settings;
    let is_secure = endpoint.scheme() == "https";
    let mut client = if settings.grpc {
        let mut builder = SpanExporter::builder().with_tonic().with_protocol(Protocol::Grpc);
        if is_secure {
            let mut tls = match authority {
                Some(pem) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)),
                None => ClientTlsConfig::new().with_native_roots(),
            };
            if let Some((certificate, key)) = identity {
                tls = tls.identity(Identity::from_pem(certificate, key));
            }
            builder = builder.with_tls_config(tls);
        }
        builder.with_endpoint(endpoint.as_str()).with_timeout(*timeout).build()?
    } else {
        // A redirect would take the headers, which may hold a key, to another host.
        let mut http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        match authority {
            Some(pem) => http = http.tls_certs_only(reqwest::Certificate::from_pem_bundle(pem)?),
            None if !is_secure => http = http.tls_certs_only([]),
            None => {}
        }
        if let Some((certificate, key)) = identity {
            let pem = [certificate.as_slice(), b"\n", key.as_slice()].concat();
            http = http.identity(reqwest::Identity::from_pem(&pem)?);
        }
        let builder = SpanExporter::builder().with_http().with_protocol(Protocol::HttpBinary);
        let builder = builder.with_http_client(http.build()?);
        builder.with_endpoint(endpoint.as_str()).with_timeout(*timeout).build()?
    };
    let resource = settings.resource.iter().cloned().map(|(key, value)| KeyValue::new(key, value));
    client.set_resource(&Resource::builder_empty().with_attributes(resource).build());
    Ok(client)
}
