//! The flags that several commands share. Any other command keeps its own beside its code.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use conclave_aggregator::render;

use crate::operator::Operator;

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
pub(crate) struct ModelArgs {
    /// anthropic/NAME, openai/NAME, azure/NAME or ollama/NAME [env: CONCLAVE_MODEL]
    #[arg(long)]
    pub model: Option<String>,
    /// Another endpoint for the model [env: CONCLAVE_BASE_URL]
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The size of the model's context [env: CONCLAVE_CONTEXT_TOKENS]
    #[arg(long, value_name = "N")]
    pub context_tokens: Option<String>,
}

impl ModelArgs {
    pub(crate) fn apply(&self, operator: &mut Operator) {
        operator.set_flag("model", self.model.as_deref());
        operator.set_flag("base_url", self.base_url.as_deref());
        operator.set_flag("context_tokens", self.context_tokens.as_deref());
    }
}

#[derive(Debug, Args)]
pub(crate) struct ReviewArgs {
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub model: ModelArgs,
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
