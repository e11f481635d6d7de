//! Between the API's messages and the domain's types.

use conclave_core::change::{Change, Document, SettingsFile, SettingsOrigin};
use conclave_core::finding::{Finding, Side, Status};
use conclave_core::release::{Phase, Readiness, Release};
use conclave_core::report::{Action, Coverage, Report};
use conclave_core::state::State;
use conclave_core::time::Time;

use crate::v1;

impl From<State> for v1::State {
    fn from(state: State) -> Self {
        match state {
            State::Queued => Self::Queued,
            State::Planning => Self::Planning,
            State::Running => Self::Running,
            State::Held => Self::Held,
            State::Posting => Self::Posting,
            State::Done => Self::Done,
            State::Skipped => Self::Skipped,
            State::Failed => Self::Failed,
            State::Superseded => Self::Superseded,
            State::Cancelled => Self::Cancelled,
        }
    }
}

impl v1::State {
    /// `None` where it is unspecified.
    pub fn known(self) -> Option<State> {
        State::ALL.into_iter().find(|state| Self::from(*state) == self)
    }
}

impl From<Action> for v1::Action {
    fn from(action: Action) -> Self {
        match action {
            Action::Approve => Self::Approve,
            Action::RequestChanges => Self::RequestChanges,
            Action::CommentOnly => Self::CommentOnly,
        }
    }
}

impl v1::Action {
    pub fn known(self) -> Option<Action> {
        [Action::Approve, Action::RequestChanges, Action::CommentOnly]
            .into_iter()
            .find(|it| Self::from(*it) == self)
    }
}

impl From<Coverage> for v1::Coverage {
    fn from(coverage: Coverage) -> Self {
        match coverage {
            Coverage::Complete => Self::Complete,
            Coverage::Partial => Self::Partial,
            Coverage::Skipped => Self::Skipped,
            Coverage::Failed => Self::Failed,
        }
    }
}

impl v1::Coverage {
    pub fn known(self) -> Option<Coverage> {
        let all = [Coverage::Complete, Coverage::Partial, Coverage::Skipped, Coverage::Failed];
        all.into_iter().find(|coverage| Self::from(*coverage) == self)
    }
}

pub fn timestamp(Time(millis): Time) -> prost_types::Timestamp {
    prost_types::Timestamp {
        seconds: millis.div_euclid(1_000),
        nanos: millis.rem_euclid(1_000) as i32 * 1_000_000,
    }
}

impl From<Status> for v1::FindingStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::New => Self::New,
            Status::Open => Self::Open,
            Status::Fixed => Self::Fixed,
            Status::Dismissed => Self::Dismissed,
        }
    }
}

fn finding(finding: &Finding, blocking: bool) -> v1::Finding {
    let finding = finding.clone();
    v1::Finding {
        blocking,
        id: finding.id,
        pass: finding.pass,
        label: finding.label,
        severity: finding.severity.level().into(),
        category: finding.category.unwrap_or_default(),
        file: finding.file.unwrap_or_default(),
        old_side: finding.side == Side::Old,
        line_start: finding.line_start.unwrap_or_default(),
        line_end: finding.line_end.unwrap_or_default(),
        title: finding.title,
        body: finding.body,
        suggestion: finding.suggestion,
        confidence: finding.confidence,
        fingerprint: finding.fingerprint,
        fields: finding.fields.into_iter().collect(),
        bug_pattern: finding.bug_pattern.unwrap_or_default(),
        notes: finding.notes,
        status: v1::FindingStatus::from(finding.status).into(),
        dismissal: finding.dismissal.map(|it| v1::Dismissal {
            who: it.who,
            time: Some(timestamp(it.at)),
            reason: it.reason,
        }),
    }
}

impl From<&Report> for v1::Report {
    fn from(report: &Report) -> Self {
        let blocking: std::collections::HashSet<&String> = report.blocking.iter().collect();
        let findings = report.open_findings().map(|it| finding(it, blocking.contains(&it.id)));
        let unreviewed = report.unreviewed.iter().cloned();
        Self {
            reason: report.reason.clone(),
            exit_code: report.exit_code().into(),
            findings: findings.collect(),
            unreviewed: unreviewed
                .map(|gap| v1::Unreviewed { path: gap.path, pass: gap.pass, reason: gap.reason })
                .collect(),
            warnings: report.warnings.clone(),
            json: serde_json::to_string(report).expect("a report has string keys"),
            release: report.release.as_ref().map(Into::into),
            undone: report.undone.clone(),
            fixed: report
                .dropped
                .iter()
                .map(|it| &it.finding)
                .filter(|it| it.status == Status::Fixed)
                .map(|it| finding(it, false))
                .collect(),
            dismissed: report.dismissed_findings().map(|it| finding(it, false)).collect(),
        }
    }
}

impl From<&Release> for v1::Release {
    fn from(release: &Release) -> Self {
        let verdict = match release.verdict {
            Readiness::Blocked => v1::Readiness::Blocked,
            Readiness::NeedsChanges => v1::Readiness::NeedsChanges,
            Readiness::ReadyToShip => v1::Readiness::ReadyToShip,
        };
        let go_back_to = match release.go_back_to {
            None => v1::Phase::Unspecified,
            Some(Phase::Implementation) => v1::Phase::Implementation,
            Some(Phase::Design) => v1::Phase::Design,
        };
        Self {
            verdict: verdict.into(),
            refusals: release.refusals.clone(),
            go_back_to: go_back_to.into(),
            reopened: release.reopened.clone(),
        }
    }
}

impl v1::SubmitReviewRequest {
    /// Carries all that a review of `change` in this process would read.
    pub fn for_change(
        diff: Vec<u8>,
        Change { about, head, unchanged, base, lockfiles, rules, .. }: Change,
    ) -> Self {
        let file = |(path, text): (String, String)| v1::File { path, content: text.into() };
        let document = |Document { path, text }| file((path, text));
        let nested = |SettingsFile { path, text, .. }| v1::FolderSettings {
            error: text.clone().err().unwrap_or_default(),
            file: Some(file((path, text.unwrap_or_default()))),
        };
        let mut patch = v1::Patch {
            diff,
            folder_settings: rules.nested.into_iter().map(nested).collect(),
            files: head.into_iter().chain(unchanged).map(file).collect(),
            base_files: base.into_iter().map(file).collect(),
            lockfiles: lockfiles.into_iter().collect(),
            guidelines: rules.guidelines.into_iter().map(document).collect(),
            attributes: rules.attributes.into_iter().map(document).collect(),
            documents: rules.documents.into_iter().map(document).collect(),
            owners: rules.owners.map(document),
            base_commit: about.base.unwrap_or_default(),
            head_commit: about.head.unwrap_or_default(),
            base_branch: about.base_branch.unwrap_or_default(),
            head_branch: about.head_branch.unwrap_or_default(),
            author: about.author.unwrap_or_default(),
            draft: about.draft,
            ..v1::Patch::default()
        };
        let mut settings = None;
        match rules.settings {
            None => {}
            Some(SettingsFile { path, text: Err(why), .. }) => {
                (patch.base_settings, patch.base_settings_error) =
                    (Some(file((path, String::new()))), why);
            }
            Some(SettingsFile { path, text: Ok(text), origin }) => match origin {
                SettingsOrigin::BaseCommit => patch.base_settings = Some(file((path, text))),
                _ => settings = Some(file((path, text))),
            },
        }
        let source = Some(v1::submit_review_request::Source::Patch(patch));
        Self {
            source,
            settings,
            title: about.title,
            description: about.description,
            ..Self::default()
        }
    }
}
