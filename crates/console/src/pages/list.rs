//! The reviews, newest first, with a search and filters.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::extract::State;
use axum::routing::get;
use conclave_core::job::ReviewId;
use conclave_core::report::{Action, Coverage};
use conclave_core::state::State as ReviewState;
use conclave_core::time::Time;
use conclave_store::{Filter, Found, Search, Store};
use maud::{Markup, html};

use super::Routes;
use crate::App;
use crate::fields::{Fields, href};
use crate::layout::Section;
use crate::problem::Problem;
use crate::text::{capitalized, plain, text, title};
use crate::viewer::Viewer;
use crate::widgets::{
    action_badge, cost, coverage_badge, empty, page_head, paused_badge, review_url, state_badge,
    verdict, when,
};

const PAGE: usize = 50;
/// The fields that narrow the list, and that every link from it keeps.
const NARROWING: [&str; 5] = ["q", "repository", "state", "verdict", "period"];

pub(super) fn routes() -> Routes {
    Routes::new().route("/", get(show))
}

async fn show(State(console): App, viewer: Viewer, query: Fields) -> Result<Markup, Problem> {
    let search = Search {
        filter: Filter {
            visible: viewer.access.repositories.clone(),
            repository: query.get("repository").map(str::to_ascii_lowercase),
            state: states().chosen(&query)?,
            before: query.get("before").map(|id| ReviewId(id.into())),
            // The one more tells whether there is a next page.
            limit: PAGE as u32 + 1,
        },
        words: query.raw("q").into(),
        action: verdicts().chosen(&query)?,
        since: periods().chosen(&query)?.map(|period| Time::now() - period),
    };
    let mut found = console.store.search(&search).await?;
    let older = (found.len() > PAGE).then(|| found[PAGE - 1].review.id.clone());
    found.truncate(PAGE);
    let paused = paused(&console.store, &found).await;

    let (section, title, about) = match search.filter.state {
        Some(ReviewState::Held) => {
            (Section::Held, "Held reviews", "These wait for a person to post, edit or save them.")
        }
        _ => (Section::Reviews, "Reviews", "Every review that you may see, newest first."),
    };
    let body = html! {
        (page_head(title, about))
        @if !found.is_empty() || narrowed_by(&query) > 0 { (filters(&query, &found)) }
        div.card {
            @if found.is_empty() { (nothing(&query, section)) } @else { (table(&query, &found, &paused)) }
        }
        @if older.is_some() || search.filter.before.is_some() {
            nav.pager aria-label="Pages" {
                @if search.filter.before.is_some() {
                    a.button href=(link(&query, "before", "")) { "Newest" }
                }
                @if let Some(older) = older {
                    a.button rel="next" href=(link(&query, "before", &older.0)) { "Older" }
                }
            }
        }
    };
    Ok(viewer.page(section, title, body))
}

/// Only its report tells a commit that was pushed during a pause from a review that was cancelled.
async fn paused<'a>(store: &Store, found: &'a [Found]) -> Vec<&'a ReviewId> {
    let mut paused = Vec::new();
    for Found { review, pull_request, findings, .. } in found {
        if (review.state, *findings) == (ReviewState::Cancelled, Some(0))
            && pull_request.is_some()
            && store.report(&review.id).await.ok().flatten().is_some_and(|it| it.is_paused())
        {
            paused.push(&review.id);
        }
    }
    paused
}

/// This list with one field set otherwise.
fn link(query: &Fields, name: &str, value: &str) -> String {
    let kept = NARROWING.into_iter().filter(|kept| *kept != name);
    let pairs = kept.map(|kept| (kept, query.raw(kept).trim())).chain([(name, value)]);
    href("/", &pairs.collect::<Vec<_>>())
}

fn narrowed_by(query: &Fields) -> usize {
    NARROWING.iter().filter_map(|name| query.get(name)).count()
}

fn filters(query: &Fields, found: &[Found]) -> Markup {
    let repositories: BTreeSet<_> = found.iter().map(|it| &it.review.repository).collect();
    html! {
        form.filters.search role="search" action="/" {
            label.field.grow {
                span { "Search" }
                input type="search" name="q" value=(plain(query.raw("q")))
                    placeholder="Title, repository, #number or id";
            }
            label.field {
                span { "Repository" }
                input name="repository" list="repositories" value=(plain(query.raw("repository")))
                    placeholder="Any" autocapitalize="none" spellcheck="false";
            }
            datalist id="repositories" {
                @for name in repositories { option value=(plain(name)) {} }
            }
            (states().select(query))
            (verdicts().select(query))
            (periods().select(query))
            div.row {
                button.primary { "Search" }
                @if narrowed_by(query) > 0 { a.button href="/" { "Clear" } }
            }
        }
    }
}

