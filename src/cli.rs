//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use conclave_aggregator::render;
use conclave_core::access::Scope;
use conclave_core::state::State;

use crate::commands::{
    answer, backfill, dismiss, doctor, explain, patterns, pause, profile, proposals, purge, report,
    retry, usage, validate,
};

const EXIT_CODES: &str = "\
Exit codes:
  0  nothing blocks
  1  no review: bad usage, bad input, or every model pass failed
  2  a blocking finding is open
  3  something that should have been reviewed was not, or not yet";

const EVAL_EXIT_CODES: &str = "\
Exit codes:
  0  every case was scored
  1  bad usage, or no case could be run
  3  some case could not be run, reviewed in full or judged";

const DOCTOR_EXIT_CODES: &str = "\
It changes nothing, and makes one tiny call to each model.

Exit codes:
  0  nothing is broken, though there may be warnings
  1  something is broken";

const SERVE_SETTINGS: &str = "\
Settings, from the environment or conclave.toml:
  CONCLAVE_MODEL  the model; with none, only the deterministic checks run
  CONCLAVE_GRPC   where the API listens [default: 127.0.0.1:50051]
  CONCLAVE_HTTP   where /healthz and /readyz listen [default: 127.0.0.1:8080]
  CONCLAVE_HOME   where the reviews and the tokens are kept
The rest are in docs/operator.md.";

const FLEET_SETTINGS: &str = "\
Settings, from the environment or conclave.toml:
  CONCLAVE_NATS_URL      for every role
  CONCLAVE_DATABASE_URL  for a gateway and an aggregator
  CONCLAVE_MODEL         for a worker, with its key; for a gateway, to size the prompts
The rest are in docs/operator.md.";

/// Reviews code changes in several passes, and checks what the model claims.
#[derive(Debug, Parser)]
#[command(name = "conclave", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The operator's settings [default: conclave.toml in CONCLAVE_HOME]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub settings: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Review a change in this process
    #[command(after_help = EXIT_CODES)]
    Review(Box<ReviewArgs>),
    /// Run the whole service in one process, with nothing else to install
    #[command(after_help = SERVE_SETTINGS)]
    Serve,
    /// Run a fleet's gateway, which takes changes in and plans them
    #[command(after_help = FLEET_SETTINGS)]
    Gateway,
    /// Run a fleet's worker, which calls the model
    #[command(after_help = FLEET_SETTINGS)]
    Worker,
    /// Run a fleet's aggregator, which hands jobs out and concludes reviews
    #[command(after_help = FLEET_SETTINGS)]
    Aggregator,
    /// Send a change to a server, and print the review's id
    #[command(after_help = EXIT_CODES)]
    Submit(Box<SubmitArgs>),
    /// Print a review's report
    #[command(after_help = EXIT_CODES)]
    Show(ShowArgs),
    /// List reviews, newest first
    List(ListArgs),
    /// Stop a review, and the model calls that it has in flight
    Cancel {
        /// As `submit` or `list` prints it
        id: String,
    },
    /// Run again what failed or was cancelled in a review, or in all recent ones
    Retry(retry::Args),
    /// Stop the model calls and the posts for some repositories, at once
    Pause(pause::Args),
    /// End a pause, and review what came meanwhile
    Resume {
        /// Every pause within these repositories ends
        glob: String,
    },
    /// Review merged pull requests, with no write to the forge, after showing the cost
    Backfill(backfill::Args),
    /// Look at a held or saved review of a pull request, and decide what is posted
    #[command(after_help = EXIT_CODES)]
    Gate(GateArgs),
    /// Send a finding to a fresh reviewer, with your objection
    #[command(after_help = EXIT_CODES)]
    Dispute(answer::DisputeArgs),
    /// Mark an issue of a release gate as addressed, or as deferred
    #[command(after_help = EXIT_CODES)]
    Mark(answer::MarkArgs),
    /// Dismiss a finding, in this review and in every later one of the change
    #[command(after_help = EXIT_CODES)]
    Dismiss(dismiss::Args),
    /// Check a findings file
    Validate(validate::Args),
    /// List the ways to review, or print one as a starting point
    Profile(profile::Args),
    /// Keep the catalog of bug patterns
    Patterns(patterns::Args),
    /// Accept or reject what repeated dismissals suggest, on the machine that has the store
    Proposals(proposals::Args),
    /// Make, list and revoke API tokens, on the machine that has the store
    #[command(subcommand)]
    Token(TokenCommand),
    /// Print the audit log, on the machine that has the store
    Audit(crate::commands::audit::Args),
    /// Report what the models have cost, on the machine that has the store
    Usage(usage::Args),
    /// Report fixes, dismissals, cost and blocked hours by team and month, on the machine that has the store
    Report(report::Args),
    /// Remove a repository's mirrors, bundles and reports everywhere, on the machine that has the store
    Purge(purge::Args),
    /// Check the settings, git, the models, the forges, NATS and the database
    #[command(after_help = DOCTOR_EXIT_CODES)]
    Doctor(doctor::Args),
    /// Bring the store's schema up to date, as the roles do when they start
    Migrate,
    /// Write a commented .conclave.yml for this repository
    Init {
        /// Replace the file if there is one
        #[arg(long)]
        force: bool,
    },
    /// Check or explain a repository's settings, or print their schema
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Measure the quality of reviews
    #[command(subcommand)]
    Eval(EvalCommand),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages
    Man {
        /// Such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum ConfigCommand {
    /// Report every mistake in the settings
    Check {
        /// [default: this repository's .conclave.yml]
        file: Option<PathBuf>,
        /// The same as FILE
        #[arg(long, value_name = "FILE", conflicts_with = "file")]
        config: Option<PathBuf>,
    },
    /// Print each setting in force, and where it came from
    Explain(explain::Args),
    /// Print the JSON Schema of .conclave.yml, for editors
    Schema,
}

