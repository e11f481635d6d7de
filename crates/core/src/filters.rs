//! Which pull requests the service leaves alone.

use crate::access::{Repositories, matches};
use crate::pull_request::PullRequest;

/// The default reviews everything.
#[derive(Clone, Debug, Default)]
pub struct Filters {
    pub repositories: Option<Repositories>,
    pub skip_repositories: Option<Repositories>,
    /// Globs over the base branch's whole name.
    pub branches: Vec<String>,
    pub skip_drafts: bool,
    pub skip_bots: bool,
    /// A pull request needs one of these, if there are any.
    pub labels: Vec<String>,
    pub skip_labels: Vec<String>,
}

impl Filters {
    pub fn cover(&self, repository: &str) -> bool {
        self.repositories.as_ref().is_none_or(|globs| globs.include(repository))
            && !self.skip_repositories.as_ref().is_some_and(|globs| globs.include(repository))
    }

    /// For a review that a person has asked for, which a draft gets too.
    pub fn reason_to_refuse(&self, pull_request: &PullRequest) -> Option<String> {
        Self { skip_drafts: false, ..self.clone() }.reason_to_skip(pull_request)
    }

    pub fn reason_to_skip(&self, pull_request: &PullRequest) -> Option<String> {
        let has = |label: &&String| {
            pull_request.labels.iter().any(|own| own.to_lowercase() == label.to_lowercase())
        };
        let into = |glob: &String| matches(glob.as_bytes(), pull_request.base_branch.as_bytes());
        if !self.cover(&pull_request.id.repo.name) {
            Some("the operator leaves this repository out".into())
        } else if !self.branches.is_empty() && !self.branches.iter().any(into) {
            Some("the operator leaves out pull requests into this branch".into())
        } else if self.skip_drafts && pull_request.draft {
            Some("it is a draft".into())
        } else if self.skip_bots && pull_request.author_is_bot {
            Some("its author is a bot".into())
        } else if !self.labels.is_empty() && !self.labels.iter().any(|label| has(&label)) {
            Some(format!("it has none of the labels {}", self.labels.join(", ")))
        } else {
            self.skip_labels.iter().find(has).map(|label| format!("it has the label {label}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_filter_skips_what_it_names_and_nothing_else() {
        let mut pull_request = PullRequest {
            base_branch: "release/1".into(),
            labels: vec!["No-Review".into()],
            draft: true,
            author_is_bot: true,
            ..PullRequest::default()
        };
        pull_request.id.repo.name = "acme/shop".into();
        type Edit = fn(&mut Filters);
        let cases: [(Edit, bool); 12] = [
            (|_| (), false),
            (|it| it.repositories = "acme/*".parse().ok(), false),
            (|it| it.repositories = "other/*".parse().ok(), true),
            (|it| it.skip_repositories = "*/shop".parse().ok(), true),
            (|it| it.branches = vec!["main".into(), "release/*".into()], false),
            (|it| it.branches = vec!["release".into()], true),
            (|it| it.skip_drafts = true, true),
            (|it| it.skip_bots = true, true),
            (|it| it.labels = vec!["no-review".into()], false),
            (|it| it.labels = vec!["review".into()], true),
            (|it| it.skip_labels = vec!["no-review".into()], true),
            (|it| it.skip_labels = vec!["wip".into()], false),
        ];
        for (edit, skipped) in cases {
            let mut filters = Filters::default();
            edit(&mut filters);
            assert_eq!(filters.reason_to_skip(&pull_request).is_some(), skipped, "{filters:?}");
        }
    }
}