fn table(query: &Fields, found: &[Found], paused: &[&ReviewId]) -> Markup {
    html! {
        table.list.reviews {
            thead { tr {
                th scope="col" { "Review" }
                th scope="col" { "State" }
                th scope="col" { "Verdict" }
                th.num scope="col" { "Findings" }
                th.num scope="col" { "Cost" }
                th.num scope="col" { "Started" }
            } }
            tbody { @for found in found { (row(query, found, paused.contains(&&found.review.id))) } }
        }
    }
}

fn row(
    query: &Fields,
    Found { review, pull_request, findings, nano_usd }: &Found,
    is_paused: bool,
) -> Markup {
    html! {
        tr {
            th scope="row" {
                a.title href=(review_url(&review.id)) { (text(title(&review.title))) }
                div.hint {
                    @if !review.repository.is_empty() {
                        a href=(link(query, "repository", &review.repository)) title="Only this repository" {
                            (text(&review.repository))
                        }
                    }
                    @if let Some(number) = pull_request { " #" (number) }
                }
            }
            td { @if is_paused { (paused_badge()) } @else { (state_badge(review.state)) } }
            td.nowrap {
                @if let Some(action) = review.action { (action_badge(action)) }
                @if review.coverage == Some(Coverage::Partial) { " " (coverage_badge(Coverage::Partial)) }
            }
            td.num {
                @if let Some(count) = findings.filter(|_| !is_paused) {
                    (count) span.unit { @if count == 1 { " finding" } @else { " findings" } }
                }
            }
            td.num.muted.wide-only { @if let Some(nano) = nano_usd { (cost(Some(*nano as f64 / 1e9))) } }
            td.num.muted { (when(review.created)) }
        }
    }
}

fn nothing(query: &Fields, section: Section) -> Markup {
    let all = html! { a href="/" { "See all reviews" } "." };
    match (query.get("before"), narrowed_by(query), section) {
        (Some(_), ..) => empty("No older reviews", html! { "This is the end of the list." }),
        (_, 0, _) => empty(
            "No reviews yet",
            html! {
                "Open a pull request in a connected repository, or send a change with "
                code.nowrap { "conclave submit" } "."
            },
        ),
        (_, 1, Section::Held) => {
            empty("Nothing is held", html! { "No review waits for a decision. " (all) })
        }
        _ => empty("No review matches", html! { "Try fewer words or wider filters. " (all) }),
    }
}

/// A filter with a fixed set of values. Each has its name in the address, and its words.
pub(super) struct Menu<T> {
    pub name: &'static str,
    pub any: &'static str,
    pub options: Vec<(T, String, String)>,
}

fn states() -> Menu<ReviewState> {
    let option = |state: ReviewState| (state, state.as_str().into(), capitalized(state.as_str()));
    Menu { name: "state", any: "Any", options: ReviewState::ALL.map(option).into() }
}

fn verdicts() -> Menu<Action> {
    let option = |it: Action| (it, it.as_str().to_ascii_lowercase(), verdict(it).1.into());
    let all = [Action::Approve, Action::RequestChanges, Action::CommentOnly];
    Menu { name: "verdict", any: "Any", options: all.map(option).into() }
}

pub(super) fn periods() -> Menu<Duration> {
    let option = |(days, name, words): (u64, &str, &str)| {
        (Duration::from_hours(24 * days), name.into(), format!("Last {words}"))
    };
    let all = [(1, "day", "24 hours"), (7, "week", "7 days"), (30, "month", "30 days")];
    Menu { name: "period", any: "All time", options: all.map(option).into() }
}

impl<T: Copy> Menu<T> {
    pub(super) fn chosen(&self, query: &Fields) -> Result<Option<T>, Problem> {
        let Some(given) = query.get(self.name) else { return Ok(None) };
        let found = self.options.iter().find(|(_, name, _)| name.eq_ignore_ascii_case(given));
        found.map(|(value, ..)| Some(*value)).ok_or_else(|| {
            let names: Vec<_> = self.options.iter().map(|(_, name, _)| name.as_str()).collect();
            Problem::invalid(format!("the {} must be one of {}", self.name, names.join(", ")))
        })
    }

    pub(super) fn select(&self, query: &Fields) -> Markup {
        let given = query.get(self.name).unwrap_or("");
        html! {
            label.field {
                span { (capitalized(self.name)) }
                select name=(self.name) {
                    option value="" { (self.any) }
                    @for (_, name, words) in &self.options {
                        option value=(name) selected[name.eq_ignore_ascii_case(given)] { (words) }
                    }
                }
            }
        }
    }
}
