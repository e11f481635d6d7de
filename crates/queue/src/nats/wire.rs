//! Turns the queue's values into its protobuf messages, and back.

use std::time::Duration;

use bytes::Bytes;
use conclave_core::attempt::{Lease, Task, Ticket};
use conclave_core::codebase::Found;
use conclave_core::job::{JobKey, ReviewId};
use conclave_core::sealed::Sealed;
use conclave_core::trace::Trace;
use conclave_proto::queue::{self as proto, answer, notice, question};
use prost::Message;

use crate::{Answer, Inquiry, JobResult, Notice, Question};

pub(super) trait Wire: Sized + Send + 'static {
    type Proto: Message + Default;

    fn to_proto(&self) -> Self::Proto;

    /// `None` if a field is missing or damaged.
    fn from_proto(message: Self::Proto) -> Option<Self>;

    fn encode(&self) -> Bytes {
        self.to_proto().encode_to_vec().into()
    }

    fn decode(payload: &[u8]) -> Option<Self> {
        Self::from_proto(Message::decode(payload).ok()?)
    }
}

impl Wire for Ticket {
    type Proto = proto::Ticket;

    fn to_proto(&self) -> Self::Proto {
        proto::Ticket {
            job: Some(write_job(&self.review, &self.key)),
            offer: self.offer,
            alone: self.alone,
        }
    }

    fn from_proto(message: Self::Proto) -> Option<Self> {
        let (review, key) = read_job(message.job?)?;
        Some(Self { review, key, offer: message.offer, alone: message.alone })
    }
}

impl Wire for Lease {
    type Proto = proto::Lease;

    fn to_proto(&self) -> Self::Proto {
        proto::Lease { job: Some(write_job(&self.review, &self.key)), holder: self.holder.clone() }
    }

    fn from_proto(message: Self::Proto) -> Option<Self> {
        let (review, key) = read_job(message.job?)?;
        Some(Self { review, key, holder: name(message.holder)? })
    }
}

impl Wire for Question {
    type Proto = proto::Question;

    fn to_proto(&self) -> Self::Proto {
        let kind = match self {
            Self::Claim(lease) | Self::UnboundedClaim(lease) => {
                question::Kind::Claim(lease.to_proto())
            }
            Self::Renew(lease) | Self::Plead(lease, _) => question::Kind::Renew(lease.to_proto()),
        };
        let sealed_plea = match self {
            Self::Plead(_, plea) => Sealed::new(plea).into_bytes(),
            _ => Vec::new(),
        };
        proto::Question {
            kind: Some(kind),
            keeps_allowance: matches!(self, Self::Claim(_)),
            sealed_plea,
        }
    }

    fn from_proto(message: Self::Proto) -> Option<Self> {
        match message.kind? {
            question::Kind::Claim(lease) if message.keeps_allowance => {
                Lease::from_proto(lease).map(Self::Claim)
            }
            question::Kind::Claim(lease) => Lease::from_proto(lease).map(Self::UnboundedClaim),
            question::Kind::Renew(lease) if message.sealed_plea.is_empty() => {
                Lease::from_proto(lease).map(Self::Renew)
            }
            question::Kind::Renew(lease) => Some(Self::Plead(
                Lease::from_proto(lease)?,
                Sealed::from_bytes(message.sealed_plea).open().ok()?,
            )),
        }
    }
}

impl Wire for Answer {
    type Proto = proto::Answer;

    fn to_proto(&self) -> Self::Proto {
        let kind = match self {
            Self::Granted(task, span) => answer::Kind::Granted(answer::Granted {
                sealed_dossier: task.dossier.clone().into_bytes(),
                sealed_brief: task.brief.clone().into_bytes(),
                lease_millis: span.as_millis().try_into().unwrap_or(u64::MAX),
                traceparent: Trace::write(task.trace),
                allowance_nano_usd: task.allowance,
            }),
            Self::Renewed => answer::Kind::Renewed(answer::Renewed::default()),
            Self::Ruled(reply) => answer::Kind::Renewed(answer::Renewed {
                sealed_reply: Sealed::new(reply).into_bytes(),
            }),
            Self::Refused => answer::Kind::Refused(answer::Refused {}),
        };
        proto::Answer { kind: Some(kind) }
    }

