//! The tools as a model knows them: what is offered, how a call is read, and how its answer is shown.

use std::sync::LazyLock;

use conclave_core::codebase::{Lookup, Passage};
use conclave_core::finding::Side;
use conclave_model::{Tool, ToolCall};
use serde_json::{Value, json};

use crate::text::{clip, prose};

const MAX_ARGUMENT_BYTES: usize = 4_096;
const NOTE_BYTES: usize = 8_000;
const CUT: &str = "[the rest is left out for want of room: ask for less]\n";

/// The same for every pass, since they open the cached prefix.
pub(crate) static TOOLS: LazyLock<[Tool; 4]> = LazyLock::new(|| {
    let field = |kind, about: &str| json!({"type": kind, "description": about});
    let tool = |name, description, required: &str, properties| Tool {
        name,
        description,
        parameters: json!({"type": "object", "properties": properties, "required": [required]}),
    };
    let name = || json!({"name": field("string", "Such as `total` or `Cart.total`.")});
    [
        tool(
            "read_file",
            "Read lines of a file in the repository, or list a folder.",
            "path",
            json!({
                "path": field("string", "From the repository's root."),
                "line_start": field("integer", "Counted from 1."),
                "line_end": field("integer", "Inclusive."),
                "side": {"type": "string", "enum": ["new", "old"], "description": "`old` is before the change."},
            }),
        ),
        tool(
            "search",
            "Search the repository's lines, as they are after the change.",
            "pattern",
            json!({
                "pattern": field("string", "A regular expression, with no look-around."),
                "glob": field("string", "Only these files, such as `src/**/*.go`."),
            }),
        ),
        tool(
            "find_definition",
            "Show where a function, type or constant is defined.",
            "name",
            name(),
        ),
        tool(
            "find_references",
            "Show where a name is used, leaving out comments and strings.",
            "name",
            name(),
        ),
    ]
});

/// The question that a call asks, or what the model should be told about it.
pub(crate) fn lookup_of(call: &ToolCall) -> Result<Lookup, String> {
    if !TOOLS.iter().any(|tool| tool.name == call.name) {
        let names = TOOLS.each_ref().map(|tool| tool.name).join(", ");
        return Err(format!("there is no tool {:?}; there are {names}", prose(&call.name, 80)));
    }
    if call.arguments.len() > MAX_ARGUMENT_BYTES {
        return Err(format!("the arguments are longer than {MAX_ARGUMENT_BYTES} bytes"));
    }
    let arguments = match serde_json::from_str(&call.arguments) {
        // Some servers encode them twice.
        Ok(Value::String(inner)) => serde_json::from_str(&inner).ok(),
        parsed => parsed.ok(),
    };
    let arguments =
        arguments.filter(Value::is_object).ok_or("the arguments must be a JSON object")?;
    let optional =
        |name: &str| arguments[name].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
    let required =
        |name| optional(name).ok_or_else(|| format!("{} needs `{name}`, a string", call.name));
    let line = |name: &str| match &arguments[name] {
        Value::Null => Ok(None),
        given => (given.to_string().trim_matches('"').trim().parse().map(Some))
            .map_err(|_| format!("`{name}` must be a line number")),
    };
    Ok(match call.name.as_str() {
        "read_file" => Lookup::Read {
            path: required("path")?,
            side: if arguments["side"] == "old" { Side::Old } else { Side::New },
            first_line: line("line_start")?,
            last_line: line("line_end")?,
        },
        "search" => Lookup::Search { pattern: required("pattern")?, glob: optional("glob") },
        "find_definition" => Lookup::Definition { name: required("name")? },
        _ => Lookup::References { name: required("name")? },
    })
}

/// At most `bytes` of whole lines, and never empty.
pub(crate) fn shown(passages: &[Passage], notes: &[&str], bytes: usize) -> String {
    let notes = clip(&notes.join("\n"), NOTE_BYTES.min(bytes / 2));
    let mut text: String = passages.iter().map(Passage::layout).collect();
    let room = bytes.saturating_sub(notes.len());
    if text.len() > room {
        let kept = &text[..text.floor_char_boundary(room.saturating_sub(CUT.len()))];
        text.truncate(kept.rfind('\n').map_or(0, |end| end + 1));
        text += CUT;
    }
    text += &notes;
    if text.is_empty() { "Nothing was found.".into() } else { text }
}
