//! `conclave eval`: measures the merge, and whole reviews.

mod args;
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

pub(crate) use self::args::Command;
use crate::operator::Operator;

pub(super) async fn run(
    command: Command,
    operator: impl FnOnce() -> anyhow::Result<Operator>,
) -> anyhow::Result<u8> {
    match command {
        Command::Review(args) => review::run(*args, operator()?).await,
        Command::Merge { file, format } => merge::run(&file, format),
    }
}
