//! A finding as a card, the list of them, and those that no longer count.

use conclave_core::finding::{Dropped, Finding, Severity, Side, Status};
use conclave_core::release::Mark;
use conclave_core::report::Report;
use maud::{Markup, html};

use super::View;
use crate::fields::href;
use crate::markdown::markdown;
use crate::text::{capitalized, plain, sentence, text};
use crate::widgets::{Tone, badge, bounded, counted, when};

/// A linter can give thousands. They come most severe first.
const MAX_SHOWN: usize = 500;

/// The findings that get a card: those that count, and those that a person dismissed.
pub(super) fn shown(report: &Report) -> impl Iterator<Item = &Finding> {
    let dismissed = report.findings.iter().filter(|it| it.status == Status::Dismissed);
    report.open_findings().chain(dismissed).take(MAX_SHOWN)
}

/// `is_on_its_line` leaves out the place and the code, which the diff shows.
pub(super) fn card(view: &View, finding: &Finding, is_on_its_line: bool) -> Markup {
    let blocks = view.report.as_ref().is_some_and(|it| it.blocking.contains(&finding.id));
    let link = |act, name: &str| href(&format!("{}/{act}", view.url()), &[("finding", name)]);
    let which = html! { span.unseen { " " (text(&finding.id)) } };
    let buttons = html! {
        @if view.may_decide() && !finding.suppressed {
            a.button.small href=(link("reword", &finding.id)) { "Edit" (which) }
            (view.form("remove", html! {
                input type="hidden" name="finding" value=(finding.id);
                button.small title="Leave it out of this review" { "Remove" (which) }
            }))
        }
        @if view.may_dismiss() && finding.suppressed {
            (view.form("reopen", html! {
                input type="hidden" name="finding" value=(finding.fingerprint);
                button.small title="Take the dismissal back" { "Reopen" (which) }
            }))
        } @else if view.may_dismiss() {
            a.button.small href=(link("dismiss", &finding.fingerprint))
                title="Leave it out of every review of this change" { "Dismiss" (which) }
        }
    };
    article(finding, blocks, is_on_its_line, Some(buttons))
}

pub(super) fn quoted(finding: &Finding) -> Markup {
    article(finding, false, false, None)
}

fn article(
    finding: &Finding,
    blocks: bool,
    is_on_its_line: bool,
    buttons: Option<Markup>,
) -> Markup {
    let status = if finding.status == Status::New { Tone::Info } else { Tone::Plain };
    html! {
        article id={ "finding-" (finding.id) } class={ "finding " (tone(finding).class()) } {
            header {
                (label(finding))
                h3 { (text(&finding.title)) }
                @if blocks { span.blocks { "Blocks" } }
                (badge(status, &capitalized(finding.status.as_str())))
            }
            @if !is_on_its_line {
                @if finding.file.is_some() { p.muted { (place(finding)) } }
                @if let Some(quote) = &finding.quote { pre { (text(quote)) } }
            }
            @if let Some(it) = &finding.dismissal {
                p.muted {
                    "Dismissed by " strong { (text(&it.who)) } ", " (when(it.at))
                    @if !it.reason.is_empty() { ": " (text(&it.reason)) }
                }
                details { summary.hint { "What it said" } (words(finding)) }
            } @else {
                (words(finding))
            }
            footer {
                p.facts {
                    span.mono { (text(&finding.id)) }
                    span { (text(&finding.pass)) }
                    @if let Some(kind) = finding.rule.as_ref().or(finding.category.as_ref()) { span { (text(kind)) } }
                    @if finding.rule.is_none() { span { (format!("{:.0}% sure", finding.confidence * 100.0)) } }
                    @if let Some(it) = finding.verification { span { (it.as_str()) } }
                }
                @if let Some(buttons) = buttons { div.row { (buttons) } }
            }
        }
    }
}

fn words(finding: &Finding) -> Markup {
    html! {
        (markdown(&finding.body))
        @for (name, value) in finding.fields.iter().filter(|(_, it)| ![&finding.title, &finding.body].contains(it)) {
            p { strong { (text(&capitalized(&name.replace('_', " ")))) ": " } (text(value)) }
        }
        @if let Some(code) = &finding.suggestion {
            figure.suggestion {
                figcaption { @if code.is_empty() { "Suggestion: delete the lines" } @else { "Suggestion" } }
                @if !code.is_empty() { pre { (text(code)) } }
            }
        }
        @for note in &finding.notes { p.hint { (text(note)) } }
    }
}

