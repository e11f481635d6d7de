//! Holds every process to a forge's rate limits, through the store.

use std::time::Duration;

use conclave_core::time::Time;
use conclave_forge::{Call, Pacer};
use conclave_store::{Store, StoreError};

/// A longer wait is spent outside, so that one installation's queue cannot fill every slot.
const PATIENCE: Duration = Duration::from_secs(10);
const AFTER_AN_OUTAGE: Duration = Duration::from_secs(1);

pub(crate) struct SharedPacer(pub Store);

#[async_trait::async_trait]
impl Pacer for SharedPacer {
    async fn turn(&self, lane: &str, call: Call, gap: Duration) -> Result<(), Time> {
        self.wait(lane, call, gap).await.unwrap_or_else(|_| Err(Time::now() + AFTER_AN_OUTAGE))
    }

    async fn close(&self, lane: &str, until: Time) {
        if let Err(error) = self.0.close_lane(lane, until).await {
            tracing::warn!("the other processes could not be told of a rate limit: {error}");
        }
    }
}

impl SharedPacer {
    async fn wait(
        &self,
        name: &str,
        call: Call,
        gap: Duration,
    ) -> Result<Result<(), Time>, StoreError> {
        let last_moment = Time::now() + PATIENCE;
        let mut needs_turn = call != Call::Read && !gap.is_zero();
        loop {
            let (lane, now) = (self.0.lane(name).await?, Time::now());
            let until = if lane.closed_until > now {
                // The turn has lapsed, and everyone who waited must not write at once.
                needs_turn = call != Call::Read && !gap.is_zero();
                lane.closed_until
            } else if !needs_turn {
                return Ok(Ok(()));
            } else {
                // A verdict books a turn ahead. A review takes only one that is free now, and so gives way.
                let latest = if call == Call::Verdict { last_moment } else { now };
                let booked = self.0.book_write(name, gap, latest, now).await?;
                needs_turn = booked.is_none();
                booked.unwrap_or(lane.next_write.max(now + gap / 10))
            };
            if until > last_moment {
                return Ok(Err(until));
            }
            tokio::time::sleep(Duration::from_millis((until.0 - now.0).try_into().unwrap_or(0)))
                .await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_verdict_goes_before_the_reviews_that_were_waiting() {
        let (pacer, gap) = (SharedPacer(Store::in_memory().await.unwrap()), Duration::from_secs(6));
        assert_eq!(pacer.turn("app", Call::Review, gap).await, Ok(()));
        let free = pacer.0.lane("app").await.unwrap().next_write;

        let booked = async {
            while pacer.0.lane("app").await.unwrap().next_write == free {
                tokio::task::yield_now().await;
            }
        };
        tokio::select! {
            biased;
            _ = pacer.turn("app", Call::Review, gap) => panic!("the review went first"),
            _ = pacer.turn("app", Call::Verdict, gap) => {}
            () = booked => {}
        }
        assert_eq!(pacer.0.lane("app").await.unwrap().next_write, free + gap);
    }

    #[tokio::test]
    async fn a_closed_lane_stops_every_call_of_its_own_and_no_other() {
        let (pacer, until) =
            (SharedPacer(Store::in_memory().await.unwrap()), Time::now() + Duration::from_hours(1));
        pacer.close("app", until).await;
        pacer.close("app", Time::now()).await;
        assert_eq!(pacer.turn("app", Call::Read, Duration::ZERO).await, Err(until));
        assert_eq!(pacer.turn("other", Call::Verdict, Duration::from_secs(1)).await, Ok(()));
    }
}
