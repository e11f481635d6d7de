//! The `OTEL_*` variables. The SDK would pass over a wrong one in silence, so they are read here.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};

const GRPC_PORT: u16 = 4317;

/// It never quotes the value, which may hold a credential.
#[derive(Debug, thiserror::Error)]
#[error("{key} {reason}")]
pub struct WrongSetting {
    pub(super) key: String,
    pub(super) reason: String,
}

pub struct Settings {
    pub(super) endpoint: Url,
    pub(super) grpc: bool,
    pub(super) timeout: Duration,
    /// In PEM: an authority's certificate, and this client's certificate with its key.
    pub(super) authority: Option<Vec<u8>>,
    pub(super) identity: Option<(Vec<u8>, Vec<u8>)>,
    pub(super) resource: Vec<(String, String)>,
    pub(super) sampler: Sampler,
    pub(super) delay: Duration,
    pub(super) queue: usize,
    pub(super) batch: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Sampler {
    pub follows_parent: bool,
    pub ratio: f64,
}

type Result<T> = std::result::Result<T, WrongSetting>;

struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Settings {
    /// `None` unless an endpoint is set. The variables may give another name than `service`.
    pub fn read(service: &str, variable: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let all = Variables(variable);
        let endpoint_key = all.otlp("ENDPOINT");
        let Some(endpoint) = all.text(&endpoint_key) else { return Ok(None) };
        if all.choice("OTEL_SDK_DISABLED", &["true", "false"])? == Some("true")
            || all.choice("OTEL_TRACES_EXPORTER", &["otlp", "none"])? == Some("none")
        {
            return Ok(None);
        }
        let (endpoint, grpc) = all.endpoint(&endpoint_key, endpoint)?;
        // The exporter reads these two for itself.
        all.choice(&all.otlp("COMPRESSION"), &["none", "gzip", "zstd"])?;
        let headers = all.otlp("HEADERS");
        for (name, value) in all.pairs(&headers)? {
            if HeaderName::try_from(name).is_err() || HeaderValue::try_from(value).is_err() {
                return Err(wrong(&headers, "has a name or a value that no header can hold"));
            }
        }
        let (certificate, key) = (all.otlp("CLIENT_CERTIFICATE"), all.otlp("CLIENT_KEY"));
        let identity = match (all.pem(&certificate)?, all.pem(&key)?) {
            (Some(_), None) => return Err(wrong(&certificate, format!("needs {key}"))),
            (None, Some(_)) => return Err(wrong(&key, format!("needs {certificate}"))),
            (certificate, key) => certificate.zip(key),
        };
        // A later entry wins.
        let mut resource = vec![("service.name".to_owned(), service.to_owned())];
        resource.push(("service.version".into(), env!("CARGO_PKG_VERSION").into()));
        resource.extend(all.pairs("OTEL_RESOURCE_ATTRIBUTES")?);
        resource.extend(all.text("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name)));
        let millis = |key: &str, usual| Ok(Duration::from_millis(all.number(key, usual)?.into()));
        Ok(Some(Self {
            endpoint,
            grpc,
            timeout: millis(&all.otlp("TIMEOUT"), 10_000)?,
            authority: all.pem(&all.otlp("CERTIFICATE"))?,
            identity,
            resource,
            sampler: all.sampler()?,
            delay: millis("OTEL_BSP_SCHEDULE_DELAY", 1_000)?,
            queue: all.number("OTEL_BSP_MAX_QUEUE_SIZE", 8_192)? as usize,
            batch: all.number("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", 512)? as usize,
        }))
    }
}

impl Variables<'_> {
    fn text(&self, key: &str) -> Option<String> {
        self.0(key).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// The variable for traces if that is set, else the one for every signal.
    fn otlp(&self, suffix: &str) -> String {
        let own = format!("OTEL_EXPORTER_OTLP_TRACES_{suffix}");
        if self.text(&own).is_some() { own } else { format!("OTEL_EXPORTER_OTLP_{suffix}") }
    }

    fn choice(&self, key: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let Some(text) = self.text(key) else { return Ok(None) };
        let chosen = choices.iter().find(|choice| choice.eq_ignore_ascii_case(&text));
        let unknown = || wrong(key, format!("must be one of {}", choices.join(", ")));
        Ok(Some(*chosen.ok_or_else(unknown)?))
    }

    fn number(&self, key: &str, usual: u32) -> Result<u32> {
        let number = self.text(key).map_or(Some(usual), |text| text.parse().ok());
        number
            .filter(|it| *it > 0)
            .ok_or_else(|| wrong(key, "must be a whole number above 0, with no unit"))
    }

    fn pairs(&self, key: &str) -> Result<Vec<(String, String)>> {
        let pair = |pair: &str| {
            let (name, value) = pair.split_once('=').filter(|(name, _)| !name.trim().is_empty())?;
            let value = percent_decode_str(value.trim()).decode_utf8().ok()?;
            Some((name.trim().to_owned(), value.into_owned()))
        };
        let text = self.text(key).unwrap_or_default();
        let pairs: Option<_> =
            text.split(',').filter(|it| !it.trim().is_empty()).map(pair).collect();
        pairs.ok_or_else(|| wrong(key, "must be a list such as name=value,other=value"))
    }

    fn pem(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let Some(path) = self.text(key) else { return Ok(None) };
        match std::fs::read_to_string(path) {
            Ok(text) if text.contains("-----BEGIN ") => Ok(Some(text.into())),
            Ok(_) => Err(wrong(key, "must name a PEM file")),
            Err(error) => Err(wrong(key, format!("names a file that cannot be read: {error}"))),
        }
    }

    /// Also says whether it speaks gRPC.
    fn endpoint(&self, key: &str, mut text: String) -> Result<(Url, bool)> {
        let protocol = self.choice(&self.otlp("PROTOCOL"), &["grpc", "http/protobuf"])?;
        let insecure = self.choice(&self.otlp("INSECURE"), &["true", "false"])? == Some("true");
        if protocol == Some("grpc") && !text.contains("://") {
            text.insert_str(0, if insecure { "http://" } else { "https://" });
        }
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or_else(|| wrong(key, "must be a URL such as http://collector:4318"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(wrong(key, "must hold no credentials: use OTEL_EXPORTER_OTLP_HEADERS"));
        }
        let grpc = protocol.map_or(url.port() == Some(GRPC_PORT), |protocol| protocol == "grpc");
        if !grpc && !key.contains("TRACES") {
            let path = format!("{}/v1/traces", url.path().trim_end_matches('/'));
            url.set_path(&path);
        }
        Ok((url, grpc))
    }

    fn sampler(&self) -> Result<Sampler> {
        let samplers = [
            "parentbased_always_on",
            "parentbased_always_off",
            "parentbased_traceidratio",
            "always_on",
            "always_off",
            "traceidratio",
        ];
        let name = self.choice("OTEL_TRACES_SAMPLER", &samplers)?.unwrap_or(samplers[0]);
        let key = "OTEL_TRACES_SAMPLER_ARG";
        let ratio = match self.text(key).filter(|_| name.ends_with("ratio")) {
            Some(text) => text.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio)),
            None => Some(if name.ends_with("off") { 0.0 } else { 1.0 }),
        };
        let ratio = ratio.ok_or_else(|| wrong(key, "must be a number from 0 to 1"))?;
        Ok(Sampler { follows_parent: name.starts_with("parentbased"), ratio })
    }
}

fn wrong(key: &str, reason: impl Into<String>) -> WrongSetting {
    WrongSetting { key: key.into(), reason: reason.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
    const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";

    fn read(variables: &[(&str, &str)]) -> Result<Option<Settings>> {
        Settings::read("conclave", &|key| {
            variables.iter().rfind(|(name, _)| *name == key).map(|(_, value)| (*value).into())
        })
    }

    #[test]
    fn the_endpoint_and_the_protocol_follow_the_usual_rules() {
        let target = |variables: &[(&str, &str)]| {
            read(variables).unwrap().map(|it| format!("{} {}", it.endpoint, it.grpc))
        };
        assert_eq!(target(&[(ENDPOINT, " "), (PROTOCOL, "pigeon")]), None);
        assert_eq!(target(&[(ENDPOINT, "http://c"), ("OTEL_SDK_DISABLED", "TRUE")]), None);
        assert_eq!(target(&[(ENDPOINT, "http://c"), ("OTEL_TRACES_EXPORTER", "none")]), None);
        assert_eq!(target(&[(ENDPOINT, "http://c/a/")]).unwrap(), "http://c/a/v1/traces false");
        assert_eq!(target(&[(ENDPOINT, "http://c:4317")]).unwrap(), "http://c:4317/ true");
        assert_eq!(target(&[(ENDPOINT, "c:9"), (PROTOCOL, "grpc")]).unwrap(), "https://c:9/ true");
        let own = [(ENDPOINT, "http://c"), ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://d/t")];
        assert_eq!(target(&own).unwrap(), "http://d/t false");
    }

    #[test]
    fn a_wrong_value_is_named_and_not_quoted() {
        for (key, value) in [
            (ENDPOINT, "hunter2:4318"),
            (ENDPOINT, "http://me:hunter2@c"),
            (PROTOCOL, "http/json"),
            ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "Bearer hunter2"),
            ("OTEL_EXPORTER_OTLP_HEADERS", "key=hunter2%0A"),
            ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s"),
            ("OTEL_EXPORTER_OTLP_COMPRESSION", "rar"),
            ("OTEL_EXPORTER_OTLP_CERTIFICATE", "no/such/file"),
            ("OTEL_RESOURCE_ATTRIBUTES", "=a"),
            ("OTEL_TRACES_SAMPLER", "sometimes"),
            ("OTEL_TRACES_SAMPLER_ARG", "NaN"),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "0"),
        ] {
            let variables =
                [(ENDPOINT, "http://c"), ("OTEL_TRACES_SAMPLER", "traceidratio"), (key, value)];
            let error = read(&variables).err().expect(key).to_string();
            assert!(error.starts_with(&format!("{key} ")) && !error.contains("hunter2"), "{error}");
        }
    }
}
