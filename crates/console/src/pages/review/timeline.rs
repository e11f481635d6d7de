//! A review's jobs, as bars in time. It holds nothing that takes the focus, so the script can replace it at any moment.

use std::collections::HashMap;

use conclave_core::job::Usage;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_store::JobSpan;
use maud::{Markup, html};

use super::View;
use crate::text::text;
use crate::widgets::{Tone, badge, cost, counted, duration, number};

const MAX_ROWS: usize = 200;
/// Of a bar's drawing, in its own units.
const WIDTH: i64 = 1_000;

pub(super) fn card(view: &View, jobs: &[JobSpan]) -> Markup {
    let now = Time::now();
    let mut usage = Usage::default();
    jobs.iter().for_each(|job| usage += job.usage);
    let done = jobs.iter().filter(|job| job.state == "done").count();
    // A round may be a hash, so the jobs of one pass over one bundle are counted instead.
    let mut counts = HashMap::new();
    let numbered = jobs.iter().map(|job| {
        (job, *counts.entry((&job.key.pass, job.key.bundle)).and_modify(|it| *it += 1).or_insert(1))
    });
    let mut rows: Vec<_> = numbered.collect();
    if rows.len() > MAX_ROWS {
        rows.sort_by_key(|(job, _)| !matches!(job.state.as_str(), "dead" | "leased"));
        rows.truncate(MAX_ROWS);
    }
    let scale = Scale::of(rows.iter().filter_map(|(job, _)| life(job, now)).collect());
    let has_bundles = jobs.iter().any(|job| job.key.bundle > 0);
    html! {
        section.card id="timeline" {
            div.card-head {
                h2 { "Jobs" }
                @if !jobs.is_empty() {
                    span.muted {
                        (done) " of " (jobs.len()) " done"
                        @if view.report.is_none() && !usage.unpriced { " · " (cost(usage.cost_usd())) " so far" }
                    }
                }
            }
            @if jobs.is_empty() {
                p.card-body.muted {
                    @match view.review.state {
                        State::Queued | State::Planning => "The jobs appear once the review has been planned.",
                        _ => "No job ran for this review.",
                    }
                }
            } @else {
                table.list.timeline {
                    thead { tr {
                        th scope="col" { "Pass" } th scope="col" { "State" }
                        th.wide-only scope="col" { "Waiting, then running" }
                        th.num scope="col" { "Took" } th.num.wide-only scope="col" { "Tokens" }
                    } }
                    tbody { @for (job, nth) in &rows { (row(job, *nth, has_bundles, &scale, now)) } }
                }
                @if jobs.len() > rows.len() {
                    p.card-body.hint { "Not shown: " (counted(jobs.len() - rows.len(), "more job")) "." }
                }
            }
        }
    }
}

fn row(job: &JobSpan, nth: usize, has_bundles: bool, scale: &Scale, now: Time) -> Markup {
    let (tone, state) = match job.state.as_str() {
        "waiting" | "offered" => (Tone::Plain, "Waiting"),
        "leased" => (Tone::Info, "Running"),
        "done" => (Tone::Plain, "Done"),
        "dead" => (Tone::Bad, "Dead"),
        "stopped" => (Tone::Warn, "Stopped"),
        "replaced" => (Tone::Plain, "Replaced"),
        other => (Tone::Plain, other),
    };
    let (life, tokens) =
        (life(job, now), job.usage.input_tokens.saturating_add(job.usage.output_tokens));
    let run = job.started.zip(life).map(|(started, (_, end))| (started, end));
    let bar = |class, (from, to)| {
        let x = scale.at(from).min(WIDTH - 4);
        html! { rect class=(class) x=(x) width=((scale.at(to) - x).max(4)) height="10" {} }
    };
    html! {
        tr {
            th scope="row" {
                (text(&job.key.pass))
                span.hint {
                    @if has_bundles { " bundle " (job.key.bundle.saturating_add(1)) }
                    @if nth > 1 { " run " (nth) }
                    @if job.attempts > 1 { " attempt " (job.attempts) }
                }
            }
            td { (badge(tone, state)) }
            td.wide-only.bars {
                svg class=(tone.class()) viewBox={ "0 0 " (WIDTH) " 10" } preserveAspectRatio="none" aria-hidden="true" {
                    @if let Some(life) = life { (bar("wait", life)) }
                    @if let Some(run) = run { (bar("run", run)) }
                }
            }
            td.num { @if let Some((from, to)) = run { (duration(from, to)) } }
            td.num.wide-only { @if tokens > 0 { (number(tokens)) } }
        }
        @if let Some(error) = &job.error { tr.why { td.hint colspan="5" { (text(error)) } } }
    }
}

/// From when it was made until it ended, or until now.
fn life(job: &JobSpan, now: Time) -> Option<(Time, Time)> {
    let is_open = matches!(job.state.as_str(), "waiting" | "offered" | "leased");
    Some((job.created.or(job.started)?, job.ended.or(is_open.then_some(now))?))
}

/// The stretches in which some job was open. The hours before a rerun would leave the bars no room.
struct Scale(Vec<(Time, Time)>);

impl Scale {
    fn of(mut lives: Vec<(Time, Time)>) -> Self {
        lives.sort();
        let mut busy: Vec<(Time, Time)> = Vec::new();
        for (from, to) in lives {
            match busy.last_mut() {
                Some((_, end)) if from <= *end => *end = to.max(*end),
                _ => busy.push((from, to)),
            }
        }
        Self(busy)
    }

    fn at(&self, time: Time) -> i64 {
        let until = |time: Time| -> i64 {
            self.0.iter().map(|(from, to)| (time.min(*to).0 - from.0).max(0)).sum()
        };
        until(time).saturating_mul(WIDTH) / until(Time(i64::MAX)).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_between_two_rounds_takes_no_room() {
        let lives = [(9_000, 9_100), (0, 60), (40, 100)].map(|(from, to)| (Time(from), Time(to)));
        let scale = Scale::of(lives.into());
        let places = [0, 50, 100, 9_000, 9_100].map(|time| scale.at(Time(time)));
        assert_eq!(places, [0, 250, 500, 500, 1_000]);
        assert_eq!(Scale::of(Vec::new()).at(Time(7)), 0);
    }
}
