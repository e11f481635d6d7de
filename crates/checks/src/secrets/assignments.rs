//! Values given to names that sound like secrets, in any language or format.
//!
//! Such names are common in clean code, so this is written without regular expressions to compile.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::names::{self, Holds};
use super::{CONNECTION, Hit, Kind, Syntax, Verdict, run_end, values, vendors};

const PASSWORD: Kind = Kind { id: "password", name: "password" };
const GENERIC: Kind = Kind { id: "generic-secret", name: "secret" };

const LONGEST_NAME: usize = 80;
/// A longer value must be plain base64, which keeps the scan linear.
const LONGEST_VALUE: usize = 160;

static KEYWORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).build(names::KEYWORDS).expect("the keywords are few")
});

pub(super) fn find(text: &str, syntax: Syntax) -> Vec<Hit> {
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    let mut hits = Vec::new();
    let mut done = 0;
    for keyword in KEYWORDS.find_iter(text) {
        if keyword.start() < done {
            continue;
        }
        let before = text.as_bytes()[..keyword.start()].iter().rev().take(LONGEST_NAME);
        let start = keyword.start() - before.take_while(|byte| is_name(**byte)).count();
        done = run_end(text, keyword.end(), LONGEST_NAME, is_name);
        let Some(value) = value_after(text, done) else { continue };
        let name = &text[start..done];
        let Some(holds) = names::holds(name) else { continue };
        let hit = match connection_host(text, start..done).filter(|_| holds == Holds::Password) {
            Some(host) => connection_password(text, value, host),
            None => judge(text, name, holds, value, syntax),
        };
        if let Some(hit) = hit {
            done = hit.extent.end;
            hits.push(hit);
        }
    }
    hits
}

struct Value {
    range: Range<usize>,
    quoted: bool,
    /// False where only a space or a comma joins it to the name, as it also would in a list.
    assigned: bool,
}

fn judge(text: &str, name: &str, holds: Holds, value: Value, syntax: Syntax) -> Option<Hit> {
    let Value { mut range, quoted, assigned } = value;
    let in_query = text[..range.start].strip_suffix('=').and_then(|rest| rest.strip_suffix(name));
    if in_query.is_some_and(|before| before.ends_with(['?', '&'])) {
        range.end = run_end(text, range.start, range.len(), |byte| !b"&#)".contains(&byte));
    }
    let literal = &text[range.clone()];
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte);
    let token_like =
        literal.bytes().all(is_token) && literal.bytes().any(|byte| byte.is_ascii_digit());
    let expression =
        literal.ends_with(['(', ')', ']']) || literal.contains("::") || literal.contains("->");
    let surely_text = quoted || (syntax == Syntax::Text && assigned && !expression);
    if !(surely_text && assigned || token_like) {
        return None;
    }
    let verdict = match holds {
        Holds::Password if surely_text && assigned => values::judge_password(literal),
        Holds::Secret
            if surely_text
                && assigned
                && name.to_ascii_lowercase().contains("secret")
                && literal.len() >= 12
                && literal.contains(['!', '@', '#', '$', '%', '^', '&', '*']) =>
        {
            values::judge_password(literal)
        }
        Holds::Password | Holds::Secret => values::judge_random(literal, 16),
        Holds::Key if token_like => values::judge_random(literal, 24),
        Holds::Key => Verdict::Harmless,
    };
    let kind = if holds == Holds::Password { PASSWORD } else { GENERIC };
    Hit::judged(vendors::aws_secret(name, literal).unwrap_or(kind), range, verdict)
}

/// The host, if the name is a parameter of a JDBC, ADO, ODBC or libpq connection string.
fn connection_host(text: &str, name: Range<usize>) -> Option<String> {
    if !text[name.end..].starts_with('=') {
        return None;
    }
    let from = text.floor_char_boundary(name.start.saturating_sub(200));
    let before = text[from..name.start].rsplit(['\n', '"']).next()?;
    let after =
        text[name.end..text.floor_char_boundary(name.end + 200)].split(['\n', '"']).next()?;
    let around = format!("{before} {after}").to_ascii_lowercase();
    let jdbc = around.split_once("jdbc:").and_then(|(_, url)| url.split_once("//"));
    let named = ["server=", "data source=", "host="].iter().find_map(|key| around.split_once(key));
    let host = jdbc.or(named)?.1.trim_start_matches("tcp:");
    host.split([';', ',', ':', '/', ' ', '?']).next().map(String::from)
}

fn connection_password(
    text: &str,
    Value { mut range, quoted, .. }: Value,
    host: String,
) -> Option<Hit> {
    if !quoted {
        let query = text[..range.start].trim_end_matches(char::is_alphanumeric);
        let query = query.trim_end_matches('=').trim_end_matches(char::is_alphanumeric);
        let ends: &[u8] = if query.ends_with(['?', '&']) { b"&;" } else { b";" };
        range.end = run_end(text, range.start, range.len(), |byte| !ends.contains(&byte));
    }
    Hit::judged(CONNECTION, range.clone(), values::judge_login(&text[range], &host))
}

