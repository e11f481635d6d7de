//! What tokens cost.

use std::str::FromStr;

use conclave_core::job::Usage;
use serde::{Deserialize, Serialize};

use crate::settings::SetupError;

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

/// The counts of one call, the same for every provider: `input` includes both cache counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Price {
    pub(crate) const FREE: Self =
        Self { input: 0.0, output: 0.0, cache_read: 0.0, cache_write: 0.0 };

    pub(crate) fn usd(self, tokens: Tokens) -> f64 {
        let fresh =
            tokens.input.saturating_sub(tokens.cache_read).saturating_sub(tokens.cache_write);
        let micro_usd = fresh as f64 * self.input
            + tokens.cache_read as f64 * self.cache_read
            + tokens.cache_write as f64 * self.cache_write
            + tokens.output as f64 * self.output;
        micro_usd / 1e6
    }
}

/// `INPUT,OUTPUT`, which prices cached input as any other, or `INPUT,OUTPUT,CACHE_READ,CACHE_WRITE`.
impl FromStr for Price {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        let rate = |part: &str| part.trim().parse().ok().filter(|rate| (0.0..1e9).contains(rate));
        match text.split(',').map(rate).collect::<Option<Vec<f64>>>().as_deref() {
            Some(&[input, output]) => {
                Ok(Self { input, output, cache_read: input, cache_write: input })
            }
            Some(&[input, output, cache_read, cache_write]) => {
                Ok(Self { input, output, cache_read, cache_write })
            }
            _ => Err(SetupError::new(
                "CONCLAVE_PRICE",
                format!(
                    "is {text:?}: give US dollars for a million input and output tokens, such as \
                     3,15, or add cache reads and writes, such as 3,15,0.3,3.75"
                ),
            )),
        }
    }
}

impl TryFrom<String> for Price {
    type Error = SetupError;

    fn try_from(text: String) -> Result<Self, SetupError> {
        text.parse()
    }
}

impl From<Price> for String {
    fn from(Price { input, output, cache_read, cache_write }: Price) -> Self {
        format!("{input},{output},{cache_read},{cache_write}")
    }
}

impl Tokens {
    pub(crate) fn usage(self, price: Option<Price>) -> Usage {
        Usage {
            calls: 1,
            input_tokens: self.input,
            cached_tokens: self.cache_read.min(self.input),
            output_tokens: self.output,
            nano_usd: price.map_or(0, |price| (price.usd(self) * 1e9).round() as u64),
            unpriced: price.is_none(),
        }
    }
}
