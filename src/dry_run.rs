//! `--dry-run`: the plan, the prompts and the estimated cost, with no call and nothing stored.

use std::fmt::Write;
use std::sync::Arc;

use conclave_aggregator::render::printable;
use conclave_core::codebase::Reach;
use conclave_core::plan::Plan;
use conclave_core::profile::FanOut;
use conclave_core::report::Reused;
use conclave_core::routing::Routing;
use conclave_core::stage::{self, Jobs};
use conclave_core::text::counted;
use conclave_core::tokens;
use conclave_gateway::{Audience, Estimate, Estimator, Planned, Survey};
use conclave_model::ModelInfo;
use serde::Serialize;
use serde_json::json;

use crate::cli::Format;
use crate::operator::Operator;
use crate::terminal;

/// A guess at a reply with a few findings.
const REPLY_TOKENS: usize = 1_000;

#[derive(Serialize)]
struct Call {
    pass: String,
    bundle: u32,
    model: Option<String>,
    input_tokens: usize,
    cost_usd: Option<f64>,
    system: String,
    shared: String,
    own: String,
}

/// The operator's models, as far as an estimate needs them.
struct Pricing {
    models: Vec<ModelInfo>,
    audience: Audience,
}

struct Forecast {
    plan: Plan,
    calls: Vec<Call>,
    estimate: Estimate,
    has_tools: bool,
}

/// A mistake in the models' settings shows only when it is used, since most clients never estimate.
pub(crate) fn estimator(operator: &Operator) -> Estimator {
    let pricing = pricing(operator).map_err(|error| format!("{error:#}"));
    Arc::new(move |survey| {
        let forecast = forecast(survey, pricing.as_ref().map_err(String::clone)?);
        forecast.map(|it| it.estimate).map_err(|error| error.to_string())
    })
}

fn pricing(operator: &Operator) -> anyhow::Result<Pricing> {
    let models = operator.models()?.into_iter().map(|it| it.info).collect();
    let audience = operator.audience()?.unwrap_or(Audience {
        model: None,
        context_tokens: operator.context_tokens()?.unwrap_or(Audience::USUAL_CONTEXT_TOKENS),
        routing: Routing::default(),
    });
    Ok(Pricing { models, audience })
}

fn forecast(survey: Survey, Pricing { models, audience }: &Pricing) -> anyhow::Result<Forecast> {
    let Planned { plan, dossiers, .. } = survey.plan(Some(audience));
    let (mut calls, mut has_tools) = (Vec::new(), false);
    for ((bundle, planned), dossier) in (0..).zip(&plan.bundles).zip(dossiers) {
        let dossier = dossier.open()?;
        has_tools |= dossier.reach != Reach::Bundle;
        let passes = planned.passes.iter().filter_map(|name| plan.profile.pass(name));
        for pass in passes.filter(|pass| pass.each.is_none() && plan.is_in_tier(&pass.name)) {
            let brief = stage::brief(&plan, pass, bundle, &Jobs::new());
            let name = plan.models.get(&pass.name).or(plan.model.as_ref());
            let info = models.iter().find(|info| Some(&info.name) == name);
            let context_tokens = info.map_or(audience.context_tokens, |info| info.context_tokens);
            let conclave_worker::Prompt { system, shared, own } =
                conclave_worker::prompt(&dossier, &brief, context_tokens);
            let input_tokens = tokens::estimate(system.len() + shared.len() + own.len());
            let cost_usd = info.and_then(|info| info.estimate_usd(input_tokens, REPLY_TOKENS));
            let (pass, model) = (brief.pass, name.cloned());
            calls.push(Call { pass, bundle, model, input_tokens, cost_usd, system, shared, own });
        }
    }
    let input_tokens = calls.iter().map(|call| call.input_tokens).sum();
    let output_tokens = calls.len() * REPLY_TOKENS;
    let cost_usd = match models.first().filter(|_| plan.models.is_empty() || calls.is_empty()) {
        Some(main) => main.estimate_usd(input_tokens, output_tokens),
        None => cost_of(calls.iter()).filter(|_| !models.is_empty()),
    };
    let estimate = Estimate { calls: calls.len(), input_tokens, output_tokens, cost_usd };
    Ok(Forecast { plan, calls, estimate, has_tools })
}

pub(crate) fn print(survey: Survey, operator: &Operator, format: Format) -> anyhow::Result<()> {
    // What would stop the review stops its rehearsal too.
    operator.budgets()?;
    let Forecast { plan, calls, estimate, has_tools } = forecast(survey, &pricing(operator)?)?;
    if format == Format::Json {
        let (reused, unreviewed) = (Reused::by(&plan), plan.gaps().cloned().collect::<Vec<_>>());
        let trivial = plan.trivial;
        let Plan { profile, model, change, bundles, excluded, warnings, tier, papers, .. } = plan;

        let mut run = json!({
            "dry_run": true, "profile": profile.name, "model": model, "change": change, "bundles": bundles,
            "excluded": excluded, "unreviewed": unreviewed, "warnings": warnings, "calls": calls, "estimate": estimate,
        });
        if let Some(reused) = reused {
            run["reused"] = json!(reused);
        }
        if trivial {
            run["trivial"] = true.into();
        }
        if let Some(tier) = tier {
            run["tier"] = tier.into();
        }
        if !papers.gaps.is_empty() {
            run["gaps"] = papers.gaps.into();
        }
        return terminal::print(&serde_json::to_string_pretty(&run)?);
    }
    let text = text(&plan, &calls, &estimate, has_tools)?;
    // Tabs are part of the code that the prompts quote.
    let safe = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n";
    terminal::print(&text.lines().map(safe).collect::<String>())
}

