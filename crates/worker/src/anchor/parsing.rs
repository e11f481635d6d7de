//! Withdraws a one-click fix that would leave its file unable to parse.

use conclave_core::codebase::{Found, Lookup};
use conclave_core::finding::Finding;
use conclave_core::paths;
use conclave_core::profile::Shape;

use super::suggestion::show_in_body;
use crate::tools::Lookups;

pub(crate) async fn check_suggestions(
    findings: &mut [Finding],
    lookups: Option<&Lookups>,
    shape: &Shape,
) {
    for finding in findings {
        let Finding {
            file: Some(path),
            line_start: Some(first_line),
            line_end: Some(last_line),
            quote: Some(quote),
            suggestion: Some(replacement),
            ..
        } = finding.clone()
        else {
            continue;
        };
        let is_prose = matches!(paths::language(&path), None | Some("Markdown"));
        let by_brackets = is_prose || depths(&quote) == depths(&replacement);
        let lookup = Lookup::Parses { path, first_line, last_line, replacement };
        let parses = match lookups {
            Some(lookups) => lookups.find(lookup).await,
            None => None,
        };
        let parses =
            if let Some(Found::Parses(Some(parses))) = parses { parses } else { by_brackets };
        if let Some(code) = finding.suggestion.take_if(|_| !parses) {
            show_in_body(finding, &code, shape);
        }
    }
}

/// How far the code opens each kind of bracket. With no file or no grammar, it is all that can be checked.
fn depths(code: &str) -> [isize; 3] {
    let count = |bracket| code.matches(bracket).count().cast_signed();
    [('(', ')'), ('[', ']'), ('{', '}')].map(|(open, close)| count(open) - count(close))
}