#[derive(Debug, Subcommand)]
pub(crate) enum EvalCommand {
    /// Review labelled cases, and score the findings against the expected ones
    #[command(after_help = EVAL_EXIT_CODES)]
    Review(Box<EvalReviewArgs>),
    /// Merge the findings in a file, and score the result where they are labelled
    Merge {
        /// JSON Lines, one pull request a line, as in docs/evaluation.md
        file: PathBuf,
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: ListFormat,
    },
}

#[derive(Debug, Args)]
pub(crate) struct EvalReviewArgs {
    /// A folder of cases, or one case, as in docs/evaluation.md
    pub dir: PathBuf,
    /// Run only this case; may be repeated
    #[arg(long = "case", value_name = "NAME")]
    pub cases: Vec<String>,
    /// A folder with clones of the cases' repositories
    #[arg(long, value_name = "FOLDER")]
    pub repos: Option<PathBuf>,
    /// anthropic/NAME, openai/NAME, azure/NAME or ollama/NAME [env: CONCLAVE_MODEL]
    #[arg(long)]
    pub model: Option<String>,
    /// Another endpoint for the model [env: CONCLAVE_BASE_URL]
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The size of the model's context [env: CONCLAVE_CONTEXT_TOKENS]
    #[arg(long, value_name = "N")]
    pub context_tokens: Option<String>,
    /// The way to review [default: four-pass]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Run only this pass; may be repeated
    #[arg(long = "pass", value_name = "NAME", value_delimiter = ',')]
    pub passes: Vec<String>,
    /// Use these settings in place of each repository's .conclave.yml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Do not check findings with a second call
    #[arg(long)]
    pub no_verify: bool,
    /// Reuse nothing from earlier reviews
    #[arg(long)]
    pub no_cache: bool,
    /// Measure the baseline: one plain prompt over the title and the hunks
    #[arg(long, conflicts_with = "passes")]
    pub plain: bool,
    /// Also score by what this model takes for the same concern
    #[arg(long, value_name = "MODEL")]
    pub judge: Option<String>,
    /// The judge's endpoint [default: the model's, if the provider is the same]
    #[arg(long, value_name = "URL", requires = "judge")]
    pub judge_base_url: Option<String>,
    /// Keep the models' answers in this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "replay")]
    pub record: Option<PathBuf>,
    /// Take the answers from a recording, and call no model
    #[arg(long, value_name = "FOLDER")]
    pub replay: Option<PathBuf>,
    /// How many cases run at once
    #[arg(long, value_name = "N", default_value = "2")]
    pub jobs: NonZeroUsize,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: ListFormat,
}

