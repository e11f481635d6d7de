//! Turns what a person asks for in the console into calls of the API, so that both have one set of rules.

use async_trait::async_trait;
use conclave_console::{Desk, Order, Refusal};
use conclave_core::access::{Access, SignedOn};
use conclave_core::gate::{Decision, Edit};
use conclave_core::job::ReviewId;
use conclave_proto::v1::decide_review_request::{self as sent, Decision as Sent};
use conclave_proto::v1::edit::{Add, Kind, Reword};
use conclave_proto::v1::review_service_server::ReviewService;
use conclave_proto::v1::{self, CancelReviewRequest, DecideReviewRequest, RetryReviewRequest};
use tonic::{Code, Request, Status};

pub(super) struct ApiDesk<S>(pub S);

#[async_trait]
impl<S: ReviewService> Desk for ApiDesk<S> {
    async fn carry_out(
        &self,
        access: &Access,
        signed_on: Option<&SignedOn>,
        review: &ReviewId,
        order: Order,
    ) -> Result<(), Refusal> {
        let (api, id, caller) = (&self.0, review.0.clone(), (access, signed_on));
        let answer = match order {
            Order::Cancel => {
                api.cancel_review(by(caller, CancelReviewRequest { id })).await.map(drop)
            }
            Order::Retry => api.retry_review(by(caller, RetryReviewRequest { id })).await.map(drop),
            Order::Decide { decision, seen } => {
                let decision = Some(message(decision));
                let request = DecideReviewRequest { id, seen_decisions: Some(seen), decision };
                api.decide_review(by(caller, request)).await.map(drop)
            }
            Order::Dismiss { finding, reason } => {
                let request = v1::DismissFindingRequest { id, finding, reason, undo: false };
                api.dismiss_finding(by(caller, request)).await.map(drop)
            }
            Order::Reopen { finding } => {
                let request =
                    v1::DismissFindingRequest { id, finding, reason: String::new(), undo: true };
                api.dismiss_finding(by(caller, request)).await.map(drop)
            }
        };
        answer.map_err(refusal)
    }
}

fn by<T>((access, signed_on): (&Access, Option<&SignedOn>), message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.extensions_mut().insert(access.clone());
    if let Some(signed_on) = signed_on {
        request.extensions_mut().insert(signed_on.clone());
    }
    request
}

fn message(decision: Decision) -> Sent {
    match decision {
        Decision::Post | Decision::AutoPost => Sent::Post(sent::Post {}),
        Decision::LocalOnly => Sent::LocalOnly(sent::LocalOnly {}),
        Decision::Edit { edits } => {
            Sent::Edit(sent::Edits { edits: edits.into_iter().map(edit).collect() })
        }
        Decision::Rerun { passes, instruction } => Sent::Rerun(sent::Rerun { passes, instruction }),
        Decision::Mark { finding, ticket } => {
            Sent::Mark(sent::Mark { finding, ticket: ticket.unwrap_or_default() })
        }
        Decision::Dispute { finding, objection } => {
            Sent::Dispute(sent::Dispute { finding, objection })
        }
    }
}

fn edit(edit: Edit) -> v1::Edit {
    let kind = match edit {
        Edit::Remove { id } => Kind::Remove(id),
        Edit::Reword { id, label, title, body, suggestion } => {
            Kind::Reword(Reword { id, label, title, body, suggestion })
        }
        Edit::Add { label, title, body, file, line } => {
            let (file, line) = (file.unwrap_or_default(), line.unwrap_or_default());
            Kind::Add(Add { label, title, body, file, line })
        }
        Edit::ChangeAction { action } => Kind::ChangeAction(v1::Action::from(action).into()),
    };
    v1::Edit { kind: Some(kind) }
}

fn refusal(status: Status) -> Refusal {
    let why = status.message().to_owned();
    match status.code() {
        Code::NotFound => Refusal::Missing,
        Code::PermissionDenied => Refusal::Forbidden(why),
        Code::InvalidArgument => Refusal::Invalid(why),
        Code::FailedPrecondition | Code::Aborted => Refusal::Conflict(why),
        _ => Refusal::Unavailable(why),
    }
}
