//! `conclave dispute` and `conclave mark`: a person's answer to one finding.

use crate::operator::Operator;

#[derive(Debug, clap::Args)]
pub(crate) struct DisputeArgs {}

#[derive(Debug, clap::Args)]
pub(crate) struct MarkArgs {}

pub(super) async fn dispute(_args: DisputeArgs, _operator: &Operator) -> anyhow::Result<u8> {
    Ok(1)
}

pub(super) async fn mark(_args: MarkArgs, _operator: &Operator) -> anyhow::Result<u8> {
    Ok(1)
}
