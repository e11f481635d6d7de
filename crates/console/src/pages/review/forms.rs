//! The forms that take typing. Each has a page of its own, which also shows it again when it is refused.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use conclave_core::access::Scope;
use conclave_core::finding::{CHECKS_PASS, Finding, LINT_PASS, VERIFY_PASS};
use conclave_core::report::{PassStatus, Report};
use maud::{Markup, html};

use super::{View, findings, gate, refused};
use crate::App;
use crate::fields::Fields;
use crate::problem::Problem;
use crate::text::{plain, text};
use crate::viewer::Viewer;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Reword,
    Add,
    Action,
    Rerun,
    Dismiss,
}

pub(super) async fn show(
    State(console): App,
    viewer: Viewer,
    Path((id, act)): Path<(String, String)>,
    query: Fields,
) -> Result<Response, Problem> {
    let view = View::load(&console.store, viewer, &id).await?;
    // The address of a button that was refused stays in the browser's history.
    let Some(form) = Form::named(&act) else {
        return Ok(Redirect::to(&view.url()).into_response());
    };
    view.viewer.needs(Scope::Gate)?;
    let finding = form.finding(&view, &query);
    match &view.report {
        Some(report) if form.is_open(&view, finding) => {
            Ok(form.page(&view, &form.start(report, finding, query), None).into_response())
        }
        _ => {
            let why = "the review has changed, or is past the point where that can be done";
            let page = view.page(&console.store, None, Some(why)).await?;
            Ok((StatusCode::CONFLICT, page).into_response())
        }
    }
}

impl Form {
    pub(super) fn named(name: &str) -> Option<Self> {
        let all = [Self::Reword, Self::Add, Self::Action, Self::Rerun, Self::Dismiss];
        all.into_iter().find(|form| form.words().0 == name)
    }

    /// Its name in an address, its heading, what it does, and its button.
    fn words(self) -> (&'static str, &'static str, &'static str, &'static str) {
        match self {
            Self::Reword => (
                "reword",
                "Edit a finding",
                "The verdict is worked out again. Lowering a blocker is recorded under your name.",
                "Save finding",
            ),
            Self::Add => (
                "add",
                "Add a finding",
                "It is posted with the others, and counts as they do.",
                "Add finding",
            ),
            Self::Action => (
                "action",
                "Change the action",
                "The findings stay as they are. A rerun undoes this.",
                "Change action",
            ),
            Self::Rerun => (
                "rerun",
                "Rerun passes",
                "Their findings are replaced, edited or not. The other passes’ results are kept.",
                "Rerun",
            ),
            Self::Dismiss => (
                "dismiss",
                "Dismiss a finding",
                "It stops counting here and in every later review of this change. Your name is recorded.",
                "Dismiss finding",
            ),
        }
    }

