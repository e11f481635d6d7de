//! The command line of `conclave eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::cli::{ListFormat, ModelArgs};

const EXIT_CODES: &str = "\
Exit codes:
  0  every case was scored
  1  bad usage, or no case could be run
  3  some case could not be run, reviewed in full or judged";

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Review labelled cases, and score the findings against the expected ones
    #[command(after_help = EXIT_CODES)]
    Review(Box<ReviewArgs>),
    /// Merge the findings in a file, and score the result where they are labelled
    Merge {
        /// JSON Lines, one pull request a line, as in docs/evaluation.md
        file: PathBuf,
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: ListFormat,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct ReviewArgs {
    /// A folder of cases, or one case, as in docs/evaluation.md
    pub dir: PathBuf,
    /// Run only this case; may be repeated
    #[arg(long = "case", value_name = "NAME")]
    pub cases: Vec<String>,
    /// A folder with clones of the cases' repositories
    #[arg(long, value_name = "FOLDER")]
    pub repos: Option<PathBuf>,
    #[command(flatten)]
    pub model: ModelArgs,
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
