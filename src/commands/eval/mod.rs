//! `conclave eval`: measures the merge, and whole reviews.

mod case;
mod code;
mod judge;
mod matching;
mod merge;
mod plain;
mod pooled;
mod results;
mod review;
mod statistics;
mod text;

use crate::cli::EvalCommand;
use crate::operator::Operator;

pub(super) async fn run(
    command: EvalCommand,
    operator: impl FnOnce() -> anyhow::Result<Operator>,
) -> anyhow::Result<u8> {
    match command {
        EvalCommand::Review(args) => review::run(*args, operator()?).await,
        EvalCommand::Merge { file, format } => merge::run(&file, format),
    }
}
