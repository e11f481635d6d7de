//! The gate of a review that is held, or was saved.

use conclave_core::report::{Action, Coverage, Report};
use conclave_core::state::State;
use maud::{Markup, html};

use super::View;
use crate::text::{sentence, text};
use crate::widgets::verdict;

pub(super) const ACTIONS: [Action; 3] =
    [Action::RequestChanges, Action::CommentOnly, Action::Approve];

pub(super) fn card(view: &View, report: &Report) -> Markup {
    let is_held = view.review.state == State::Held;
    let why = report.pull_request.as_ref().and_then(|it| it.held.as_deref());
    html! {
        @if view.is_at_the_gate {
            section.card.gate id="gate" aria-labelledby="gate-title" {
                div {
                    h2 id="gate-title" {
                        @if is_held { "Waiting for a decision" } @else { "Saved, and not posted" }
                    }
                    p.muted {
                        @if let Some(why) = why { (text(&sentence(why))) " " }
                        @if view.may_decide() {
                            "Nothing is posted until you say so."
                        } @else {
                            "Deciding takes the scope gate."
                        }
                    }
                }
                @if view.may_decide() {
                    div.row {
                        (view.form("post", html! {
                            input type="hidden" name="gist" value=(gist(report));
                            button.primary { "Post review" }
                        }))
                        @if is_held { (view.form("save", html! { button { "Save without posting" } })) }
                    }
                    div.row.edits {
                        a.button.small href={ (view.url()) "/add" } { "Add a finding" }
                        a.button.small href={ (view.url()) "/action" } { "Change the action" }
                        a.button.small href={ (view.url()) "/rerun" } { "Rerun passes" }
                    }
                }
            }
        }
    }
}

/// Stands for what would be posted. A dismissal or a retry changes that with no decision to count.
pub(super) fn gist(report: &Report) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(report.action.as_str().as_bytes());
    for finding in report.open_findings() {
        hasher.update(finding.fingerprint.as_bytes());
    }
    hasher.finalize().to_hex()[..16].into()
}

/// The choice of an action. The gate would refuse an approval of what was not all read.
pub(super) fn actions(report: Option<&Report>, chosen: &str) -> Markup {
    let is_complete = report.is_some_and(|report| report.coverage == Coverage::Complete);
    html! {
        fieldset {
            legend { "Action" }
            @for action in ACTIONS {
                label.choice {
                    input type="radio" name="action" value=(action.as_str()) required
                        checked[action.as_str() == chosen]
                        disabled[action == Action::Approve && !is_complete];
                    (verdict(action).1)
                }
            }
            @if !is_complete { p.hint { "A review that is not complete cannot approve." } }
        }
    }
}