    fn finding<'a>(self, view: &'a View, fields: &Fields) -> Option<&'a Finding> {
        let name = fields.get("finding").filter(|_| self.is_about_a_finding())?;
        view.report.as_ref()?.open_findings().find(|it| it.id == name || it.fingerprint == name)
    }

    fn is_about_a_finding(self) -> bool {
        matches!(self, Self::Reword | Self::Dismiss)
    }

    fn is_open(self, view: &View, finding: Option<&Finding>) -> bool {
        let may = if self == Self::Dismiss { view.may_dismiss() } else { view.may_decide() };
        may && finding.is_some() == self.is_about_a_finding()
    }

    /// What it holds before anything is typed.
    fn start(self, report: &Report, finding: Option<&Finding>, query: Fields) -> Fields {
        match (self, finding) {
            (Self::Reword, Some(it)) => Fields::from_iter([
                ("finding", it.id.as_str()),
                ("label", &it.label),
                ("title", &it.title),
                ("body", &it.body),
                ("suggestion", it.suggestion.as_deref().unwrap_or("")),
                ("deletes", if it.suggestion.as_deref() == Some("") { "yes" } else { "" }),
            ]),
            (Self::Dismiss, _) => Fields::from_iter([("finding", query.raw("finding"))]),
            (Self::Action, _) => Fields::from_iter([("action", report.action.as_str())]),
            (Self::Rerun, _) => passes(report).map(|pass| ("pass", pass)).collect(),
            _ => Fields::from_iter([("file", query.raw("file"))]),
        }
    }

    pub(super) fn page(self, view: &View, typed: &Fields, refusal: Option<&str>) -> Markup {
        let ((act, heading, about, button), finding) = (self.words(), self.finding(view, typed));
        let fields = html! {
            div.stack {
                (self.fields(view.report.as_ref(), finding, typed))
                div.row {
                    @if self.is_open(view, finding) { button.primary { (button) } }
                    a.button href=(view.url()) { "Back to the review" }
                }
            }
        };
        let body = html! {
            div.stack.narrow {
                div.page-head { div {
                    p.crumbs { a href="/" { "Reviews" } a href=(view.url()) { (text(view.title())) } }
                    h1 { (heading) }
                    p.muted { (about) }
                } }
                @if let Some(why) = refusal { (refused(why)) }
                @if let Some(finding) = finding {
                    h2.unseen { "The finding as it is now" }
                    (findings::quoted(finding))
                }
                div.card.card-body { (view.form(act, fields)) }
            }
        };
        view.viewer.page(view.section(), heading, body)
    }

    fn fields(self, report: Option<&Report>, finding: Option<&Finding>, typed: &Fields) -> Markup {
        let hidden = |name| html! { input type="hidden" name=(name) value=(typed.raw(name)); };
        html! {
            @match self {
                Self::Reword => {
                    (hidden("finding")) (hidden("deletes")) (wording(report, typed))
                    @if finding.is_some_and(|it| it.line_start.is_some()) || typed.get("suggestion").is_some() {
                        (area("Suggestion", "suggestion", typed, "The code that replaces the lines. Leave it empty for none."))
                    }
                }
                Self::Add => { (place(report, typed)) (wording(report, typed)) }
                Self::Action => { (gate::actions(report, typed.raw("action"))) }
                Self::Rerun => {
                    fieldset {
                        legend { "Passes" }
                        @for pass in report.into_iter().flat_map(passes) {
                            label.choice {
                                input type="checkbox" name="pass" value=(pass) checked[typed.all("pass").any(|it| it == pass)];
                                (text(pass))
                            }
                        }
                    }
                    (area("Instruction", "instruction", typed, "Optional: what the passes should look at, or know."))
                }
                Self::Dismiss => {
                    (hidden("finding"))
                    (area("Reason", "reason", typed, "Optional: why this is not to be mended."))
                }
            }
        }
    }
}

/// Those that a model ran over the change.
fn passes(report: &Report) -> impl Iterator<Item = &str> {
    let ran = report.passes.iter().filter(|pass| pass.status != PassStatus::Skipped);
    ran.map(|pass| pass.name.as_str())
        .filter(|name| ![CHECKS_PASS, LINT_PASS, VERIFY_PASS].contains(name))
}

fn wording(report: Option<&Report>, typed: &Fields) -> Markup {
    let labels = report.into_iter().flat_map(|report| report.totals.keys().map(String::as_str));
    html! {
        div.filters {
            label.field {
                span { "Label" }
                select name="label" required { (options("Choose…", labels, typed.raw("label"))) }
            }
            label.field.grow { span { "Title" } input name="title" value=(typed.raw("title")) required; }
        }
        (area("Body", "body", typed, "Markdown."))
    }
}

fn place(report: Option<&Report>, typed: &Fields) -> Markup {
    let paths = report.into_iter().flat_map(|it| &it.change.files).map(|file| file.path.as_str());
    html! {
        div.filters {
            label.field.grow {
                span { "File" }
                select name="file" { (options("The whole change", paths, typed.raw("file"))) }
            }
            label.field {
                span { "Line in the new file" }
                input name="line" inputmode="numeric" size="8" placeholder="Optional" value=(typed.raw("line"));
            }
        }
    }
}

fn options<'a>(none: &str, values: impl Iterator<Item = &'a str>, chosen: &str) -> Markup {
    html! {
        option value="" { (none) }
        @for value in values { option value=(value) selected[value == chosen] { (plain(value)) } }
    }
}

fn area(label: &str, name: &str, typed: &Fields, hint: &str) -> Markup {
    html! {
        label.field {
            span { (label) }
            // A browser drops the first line end, which must not be the text's own.
            textarea.mono[name == "suggestion"] name=(name) rows=(if name == "body" { 7 } else { 3 }) {
                "\n" (typed.raw(name))
            }
            span.hint { (hint) }
        }
    }
}
