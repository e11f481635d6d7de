//! One module for each group of commands. Each returns its exit code.

mod change;
mod config;
mod review;

use clap::CommandFactory;

use crate::cli::{Cli, Command, ConfigCommand};
use crate::operator::Operator;
use crate::terminal;

pub(crate) async fn run(Cli { command, settings }: Cli) -> anyhow::Result<u8> {
    let operator = || Operator::load(settings.as_deref());
    match command {
        Command::Review(args) => review::run(*args, operator()?).await,
        Command::Init { force } => config::init(force).await,
        Command::Config(ConfigCommand::Check { file, config }) => {
            config::check(file.or(config), &operator()?).await
        }
        Command::Config(ConfigCommand::Schema) => config::schema(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "conclave", &mut script);
            terminal::print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
    }
}
