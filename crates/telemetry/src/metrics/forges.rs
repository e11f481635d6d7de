//! Calls to a forge and from it, and what is left of its quota.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use conclave_core::pull_request::ForgeKind;
use conclave_core::time::Time;
use prometheus::CounterVec;

use super::{Request, Requests, Scrape, counter, label, zero};

pub const FORGES: [ForgeKind; 2] = [ForgeKind::Github, ForgeKind::Gitea];

static REQUESTS: LazyLock<Requests> =
    LazyLock::new(|| Requests::new("forge", &[0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0]));
static WEBHOOKS: LazyLock<CounterVec> = LazyLock::new(|| {
    counter("conclave_webhooks_total", "Webhooks that were answered.", &["forge", "outcome"])
});
static QUOTAS: LazyLock<Mutex<Quotas>> = LazyLock::new(Mutex::default);

label! {
    Webhook {
        Accepted = "accepted",
        Ignored = "ignored",
        Unsigned = "unsigned",
        Invalid = "invalid",
        Failed = "failed",
    }
}

/// What a forge last said of one of its quotas.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    pub forge: ForgeKind,
    pub remaining: u64,
    pub limit: u64,
    pub resets: Time,
}

/// By whose they are. That is never a label, since any number of owners may install an App.
#[derive(Default)]
struct Quotas(HashMap<String, Quota>);

pub(super) fn expect() {
    for forge in FORGES.map(ForgeKind::as_str) {
        REQUESTS.expect(forge);
        zero(&WEBHOOKS, &[forge], Webhook::NAMES);
    }
}

pub fn request(forge: ForgeKind) -> Request {
    REQUESTS.start(forge.as_str())
}

pub fn webhook_answered(forge: ForgeKind, status: u16) {
    let outcome = match status {
        202 => Webhook::Accepted,
        ..=399 => Webhook::Ignored,
        401 => Webhook::Unsigned,
        500.. => Webhook::Failed,
        _ => Webhook::Invalid,
    };
    WEBHOOKS.with_label_values(&[forge.as_str(), outcome.as_str()]).inc();
}

pub fn note_quota(whose: String, quota: Quota, now: Time) {
    quotas().note(whose, quota, now);
}

pub(super) fn add_quotas(scrape: &Scrape) {
    let lowest = |forge: ForgeKind| Some(([forge.as_str()], quotas().lowest(forge, Time::now())?));
    scrape.gauge(
        ("conclave_forge_quota_remaining_ratio", "What is left of the most used quota."),
        ["forge"],
        FORGES.into_iter().filter_map(lowest),
    );
}

fn quotas() -> MutexGuard<'static, Quotas> {
    QUOTAS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Quotas {
    fn note(&mut self, whose: String, quota: Quota, now: Time) {
        if quota.limit > 0 && self.0.insert(whose, quota).is_none() {
            self.0.retain(|_, it| it.resets > now);
        }
    }

    /// A quota that has been reset is whole again, though no answer may have said so.
    fn lowest(&self, forge: ForgeKind, now: Time) -> Option<f64> {
        let left = |it: &Quota| match it.resets > now {
            true => (it.remaining as f64 / it.limit as f64).min(1.0),
            false => 1.0,
        };
        self.0.values().filter(|it| it.forge == forge).map(left).reduce(f64::min)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_used_quota_shows_until_it_is_reset() {
        let (mut quotas, forge) = (Quotas::default(), ForgeKind::Github);
        for (whose, remaining, limit, resets) in
            [("a", 90, 100, 10), ("a", 5, 100, 10), ("b", 500, 1000, 20), ("odd", 0, 0, 20)]
        {
            let quota = Quota { forge, remaining, limit, resets: Time(resets) };
            quotas.note(whose.into(), quota, Time(0));
        }
        let lowest = [9, 10, 20].map(|now| quotas.lowest(forge, Time(now)));
        assert_eq!(lowest, [Some(0.05), Some(0.5), Some(1.0)]);
        assert_eq!(quotas.lowest(ForgeKind::Gitea, Time(0)), None);

        quotas.note(
            "c".into(),
            Quota { forge, remaining: 1, limit: 2, resets: Time(40) },
            Time(30),
        );
        assert_eq!(quotas.0.len(), 1);
    }
}
