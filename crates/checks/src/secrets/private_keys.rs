//! The bodies of PEM, OpenSSH, PGP and PuTTY private keys, however they are quoted or wrapped.

use std::ops::Range;

use conclave_core::paths::file_name;

use super::{Hit, PRIVATE_KEY, Verdict, run_end, values};

/// The shortest key, Ed25519 in PKCS #8, has 64 characters.
const SHORTEST_BODY: usize = 60;
/// How much other text may stand between the armour and the body, as headers do.
const HEADER_GAP: usize = 200;
/// How much may stand between two lines of the body: quotes, escapes and calls.
const LINE_GAP: usize = 32;

/// What to make of rows of base64 with no armour in sight, as in a hunk from the middle of a file.
pub(super) type Unarmoured = Verdict;

/// For a hunk of a file whose whole text is not at hand.
pub(super) fn unarmoured_in(path: &str) -> Unarmoured {
    let name = file_name(path).to_ascii_lowercase();
    let ends = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    let pem_key = ends(&[".pem", ".asc"]) && (name.contains("key") || name.contains("priv"));
    if name.contains("pub") || ends(&[".crt", ".cer", ".csr"]) {
        Verdict::Harmless
    } else if pem_key || ends(&[".key", ".ppk", ".p8", "_rsa", "_dsa", "_ecdsa", "_ed25519"]) {
        Verdict::Secret
    } else {
        Verdict::Doubtful
    }
}

pub(super) fn find(text: &str, unarmoured: Unarmoured) -> Vec<Hit> {
    let armoured = text.contains("PRIVATE KEY") || text.contains("Private-Lines:");
    if !armoured && (unarmoured == Verdict::Harmless || !text.lines().any(is_row)) {
        return Vec::new();
    }
    let mut hits = Vec::new();
    let mut block = Block::default();
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        if let Some(armour) = Armour::at(text, at) {
            at = armour.range.end;
            let (opening, closing) =
                if armour.opens { (Some(armour), None) } else { (None, Some(armour)) };
            let next = Block { opening, ..Block::default() };
            hits.extend(std::mem::replace(&mut block, next).close(text, closing, unarmoured));
            continue;
        }
        let end =
            if byte == b'\\' && matches!(text.as_bytes().get(at + 1), Some(b'n' | b'r' | b't')) {
                at + 2
            } else {
                let end = run_end(text, at, usize::MAX, is_base64).max(at + 1);
                block.take(text, at..end);
                end
            };
        at = end;
        if block.gap > if block.body.is_empty() { HEADER_GAP } else { LINE_GAP } {
            hits.extend(std::mem::take(&mut block).close(text, None, unarmoured));
        }
    }
    hits.extend(block.close(text, None, unarmoured));
    hits
}

struct Armour {
    range: Range<usize>,
    opens: bool,
    private: bool,
}

impl Armour {
    fn at(text: &str, at: usize) -> Option<Self> {
        let rest = &text.as_bytes()[at..];
        if rest.starts_with(b"Private-Lines:") {
            return Some(Self { range: at..at + 14, opens: true, private: true });
        }
        let label = rest.strip_prefix(b"-")?.trim_ascii_start();
        let opens = label.starts_with(b"BEGIN ");
        if !opens && !label.starts_with(b"END ") {
            return None;
        }
        let is_label =
            |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ';
        let end = run_end(text, text.len() - label.len(), 60, is_label);
        Some(Self { range: at..end, opens, private: text[at..end].contains("PRIVATE KEY") })
    }
}

/// Runs of base64 that follow one another.
#[derive(Default)]
struct Block {
    opening: Option<Armour>,
    body: Vec<Range<usize>>,
    /// The short runs since the last long one: the end of the body, if the body ends here.
    tail: Vec<Range<usize>>,
    gap: usize,
}

impl Block {
    fn take(&mut self, text: &str, run: Range<usize>) {
        let Some(word) = text.get(run.clone()).filter(|word| !word.trim().is_empty()) else {
            return;
        };
        let is_hex = word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let continues = !self.body.is_empty() && word.len() >= 40;
        if continues || (word.len() >= 20 && !is_hex && values::is_random(word)) {
            self.body.push(run);
            self.tail.clear();
            self.gap = 0;
        } else {
            self.gap += word.len();
            if word.len() >= 4 && word.len() % 4 == 0 && !self.body.is_empty() {
                self.tail.push(run);
            }
        }
    }

    fn close(mut self, text: &str, closing: Option<Armour>, unarmoured: Unarmoured) -> Option<Hit> {
        let verdict = match (&self.opening, &closing) {
            (Some(armour), _) | (_, Some(armour)) if armour.private => Verdict::Secret,
            (None, None) if self.body.iter().any(|run| fills_row(text, run)) => unarmoured,
            _ => Verdict::Harmless,
        };
        let length: usize = self.body.iter().map(Range::len).sum();
        if verdict == Verdict::Harmless || (length < SHORTEST_BODY && self.opening.is_some()) {
            return None;
        }
        self.tail.retain(|run| closing.is_some() || text[run.clone()].ends_with('='));
        self.body.append(&mut self.tail);
        let start = self.opening.map_or(self.body.first()?.start, |armour| armour.range.start);
        let end = closing.map_or(self.body.last()?.end, |armour| armour.range.end);
        let mut parts: Vec<Range<usize>> = Vec::new();
        for run in self.body {
            match parts.last_mut() {
                Some(last) if !text[last.end..run.start].contains('\n') => last.end = run.end,
                _ => parts.push(run),
            }
        }
        Some(Hit {
            kind: PRIVATE_KEY,
            parts,
            extent: start..end,
            certain: verdict == Verdict::Secret,
        })
    }
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// Whether the line is base64 at one of the widths to which keys are wrapped.
fn is_row(line: &str) -> bool {
    let row =
        line.trim_end_matches([' ', '\r', '+', ',', '\\']).trim_matches([' ', '\t', '"', '\'']);
    let row = row.trim_end_matches("\\n");
    (62..=76).contains(&row.len()) && row.bytes().all(is_base64)
}

fn fills_row(text: &str, run: &Range<usize>) -> bool {
    let before = text[..run.start].trim_end_matches([' ', '\t', '"', '\'']);
    matches!(run.len(), 64 | 70 | 76) && (before.is_empty() || before.ends_with('\n'))
}
