//! One module for each group of commands. Each returns its exit code.

pub(crate) mod answer;
pub(crate) mod audit;
pub(crate) mod backfill;
mod change;
mod choices;
pub(crate) mod config;
pub(crate) mod decide;
pub(crate) mod dismiss;
pub(crate) mod doctor;
pub(crate) mod eval;
mod explain;
pub(crate) mod list;
mod man;
pub(crate) mod patterns;
pub(crate) mod pause;
pub(crate) mod profile;
pub(crate) mod proposals;
pub(crate) mod purge;
pub(crate) mod report;
pub(crate) mod retry;
mod review;
mod since;
mod steer;
mod submit;
mod table;
pub(crate) mod token;
pub(crate) mod usage;
pub(crate) mod validate;

use clap::CommandFactory;

use crate::cli::{Cli, Command};
use crate::operator::Operator;
use crate::service::{self, Role};
use crate::{local, terminal};

pub(crate) async fn run(Cli { command, settings }: Cli) -> anyhow::Result<u8> {
    let operator = || Operator::load(settings.as_deref());
    match command {
        Command::Review(args) => review::run(*args, operator()?).await,
        Command::Serve => service::run(Role::All, &operator()?.vetted()?).await,
        Command::Gateway => service::run(Role::Gateway, &operator()?.vetted()?).await,
        Command::Worker => service::run(Role::Worker, &operator()?.vetted()?).await,
        Command::Aggregator => service::run(Role::Aggregator, &operator()?.vetted()?).await,
        Command::Submit(args) => submit::run(*args, &operator()?).await,
        Command::Show(args) => steer::show(args, &operator()?).await,
        Command::List(args) => list::run(args, &operator()?).await,
        Command::Cancel { id } => steer::cancel(id, &operator()?).await,
        Command::Retry(args) => retry::run(args, &operator()?).await,
        Command::Pause(args) => pause::pause(args, &operator()?).await,
        Command::Resume { glob } => pause::resume(glob, &operator()?).await,
        Command::Backfill(args) => backfill::run(args, &operator()?).await,
        Command::Gate(args) => decide::run(args, &operator()?).await,
        Command::Dispute(args) => answer::dispute(args, &operator()?).await,
        Command::Mark(args) => answer::mark(args, &operator()?).await,
        Command::Dismiss(args) => dismiss::run(args, &operator()?).await,
        Command::Validate(args) => validate::run(args),
        Command::Profile(args) => profile::run(args, operator).await,
        Command::Patterns(args) => patterns::run(args, operator).await,
        Command::Proposals(args) => proposals::run(args, &operator()?).await,
        Command::Audit(args) => audit::run(args, &operator()?).await,
        Command::Token(command) => token::run(command, &operator()?).await,
        Command::Usage(args) => usage::run(args, &operator()?).await,
        Command::Report(args) => report::run(args, &operator()?).await,
        Command::Purge(args) => purge::run(args, &operator()?).await,
        Command::Doctor(args) => doctor::run(args, settings.as_deref()).await,
        Command::Migrate => {
            local::open_migrated_store(&operator()?).await?;
            terminal::status("Migrated", "the store, which is up to date");
            Ok(0)
        }
        Command::Init { force } => config::init(force).await,
        Command::Config(command) => config::run(command, operator).await,
        Command::Eval(command) => eval::run(command, operator).await,
        Command::Man { folder } => man::run(&folder),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "conclave", &mut script);
            terminal::print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
    }
}
