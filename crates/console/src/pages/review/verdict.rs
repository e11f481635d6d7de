//! What the review comes to, and what it did not cover.

use conclave_core::finding::Status;
use conclave_core::release::Readiness;
use conclave_core::report::{Coverage, Report};
use conclave_core::state::State;
use maud::{Markup, html};

use super::View;
use crate::text::{sentence, text, web_address};
use crate::widgets::{Tone, bounded, coverage_badge, verdict};

pub(super) fn card(view: &View, report: &Report) -> Markup {
    let (tone, words) = headline(view.review.state, report);
    let pull_request = report.pull_request.as_ref();
    let totals = report.totals.iter().filter_map(|(label, count)| Some((label, count.as_u64()?)));
    html! {
        section class={ "card verdict " (tone.class()) } aria-label="Verdict" {
            div {
                h2 { (words) }
                p { (text(&sentence(&report.reason))) }
                @if let Some(counts) = standing(report) { p.muted id="standing" { (counts) } }
                @for refusal in report.release.iter().flat_map(|it| &it.refusals) {
                    p.muted { (text(refusal)) }
                }
                @if let Some(it) = pull_request {
                    @if it.posts_as != report.action {
                        p.muted { "The pull request gets it as “" (verdict(it.posts_as).1) "”." }
                    }
                    @match it.posted.as_deref().map(web_address) {
                        Some(Some(address)) => p { a href=(address) rel="noreferrer" { "Posted on the pull request" } },
                        Some(None) => p.muted { "Posted on the pull request." },
                        None if view.review.state == State::Posting => p.muted { "It is being posted." },
                        None if view.is_at_the_gate => {},
                        None => p.muted { "It has not been posted." },
                    }
                }
            }
            dl.totals {
                @for (label, count) in totals.filter(|(_, count)| *count > 0) {
                    div { dt { (text(label)) } dd { (count) } }
                }
                div { dt { "coverage" } dd { (coverage_badge(report.coverage)) } }
            }
        }
    }
}

/// How many are new, still open, fixed and dismissed. `None` while all are new.
fn standing(report: &Report) -> Option<String> {
    let open = |status| report.open_findings().filter(|it| it.status == status).count();
    let fixed = report.dropped.iter().filter(|it| it.finding.status == Status::Fixed).count();
    let dismissed = report.findings.iter().filter(|it| it.status == Status::Dismissed).count();
    let counts = [(open(Status::Open), "still open"), (fixed, "fixed"), (dismissed, "dismissed")];
    let counts = counts.iter().filter(|(count, _)| *count > 0);
    let rest: String = counts.map(|(count, what)| format!(", {count} {what}")).collect();
    (!rest.is_empty()).then(|| format!("{} new{rest}.", open(Status::New)))
}

/// Only a review that ran to its end, and still stands, may look like a pass.
fn headline(state: State, report: &Report) -> (Tone, &'static str) {
    let (tone, words) = match (state, report.release.as_ref().map(|it| it.verdict)) {
        (State::Superseded, _) => (Tone::Plain, "Superseded by a newer review"),
        (State::Cancelled, _) if report.is_paused() => (Tone::Plain, "Not reviewed"),
        (State::Cancelled, _) => (Tone::Plain, "Cancelled"),
        (State::Skipped, _) => (Tone::Plain, "Skipped"),
        (State::Failed, _) => (Tone::Bad, "Failed"),
        (_, Some(Readiness::Blocked)) => (Tone::Warn, "Blocked"),
        (_, Some(Readiness::NeedsChanges)) => (Tone::Bad, "Needs changes"),
        (_, Some(Readiness::ReadyToShip)) => (Tone::Good, "Ready to ship"),
        (_, None) => verdict(report.action),
    };
    let falls_short = report.coverage == Coverage::Partial || !report.blocking.is_empty();
    (if falls_short && tone != Tone::Bad { Tone::Warn } else { tone }, words)
}

pub(super) fn shortfalls(report: &Report) -> Markup {
    let warnings: Vec<_> =
        report.papers.gaps.iter().chain(&report.undone).chain(&report.warnings).collect();
    html! {
        @if !report.unreviewed.is_empty() {
            section.notice.warn {
                h2 { "Not reviewed" }
                (bounded(&report.unreviewed, |it| html! {
                    span.mono { (text(&it.path)) } " by " (text(&it.pass)) ": " (text(&it.reason))
                }))
            }
        }
        @if !warnings.is_empty() {
            section.notice.warn {
                h2 { "Warnings" }
                (bounded(&warnings, |warning| text(warning)))
            }
        }
    }
}
