//! The Markdown of a finding, with only the elements that are named here.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, Parser, Tag};

use crate::text::{text, web_address};

/// Deeper lists and quotes would leave no room for their text.
const MAX_DEPTH: usize = 12;

/// HTML is shown as it was written, an image as its description, and a link off the web as its words.
pub(crate) fn markdown(source: &str) -> Markup {
    let (mut page, mut closers) = (String::new(), Vec::new());
    for event in Parser::new(source) {
        match event {
            Event::Start(tag) => {
                let (opener, closer) =
                    if closers.len() < MAX_DEPTH { element(&tag) } else { (" ".into(), "") };
                page += &opener;
                closers.push(closer);
            }
            Event::End(_) => page += closers.pop().unwrap_or(""),
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => {
                page += &text(&words).0
            }
            Event::Code(code) => page += &html! { code { (text(&code)) } }.0,
            Event::SoftBreak | Event::HardBreak => page += "<br>",
            Event::Rule => page += "<hr>",
            _ => {}
        }
    }
    html! { div.prose { (PreEscaped(page)) } }
}

fn element(tag: &Tag) -> (String, &'static str) {
    let (opener, closer) = match tag {
        Tag::Paragraph => ("<p>", "</p>"),
        // The page's outline is ours.
        Tag::Heading { .. } => ("<p><strong>", "</strong></p>"),
        Tag::BlockQuote(_) => ("<blockquote>", "</blockquote>"),
        Tag::CodeBlock(_) | Tag::HtmlBlock => ("<pre>", "</pre>"),
        Tag::List(Some(first)) => return (format!("<ol start=\"{first}\">"), "</ol>"),
        Tag::List(None) => ("<ul>", "</ul>"),
        Tag::Item => ("<li>", "</li>"),
        Tag::Emphasis => ("<em>", "</em>"),
        Tag::Strong => ("<strong>", "</strong>"),
        Tag::Link { dest_url, .. } => match web_address(dest_url) {
            Some(address) => {
                let address = html! { (address) }.0;
                return (format!("<a href=\"{address}\" rel=\"noreferrer nofollow\">"), "</a>");
            }
            None => ("", ""),
        },
        _ => ("", ""),
    };
    (opener.into(), closer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_that_is_not_ours_stays_text() {
        for (source, expected) in [
            ("**a** `<b>`", "<p><strong>a</strong> <code>&lt;b&gt;</code></p>"),
            ("<script>x</script>", "<pre>&lt;script&gt;x&lt;/script&gt;</pre>"),
            ("a Vec<u8>", "<p>a Vec&lt;u8&gt;</p>"),
            ("![seen](https://a.test/p.png)", "<p>seen</p>"),
            ("[a](javascript:x) [b](/sign-out)", "<p>a b</p>"),
            ("```\"><i>\nx\n```", "<pre>x\n</pre>"),
            (
                "[a](https://a.test/?\"&b)",
                "<p><a href=\"https://a.test/?%22&amp;b\" rel=\"noreferrer nofollow\">a</a></p>",
            ),
        ] {
            assert_eq!(markdown(source).0, format!("<div class=\"prose\">{expected}</div>"));
        }
        assert!(markdown("&#x202E;").0.contains("U+202E"));
        assert_eq!(markdown(&">".repeat(20_000)).0.matches("<blockquote>").count(), MAX_DEPTH);
    }
}