fn cost_of<'a>(calls: impl Iterator<Item = &'a Call>) -> Option<f64> {
    calls.map(|call| call.cost_usd).sum()
}

/// The model and the cost of each pass, where they do not all have the main one.
fn list_models(out: &mut String, plan: &Plan, calls: &[Call]) -> std::fmt::Result {
    if plan.trivial {
        writeln!(out, "The change is trivial.")?;
    }
    for pass in plan.profile.passes.iter().filter(|_| !plan.models.is_empty()) {
        let own = || calls.iter().filter(|call| call.pass == pass.name);
        if let Some(model) = own().find_map(|call| call.model.as_ref()) {
            let cost = cost_of(own()).map_or("price unknown".into(), |usd| format!("${usd:.4}"));
            writeln!(out, "{}: {model}, {cost}", pass.name)?;
        }
    }
    let is_later = |(pass, _): &(&String, &String)| plan.profile.pass(pass).is_none();
    let mut later = plan.models.iter().filter(is_later);
    later.try_for_each(|(pass, model)| writeln!(out, "{pass}: {model}, if it is needed"))
}

/// The prompts come first, so that the plan and the cost are what is left on the screen.
fn text(
    plan: &Plan,
    calls: &[Call],
    estimate: &Estimate,
    has_tools: bool,
) -> Result<String, std::fmt::Error> {
    let mut out = String::new();
    for (index, call) in calls.iter().enumerate() {
        if index == 0 {
            writeln!(out, "━━━ every call opens with\n{}\n", call.system)?;
        }
        if index == 0 || calls[index - 1].bundle != call.bundle {
            writeln!(
                out,
                "━━━ bundle {}, for each of its passes\n{}\n",
                call.bundle + 1,
                call.shared.trim_end()
            )?;
        }
        writeln!(
            out,
            "━━━ bundle {}, then for {}\n{}\n",
            call.bundle + 1,
            call.pass,
            call.own.trim()
        )?;
    }
    let tier = plan.tier.as_ref().map(|tier| format!(", tier {tier}")).unwrap_or_default();
    writeln!(out, "━━━ the plan, in the profile {}{tier}", plan.profile.name)?;
    plan.papers.gaps.iter().try_for_each(|gap| writeln!(out, "blocked: {gap}"))?;
    for (number, bundle) in (1..).zip(&plan.bundles).filter(|(_, it)| !it.passes.is_empty()) {
        writeln!(out, "bundle {number}: {}", bundle.passes.join(", "))?;
        bundle.paths.iter().try_for_each(|path| writeln!(out, "  {}", printable(path)))?;
    }
    for (path, passes) in Reused::by(plan).unwrap_or_default().files {
        writeln!(out, "reused: {} ({})", printable(&path), passes.join(", "))?;
    }
    for file in &plan.excluded {
        writeln!(out, "excluded: {} ({})", printable(&file.path), file.reason)?;
    }
    for gap in plan.gaps() {
        writeln!(out, "unreviewed: {} by {} ({})", printable(&gap.path), gap.pass, gap.reason)?;
    }
    plan.warnings.iter().try_for_each(|warning| writeln!(out, "warning: {warning}"))?;
    writeln!(out, "The deterministic checks have {}.", counted(plan.checks.len(), "finding"))?;
    list_models(&mut out, plan, calls)?;
    let cost = match (&plan.model, estimate.cost_usd) {
        (None, _) => "unknown, since no model is named".into(),
        (_, None) if !plan.models.is_empty() => "unknown; give each model a price".into(),
        (_, Some(cost)) if !plan.models.is_empty() => format!("${cost:.4}"),
        (Some(model), None) => format!("unknown for {model}; set CONCLAVE_PRICE"),
        (Some(model), Some(cost)) => format!("${cost:.4} with {model}"),
    };
    let Estimate { calls, input_tokens, output_tokens, .. } = estimate;
    writeln!(
        out,
        "{}, about {input_tokens} tokens in and {output_tokens} out.",
        counted(*calls, "call")
    )?;
    for pass in plan.profile.passes.iter().filter(|it| plan.bundles_of(&it.name).next().is_some()) {
        if let Some(FanOut { of, at_most }) = &pass.each {
            writeln!(out, "Each slice that {of} lists costs one more call, up to {at_most}.")?;
        }
    }
    if let Some(verify) =
        plan.profile.verify.as_ref().filter(|_| plan.settings.verify && *calls > 0)
    {
        let least = plan.profile.labels.name_for(verify.from);
        writeln!(
            out,
            "A bundle with a finding of {least} or above costs one more call, to verify it."
        )?;
    }
    if let rechecks @ 1.. = stage::rechecks(plan) {
        writeln!(
            out,
            "Asking whether earlier findings are fixed costs {} more.",
            counted(rechecks, "call")
        )?;
    }
    if has_tools && *calls > 0 {
        writeln!(
            out,
            "Each round in which a model uses its tools is one more call, mostly read from its cache."
        )?;
    }
    writeln!(out, "Estimated cost: {cost}. Nothing was sent.")?;
    Ok(out)
}
