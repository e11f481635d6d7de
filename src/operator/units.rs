//! Counts, sizes and spans of time, as operators write them. Each error says what was expected.

use std::time::Duration;

const A_TIME: &str = "expected a time above 0, such as 500ms, 30s, 5m, 2h or 30d";

pub(super) fn count<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let number = scaled(text, &[("", 1), ("k", 1_000), ("m", 1_000_000)]);
    let number = number.ok_or("expected a whole number above 0")?;
    number.try_into().or(Err("expected a smaller whole number"))
}

/// For something that is held in memory.
pub(super) fn bytes(text: &str) -> Result<usize, &'static str> {
    let size = disk(text).ok().filter(|size| *size <= 512 << 20);
    size.map(|size| size as usize).ok_or("expected a size such as 64MiB, of at most 512MiB")
}

pub(super) fn disk(text: &str) -> Result<u64, &'static str> {
    let decimal = [("", 1), ("b", 1), ("kb", 1_000), ("mb", 1_000_000), ("gb", 1_000_000_000)];
    let binary = [("kib", 1 << 10), ("mib", 1 << 20), ("gib", 1 << 30), ("tib", 1 << 40)];
    scaled(text, &decimal).or_else(|| scaled(text, &binary)).ok_or("expected a size such as 10GiB")
}

/// A bare number is seconds.
pub(crate) fn span(text: &str) -> Result<Duration, &'static str> {
    let text =
        if text.parse::<f64>().is_ok() { format!("{text}s") } else { text.to_ascii_lowercase() };
    let Some(span) = duration(&text) else {
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_too_long = unit != text && duration(&format!("1{unit}")).is_some();
        return Err(if is_too_long { "expected a shorter time, such as 30d" } else { A_TIME });
    };
    Some(span).filter(|span| span.as_millis() > 0).ok_or(A_TIME)
}

fn duration(text: &str) -> Option<Duration> {
    let span = text.parse::<jiff::Span>().ok()?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

pub(super) fn switch(text: &str) -> Result<bool, &'static str> {
    let words = [
        ("true", true),
        ("yes", true),
        ("on", true),
        ("1", true),
        ("false", false),
        ("no", false),
        ("off", false),
        ("0", false),
    ];
    choice(text, &words).map_err(|_| "expected true or false")
}

pub(super) fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen =
        choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, value)| *value);
    chosen.ok_or_else(|| {
        format!(
            "expected {}",
            choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or ")
        )
    })
}

fn scaled(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let text = text.replace(['_', ' '], "").to_ascii_lowercase();
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let (_, scale) = units.iter().find(|(name, _)| *name == unit)?;
    digits.parse::<u64>().ok()?.checked_mul(*scale).filter(|number| *number > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_as_people_write_them() {
        assert_eq!(["128000", "128k", "128_000"].map(count::<usize>), [Ok(128_000); 3]);
        assert_eq!(["2MiB", "2 mib", "2097152"].map(bytes), [Ok(2 << 20); 3]);
        assert_eq!(
            ["90", "90s", "1m30s", "1.5m", "90000ms"].map(span),
            [Ok(Duration::from_secs(90)); 5]
        );
        assert_eq!(span("30d"), Ok(Duration::from_secs(30 * 86_400)));
    }

    #[test]
    fn what_is_ambiguous_or_absurd_is_refused() {
        for text in ["0", "-1", "1,5", "many", "NaN", "99999999999999999999999", "1é"] {
            assert!(count::<usize>(text).is_err() && bytes(text).is_err(), "{text}");
        }
        for text in ["0", "-1s", "soon", "inf", "1 month", "1e300"] {
            assert_eq!(span(text), Err(A_TIME), "{text}");
        }
        for text in ["99999999999d", "99999999999999999999999", "99999999999 hours"] {
            assert!(span(text).unwrap_err().contains("shorter"), "{text}");
        }
    }
}
