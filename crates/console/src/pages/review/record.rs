//! How a review was made: its passes, its cost, and what people decided.

use conclave_core::gate::{Decision, Edit};
use conclave_core::report::{PassStatus, Report};
use maud::{Markup, html};

use crate::text::text;
use crate::widgets::{Tone, badge, bounded, cost, counted, number, verdict, when};

pub(super) fn cards(report: &Report) -> Markup {
    html! { (decisions(report)) (passes(report)) (usage(report)) }
}

fn passes(report: &Report) -> Markup {
    html! {
        @if !report.passes.is_empty() {
            section.card {
                div.card-head { h2 { "Passes" } }
                div.rows { (bounded(&report.passes, |pass| html! {
                    p.row.apart {
                        strong { (text(&pass.name)) }
                        @match pass.status {
                            PassStatus::Completed => (badge(Tone::Plain, "Completed")),
                            PassStatus::Skipped => (badge(Tone::Plain, "Skipped")),
                            PassStatus::Error => (badge(Tone::Bad, "Failed")),
                        }
                    }
                    @for words in [&pass.error, &pass.summary, &pass.key_concern].into_iter().flatten() {
                        p.hint { (text(words)) }
                    }
                })) }
            }
        }
    }
}

fn usage(report: &Report) -> Markup {
    let usage = report.usage;
    html! {
        section.card {
            div.card-head { h2 { "Cost" } strong { (cost(usage.cost_usd)) } }
            dl.pairs.card-body {
                dt { "Model calls" } dd { (number(usage.calls)) }
                dt { "Input tokens" } dd { (number(usage.input_tokens)) }
                dt { "Of those, cached" } dd { (number(usage.cached_tokens)) }
                dt { "Output tokens" } dd { (number(usage.output_tokens)) }
                @if let Some(reused) = &report.reused {
                    dt { "Reused" } dd { (reused.files.len()) " of " (counted(report.change.files.len(), "file")) }
                }
                dt { "Model" } dd { (text(report.model.as_deref().unwrap_or("none"))) }
                @if !report.profile.is_empty() { dt { "Profile" } dd { (text(&report.profile)) } }
                @if let Some(tier) = &report.tier { dt { "Tier" } dd { (text(tier)) } }
            }
        }
    }
}

fn decisions(report: &Report) -> Markup {
    let newest_first: Vec<_> = report.decisions.iter().rev().collect();
    html! {
        @if !newest_first.is_empty() || !report.overrides.is_empty() {
            section.card {
                div.card-head { h2 { "Decisions" } }
                div.rows {
                    (bounded(&report.overrides, |it| html! { p { (badge(Tone::Warn, "Override")) " " (text(it)) } }))
                    (bounded(&newest_first, |it| html! {
                        p { strong { (text(&it.who)) } " " (text(&deed(&it.decision))) }
                        p.hint { (when(it.at)) }
                    }))
                }
            }
        }
    }
}

fn deed(decision: &Decision) -> String {
    let saying = |deed: String, words: &str| match words {
        "" => deed,
        words => format!("{deed}: “{words}”"),
    };
    match decision {
        Decision::Post => "chose to post it".into(),
        Decision::AutoPost => "chose to post it, with nobody asked".into(),
        Decision::LocalOnly => "saved it without posting".into(),
        Decision::Edit { edits } => edits.iter().map(edit).collect::<Vec<_>>().join(", "),
        Decision::Rerun { passes, instruction } if passes.is_empty() => {
            saying("reran every pass".into(), instruction)
        }
        Decision::Rerun { passes, instruction } => {
            saying(format!("reran {}", passes.join(", ")), instruction)
        }
        Decision::Mark { finding, ticket: None } => format!("marked {finding} addressed"),
        Decision::Mark { finding, ticket: Some(it) } => format!("deferred {finding} to {it}"),
        Decision::Dispute { finding, objection } => {
            saying(format!("disputed {finding}"), objection)
        }
    }
}

fn edit(edit: &Edit) -> String {
    match edit {
        Edit::Remove { id } => format!("removed {id}"),
        Edit::Reword { id, .. } => format!("reworded {id}"),
        Edit::Add { title, .. } => format!("added “{title}”"),
        Edit::ChangeAction { action } => format!("changed the action to “{}”", verdict(*action).1),
    }
}