/// Reads from the end of a name, over whatever joins the two, to the end of its value.
fn value_after(text: &str, name_end: usize) -> Option<Value> {
    let window = &text[name_end..text.floor_char_boundary(name_end + 160)];
    let closed = window.trim_start_matches(['"', '\'', '`', '\\', ']', ')']);
    let rest = closed.trim_start_matches([' ', '\t']);
    let (rest, assigned) = if let Some(rest) = paired_value(rest).or_else(|| operator(rest)) {
        (rest, true)
    } else if let Some(rest) = rest.strip_prefix([',', '(']) {
        (Some(rest.trim_start()).filter(|rest| opening_quote(rest).is_some())?, false)
    } else {
        // `ENV NAME value`, `#define NAME "value"` and `--name value`.
        (
            Some(rest).filter(|rest| rest.len() < closed.len())?,
            opening_quote(rest).is_some() && closed.len() == window.len(),
        )
    };
    let rest = skip_to_value(rest);
    let start = name_end + window.len() - rest.len();
    let (start, quote) =
        opening_quote(rest).map_or((start, None), |(skip, quote)| (start + skip, Some(quote)));
    let inside = |byte: u8| match quote {
        Some(quote) => byte != quote && byte != b'\n',
        None => byte.is_ascii_graphic() && !b"\"'`".contains(&byte),
    };
    let mut end = run_end(text, start, LONGEST_VALUE, inside);
    if end - start == LONGEST_VALUE {
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/_-.%".contains(&byte);
        end = run_end(text, run_end(text, start, usize::MAX, is_base64), 2, |byte| byte == b'=');
    }
    let mut value = text.get(start..end)?.trim_end_matches('\\');
    if quote.is_none() {
        value = ["</", "\\n", "]]>"]
            .iter()
            .fold(value, |value, end| value.split(end).next().unwrap_or(value));
        value = value.trim_end_matches([',', ';', '.']);
    }
    (value.len() >= 6).then(|| Value {
        range: start..start + value.len(),
        quoted: quote.is_some(),
        assigned,
    })
}

/// What follows `value` in `name: X⏎ value: …` and `key="X" value="…"`.
fn paired_value(rest: &str) -> Option<&str> {
    let rest = rest.trim_start_matches([',', '{', ' ', '\t', '\r', '\n', '"']);
    let rest = ["value", "Value", "default"].iter().find_map(|word| rest.strip_prefix(word))?;
    rest.trim_start_matches(['"', ' ']).strip_prefix([':', '='])
}

/// What follows an assignment's operator, or a type and then `=`.
fn operator(rest: &str) -> Option<&str> {
    let is_type = |c: char| c.is_ascii_alphanumeric() || " &'[]<>;?|_".contains(c);
    let after_type = rest.trim_start_matches(':').trim_start_matches(is_type);
    let typed = rest.starts_with(':') || rest.starts_with("string ") || rest.starts_with('[');
    let typed = after_type.strip_prefix('=').filter(|value| {
        typed && opening_quote(value.trim_start()).is_some() && !rest.starts_with("::")
    });
    const OPERATORS: [&str; 15] =
        ["===", "!==", "==", "!=", ":=", "=>", "?=", "||", "??", "or ", ":-", "<-", "=", ":", ">"];
    typed.or_else(|| OPERATORS.iter().find_map(|operator| rest.strip_prefix(operator)))
}

/// Passes over spaces, a wrapper such as `String::from(`, and a line break before a lone value.
fn skip_to_value(rest: &str) -> &str {
    let rest = rest.trim_start_matches([' ', '\t']);
    let rest = rest.strip_prefix("<![CDATA[").unwrap_or(rest);
    let broken = rest.trim_start_matches(['|', '>', '-', '(', '[', '\\', '\r']);
    if let Some(next) = broken.strip_prefix('\n').map(|next| next.trim_start_matches([' ', '\t'])) {
        let line = next.lines().next().unwrap_or_default().trim_end();
        let is_entry = line.contains(": ") || line.contains("\":") || line.ends_with(':');
        let continues = rest.starts_with(['|', '>']) || opening_quote(next).is_some();
        return if continues && !is_entry { next } else { rest };
    }
    const WRAPPERS: [&str; 7] =
        ["String::from(", "Some(", "[]byte(", "SecretStr(", "Buffer.from(", "(", "["];
    let wrapped = WRAPPERS.iter().find_map(|wrapper| rest.strip_prefix(wrapper));
    wrapped.filter(|inner| opening_quote(inner).is_some()).unwrap_or(rest)
}

/// The length of a string literal's opening, such as `b"` or `\"`, and its quote.
fn opening_quote(rest: &str) -> Option<(usize, u8)> {
    match *rest.as_bytes() {
        [b'"', b'"', b'"', ..] | [b'r', b'#', b'"', ..] => Some((3, b'"')),
        [quote @ (b'"' | b'\'' | b'`'), ..] => Some((1, quote)),
        [b'b' | b'r' | b'u' | b'f' | b'L' | b'@' | b'\\', quote @ (b'"' | b'\''), ..] => {
            Some((2, quote))
        }
        _ => None,
    }
}
