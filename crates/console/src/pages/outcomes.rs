//! What became of findings, by repository and by pass.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use axum::extract::State;
use axum::routing::get;
use conclave_core::access::Repositories;
use conclave_core::learning::{Resolution, Tally};
use conclave_core::time::Time;
use maud::{Markup, html};

use super::Routes;
use crate::fields::{Fields, href};
use crate::layout::Section;
use crate::problem::Problem;
use crate::text::{plain, text};
use crate::viewer::Viewer;
use crate::widgets::{empty, number, page_head};
use crate::{App, chart};

/// Each with its days, if it has an end.
const PERIODS: [(&str, &str, Option<u64>); 5] = [
    ("7d", "Last 7 days", Some(7)),
    ("30d", "Last 30 days", Some(30)),
    ("90d", "Last 90 days", Some(90)),
    ("365d", "Last 365 days", Some(365)),
    ("all", "All time", None),
];
/// The rest are added up in one row.
const MOST_ROWS: usize = 25;

pub(super) fn routes() -> Routes {
    Routes::new().route("/outcomes", get(show))
}

async fn show(State(console): App, viewer: Viewer, query: Fields) -> Result<Markup, Problem> {
    let period = query.get("period").unwrap_or("30d");
    let Some((.., days)) = PERIODS.into_iter().find(|(name, ..)| *name == period) else {
        return Err(Problem::invalid("the period must be 7d, 30d, 90d, 365d or all"));
    };
    let since = days.map_or(Time(0), |days| Time::now() - Duration::from_hours(days * 24));
    let wanted: Option<Repositories> = query.parsed("repository", "like acme/shop or acme/*")?;
    let is_shown = |name: &str| {
        viewer.access.repositories.include(name)
            && wanted.as_ref().is_none_or(|it| it.include(name))
    };
    let tallies = console.store.resolutions(since, is_shown).await?;
    let all = sum(tallies.by_pass.values());
    let repository = |name: &str| match name.parse::<Repositories>() {
        Ok(_) => html! {
            a.title href=(href("/outcomes", &[("period", period), ("repository", name)])) { (text(name)) }
        },
        Err(_) if name.is_empty() => html! { span.muted { "No repository" } },
        Err(_) => text(name),
    };
    let body = html! {
        div.page-head {
            (page_head("Outcomes", "What became of the findings that were first raised in the period."))
            form.filters action="/outcomes" {
                label.field.grow {
                    span { "Repository" }
                    input name="repository" value=(plain(query.raw("repository"))) placeholder="acme/shop or acme/*";
                }
                label.field {
                    span { "Period" }
                    select name="period" {
                        @for (name, words, _) in PERIODS { option value=(name) selected[name == period] { (words) } }
                    }
                }
                button { "Show" }
            }
        }
        @if all.total() == 0 {
            div.card { (empty("No findings in this period", html! {
                "Each finding is counted here once its review has ended. Try a longer period, or another repository."
            })) }
        } @else {
            (chart::textures())
            (overview(&all))
            (table("pass", "passes", &tallies.by_pass, text))
            (table("repository", "repositories", &tallies.by_repository, repository))
        }
    };
    Ok(viewer.page(Section::Outcomes, "Outcomes", body))
}

fn overview(all: &Tally) -> Markup {
    let meaning = |resolution| match resolution {
        Resolution::Fixed => "by a later push",
        Resolution::Dismissed => "by a person",
        Resolution::MergedOver => "open at the merge",
        Resolution::Closed => "never merged",
        Resolution::Withdrawn => "no longer reported",
        Resolution::Open => "not yet answered",
    };
    html! {
        section.card {
            div.card-head {
                h2 { (number(all.total())) @if all.total() == 1 { " finding" } @else { " findings" } }
                span.hint { "Thumbs: " (number(all.thumbs_up)) " up, " (number(all.thumbs_down)) " down" }
            }
            div.card-body.stack.overview {
                (chart::bar(all))
                dl.legend {
                    @for resolution in Resolution::ALL {
                        div {
                            dt { (chart::swatch(resolution)) (chart::name(resolution)) }
                            dd { strong { (chart::share(all, resolution)) } " " span.muted { (number(all[resolution])) } }
                            dd.hint { (meaning(resolution)) }
                        }
                    }
                }
            }
        }
    }
}

fn table(
    noun: &str,
    plural: &str,
    tallies: &BTreeMap<String, Tally>,
    label: impl Fn(&str) -> Markup,
) -> Markup {
    let mut rows: Vec<_> = tallies.iter().collect();
    rows.sort_by_key(|(_, tally)| Reverse(tally.total()));
    let rest = if rows.len() > MOST_ROWS + 1 { rows.split_off(MOST_ROWS) } else { Vec::new() };
    let row = |label: Markup, tally: &Tally| {
        let counts = Resolution::ALL.map(|it| tally[it]).into_iter();
        html! {
            tr {
                th scope="row" { div.labelled { span { (label) } (chart::bar(tally)) } }
                td.num { strong { (number(tally.total())) } }
                @for count in counts.chain([tally.thumbs_up, tally.thumbs_down]) {
                    td.num.muted[count == 0] { (number(count)) }
                }
            }
        }
    };
    html! {
        section.card {
            div.card-head { h2 id=(noun) { "By " (noun) } span.hint { "Most findings first" } }
            div.table-wrap tabindex="0" role="region" aria-labelledby=(noun) {
                table.list.outcomes {
                    thead { tr {
                        th scope="col" { "Share of findings" }
                        th.num scope="col" { "Findings" }
                        @for it in Resolution::ALL { th.num scope="col" { (chart::swatch(it)) (chart::name(it)) } }
                        th.num scope="col" { "Thumbs up" }
                        th.num scope="col" { "Down" }
                    } }
                    tbody {
                        @for (name, tally) in rows { (row(label(name), tally)) }
                        @if !rest.is_empty() {
                            @let others = html! { span.muted { (number(rest.len() as u64)) " other " (plural) } };
                            (row(others, &sum(rest.iter().map(|(_, tally)| *tally))))
                        }
                    }
                }
            }
        }
    }
}

fn sum<'a>(tallies: impl Iterator<Item = &'a Tally>) -> Tally {
    let mut sum = Tally::default();
    tallies.for_each(|tally| sum += *tally);
    sum
}
