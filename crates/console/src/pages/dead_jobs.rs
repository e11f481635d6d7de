//! The jobs that ran out of attempts, by review.

use axum::extract::State;
use axum::routing::get;
use conclave_core::access::Scope;
use conclave_core::job::ReviewId;
use conclave_core::state::State as Stage;
use conclave_store::{DeadJob, Filter, Listed};
use maud::{Markup, html};

use super::Routes;
use crate::App;
use crate::fields::{Fields, href};
use crate::layout::Section;
use crate::problem::Problem;
use crate::text::{text, title};
use crate::viewer::Viewer;
use crate::widgets::{bounded, counted, empty, page_head, review_url, state_badge, when};

/// In reviews.
const PAGE: usize = 25;

pub(super) fn routes() -> Routes {
    Routes::new().route("/dead-jobs", get(show))
}

async fn show(State(console): App, viewer: Viewer, query: Fields) -> Result<Markup, Problem> {
    let (store, before) = (&console.store, query.get("before"));
    let filter = Filter {
        visible: viewer.access.repositories.clone(),
        repository: None,
        state: None,
        before: before.map(|id| ReviewId(id.into())),
        limit: PAGE as u32 + 1,
    };
    let reviews = store.reviews_with_dead_jobs(&filter).await?;
    let mut cards = Vec::new();
    for review in reviews.iter().take(PAGE) {
        cards.push(card(&viewer, review, &store.dead_jobs(&review.id).await?, store.runs(review)));
    }
    let last = reviews.get(PAGE - 1).filter(|_| reviews.len() > PAGE);
    let about = "Jobs that failed for good. Their files were not reviewed, and a retry pays for those jobs alone.";
    let body = html! {
        (page_head("Dead jobs", about))
        @if cards.is_empty() {
            div.card {
                (empty(if before.is_some() { "No older dead jobs" } else { "No dead jobs" }, html! {
                    "A job appears here when it runs out of attempts, or fails in a way that another would not mend."
                }))
            }
        }
        @for card in cards { (card) }
        @if before.is_some() || last.is_some() {
            nav.pager aria-label="Pages" {
                @if before.is_some() { a.button href="/dead-jobs" { "Newest" } }
                @if let Some(last) = last {
                    a.button rel="next" href=(href("/dead-jobs", &[("before", &last.id.0)])) { "Older" }
                }
            }
        }
    };
    Ok(viewer.page(Section::DeadJobs, "Dead jobs", body))
}

fn card(viewer: &Viewer, review: &Listed, jobs: &[DeadJob], is_ours: bool) -> Markup {
    let url = review_url(&review.id);
    html! {
        section.card {
            div.card-head {
                div.grow {
                    h2 { a.title href=(url) { (text(title(&review.title))) } }
                    p.facts {
                        (state_badge(review.state))
                        @if !review.repository.is_empty() { span { (text(&review.repository)) } }
                        (when(review.created))
                    }
                }
                @if !is_ours {
                    span.hint { "A terminal ran it: retry it there." }
                } @else if review.state == Stage::Held {
                    span.hint { "It is held: rerun the pass at its gate." }
                } @else if review.state.is_final() && review.state.can_become(Stage::Running) && viewer.within(&review.repository).may(Scope::Submit) {
                    form method="post" action={ (url) "/retry" } {
                        (viewer.form_token())
                        button { "Retry " (counted(jobs.len(), "job")) }
                    }
                }
            }
            div.rows { (bounded(jobs, |job| html! {
                p.facts {
                    strong { (text(&job.pass)) }
                    span { "bundle " (job.bundle.saturating_add(1)) }
                    span { (counted(job.attempts as usize, "attempt")) }
                }
                p { (text(&job.error)) }
            })) }
        }
    }
}
