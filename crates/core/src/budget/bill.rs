//! What an attempt is charged.

use serde::{Deserialize, Serialize};

use crate::job::{Outcome, Usage};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bill {
    /// One for each model that was asked.
    pub charges: Vec<Charge>,
    /// A call was under way when the attempt ended, or nobody knows.
    pub lost: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Charge {
    /// Empty where nobody knows.
    pub model: String,
    pub usage: Usage,
    /// Beyond the usage: what may have been billed, though no server said so.
    pub presumed: u64,
}

impl Bill {
    /// For an attempt that never reported.
    pub const LOST: Self = Self { charges: Vec::new(), lost: true };

    /// Takes it out of a result. An earlier release's has none, and its usage stands in.
    pub fn take(outcome: &mut Outcome) -> Self {
        outcome.bill.take().unwrap_or_else(|| {
            let model = outcome.model.clone().unwrap_or_default();
            let charge = Charge { model, usage: outcome.usage, presumed: 0 };
            let charges = Vec::from_iter((charge.usage != Usage::default()).then_some(charge));
            Self { charges, lost: false }
        })
    }

    pub fn total(&self) -> u64 {
        self.charges.iter().map(Charge::total).fold(0, u64::saturating_add)
    }

    pub fn of_model(&mut self, model: &str) -> &mut Charge {
        let known = self.charges.iter().position(|charge| charge.model == model);
        let index = known.unwrap_or(self.charges.len());
        self.charges
            .extend(known.is_none().then(|| Charge { model: model.into(), ..Charge::default() }));
        &mut self.charges[index]
    }

    /// A lost attempt is charged all that it was allowed. The rest goes to the last model that it named.
    pub fn against(mut self, allowance: u64) -> Self {
        if self.lost {
            let rest = allowance.saturating_sub(self.total());
            let last = self.charges.last().map(|charge| charge.model.clone()).unwrap_or_default();
            self.of_model(&last).presumed += rest;
        }
        self
    }
}

impl Charge {
    pub fn total(&self) -> u64 {
        self.usage.nano_usd.saturating_add(self.presumed)
    }
}
