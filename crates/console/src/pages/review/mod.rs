//! One review: its verdict, its findings on the diff, its jobs, and what a person can do about it.

mod acting;
mod diff;
mod findings;
mod forms;
mod gate;
mod record;
mod timeline;
mod verdict;

use axum::extract::{Path, State};
use axum::routing::get;
use conclave_core::access::Scope;
use conclave_core::job::ReviewId;
use conclave_core::posting::Override;
use conclave_core::report::Report;
use conclave_core::state::State as Stage;
use conclave_store::{JobSpan, Listed, Post, Store};
use maud::{Markup, html};

use super::Routes;
use crate::App;
use crate::fields::{Fields, href};
use crate::layout::Section;
use crate::problem::Problem;
use crate::text::{text, title, web_address};
use crate::viewer::Viewer;
use crate::widgets::{Tone, duration, notice, paused_badge, review_url, state_badge, when};

/// A review as one viewer finds it.
struct View {
    viewer: Viewer,
    review: Listed,
    /// `None` while it is under way.
    report: Option<Report>,
    /// It could be posted, edited or run again, by someone with the scope.
    is_at_the_gate: bool,
    /// The service ran it, and not a terminal that shares the store.
    is_ours: bool,
}

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/reviews/{id}", get(show))
        .route("/reviews/{id}/live", get(live))
        .route("/reviews/{id}/{act}", get(forms::show).post(acting::act))
}

async fn show(
    State(console): App,
    viewer: Viewer,
    Path(id): Path<String>,
    query: Fields,
) -> Result<Markup, Problem> {
    let view = View::load(&console.store, viewer, &id).await?;
    view.page(&console.store, query.get("file"), None).await
}

/// What the script swaps in.
async fn live(
    State(console): App,
    viewer: Viewer,
    Path(id): Path<String>,
) -> Result<Markup, Problem> {
    let view = View::load(&console.store, viewer, &id).await?;
    let jobs = console.store.timeline(&view.review.id).await?;
    Ok(html! {
        div id="review" data-version=(view.version()) { (view.state()) (timeline::card(&view, &jobs)) }
    })
}

impl View {
    async fn load(store: &Store, viewer: Viewer, id: &str) -> Result<Self, Problem> {
        let review = viewer.find(store, id).await?;
        let viewer = viewer.within(&review.repository);
        let report = match review.state {
            Stage::Queued | Stage::Planning | Stage::Running => None,
            _ => store.report(&review.id).await?,
        };
        let is_ours = store.runs(&review);
        let is_at_the_gate = match &report {
            Some(report) => is_ours && store.is_at_the_gate(&review, report).await?,
            None => false,
        };
        Ok(Self { viewer, review, report, is_at_the_gate, is_ours })
    }

    /// `file` is the one file to show at length. `refusal` says why what the viewer asked for was not done.
    async fn page(
        &self,
        store: &Store,
        file: Option<&str>,
        refusal: Option<&str>,
    ) -> Result<Markup, Problem> {
        let (review, report) = (&self.review, self.report.as_ref());
        let (jobs, files) = tokio::try_join!(store.timeline(&review.id), store.diff(&review.id))?;
        let (later, overridden) = match store.post(&review.id).await? {
            Some(post) => (
                self.later_review(store, &post).await?,
                store.override_of(&post.destination).await?,
            ),
            None => (None, None),
        };
        let change = diff::change(self, files.as_deref(), file)?;
        let live = match review.state {
            Stage::Held => Some("ask"),
            state if state.is_final() => self.is_at_the_gate.then_some("ask"),
            _ => Some("follow"),
        };
        let body = html! {
            div.stack id="review" data-url=(self.url()) data-live=[live] data-version=(self.version()) {
                (self.head(&jobs))
                @if let Some(why) = refusal { (refused(why)) }
                @if let Some(later) = &later { (outdated(later)) }
                @if let Some(by) = &overridden { (let_through(by)) }
                @if let Some(report) = report {
                    (verdict::card(self, report))
                    (gate::card(self, report))
                }
                div.columns {
                    div.stack {
                        @if let Some(report) = report {
                            (verdict::shortfalls(report))
                            (change)
                            (findings::set_aside(report))
                            (timeline::card(self, &jobs))
                        } @else {
                            (timeline::card(self, &jobs))
                            (change)
                        }
                    }
                    @if let Some(report) = report {
                        aside.stack aria-label="About this review" {
                            (findings::index(self, report, file.is_some()))
                            (record::cards(report))
                        }
                    }
                }
                div role="status" {
                    p.toast id="changed" hidden {
                        "This review has changed. " a href=(self.url()) { "Show it as it is now" }
                    }
                }
            }
        };
        Ok(self.viewer.page(self.section(), self.title(), body))
    }

