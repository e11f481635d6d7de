//! `conclave profile`.

use crate::operator::Operator;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(super) async fn run(
    _args: Args,
    _operator: impl Fn() -> anyhow::Result<Operator>,
) -> anyhow::Result<u8> {
    Ok(1)
}
