//! The commit message at the top of a patch from `git format-patch` or `git show`.

use conclave_core::change::About;
use conclave_core::encoding::decode;

const PREAMBLE_BYTES: usize = 64 << 10;

/// The first message speaks for a series. A bare diff has none.
pub(crate) fn about(patch: &[u8]) -> About {
    let text = decode(&patch[..patch.len().min(PREAMBLE_BYTES)]).replace('\r', "");
    let Some((headers, rest)) = text.split_once("\n\n") else { return About::default() };
    let headers = headers.replace("\n ", " ");
    let header = |name| headers.lines().find_map(|line| line.strip_prefix(name)).map(decode_words);
    let (title, description, author) = if headers.starts_with("From ") {
        let subject = header("Subject: ").unwrap_or_default();
        let untagged = subject.strip_prefix('[').and_then(|rest| rest.split_once("] "));
        let body =
            rest.lines().take_while(|line| *line != "---" && !line.starts_with("diff --git "));
        let title = untagged.map_or(&*subject, |(_, title)| title);
        (title.to_owned(), body.collect::<Vec<_>>().join("\n"), header("From: "))
    } else if headers.starts_with("commit ") {
        let mut message = rest.lines().map_while(|line| line.strip_prefix("    "));
        let title = message.next().unwrap_or_default();
        (title.to_owned(), message.collect::<Vec<_>>().join("\n"), header("Author: "))
    } else {
        return About::default();
    };
    let name =
        |author: String| Some(author.split(" <").next()?.trim_matches([' ', '"']).to_owned());
    About {
        title,
        description: description.trim().to_owned(),
        author: author.and_then(name),
        ..About::default()
    }
}

/// Undoes the `=?UTF-8?q?…?=` in which git wraps a header that is not ASCII.
fn decode_words(header: &str) -> String {
    let header = header.replace("?= =?UTF-8?q?", "");
    let word = header
        .split_once("=?UTF-8?q?")
        .and_then(|(before, rest)| Some((before, rest.rsplit_once("?=")?)));
    let Some((before, (word, after))) = word else { return header };
    let mut pieces = word.split('=');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2).unwrap_or(("", piece));
        bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(rest.bytes()));
    }
    format!("{before}{}{after}", String::from_utf8_lossy(&bytes))
}
