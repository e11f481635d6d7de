//! The small parts that pages share.

use conclave_core::job::ReviewId;
use conclave_core::report::{Action, Coverage};
use conclave_core::state::State;
use conclave_core::time::Time;
use maud::{Markup, html};

use crate::text::{capitalized, text};

/// A colour never speaks alone: what has a tone also has words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Good,
    Info,
    Warn,
    Bad,
}

impl Tone {
    pub(crate) fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Bad => "bad",
        }
    }
}

pub(crate) fn badge(tone: Tone, words: &str) -> Markup {
    html! { span class={ "badge " (tone.class()) } { (text(words)) } }
}

/// `Done` is not green: it says nothing of the verdict.
pub(crate) fn state_badge(state: State) -> Markup {
    let tone = match state {
        State::Queued | State::Planning | State::Running | State::Posting => Tone::Info,
        State::Held => Tone::Warn,
        State::Failed => Tone::Bad,
        State::Done | State::Skipped | State::Superseded | State::Cancelled => Tone::Plain,
    };
    badge(tone, &capitalized(state.as_str()))
}

/// In the place of a state, for a commit that was pushed during a pause.
pub(crate) fn paused_badge() -> Markup {
    badge(Tone::Plain, "Paused")
}

pub(crate) fn verdict(action: Action) -> (Tone, &'static str) {
    match action {
        Action::Approve => (Tone::Good, "Approve"),
        Action::RequestChanges => (Tone::Bad, "Request changes"),
        Action::CommentOnly => (Tone::Plain, "Comment only"),
    }
}

pub(crate) fn action_badge(action: Action) -> Markup {
    let (tone, words) = verdict(action);
    badge(tone, words)
}

pub(crate) fn coverage_badge(coverage: Coverage) -> Markup {
    let tone = match coverage {
        Coverage::Complete | Coverage::Skipped => Tone::Plain,
        Coverage::Partial => Tone::Warn,
        Coverage::Failed => Tone::Bad,
    };
    badge(tone, &capitalized(coverage.as_str()))
}

pub(crate) fn page_head(title: &str, about: &str) -> Markup {
    html! { div.page-head { div { h1 { (text(title)) } p.muted { (text(about)) } } } }
}

/// In the place of a list that has nothing in it. `help` says what would put something there.
pub(crate) fn empty(title: &str, help: Markup) -> Markup {
    html! { div.empty { h2 { (text(title)) } p { (help) } } }
}

pub(crate) fn notice(tone: Tone, body: Markup) -> Markup {
    let role = if tone == Tone::Bad { "alert" } else { "status" };
    html! { div class={ "notice " (tone.class()) } role=(role) { (body) } }
}

/// A list that no review can make too long for a page.
pub(crate) fn bounded<T>(items: &[T], item: impl Fn(&T) -> Markup) -> Markup {
    const MAX_ITEMS: usize = 200;
    html! {
        @if !items.is_empty() {
            ul {
                @for it in items.iter().take(MAX_ITEMS) { li { (item(it)) } }
                @if items.len() > MAX_ITEMS {
                    li.hint { "And " (number((items.len() - MAX_ITEMS) as u64)) " more." }
                }
            }
        }
    }
}

pub(crate) fn review_url(review: &ReviewId) -> String {
    let id: String = url::form_urlencoded::byte_serialize(review.0.as_bytes()).collect();
    format!("/reviews/{id}")
}

/// How long ago, or the date once that says more.
pub(crate) fn when(time: Time) -> Markup {
    let Ok(moment) = jiff::Timestamp::from_millisecond(time.0) else { return html! {} };
    let words = match Time::now().0.saturating_sub(time.0) / 60_000 {
        0 => "just now".into(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..1_440 => format!("{} h ago", minutes / 60),
        minutes @ 1_440..10_080 => format!("{} ago", counted(minutes as usize / 1_440, "day")),
        _ => moment.strftime("%-d %b %Y").to_string(),
    };
    let exact = moment.strftime("%Y-%m-%d %H:%M:%S UTC").to_string();
    html! { time datetime=(format!("{moment:.0}")) title=(exact) { (words) } }
}

pub(crate) fn duration(from: Time, to: Time) -> String {
    match to.0.saturating_sub(from.0).max(0) {
        millis @ ..1_000 => format!("{millis} ms"),
        millis @ ..60_000 => format!("{:.1} s", millis as f64 / 1e3),
        millis @ ..3_600_000 => format!("{} min {} s", millis / 60_000, millis / 1_000 % 60),
        millis => format!("{} h {} min", millis / 3_600_000, millis / 60_000 % 60),
    }
}

pub(crate) fn cost(dollars: Option<f64>) -> String {
    match dollars {
        None => "Price unknown".into(),
        Some(dollars) if dollars > 0.0 && dollars < 0.1 => format!("${dollars:.4}"),
        Some(dollars) => format!("${dollars:.2}"),
    }
}

/// With commas between the thousands.
pub(crate) fn number(count: u64) -> String {
    match count {
        ..1_000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1_000), count % 1_000),
    }
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count as u64), if count == 1 { "" } else { "s" })
}