    fn from_proto(message: Self::Proto) -> Option<Self> {
        Some(match message.kind? {
            answer::Kind::Granted(granted) => {
                let task = Task {
                    dossier: Sealed::from_bytes(granted.sealed_dossier),
                    brief: Sealed::from_bytes(granted.sealed_brief),
                    trace: Trace::read(&granted.traceparent),
                    allowance: granted.allowance_nano_usd,
                };
                Self::Granted(task, Duration::from_millis(granted.lease_millis))
            }
            answer::Kind::Renewed(renewed) if renewed.sealed_reply.is_empty() => Self::Renewed,
            answer::Kind::Renewed(renewed) => {
                Self::Ruled(Sealed::from_bytes(renewed.sealed_reply).open().ok()?)
            }
            answer::Kind::Refused(_) => Self::Refused,
        })
    }
}

impl Wire for Inquiry {
    type Proto = proto::Inquiry;

    fn to_proto(&self) -> Self::Proto {
        proto::Inquiry {
            lease: Some(self.lease.to_proto()),
            sealed_lookup: Sealed::new(&self.lookup).into_bytes(),
            traceparent: Trace::write(self.trace),
        }
    }

    fn from_proto(message: Self::Proto) -> Option<Self> {
        Some(Self {
            lease: Lease::from_proto(message.lease?)?,
            lookup: Sealed::from_bytes(message.sealed_lookup).open().ok()?,
            trace: Trace::read(&message.traceparent),
        })
    }
}

impl Wire for Found {
    type Proto = proto::Found;

    fn to_proto(&self) -> Self::Proto {
        proto::Found { sealed_found: Sealed::new(self).into_bytes() }
    }

    fn from_proto(message: Self::Proto) -> Option<Self> {
        Sealed::from_bytes(message.sealed_found).open().ok()
    }
}

impl Wire for JobResult {
    type Proto = proto::JobResult;

    fn to_proto(&self) -> Self::Proto {
        proto::JobResult {
            lease: Some(self.lease.to_proto()),
            sealed_outcome: Sealed::new(&self.outcome).into_bytes(),
            traceparent: Trace::write(self.trace),
        }
    }

    fn from_proto(message: Self::Proto) -> Option<Self> {
        Some(Self {
            lease: Lease::from_proto(message.lease?)?,
            outcome: Sealed::from_bytes(message.sealed_outcome).open().ok()?,
            trace: Trace::read(&message.traceparent),
        })
    }
}

impl Wire for Notice {
    type Proto = proto::Notice;

    fn to_proto(&self) -> Self::Proto {
        let kind = match self {
            Self::Planned(_) => notice::Kind::Planned,
            Self::Progressed(_) => notice::Kind::Progressed,
            Self::Ended(_) => notice::Kind::Ended,
        };
        proto::Notice { kind: Some(kind(self.review().0.clone())) }
    }

    fn from_proto(message: Self::Proto) -> Option<Self> {
        let review = |id| name(id).map(ReviewId);
        match message.kind? {
            notice::Kind::Planned(id) => review(id).map(Self::Planned),
            notice::Kind::Progressed(id) => review(id).map(Self::Progressed),
            notice::Kind::Ended(id) => review(id).map(Self::Ended),
        }
    }
}

fn write_job(review: &ReviewId, key: &JobKey) -> proto::Job {
    proto::Job {
        review_id: review.0.clone(),
        pass: key.pass.clone(),
        bundle: key.bundle,
        round: key.round,
    }
}

fn read_job(job: proto::Job) -> Option<(ReviewId, JobKey)> {
    let key = JobKey { pass: name(job.pass)?, bundle: job.bundle, round: job.round };
    Some((ReviewId(name(job.review_id)?), key))
}

/// Protobuf reads a missing string as empty. PostgreSQL would refuse a NUL on every try, and a
/// ticket with a huge name could never be claimed.
fn name(text: String) -> Option<String> {
    ((1..=4096).contains(&text.len()) && !text.contains('\0')).then_some(text)
}
