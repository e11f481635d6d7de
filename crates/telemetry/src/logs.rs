//! The log: text for people, or one JSON object a line. Either way, detected secrets are masked.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{self, FormatEvent, FormatFields, Writer};
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::registry::LookupSpan;

use crate::traces::Span;

/// The settings file is read after the log has begun.
static JSON: AtomicBool = AtomicBool::new(false);

type Mask = fn(&str) -> Cow<'_, str>;

/// `usual` is the filter where `RUST_LOG` gives none.
pub fn start<W: Write + 'static>(usual: &str, output: fn() -> W, mask: Mask) {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(usual));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(move || Masking(output(), mask))
        .event_format(Line(mask))
        .init();
}

pub fn use_json(json: bool) {
    JSON.store(json, Ordering::Relaxed);
}

pub fn is_json() -> bool {
    JSON.load(Ordering::Relaxed)
}

/// An error's text without a server's own words, which may echo the code that it was sent.
///
/// Errors put those words in brackets. The words may hold brackets too, so all from the first to the last goes.
pub fn unquoted(error: &impl fmt::Display) -> String {
    let text = error.to_string();
    let Some((before, quoted)) = text.split_once(" (") else { return text };
    format!("{before} (…){}", quoted.rsplit_once(')').map_or("", |(_, after)| after))
}

/// It is given whole lines. JSON is masked before it is escaped, so it passes as it is.
struct Masking<W>(W, Mask);

impl<W: Write> Write for Masking<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        match is_json() {
            true => self.0.write_all(line)?,
            false => self.0.write_all(self.1(&String::from_utf8_lossy(line)).as_bytes())?,
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

struct Line(Mask);

impl<S, N> FormatEvent<S, N> for Line
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        if !is_json() {
            return format::format().with_target(false).format_event(context, writer, event);
        }
        let (mut fields, mut time) = (Fields(Map::new(), self.0), String::new());
        SystemTime.format_time(&mut Writer::new(&mut time))?;
        fields.0.insert("timestamp".into(), time.into());
        fields.0.insert("level".into(), event.metadata().level().as_str().into());
        fields.0.insert("target".into(), event.metadata().target().into());
        event.record(&mut fields);

        let (Fields(mut line, _), span) = (fields, Span::current());
        // A line about another review does not belong to this one's trace.
        let is_ours = span.review().is_none_or(|review| {
            *line.entry("review_id").or_insert_with(|| review.0.as_str().into()) == review.0
        });
        if let Some(trace) = span.trace().filter(|_| is_ours) {
            line.insert("trace_id".into(), format!("{:032x}", trace.id).into());
            line.insert("span_id".into(), format!("{:016x}", trace.span).into());
        }
        writeln!(writer, "{}", Value::Object(line))
    }
}

struct Fields(Map<String, Value>, Mask);

impl Fields {
    fn add(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.insert(field.name().replace('.', "_"), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        let masked = self.1(value).into_owned();
        self.add(field, masked);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, value);
    }
}

#[cfg(test)]
mod tests {
    use super::unquoted;

    #[test]
    fn a_servers_words_are_left_out_whatever_brackets_they_hold() {
        assert_eq!(
            unquoted(&"answered 400 (bad: f(x)) + y). Check it"),
            "answered 400 (…). Check it"
        );
        assert_eq!(unquoted(&"answered 400 (cut short"), "answered 400 (…)");
        assert_eq!(unquoted(&"timed out"), "timed out");
    }
}
