//! What repeated dismissals suggest, for a maintainer to accept, reject or revoke.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use conclave_checks::mask_text;
use conclave_core::access::Scope;
use conclave_core::finding::Severity;
use conclave_core::learning::{
    ENOUGH_CHANGES, Evidence, Form, MAX_GUIDELINE_CHARS, Proposal, Ruled, Ruling, Standing,
};
use conclave_core::profile::{self, Profile};
use conclave_core::time::Time;
use conclave_store::Undecided;
use maud::{Markup, html};

use super::Routes;
use crate::fields::{Fields, Submitted, href};
use crate::layout::Section;
use crate::problem::Problem;
use crate::text::{capitalized, plain, sentence, text};
use crate::viewer::Viewer;
use crate::widgets::{Tone, badge, counted, empty, notice, page_head, review_url, when};
use crate::{App, Console};

const PER_PAGE: usize = 20;
const MOST_EVIDENCE: usize = 10;

pub(super) fn routes() -> Routes {
    Routes::new().route("/proposals", get(list)).route("/proposals/{id}", get(show).post(rule))
}

async fn list(State(console): App, viewer: Viewer, query: Fields) -> Result<Markup, Problem> {
    let state = query.get("state").map_or(Some(Standing::Pending), Standing::named);
    let wrong = || Problem::invalid("the state must be pending, accepted, rejected or revoked");
    let (state, from) = (state.ok_or_else(wrong)?, query.parsed("from", "a whole number")?);
    let all = console.store.proposals(&viewer.access.repositories, None).await?;
    let of = |standing| all.iter().filter(move |it| it.standing == standing);
    let (from, count) = (from.unwrap_or(0usize), of(state).count());
    let link = |standing: Standing, from: &str| {
        href("/proposals", &[("state", standing.as_str()), ("from", from)])
    };
    let about = "What repeated dismissals suggest. Nothing applies until it is accepted, and nothing hides a security blocker.";
    let body = html! {
        (page_head("Proposals", about))
        nav.standings aria-label="State" {
            @for standing in Standing::ALL {
                a href=(link(standing, "")) aria-current=[(standing == state).then_some("page")] {
                    (capitalized(standing.as_str())) " " span.muted { (of(standing).count()) }
                }
            }
        }
        @for proposal in of(state).skip(from).take(PER_PAGE) { (card(&viewer, proposal, None)) }
        @if from >= count {
            div.card { (empty(&format!("No {} proposals", state.as_str()), html! {
                "One is made when findings of a kind have been dismissed on " (ENOUGH_CHANGES) " changes to a repository."
            })) }
        } @else if from + PER_PAGE < count {
            div.pager { a.button href=(link(state, &(from + PER_PAGE).to_string())) { "Older" } }
        }
    };
    Ok(viewer.page(Section::Proposals, "Proposals", body))
}

async fn show(
    State(console): App,
    viewer: Viewer,
    Path(id): Path<String>,
) -> Result<Markup, Problem> {
    Ok(page(&viewer, &find(&console, &viewer, &id).await?, None, None))
}

async fn rule(
    State(console): App,
    Path(id): Path<String>,
    Submitted(viewer, fields): Submitted,
) -> Result<Response, Problem> {
    let Proposal { id, repository, .. } = find(&console, &viewer, &id).await?;
    viewer.within(&repository).needs(Scope::Gate)?;
    let typed = fields.all("text").next().map(mask_text);
    let ruling = match fields.raw("ruling") {
        "accept" => Ruling::Accept(typed.as_deref().map(Into::into)),
        "reject" => Ruling::Reject,
        "revoke" => Ruling::Revoke,
        _ => return Err(Problem::invalid("the ruling must be accept, reject or revoke")),
    };
    let ruled = Ruled { who: viewer.access.name.clone(), at: Time::now() };
    let (status, why) = match console.store.rule_on(&id, &ruling, ruled).await? {
        Ok(_) => return Ok(Redirect::to(&format!("/proposals/{id}")).into_response()),
        Err(Undecided::Forbidden(why)) => (StatusCode::FORBIDDEN, why),
        Err(Undecided::Invalid(why)) => (StatusCode::BAD_REQUEST, why),
        Err(Undecided::Overtaken(why) | Undecided::NotWaiting(why)) => (StatusCode::CONFLICT, why),
    };
    let proposal = find(&console, &viewer, &id).await?;
    let why = sentence(&format!("nothing was changed: {why}"));
    Ok((status, page(&viewer, &proposal, Some(&why), typed.as_deref())).into_response())
}

/// Another tenant's proposal looks like none.
async fn find(console: &Console, viewer: &Viewer, id: &str) -> Result<Proposal, Problem> {
    let proposal = console.store.proposal(id).await?;
    let why = "there is no proposal with that id, or it has lapsed";
    let visible = proposal.filter(|it| viewer.access.repositories.include(&it.repository));
    visible.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, why))
}

