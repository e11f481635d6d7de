//! How much an attempt may have.
//!
//! Only a worker knows its prices and its prompts. So a claim opens with a small allowance, and the
//! worker pleads for more before a call that might not fit.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::{DOLLAR, Kind};

const LARGEST_OPENING: u64 = DOLLAR / 10;
/// An opening takes this part of the room at most, so that openings alone never fill a budget.
const OPENING_SHARE: u64 = 8;

/// One budget, leaving out the attempt that asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Balance {
    pub kind: Kind,
    pub limit: u64,
    /// Spent, or held by attempts that will not give it back.
    pub gone: u64,
    /// Held by attempts that will give back what they do not use.
    pub reserved: u64,
}

/// The allowance that an attempt needs in all, to make its next call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Need {
    /// With the shortest reply that is of use.
    pub least: u64,
    pub wanted: u64,
}

/// A worker's request for a new allowance. It has no call under way, and makes none until it is answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plea {
    /// Counts the attempt's pleas from 1, so that one that comes late changes nothing.
    pub turn: u32,
    pub spent: u64,
    pub need: Need,
}

/// The answer to a plea.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// The allowance in all, from now on.
    Granted(u64),
    /// Others hold the room for now. The attempt keeps only what it has spent.
    Wait,
    /// With the reason for the report.
    Spent(String),
    /// The attempt has been charged already, so only a new one can have more.
    Closed,
}

/// A number is the index of the balance that stands in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Granted(u64),
    Wait(usize),
    Spent(usize),
}

impl Balance {
    /// If every reservation came back whole.
    fn at_best(&self) -> u64 {
        self.limit.saturating_sub(self.gone)
    }

    fn room(&self) -> u64 {
        self.at_best().saturating_sub(self.reserved)
    }
}

/// Less than is wanted is granted only where waiting could not bring more.
pub fn rule(balances: &[Balance], need: Need) -> Ruling {
    let numbered = || balances.iter().enumerate();
    // The one that resets last is the one to name.
    let spent = numbered()
        .filter(|(_, it)| it.at_best() < need.least)
        .min_by_key(|(_, it)| Reverse((it.kind == Kind::Review, it.kind.is_monthly())));
    if let Some((index, _)) = spent {
        return Ruling::Spent(index);
    }
    let amount = balances.iter().map(Balance::at_best).fold(need.wanted.max(need.least), u64::min);
    match numbered().find(|(_, it)| it.room() < amount) {
        Some((index, _)) => Ruling::Wait(index),
        None => Ruling::Granted(amount),
    }
}

/// The allowance of an attempt whose need is not known. It may be nothing.
pub fn opening(balances: &[Balance]) -> u64 {
    balances.iter().map(|it| it.room() / OPENING_SHARE).fold(LARGEST_OPENING, u64::min)
}
