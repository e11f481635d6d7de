//! The audit log, newest first.

use axum::extract::State;
use axum::routing::get;
use conclave_core::audit::{Kind, Logged};
use conclave_core::job::ReviewId;
use conclave_core::time::{Time, written};
use conclave_store::AuditFilter;
use maud::{Markup, html};

use super::Routes;
use super::list::{Menu, periods};
use crate::App;
use crate::fields::{Fields, href};
use crate::layout::Section;
use crate::problem::Problem;
use crate::text::{capitalized, plain, text};
use crate::viewer::Viewer;
use crate::widgets::{Tone, badge, empty, page_head, review_url};

const PAGE: usize = 50;
const NARROWING: [&str; 4] = ["repository", "who", "kind", "period"];

pub(super) fn routes() -> Routes {
    Routes::new().route("/audit", get(show))
}

async fn show(State(console): App, viewer: Viewer, query: Fields) -> Result<Markup, Problem> {
    let filter = AuditFilter {
        visible: viewer.access.repositories.clone(),
        general: viewer.administers_all(),
        repositories: query.parsed("repository", "a name or a glob, such as acme/*")?,
        kind: kinds().chosen(&query)?,
        who: query.get("who").map(Into::into),
        since: periods().chosen(&query)?.map(|period| Time::now() - period),
        newest_first: true,
        past: query.parsed("before", "a whole number")?,
        limit: PAGE as u32 + 1,
    };
    let mut entries = console.store.audit_log(&filter).await?;
    let older = (entries.len() > PAGE).then(|| entries[PAGE - 1].id.to_string());
    entries.truncate(PAGE);
    let page = |before: &str| {
        let kept = NARROWING.map(|name| (name, query.raw(name).trim()));
        href("/audit", &[&kept[..], &[("before", before)]].concat())
    };
    let about = match filter.general {
        true => "Who did what, newest first. Nothing here can be changed or deleted.",
        false => {
            "Who did what in your repositories, newest first. Tokens and policy are shown to admins."
        }
    };
    let body = html! {
        (page_head("Audit log", about))
        (filters(&query))
        div.card {
            @if entries.is_empty() {
                (empty("No entries", html! { "Decisions, dismissals, overrides and pauses appear here, if they match the filters." }))
            } @else {
                table.list.audit {
                    thead { tr {
                        @for name in ["When (UTC)", "Kind", "Who", "What"] { th scope="col" { (name) } }
                    } }
                    tbody { @for entry in &entries { (row(entry)) } }
                }
            }
        }
        @if older.is_some() || filter.past.is_some() {
            nav.pager aria-label="Pages" {
                @if filter.past.is_some() { a.button href=(page("")) { "Newest" } }
                @if let Some(older) = older { a.button rel="next" href=(page(&older)) { "Older" } }
            }
        }
    };
    Ok(viewer.page(Section::Audit, "Audit log", body))
}

fn filters(query: &Fields) -> Markup {
    html! {
        form.filters.search role="search" action="/audit" {
            @for (name, hint) in [("repository", "Any, or such as acme/*"), ("who", "Anyone")] {
                label.field.grow {
                    span { (capitalized(name)) }
                    input name=(name) value=(plain(query.raw(name))) placeholder=(hint)
                        autocapitalize="none" spellcheck="false";
                }
            }
            (kinds().select(query))
            (periods().select(query))
            div.row {
                button.primary { "Filter" }
                @if NARROWING.iter().any(|name| query.get(name).is_some()) { a.button href="/audit" { "Clear" } }
            }
        }
    }
}

fn row(Logged { at, who, kind, repository, subject, details, .. }: &Logged) -> Markup {
    let tone = match kind.parse() {
        Ok(Kind::Refusal | Kind::PolicyBroken) => Tone::Bad,
        Ok(Kind::Override | Kind::Pause | Kind::Purge) => Tone::Warn,
        _ => Tone::Plain,
    };
    let moment = written(*at);
    html! {
        tr {
            td.nowrap.muted { time datetime=(moment) { (moment.replace(['T', 'Z'], " ")) } }
            td.nowrap { (badge(tone, &in_words(kind))) }
            td.actor { (text(who)) }
            th scope="row" {
                @match details.get("review") {
                    Some(review) => a href=(review_url(&ReviewId(review.clone()))) { (text(subject)) },
                    None => (text(subject)),
                }
                @if let Some(name) = repository.as_ref().filter(|name| !subject.starts_with(*name)) {
                    span.muted { " in " (text(name)) }
                }
                dl {
                    @for (name, value) in details.iter().filter(|(name, _)| *name != "review") {
                        div { dt { (text(name)) } dd { (text(value)) } }
                    }
                }
            }
        }
    }
}

fn kinds() -> Menu<Kind> {
    let option = |kind: &Kind| (*kind, kind.as_str().into(), in_words(kind.as_str()));
    Menu { name: "kind", any: "Any", options: Kind::ALL.iter().map(option).collect() }
}

fn in_words(kind: &str) -> String {
    capitalized(&kind.replace('_', " "))
}
