//! Tells a rate limit from other refusals, and how long it lasts.

use std::time::Duration;

use conclave_core::time::{Time, retry_at};
use conclave_telemetry::metrics::Outcome;
use conclave_telemetry::metrics::forges::{self, Quota};

use crate::answer::Answer;

const SHORTEST: Duration = Duration::from_secs(1);
const UNSTATED: Duration = Duration::from_secs(60);
/// No window is longer, so a wrong clock or header cannot close a lane for days.
const LONGEST: Duration = Duration::from_secs(3600);

/// If the answer is a refusal for a limit, when that ends. `strikes` counts such refusals in a row before it.
pub(crate) fn refused_until(answer: &Answer, strikes: u32, now: Time) -> Option<Time> {
    let says = |words| answer.complaint.to_ascii_lowercase().contains(words);
    let stated = retry_after(answer, now).or_else(|| spent_until(answer, now));
    let is_limit = match answer.status.as_u16() {
        429 => true,
        403 => stated.is_some() || says("rate limit") || says("abuse detection"),
        // GitHub's limit on creating content.
        422 => says("submitted too quickly"),
        _ => false,
    };
    let growing = || now + UNSTATED * 2_u32.pow(strikes.min(6));
    is_limit.then(|| within_reason(stated.unwrap_or_else(growing), now))
}

/// If the primary limit is used up, when it starts afresh.
pub(crate) fn spent_until(answer: &Answer, now: Time) -> Option<Time> {
    answer.number("x-ratelimit-remaining").filter(|remaining| *remaining == 0)?;
    Some(within_reason(Time(0) + Duration::from_secs(answer.number("x-ratelimit-reset")?), now))
}

/// When a limit ends that only the answer's body tells of.
pub(crate) fn stated_or_usual(answer: &Answer, now: Time) -> Time {
    let stated = retry_after(answer, now).or_else(|| spent_until(answer, now));
    within_reason(stated.unwrap_or(now + UNSTATED), now)
}

pub(crate) fn outcome(answer: &Answer) -> Outcome {
    let limited = refused_until(answer, 0, Time::now());
    limited.map_or(Outcome::of_status(answer.status.as_u16()), |_| Outcome::RateLimited)
}

/// A lane has a quota for each resource, such as REST and GraphQL.
pub(crate) fn note_quota(lane: &str, answer: &Answer, now: Time) {
    let numbers =
        ["remaining", "limit", "reset"].map(|it| answer.number(&format!("x-ratelimit-{it}")));
    if let [Some(remaining), Some(limit), Some(reset)] = numbers {
        let resets = within_reason(Time(0) + Duration::from_secs(reset), now);
        let whose = format!("{lane} {}", answer.header("x-ratelimit-resource").unwrap_or_default());
        forges::note_quota(whose, Quota { forge: answer.kind, remaining, limit, resets }, now);
    }
}

fn retry_after(answer: &Answer, now: Time) -> Option<Time> {
    retry_at(answer.header("retry-after")?, now)
}

fn within_reason(until: Time, now: Time) -> Time {
    until.clamp(now + SHORTEST, now + LONGEST)
}

#[cfg(test)]
mod tests {
    use conclave_core::pull_request::ForgeKind;

    use super::*;

    #[test]
    fn each_refusal_gives_its_wait() {
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1500")];
        let unspent = [("x-ratelimit-remaining", "7"), ("x-ratelimit-reset", "1500")];
        let secondary = "You have exceeded a secondary rate limit";
        for (status, headers, complaint, strikes, wait) in [
            (403, &spent[..], "", 0, Some(500)),
            (403, &[spent[0], spent[1], ("retry-after", "7")], "", 0, Some(7)),
            (403, &[spent[0], ("x-ratelimit-reset", "5")], "", 0, Some(1)),
            (429, &[("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")], "", 0, Some(20)),
            (429, &[("retry-after", "18446744073709551615")], "", 0, Some(3600)),
            (429, &[("retry-after", "soon")], "", 0, Some(60)),
            (403, &unspent, secondary, 0, Some(60)),
            (403, &unspent, secondary, 2, Some(240)),
            (403, &unspent, secondary, u32::MAX, Some(3600)),
            (422, &unspent, "Validation Failed: was submitted too quickly", 0, Some(60)),
            (403, &unspent, "Resource not accessible by integration", 0, None),
            (422, &spent, "Line could not be resolved", 0, None),
            (503, &[("retry-after", "7")], "", 0, None),
        ] {
            let answer = Answer {
                kind: ForgeKind::Github,
                status: http::StatusCode::from_u16(status).unwrap(),
                headers: headers
                    .iter()
                    .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                    .collect(),
                body: Vec::new(),
                complaint: complaint.into(),
            };
            let until = refused_until(&answer, strikes, Time(1_000_000));
            assert_eq!(
                until.map(|until| until.0 / 1000 - 1000),
                wait,
                "{status} {headers:?} {complaint}"
            );
        }
    }
}
