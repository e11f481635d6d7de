//! One tiny call to each model that a job may go to.

use conclave_model::{ModelError, Trouble};
use futures::future::join_all;

use super::Args;
use super::report::{Finding, Status};
use crate::operator::Operator;

pub(super) async fn check(operator: &Operator, args: &Args) -> Vec<Finding> {
    let names = match operator.model_names() {
        Ok(names) => names,
        Err(error) => return vec![Finding::broken("model", &error)],
    };
    if names.is_empty() {
        let why = "CONCLAVE_MODEL is not set, so only the deterministic checks run";
        return vec![Status::Skipped.of("model", why)];
    }
    let checks = names.iter().map(|name| async move {
        let findings = args.within("model", "its server", ask(operator, name)).await;
        findings.into_iter().map(|finding| finding.about(name))
    });
    join_all(checks).await.into_iter().flatten().collect()
}

async fn ask(operator: &Operator, name: &str) -> anyhow::Result<Vec<Finding>> {
    Ok(vec![match conclave_model::probe(operator.settings_to_call(name)?).await {
        Ok(origin) => Status::Ok.of("model", format!("answers at {origin}")),
        Err(ModelError { trouble: Trouble::RateLimited(_), message, .. }) => {
            Status::Warning.of("model", message)
        }
        Err(error) => Status::Broken.of("model", error.message),
    }])
}
