//! Reads the settings as the roles do, and goes on past a wrong one.

use conclave_forge::Forges;

use super::report::{Finding, Status};
use super::{Args, Role};
use crate::operator::Operator;

pub(super) fn check(operator: &Operator, args: &Args, warnings: Vec<String>) -> Vec<Finding> {
    let mut readings = operator.readings();
    readings.extend([
        crate::telemetry::check_settings(),
        operator.drain().map(drop),
        operator.address("http").map(drop),
    ]);
    if args.plays(Role::Worker) {
        readings.push(operator.concurrency().map(drop));
    }
    if args.plays(Role::Aggregator) {
        readings
            .extend([operator.aggregator(Forges::default()).map(drop), operator.check_messages()]);
    }
    if args.plays(Role::Gateway) {
        readings.extend([
            operator.gateway(None, Forges::default()).map(drop),
            operator.webhooks().map(drop),
            operator.console().map(drop),
            operator.address("grpc").map(drop),
            operator.check_tls(),
        ]);
    }
    let mut findings = Vec::<Finding>::new();
    for error in readings.into_iter().filter_map(Result::err) {
        let finding = Finding::broken("settings", &error);
        if findings.iter().all(|it| it.message != finding.message) {
            findings.push(finding);
        }
    }
    let warnings =
        warnings.into_iter().chain(operator.idle_tables()).chain(operator.barring_blocks());
    findings.extend(warnings.map(|it| Status::Warning.of("settings", it)));
    if findings.is_empty() {
        findings.push(Status::Ok.of("settings", "none is wrong"));
    }
    findings
}
