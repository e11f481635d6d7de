//! Pull requests, and the ways that people name them.

/// A pull request as a person wrote it: its address, `owner/repo#12`, `#12` or `12`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// The repository's web address.
    pub url: Option<String>,
    pub repository: Option<String>,
    pub number: u64,
}

impl Mention {
    pub fn parse(text: &str) -> Option<Self> {
        let number = |digits: &str| {
            let number =
                digits.parse::<u32>().ok().filter(|number| *number > 0 && !digits.starts_with('+'));
            number.map(u64::from)
        };
        let Some((scheme, rest)) = text.split_once("://") else {
            let (repository, digits) = text.rsplit_once('#').unwrap_or(("", text));
            let named =
                repository.contains('/') && crate::access::repository_name(repository).is_ok();
            let repository = if named {
                Some(repository.to_owned())
            } else {
                repository.is_empty().then_some(None)?
            };
            return Some(Self { url: None, repository, number: number(digits)? });
        };
        // An address copied from a browser may go on to a tab, a query or a comment.
        let parts: Vec<&str> = rest.split(['?', '#']).next()?.split('/').collect();
        let is_marker =
            |at: &usize| matches!(parts[*at], "pull" | "pulls") && number(parts[at + 1]).is_some();
        let at =
            (3..parts.len() - 1).find(is_marker).filter(|_| matches!(scheme, "http" | "https"))?;
        Some(Self {
            url: Some(format!("{scheme}://{}", parts[..at].join("/"))),
            repository: Some(parts[at - 2..at].join("/")),
            number: number(parts[at + 1])?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        for (text, url, repository) in [
            ("12", None, None),
            ("#12", None, None),
            ("acme/shop#12", None, Some("acme/shop")),
            (
                "https://github.com/acme/pull/pull/12/files?w=1#r3",
                Some("https://github.com/acme/pull"),
                Some("acme/pull"),
            ),
            (
                "http://git.test:3000/forge/acme/shop/pulls/12/",
                Some("http://git.test:3000/forge/acme/shop"),
                Some("acme/shop"),
            ),
        ] {
            let (url, repository) = (url.map(Into::into), repository.map(Into::into));
            assert_eq!(
                Mention::parse(text),
                Some(Mention { url, repository, number: 12 }),
                "{text}"
            );
        }
    }

    #[test]
    fn other_targets_are_not_pull_requests() {
        for text in [
            "",
            "0",
            "+1",
            "main",
            "fix#12",
            "a..b",
            "https://",
            "https://github.com/a/b",
            "ssh://h/a/b/pull/1",
        ] {
            assert_eq!(Mention::parse(text), None, "{text}");
        }
    }
}
