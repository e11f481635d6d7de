//! `conclave list`.

use conclave_core::report::{Action, Coverage};
use conclave_core::state::State;
use conclave_proto::v1::{self, ListDeadJobsRequest, ListReviewsRequest};
use serde_json::{Value, json};

use super::table;
use crate::cli::ListFormat;
use crate::client::Client;
use crate::operator::Operator;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Only this repository's
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// Only those in this state
    #[arg(long, value_parser = state, conflicts_with = "dead")]
    state: Option<State>,
    /// List the jobs that failed for good
    #[arg(long)]
    dead: bool,
    /// How many reviews at most
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListFormat,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let client = Client::new(operator).await?;
    let repository = args.repo.unwrap_or_default();
    let state = args.state.map(v1::State::from).unwrap_or_default().into();
    let (mut rows, mut page_token) = (Vec::new(), String::new());
    while rows.len() < args.limit {
        let (page_size, repository) =
            ((args.limit - rows.len()).min(500) as i32, repository.clone());
        if args.dead {
            let request = ListDeadJobsRequest { page_size, page_token, repository };
            let page = client.call(async |api| api.list_dead_jobs(request.clone()).await).await?;
            rows.extend(page.jobs.into_iter().map(dead_job));
            page_token = page.next_page_token;
        } else {
            let request = ListReviewsRequest { page_size, page_token, repository, state };
            let page = client.call(async |api| api.list_reviews(request.clone()).await).await?;
            rows.extend(page.reviews.into_iter().map(review));
            page_token = page.next_page_token;
        }
        if page_token.is_empty() {
            break;
        }
    }
    table::print(&rows, args.format, if args.dead { "dead jobs" } else { "reviews" })
}

fn review(review: v1::Review) -> Value {
    json!({
        "id": review.id,
        "created": review.create_time.map(|time| table::second(time.seconds)),
        "state": review.state().known().map(State::as_str),
        "action": review.action().known().map(Action::as_str),
        "coverage": review.coverage().known().map(Coverage::as_str),
        "repository": review.repository,
        "title": review.title,
    })
}

fn dead_job(job: v1::DeadJob) -> Value {
    json!({
        "review": job.review_id, "repository": job.repository, "pass": job.pass, "bundle": job.bundle,
        "attempts": job.attempts, "error": job.error,
    })
}

fn state(name: &str) -> Result<State, String> {
    State::named(&name.to_ascii_lowercase())
        .ok_or_else(|| format!("expected {}", State::ALL.map(State::as_str).join(", ")))
}
