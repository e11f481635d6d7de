//! `conclave doctor`: tries what is configured, changes nothing, and says how to mend each fault.

mod database;
mod forges;
mod models;
mod report;
mod settings;

use std::path::Path;
use std::time::Duration;

use clap::ValueEnum;

use self::report::{Finding, Status};
use crate::cli::ListFormat;
use crate::operator::{Operator, units};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Also check the access to this repository; with two forges, give its web address
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// Check what this role of a fleet needs [default: all that is configured]
    #[arg(long, value_enum, ignore_case = true)]
    role: Option<Role>,
    /// How long each check may take
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = units::span)]
    timeout: Duration,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Role {
    Gateway,
    Worker,
    Aggregator,
}

pub(crate) async fn run(args: Args, file: Option<&Path>) -> anyhow::Result<u8> {
    let mut warnings = Vec::new();
    let operator = Operator::read(file, &mut |warning| warnings.push(warning));
    let mut findings = match &operator {
        Ok(operator) => settings::check(operator, &args, warnings),
        Err(error) => {
            let warnings = warnings.into_iter().map(|it| Status::Warning.of("settings", it));
            warnings.chain([Finding::broken("settings", error)]).collect()
        }
    };
    let Ok(operator) = operator else {
        // With half of the settings, a key could go to an endpoint that it is not for.
        findings.extend(args.git().await);
        let skip = |check| Status::Skipped.of(check, "the settings cannot be read");
        findings.extend(["model", "forge", "nats", "database"].map(skip));
        return report::print(&findings, args.format);
    };
    let (git, models, forges, nats, database) = tokio::join!(
        args.git(),
        args.of(&[Role::Worker], "model", models::check(&operator, &args)),
        args.of(Role::WITH_STORE, "forge", forges::check(&operator, &args)),
        args.within("nats", "CONCLAVE_NATS_URL", nats(&operator, &args)),
        args.of(Role::WITH_STORE, "database", database::check(&operator, &args)),
    );
    for finding in [git, models, forges, nats, database].into_iter().flatten() {
        // A wrong setting is said once, though it stops several checks.
        let is_said = |it: &Finding| it.check == "settings" && it.message == finding.message;
        findings.push(match findings.iter().any(is_said) {
            true => Status::Skipped.of(finding.check, "one of its settings is wrong"),
            false => finding,
        });
    }
    report::print(&findings, args.format)
}

impl Role {
    const WITH_STORE: &[Self] = &[Self::Gateway, Self::Aggregator];
}

impl Args {
    fn plays(&self, role: Role) -> bool {
        self.role.is_none_or(|own| own == role)
    }

    /// Runs a check that only `roles` need.
    async fn of(
        &self,
        roles: &[Role],
        check: &'static str,
        findings: impl Future<Output = Vec<Finding>>,
    ) -> Vec<Finding> {
        match roles.iter().any(|role| self.plays(*role)) {
            true => findings.await,
            false => vec![Status::Skipped.of(check, "this role has no use for it")],
        }
    }

    /// Holds a check to the time limit. `suspect` is what to look at if it runs out.
    async fn within(
        &self,
        check: &'static str,
        suspect: &str,
        findings: impl Future<Output = anyhow::Result<Vec<Finding>>>,
    ) -> Vec<Finding> {
        let limit = self.timeout;
        match tokio::time::timeout(limit, findings).await {
            Ok(Ok(findings)) => findings,
            Ok(Err(error)) => vec![Finding::broken(check, &error)],
            Err(_) => {
                let cure = format!("check {suspect}, or allow more with --timeout");
                vec![Status::Broken.of(check, format!("no answer within {limit:?}: {cure}"))]
            }
        }
    }

    async fn git(&self) -> Vec<Finding> {
        let probe = async {
            let version = conclave_repo::probe_git().await.map_err(anyhow::Error::msg)?;
            Ok(vec![Status::Ok.of("git", format!("version {version}"))])
        };
        self.of(&[Role::Gateway], "git", self.within("git", "the git on PATH", probe)).await
    }
}

async fn nats(operator: &Operator, args: &Args) -> anyhow::Result<Vec<Finding>> {
    if args.role.is_none() && !operator.has_nats() {
        let why = "CONCLAVE_NATS_URL is not set; only a fleet needs it";
        return Ok(vec![Status::Skipped.of("nats", why)]);
    }
    let state = operator.nats()?.probe().await?;
    let message = format!(
        "version {} with JetStream, and messages of up to {} KiB; {}",
        state.version,
        state.max_payload >> 10,
        if state.has_streams { "the streams exist" } else { "the first role creates the streams" }
    );
    Ok(vec![Status::Ok.of("nats", message)])
}