/// Which change, and how it is to be reviewed.
#[derive(Debug, Args)]
pub(crate) struct ChangeArgs {
    /// A range, a commit, a branch or a pull request [default: uncommitted work, else this branch, else the last commit]
    #[arg(conflicts_with_all = ["staged", "diff"])]
    pub target: Option<String>,
    /// Review what is in the index
    #[arg(long, conflicts_with = "diff")]
    pub staged: bool,
    /// Review a patch; `-` is standard input
    #[arg(long, value_name = "FILE")]
    pub diff: Option<PathBuf>,
    /// The way to review: a name from `conclave profile list`, or a profile's folder [default: four-pass]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// How deep to go, in a profile with tiers, such as `hard` in `trace` [default: by the change's size]
    #[arg(long, value_name = "NAME")]
    pub tier: Option<String>,
    /// What the change must do
    #[arg(long, value_name = "FILE")]
    pub spec: Option<PathBuf>,
    /// How it was to be built
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// How the change's tests went [default: a pull request's CI]
    #[arg(long, value_enum, value_name = "STATUS", ignore_case = true)]
    pub verify_status: Option<VerifyStatus>,
    /// Use these settings in place of the repository's .conclave.yml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Run only this pass; may be repeated
    #[arg(long = "pass", value_name = "NAME", value_delimiter = ',')]
    pub passes: Vec<String>,
    /// Review all of the change, and not only what differs from its last review
    #[arg(long)]
    pub full: bool,
    /// Take in a linter's results; may be repeated
    #[arg(long, value_name = "FILE")]
    pub sarif: Vec<PathBuf>,
    /// What the change is called [default: from its commits]
    #[arg(long, allow_hyphen_values = true)]
    pub title: Option<String>,
    /// What the change is meant to do [default: from its commits]
    #[arg(long, allow_hyphen_values = true)]
    pub description: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum VerifyStatus {
    #[value(alias = "passed")]
    Pass,
    #[value(alias = "failed")]
    Fail,
}

#[derive(Debug, Args)]
pub(crate) struct ReviewArgs {
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    /// anthropic/NAME, openai/NAME, azure/NAME or ollama/NAME [env: CONCLAVE_MODEL]
    #[arg(long)]
    pub model: Option<String>,
    /// Another endpoint for the model [env: CONCLAVE_BASE_URL]
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The size of the model's context [env: CONCLAVE_CONTEXT_TOKENS]
    #[arg(long, value_name = "N")]
    pub context_tokens: Option<String>,
    /// Post the review to its pull request, without asking
    #[arg(long)]
    pub post: bool,
    /// Do not check findings with a second call
    #[arg(long)]
    pub no_verify: bool,
    /// Reuse nothing from earlier reviews
    #[arg(long)]
    pub no_cache: bool,
    /// Print the plan, the prompts and the estimated cost, and call nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Debug, Args)]
pub(crate) struct SubmitArgs {
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    /// Wait for the review, and print its report
    #[arg(long)]
    pub wait: bool,
    /// The same key gives the same review
    #[arg(long)]
    pub key: Option<String>,
    /// Submissions with the same key are versions of one change, and share their findings
    #[arg(long = "change", value_name = "KEY", value_parser = NonEmptyStringValueParser::new())]
    pub change_key: Option<String>,
    /// Which work it goes before [default: interactive with --wait, else normal]
    #[arg(long, value_enum, ignore_case = true)]
    pub lane: Option<Lane>,
    /// The repository's name, or its URL for the server to fetch [default: from the remote `origin`]
    #[arg(long, value_name = "NAME|URL")]
    pub repo: Option<String>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Lane {
    Interactive,
    Normal,
    Bulk,
}

#[derive(Debug, Args)]
pub(crate) struct ShowArgs {
    /// As `submit` or `list` prints it, or a pull request: its address, OWNER/REPO#12, or 12
    pub id: String,
    /// Wait until the review has ended, and print its report
    #[arg(long)]
    pub wait: bool,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Debug, Args)]
pub(crate) struct GateArgs {
    pub id: String,
    /// Post it as it is, without asking
    #[arg(long, conflicts_with = "local_only")]
    pub post: bool,
    /// End it unposted, without asking
    #[arg(long)]
    pub local_only: bool,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Debug, Args)]
pub(crate) struct ListArgs {
    /// Only this repository's
    #[arg(long, value_name = "NAME")]
    pub repo: Option<String>,
    /// Only those in this state
    #[arg(long, value_parser = state, conflicts_with = "dead")]
    pub state: Option<State>,
    /// List the jobs that failed for good
    #[arg(long)]
    pub dead: bool,
    /// How many reviews at most
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub limit: usize,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: ListFormat,
}

#[derive(Debug, Subcommand)]
pub(crate) enum TokenCommand {
    /// Print a new token. Only its hash is stored
    Create {
        /// What it is listed and revoked by
        name: String,
        /// read, submit, gate or admin; each includes those before it
        #[arg(long)]
        scope: Scope,
        /// The repositories that it covers, such as 'acme/*'; may be repeated
        #[arg(long, value_name = "GLOB", default_value = "*")]
        repos: Vec<String>,
        /// How long it works, such as 12h or 30d [default: until it is revoked]
        #[arg(long, value_name = "TIME", value_parser = crate::operator::units::span)]
        expires: Option<std::time::Duration>,
    },
    /// List the tokens, the revoked ones too
    List {
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: ListFormat,
    },
    /// End a token's use at once
    Revoke { name: String },
}

#[derive(Debug, Args)]
pub(crate) struct OutputArgs {
    /// Also write the report and its native artifact into this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub(crate) enum ListFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Sarif,
    Rdjson,
    Native,
}

impl From<Format> for render::Format {
    fn from(format: Format) -> Self {
        match format {
            Format::Text => Self::Text,
            Format::Json => Self::Json,
            Format::Markdown => Self::Markdown,
            Format::Sarif => Self::Sarif,
            Format::Rdjson => Self::Rdjson,
            Format::Native => Self::Native,
        }
    }
}

impl Command {
    pub(crate) fn is_service(&self) -> bool {
        matches!(self, Self::Serve | Self::Gateway | Self::Worker | Self::Aggregator)
    }
}

fn state(name: &str) -> Result<State, String> {
    State::named(&name.to_ascii_lowercase())
        .ok_or_else(|| format!("expected {}", State::ALL.map(State::as_str).join(", ")))
}
