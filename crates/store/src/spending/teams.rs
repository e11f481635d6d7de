//! Gives each team its part of what an attempt was charged.

use conclave_core::owners::Shares;
use conclave_core::time::Time;

use super::{Payer, signed, unsigned};
use crate::{Result, Tx};

/// The columns that `spend` and `team_spend` both sum.
pub(super) const AMOUNTS: [&str; 8] = [
    "calls",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "nano_usd",
    "presumed",
    "unpriced",
    "lost",
];

/// Like `spend`, with a team for each row. What no team was given is unowned, so the two always agree.
pub(crate) fn by_team() -> String {
    let (all, less) = (AMOUNTS.join(", "), AMOUNTS.map(|it| format!("-{it}")).join(", "));
    let own = all.replace("unpriced", "in_doubt AS unpriced");
    let nobody = conclave_core::owners::UNOWNED;
    format!(
        "(SELECT day, repository, team, {own} FROM team_spend
          UNION ALL SELECT day, repository, '{nobody}', {all} FROM spend
          UNION ALL SELECT day, repository, '{nobody}', {less} FROM team_spend) AS by_team"
    )
}

/// `amounts` are in the order of [`AMOUNTS`].
pub(super) async fn charge(
    tx: &mut Tx,
    payer: &Payer,
    shares: &str,
    amounts: [i64; 8],
    now: Time,
) -> Result<()> {
    let shares: Shares = serde_json::from_str(shares).unwrap_or_default();
    let parts = amounts.map(|amount| shares.split(unsigned(amount), unsigned(now.0)));
    let [.., unpriced, _] = amounts;
    for (place, team) in shares.teams().enumerate() {
        let query = sqlx::query(
            "INSERT INTO team_spend (day, repository, team, in_doubt, calls, input_tokens, cached_tokens,
                                     output_tokens, nano_usd, presumed, unpriced, lost)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
             ON CONFLICT (day, repository, team) DO UPDATE SET in_doubt = team_spend.in_doubt + $4,
                 calls = team_spend.calls + $5, input_tokens = team_spend.input_tokens + $6,
                 cached_tokens = team_spend.cached_tokens + $7, output_tokens = team_spend.output_tokens + $8,
                 nano_usd = team_spend.nano_usd + $9, presumed = team_spend.presumed + $10,
                 unpriced = team_spend.unpriced + $11, lost = team_spend.lost + $12",
        );
        let query =
            query.bind(payer.day.to_string()).bind(&payer.repository).bind(team).bind(unpriced);
        let query = parts.iter().fold(query, |query, part| query.bind(signed(part[place])));
        query.execute(&mut **tx).await?;
    }
    Ok(())
}