/// On a page that shows one file, the links lead back to the whole review.
pub(super) fn index(view: &View, report: &Report, is_one_file: bool) -> Markup {
    let page = if is_one_file { view.url() } else { String::new() };
    let open = report.open_findings().count();
    html! {
        section.card {
            div.card-head { h2 { "Findings" } span.muted { (open) " open" } }
            @if shown(report).next().is_none() {
                p.card-body.muted { "None to show." }
            } @else {
                ul.index {
                    @for finding in shown(report) {
                        li class=(tone(finding).class()) {
                            a href={ (page) "#finding-" (finding.id) } {
                                span { (text(&finding.title)) }
                                span.hint {
                                    @if finding.suppressed { "dismissed" } @else { (text(&finding.label)) }
                                    " · " (text(&short_place(finding)))
                                }
                            }
                        }
                    }
                }
            }
            @if open > MAX_SHOWN {
                p.card-body.hint {
                    "The " (MAX_SHOWN) " most severe are shown. " code { "conclave show" } " prints them all."
                }
            }
        }
    }
}

/// What was fixed, suppressed, marked, dropped or left out, each with why.
pub(super) fn set_aside(report: &Report) -> Markup {
    let (fixed, dropped): (Vec<&Dropped>, Vec<_>) =
        report.dropped.iter().partition(|it| it.finding.status == Status::Fixed);
    let is_suppressed = |it: &&Finding| it.suppressed && it.status != Status::Dismissed;
    let suppressed: Vec<_> = report.findings.iter().filter(is_suppressed).collect();
    let marked = report.release.as_ref().map_or(&[][..], |it| &it.marked);
    html! {
        (fold("Fixed", "finding", true, &fixed, |it| brief(&it.finding, &it.reason)))
        (fold("Marked", "issue", false, marked, |it| brief(&it.finding, &match &it.mark {
            Mark::Addressed => format!("{} marked it addressed", it.who),
            Mark::Deferred { ticket } => format!("{} deferred it to {ticket}", it.who),
        })))
        (fold("Suppressed", "finding", false, &suppressed, |it| {
            brief(it, &format!("suppressed by {}", it.suppressed_by.as_deref().unwrap_or("the settings")))
        }))
        (fold("Dropped", "finding", false, &dropped, |it| brief(&it.finding, &it.reason)))
        (fold("Left out on purpose", "file", false, &report.excluded, |it| html! {
            p.mono { (text(&it.path)) } p.muted { (text(&sentence(&it.reason))) }
        }))
    }
}

fn fold<T>(
    title: &str,
    noun: &str,
    open: bool,
    items: &[T],
    item: impl Fn(&T) -> Markup,
) -> Markup {
    html! {
        @if !items.is_empty() {
            details.card.fold open[open] {
                summary.card-head { h2 { (title) } span.muted { (counted(items.len(), noun)) } }
                div.rows { (bounded(items, item)) }
            }
        }
    }
}

fn brief(finding: &Finding, why: &str) -> Markup {
    html! {
        p.row {
            @if !finding.label.is_empty() { (badge(Tone::Plain, &finding.label)) }
            strong { (text(&finding.title)) }
            span.muted { (place(finding)) }
        }
        p.muted { (text(&sentence(why))) }
    }
}

fn label(finding: &Finding) -> Markup {
    badge(tone(finding), &finding.label)
}

fn tone(finding: &Finding) -> Tone {
    match finding.severity {
        _ if finding.suppressed => Tone::Plain,
        severity if severity >= Severity::CRITICAL => Tone::Bad,
        Severity::MAJOR => Tone::Warn,
        Severity::MINOR => Tone::Info,
        _ => Tone::Plain,
    }
}

fn place(finding: &Finding) -> Markup {
    html! {
        @if let Some(file) = &finding.file {
            span.mono {
                (text(file))
                @if let Some(first) = finding.line_start { ":" (first) }
                @if let Some(last) = finding.line_end.filter(|last| Some(*last) > finding.line_start) { "–" (last) }
            }
            @if finding.side == Side::Old { " (deleted code)" }
        }
    }
}

fn short_place(finding: &Finding) -> String {
    let name = finding.file.as_deref().and_then(|path| path.rsplit('/').next());
    match (name, finding.line_start) {
        (None, _) => "the whole change".into(),
        (Some(name), None) => plain(name),
        (Some(name), Some(line)) => format!("{}:{line}", plain(name)),
    }
}
