//! A place in a distributed trace, as the store and the queue carry it.

use std::fmt;

/// It is written as a W3C `traceparent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trace {
    pub id: u128,
    pub span: u64,
    /// Whoever began the trace wants it exported.
    pub sampled: bool,
}

impl Trace {
    /// `None` for anything but a valid `traceparent`. A later version may have more fields.
    pub fn read(text: &str) -> Option<Self> {
        let mut fields = text.trim().split('-');
        let mut hex = |digits: usize| {
            let is_hex =
                |field: &&str| field.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
            let field = fields.next().filter(|field| field.len() == digits).filter(is_hex)?;
            u128::from_str_radix(field, 16).ok()
        };
        let (version, id, span, flags) = (hex(2)?, hex(32)?, hex(16)? as u64, hex(2)?);
        let is_known = version != 0xff && (version > 0 || fields.next().is_none());
        (is_known && id != 0 && span != 0).then_some(Self { id, span, sampled: flags & 1 == 1 })
    }

    /// Empty for none.
    pub fn write(trace: Option<Self>) -> String {
        trace.map(|trace| trace.to_string()).unwrap_or_default()
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-{:02x}", self.id, self.span, u8::from(self.sampled))
    }
}

#[cfg(test)]
mod tests {
    use super::Trace;

    #[test]
    fn only_a_valid_traceparent_is_read() {
        let trace = Trace { id: 0xab, span: 0xc, sampled: true };
        let text = trace.to_string();
        assert_eq!(text, "00-000000000000000000000000000000ab-000000000000000c-01");
        assert_eq!(Trace::read(&text), Some(trace));
        assert_eq!(Trace::read(&format!("01{}-more", &text[2..])), Some(trace));
        assert_eq!(
            Trace::read(&text.replace("-01", "-02")),
            Some(Trace { sampled: false, ..trace })
        );
        for bad in [
            String::new(),
            text.to_uppercase(),
            text.replace("ab", "00"),
            text.replace('c', "0"),
            text.replace("ab", "é"),
            text.replace("-01", "-+1"),
            text.replace("-01", ""),
            format!("ff{}", &text[2..]),
            format!("{text}-more"),
        ] {
            assert_eq!(Trace::read(&bad), None, "{bad}");
        }
    }
}
