//! `DismissFinding`.

use conclave_checks::mask_text;
use conclave_core::dismissal::MAX_REASON_BYTES;
use conclave_core::finding::Dismissal;
use conclave_core::policy::Actor;
use conclave_core::time::Time;
use conclave_proto::v1::DismissFindingRequest;
use conclave_queue::Notice;
use conclave_store::Listed;
use conclave_telemetry::traces::Span;
use tonic::Status;

use super::decide::refusal;
use super::submit::invalid;
use super::unavailable;
use crate::Gateway;

impl Gateway {
    pub(super) async fn dismiss_finding(
        &self,
        review: Listed,
        actor: Actor,
        DismissFindingRequest { finding, reason, undo, .. }: DismissFindingRequest,
    ) -> Result<(), Status> {
        let (finding, at) = (finding.trim(), Time::now());
        if finding.is_empty() {
            return Err(invalid("finding is empty: give a finding's id or its fingerprint"));
        }
        if reason.len() > MAX_REASON_BYTES {
            return Err(invalid(format!(
                "a reason is limited to {MAX_REASON_BYTES} bytes: shorten it"
            )));
        }
        let (who, store) = (actor.name.clone(), self.store_for(actor, &review));
        let concluded = if undo {
            store.undo_dismissal(&review.id, finding, at).await
        } else {
            let reason = mask_text(&reason).into_owned();
            store.dismiss(&review.id, finding, Dismissal { who: who.clone(), at, reason }).await
        };
        for id in concluded.map_err(unavailable)?.map_err(refusal)? {
            let span = self.store.span_of(&id).await.unwrap_or_else(|_| Span::resume(None));
            span.enter(|| tracing::info!(review.id = %id, who, finding, undo, "a dismissal changed the review"));
            self.queue.notify(Notice::Ended(id)).await;
        }
        Ok(())
    }
}
