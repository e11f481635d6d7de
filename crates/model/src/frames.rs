//! Cuts a response body into JSON documents.
//!
//! Servers mislabel their bodies and ignore `stream`, so this goes by the bytes alone. It reads
//! server-sent events, one document a line, and a single document on any number of lines.

use serde_json::{Value, json};

#[derive(Debug, Default)]
pub(crate) struct Frames {
    line: Vec<u8>,
    /// The lines so far of a document that spans several.
    pending: String,
    style: Option<Style>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Frame {
    Document(Value),
    /// `data: [DONE]`.
    Done,
    /// Text where JSON should be.
    Garbled(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Events,
    Bare,
}

impl Frames {
    pub(crate) fn push(&mut self, chunk: &[u8]) -> Vec<Frame> {
        let mut frames = Vec::new();
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                frames.extend(self.end_line());
            }
        }
        frames
    }

    pub(crate) fn finish(&mut self) -> Vec<Frame> {
        [self.end_line(), self.end_document()].into_iter().flatten().collect()
    }

    /// The size of the document that is still arriving.
    pub(crate) fn buffered(&self) -> usize {
        self.line.len() + self.pending.len()
    }

    fn end_line(&mut self) -> Option<Frame> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}').trim_ascii();
        if line.is_empty() {
            return if self.style == Some(Style::Events) { self.end_document() } else { None };
        }
        let field = line.split_once(':').map(|(name, value)| (name, value.trim_ascii()));
        let is_event = matches!(field, Some(("" | "data" | "event" | "id" | "retry" | "error", _)));
        match (*self.style.get_or_insert(if is_event { Style::Events } else { Style::Bare }), field)
        {
            (Style::Bare, _) => self.add(line),
            (Style::Events, Some(("data", "[DONE]"))) => Some(Frame::Done),
            (Style::Events, Some(("data", data))) => self.add(data),
            // Older llama.cpp reports an error in a field of its own.
            (Style::Events, Some(("error", error))) => {
                let error = serde_json::from_str(error).unwrap_or_else(|_| Value::from(error));
                Some(Frame::Document(json!({ "error": error })))
            }
            // A gateway may follow its keep-alive comments with a bare error.
            (Style::Events, _) if line.starts_with('{') => self.add(line),
            (Style::Events, _) => None,
        }
    }

    /// Only a first line is tried by itself, which keeps a long document linear.
    fn add(&mut self, line: &str) -> Option<Frame> {
        if self.pending.is_empty()
            && let Ok(document) = serde_json::from_str(line)
        {
            return Some(Frame::Document(document));
        }
        self.pending.extend([line, "\n"]);
        None
    }

    fn end_document(&mut self) -> Option<Frame> {
        let text = std::mem::take(&mut self.pending);
        if text.trim_ascii().is_empty() {
            return None;
        }
        Some(serde_json::from_str(&text).map_or(Frame::Garbled(text), Frame::Document))
    }
}
