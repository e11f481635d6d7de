//! `DecideReview`: a person's decision at the gate.

use conclave_checks::mask_text;
use conclave_core::conclusion::Ending;
use conclave_core::gate::{Decided, Decision, Edit};
use conclave_core::policy::Actor;
use conclave_core::time::Time;
use conclave_proto::v1::decide_review_request::Decision as Sent;
use conclave_proto::v1::edit::Kind;
use conclave_proto::v1::{self, DecideReviewRequest};
use conclave_queue::Notice;
use conclave_store::{Advanced, Listed, Undecided};
use tonic::Status;

use super::unavailable;
use crate::Gateway;

impl Gateway {
    pub(super) async fn decide(
        &self,
        review: Listed,
        actor: Actor,
        request: DecideReviewRequest,
    ) -> Result<(), Status> {
        if !self.store.runs(&review) {
            return Err(Status::failed_precondition(
                "a terminal ran this review: decide on it there, with no server set",
            ));
        }
        if !matches!(request.decision, Some(Sent::Mark(_) | Sent::Dispute(_))) {
            self.refuse_if_moved(&review).await?;
        }
        let (now, missing) = (Time::now(), || {
            Status::invalid_argument(
                "give a decision: post, local_only, edit, rerun, mark or dispute",
            )
        });
        let decided = Decided {
            who: actor.name.clone(),
            at: now,
            decision: decision(request.decision.ok_or_else(missing)?)?,
        };
        let advanced = self
            .store_for(actor, &review)
            .decide(&review.id, decided, request.seen_decisions, now + self.config.deadline)
            .await;
        match advanced.map_err(unavailable)? {
            Ok(Advanced::Ready | Advanced::Stored) => {
                self.queue.notify(Notice::Planned(review.id)).await
            }
            Ok(_) => self.queue.notify(Notice::Ended(review.id)).await,
            Err(undecided) => return Err(refusal(undecided)),
        }
        Ok(())
    }

    /// The push's webhook may not have come yet, and a terminal gets none. If the forge does not answer, the
    /// decision stands: the poster looks again before it writes.
    async fn refuse_if_moved(&self, review: &Listed) -> Result<(), Status> {
        let Some(post) = self.store.post(&review.id).await.map_err(unavailable)? else {
            return Err(Status::failed_precondition(
                "the review is of no pull request, so it is not waiting for a decision",
            ));
        };
        let id = &post.destination.id;
        let Some(forge) = self.config.forges.get(id.repo.forge) else { return Ok(()) };
        if forge.pull_request(id).await.is_ok_and(|now| now.revision() != post.destination.revision)
        {
            self.store
                .stop(&review.id, Ending::Superseded, Time::now())
                .await
                .map_err(unavailable)?;
            self.store.ask_to_replace(id, &review.id, Time::now()).await.map_err(unavailable)?;
            self.queue.notify(Notice::Ended(review.id.clone())).await;
            return Err(Status::failed_precondition(
                "the pull request's head has moved since this review: review it again",
            ));
        }
        Ok(())
    }
}

pub(super) fn refusal(undecided: Undecided) -> Status {
    match undecided {
        Undecided::NotWaiting(why) => Status::failed_precondition(why),
        Undecided::Overtaken(why) => Status::aborted(why),
        Undecided::Forbidden(why) => Status::permission_denied(why),
        Undecided::Invalid(why) => Status::invalid_argument(why),
    }
}

/// What a person types is masked like anything else that is stored, posted or shown to a model.
fn decision(sent: Sent) -> Result<Decision, Status> {
    Ok(match sent {
        Sent::Mark(it) => Decision::Mark {
            finding: it.finding,
            ticket: (!it.ticket.is_empty()).then(|| masked(it.ticket.trim().into())),
        },
        Sent::Dispute(it) => {
            Decision::Dispute { finding: it.finding, objection: masked(it.objection) }
        }
        Sent::Post(_) => Decision::Post,
        Sent::LocalOnly(_) => Decision::LocalOnly,
        Sent::Edit(edits) => {
            Decision::Edit { edits: edits.edits.into_iter().map(edit).collect::<Result<_, _>>()? }
        }
        Sent::Rerun(rerun) => Decision::Rerun {
            passes: rerun.passes.iter().map(|pass| pass.to_ascii_lowercase()).collect(),
            instruction: masked(rerun.instruction),
        },
    })
}

fn edit(sent: v1::Edit) -> Result<Edit, Status> {
    Ok(match sent.kind.ok_or_else(|| Status::invalid_argument("an edit is empty"))? {
        Kind::Remove(id) => Edit::Remove { id },
        Kind::Reword(it) => Edit::Reword {
            id: it.id,
            label: it.label,
            title: masked(it.title),
            body: masked(it.body),
            // A fix with a mask in it would break the code that it was applied to.
            suggestion: it.suggestion.filter(|code| mask_text(code) == code.as_str()),
        },
        Kind::Add(it) => Edit::Add {
            label: it.label,
            title: masked(it.title),
            body: masked(it.body),
            file: (!it.file.is_empty()).then_some(it.file),
            line: (it.line > 0).then_some(it.line),
        },
        Kind::ChangeAction(action) => {
            let action = v1::Action::try_from(action).ok().and_then(v1::Action::known);
            Edit::ChangeAction {
                action: action
                    .ok_or_else(|| Status::invalid_argument("change_action names no action"))?,
            }
        }
    })
}

fn masked(text: String) -> String {
    mask_text(&text).into_owned()
}