    /// The current review of its pull request, if that came after it.
    async fn later_review(&self, store: &Store, post: &Post) -> Result<Option<ReviewId>, Problem> {
        let current = store.tracked(&post.destination.id).await?.current;
        // Ids grow with time.
        Ok(current.filter(|current| current.0 > self.review.id.0))
    }

    fn head(&self, jobs: &[JobSpan]) -> Markup {
        let (review, report) = (&self.review, self.report.as_ref());
        let pull_request = report.and_then(|report| report.pull_request.as_ref());
        let head = report.and_then(|report| report.change.head.as_deref());
        let is_unfinished = match jobs {
            [] => review.state != Stage::Done,
            _ => jobs.iter().any(|job| matches!(job.state.as_str(), "dead" | "stopped")),
        };
        let can_retry = review.state.is_final() && review.state.can_become(Stage::Running);
        html! {
            div.page-head {
                div {
                    p.crumbs {
                        a href="/" { "Reviews" }
                        @if !review.repository.is_empty() {
                            a href=(href("/", &[("repository", &review.repository)])) { (text(&review.repository)) }
                        }
                    }
                    h1 { (text(self.title())) }
                    p.facts {
                        (self.state())
                        @if let Some(it) = pull_request {
                            @match web_address(&it.url) {
                                Some(address) => a href=(address) rel="noreferrer" { "Pull request #" (it.number) },
                                None => span { "Pull request #" (it.number) },
                            }
                        }
                        @if let Some(head) = head {
                            span.mono { (text(&head.chars().take(10).collect::<String>())) }
                        }
                        span { "Started " (when(review.created)) }
                        @if let Some(ended) = review.ended {
                            span { "Ended after " (duration(review.created, ended)) }
                        }
                    }
                }
                @if self.viewer.may(Scope::Submit) {
                    // At the gate, saving does as much and can be undone.
                    @if !review.state.is_final() && !self.may_decide() {
                        (self.form("cancel", html! { button.danger { "Cancel review" } }))
                    } @else if can_retry && is_unfinished && self.is_ours {
                        (self.form("retry", html! { button { "Retry what failed" } }))
                    }
                }
            }
        }
    }

    fn state(&self) -> Markup {
        let is_paused = self.report.as_ref().is_some_and(|report| report.is_paused());
        let badge = if is_paused { paused_badge() } else { state_badge(self.review.state) };
        html! { span id="state" { (badge) } }
    }

    fn form(&self, act: &str, fields: Markup) -> Markup {
        html! {
            form method="post" action={ (self.url()) "/" (act) } {
                (self.viewer.form_token())
                input type="hidden" name="seen" value=(self.report.as_ref().map_or(0, |it| it.decisions.len()));
                (fields)
            }
        }
    }

    /// It changes when a page has become out of date in more than its timeline.
    fn version(&self) -> String {
        let Some(report) = &self.report else { return "under-way".into() };
        format!("{}-{}-{}", self.review.state.as_str(), report.decisions.len(), gate::gist(report))
    }

    fn may_decide(&self) -> bool {
        self.is_at_the_gate && self.viewer.may(Scope::Gate)
    }

    fn may_dismiss(&self) -> bool {
        matches!(self.review.state, Stage::Held | Stage::Done | Stage::Failed)
            && self.viewer.may(Scope::Gate)
    }

    fn url(&self) -> String {
        review_url(&self.review.id)
    }

    fn title(&self) -> &str {
        title(&self.review.title)
    }

    fn section(&self) -> Section {
        if self.review.state == Stage::Held { Section::Held } else { Section::Reviews }
    }
}

fn outdated(later: &ReviewId) -> Markup {
    let link = html! { a href=(review_url(later)) { "See the newest" } };
    notice(Tone::Info, html! { "This pull request has been reviewed again since. " (link) "." })
}

fn let_through(by: &Override) -> Markup {
    let body =
        html! { strong { "This commit passes, whatever its review says. " } (text(&by.title())) };
    notice(Tone::Warn, body)
}

fn refused(why: &str) -> Markup {
    notice(Tone::Bad, html! { strong { "That was refused: " } (text(why)) "." })
}
