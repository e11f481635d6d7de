//! What the forms of a review ask for.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use conclave_core::gate::{Decision, Edit};

use super::forms::Form;
use super::{View, gate};
use crate::App;
use crate::desk::Order;
use crate::fields::{Fields, Submitted};
use crate::problem::Problem;
use crate::widgets::review_url;

/// A refusal comes with the review as it now is, or with the form as it was filled in.
pub(super) async fn act(
    State(console): App,
    Path((id, act)): Path<(String, String)>,
    Submitted(viewer, fields): Submitted,
) -> Result<Response, Problem> {
    let review = viewer.find(&console.store, &id).await?;
    let done = async {
        let order = order(&act, &fields)?;
        if let (Some(gist), Order::Decide { seen, .. }) = (fields.get("gist"), &order)
            && let Some(report) = console.store.report(&review.id).await?
            // The gate itself names whoever has decided since.
            && report.decisions.len() == *seen as usize
            && gate::gist(&report) != gist
        {
            let why = "the findings or the verdict have changed since you looked: look again";
            return Err(Problem::new(StatusCode::CONFLICT, why));
        }
        let there = viewer.within(&review.repository);
        console
            .desk
            .carry_out(&there.access, there.signed_on.as_ref(), &review.id, order)
            .await
            .map_err(Problem::from)
    };
    let Err(Problem { status, why }) = done.await else {
        return Ok(Redirect::to(&review_url(&review.id)).into_response());
    };
    let view = View::load(&console.store, viewer, &id).await?;
    let page = match Form::named(&act) {
        Some(form) => form.page(&view, &fields, Some(&why)),
        None => view.page(&console.store, None, Some(&why)).await?,
    };
    Ok((status, page).into_response())
}

fn order(act: &str, fields: &Fields) -> Result<Order, Problem> {
    let word = |name| fields.raw(name).trim().to_owned();
    let prose = |name| fields.raw(name).trim_end().to_owned();
    let edit = |edit| Decision::Edit { edits: vec![edit] };
    let decision = match act {
        "cancel" => return Ok(Order::Cancel),
        "retry" => return Ok(Order::Retry),
        "dismiss" => {
            return Ok(Order::Dismiss { finding: word("finding"), reason: word("reason") });
        }
        "reopen" => return Ok(Order::Reopen { finding: word("finding") }),
        "post" => Decision::Post,
        "save" => Decision::LocalOnly,
        "remove" => edit(Edit::Remove { id: word("finding") }),
        "reword" => edit(Edit::Reword {
            id: word("finding"),
            label: word("label"),
            title: word("title"),
            body: prose("body"),
            // An empty suggestion is one too: it deletes the lines.
            suggestion: Some(fields.raw("suggestion").to_owned())
                .filter(|code| !code.trim().is_empty() || fields.get("deletes").is_some()),
        }),
        "add" => edit(Edit::Add {
            label: word("label"),
            title: word("title"),
            body: prose("body"),
            file: Some(fields.raw("file").to_owned()).filter(|path| !path.is_empty()),
            line: fields.parsed("line", "a line's number")?.map(std::num::NonZero::<u32>::get),
        }),
        "action" => {
            let action = gate::ACTIONS.into_iter().find(|it| it.as_str() == fields.raw("action"));
            edit(Edit::ChangeAction { action: action.ok_or(Problem::invalid("choose an action"))? })
        }
        "rerun" => {
            let passes: Vec<_> = fields.all("pass").map(String::from).collect();
            // To the gate, no pass named means all of them, which nobody means by ticking none.
            if passes.is_empty() {
                return Err(Problem::invalid("choose at least one pass"));
            }
            Decision::Rerun { passes, instruction: word("instruction") }
        }
        _ => return Err(Problem::no_page()),
    };
    let unseen = || Problem::invalid("the form does not say what you saw: load its page again");
    let seen = fields.parsed("seen", "a whole number")?.ok_or_else(unseen)?;
    Ok(Order::Decide { decision, seen })
}