fn page(
    viewer: &Viewer,
    proposal: &Proposal,
    refusal: Option<&str>,
    typed: Option<&str>,
) -> Markup {
    let title = format!("Proposal {}", proposal.id);
    let about = match proposal.standing {
        Standing::Pending => "It does nothing until it is accepted.",
        Standing::Accepted => "It applies to new reviews, and their reports name it.",
        Standing::Rejected => "The same dismissals will not bring it back.",
        Standing::Revoked => "It no longer applies to new reviews.",
    };
    let body = html! {
        div.page-head { (page_head(&title, about)) a.button href="/proposals" { "Pending proposals" } }
        @if let Some(why) = refusal { (notice(Tone::Bad, text(why))) }
        (card(viewer, proposal, typed))
    };
    viewer.page(Section::Proposals, &title, body)
}

/// `typed` is a guideline's text that was refused, so that it is not lost.
fn card(viewer: &Viewer, proposal: &Proposal, typed: Option<&str>) -> Markup {
    let Proposal { id, repository, lesson, standing, evidence, .. } = proposal;
    let (address, may) = (format!("/proposals/{id}"), viewer.within(repository).may(Scope::Gate));
    let is_guideline = lesson.form == Form::Guideline;
    let tone = match standing {
        Standing::Pending => Tone::Warn,
        Standing::Accepted => Tone::Good,
        Standing::Rejected | Standing::Revoked => Tone::Plain,
    };
    html! {
        article.card.proposal id=(id) {
            div.card-head {
                div {
                    h2 { a.title href=(address) { (text(&lesson.summary())) } }
                    p.hint { (text(repository)) " · " span.mono { (id) } " · proposed " (when(proposal.proposed_at)) }
                }
                (badge(tone, &capitalized(standing.as_str())))
            }
            form.card-body.stack method="post" action=(address) {
                (viewer.form_token())
                @if is_guideline && may && *standing == Standing::Pending {
                    label.field {
                        span { "What the " (text(&lesson.pass)) " pass will be told" }
                        textarea name="text" rows="6" maxlength=(MAX_GUIDELINE_CHARS) { (plain(typed.unwrap_or(&lesson.wording))) }
                        span.hint { "It is drafted from the dismissals. Read it, and say it in your own words if you can." }
                    }
                } @else if is_guideline && !lesson.wording.is_empty() {
                    blockquote { (text(&lesson.wording)) }
                } @else if !is_guideline {
                    p {
                        "It covers " strong { (usual_label(lesson.up_to)) } " findings and below. They stay in the report, marked as suppressed"
                        @if lesson.up_to >= Severity::CRITICAL { ", and " strong { "no longer block a merge" } } "."
                    }
                }
                @if !evidence.is_empty() {
                    h3 { (counted(evidence.len(), "dismissal")) }
                    ul.evidence { @for it in evidence.iter().rev().take(MOST_EVIDENCE) { (dismissal(it)) } }
                }
                @if let Some(settings) = proposal.settings() {
                    details {
                        summary { "The same in " code { ".conclave.yml" } }
                        pre { (text(&settings)) }
                        p.hint { "Settings reach further: they apply to every pass, category and severity, security included." }
                    }
                }
                div.row {
                    @match standing {
                        Standing::Pending if may => {
                            button.primary name="ruling" value="accept" { "Accept" }
                            button name="ruling" value="reject" { "Reject" }
                        }
                        Standing::Pending => span.hint { "Deciding needs the gate scope." },
                        Standing::Accepted if may => button.danger name="ruling" value="revoke" { "Revoke" },
                        _ => {}
                    }
                    @for (what, ruled) in proposal.rulings() {
                        span.hint { (what) " by " (text(&ruled.who)) ", " (when(ruled.at)) "." }
                    }
                }
            }
        }
    }
}

/// A lesson holds under any profile, so it is told in the default one's words.
fn usual_label(severity: Severity) -> &'static str {
    Profile::built_in(profile::DEFAULT).map_or("", |profile| profile.labels.name_for(severity))
}

fn dismissal(Evidence { review, subject, title, dismissal, .. }: &Evidence) -> Markup {
    let place = if subject.path.is_empty() { "the whole change" } else { &subject.path };
    html! {
        li {
            div {
                @if !title.is_empty() { p { (text(title)) } }
                a.mono href=(review_url(review)) { (text(place)) }
            }
            div {
                @if !dismissal.reason.is_empty() { p { q { (text(&dismissal.reason)) } } }
                p.hint { (text(&dismissal.who)) ", " (when(dismissal.at)) }
            }
        }
    }
}
