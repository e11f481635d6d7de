//! Text as people really save it.

use std::borrow::Cow;

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark. Bad bytes are replaced, and lines stay where they are.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units = bytes.as_chunks::<2>().0.iter().copied().map(unit);
        Cow::Owned(
            char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
        )
    };
    match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => String::from_utf8_lossy(rest),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=0x7F, 0, 1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7F, 0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "name: año\n";
        let units = |marked: bool| marked.then_some(0xFEFF).into_iter().chain(text.encode_utf16());
        assert_eq!(decode(format!("\u{feff}{text}").as_bytes()), text);
        for marked in [true, false] {
            assert_eq!(decode(&units(marked).flat_map(u16::to_le_bytes).collect::<Vec<_>>()), text);
            assert_eq!(decode(&units(marked).flat_map(u16::to_be_bytes).collect::<Vec<_>>()), text);
        }
        assert_eq!(decode(b"caf\xe9\nx"), "caf\u{fffd}\nx");
    }
}
