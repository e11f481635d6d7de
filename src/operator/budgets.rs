//! The budgets: one setting of each kind for all, and `[budgets]` in `conclave.toml` for some.

use anyhow::{Context, anyhow, bail, ensure};
use conclave_core::access::Repositories;
use conclave_core::budget::{Budgets, Kind, Rule, read_limit};
use conclave_model::ModelInfo;
use serde_json::{Map, Value};

use super::Operator;
use super::sources::variable;

const SHAPE: &str = "write [budgets.repositories.\"acme/*\"] with review, day or month, or [budgets.organisations.acme] with day or month";

impl Operator {
    /// Refuses them if this process knows of a model that has no price.
    pub(crate) fn budgets(&self) -> anyhow::Result<Budgets> {
        let mut rules = self.sources.text("budgets").map_or(Ok(Vec::new()), |text| rules(&text))?;
        for kind in Kind::ALL {
            let key = format!("budget_{}", kind.as_str());
            let limit = self.sources.parsed(&key, read_limit)?.flatten();
            rules.push(Rule { kind, glob: None, limit, setting: variable(&key) });
        }
        let budgets = Budgets::new(rules).under(self.policy()?);
        if let Some(setting) = budgets.any_setting()
            && let Some(ModelInfo { name, .. }) =
                self.models()?.into_iter().map(|it| it.info).find(|it| it.price.is_none())
        {
            bail!(
                "{setting} sets a budget, but the price of {name} is not known: set CONCLAVE_PRICE, or price under \
                 [models.{name:?}] in conclave.toml, to US dollars for a million input and output tokens, such as 3,15"
            );
        }
        Ok(budgets)
    }
}

/// The rules of the table `budgets`, written as JSON.
fn rules(text: &str) -> anyhow::Result<Vec<Rule>> {
    let budgets = serde_json::from_str(text)
        .with_context(|| format!("CONCLAVE_BUDGETS is not JSON: in conclave.toml, {SHAPE}"))?;
    let mut rules = Vec::new();
    for (group, globs) in entries(&budgets, "budgets")? {
        let is_group = matches!(group.as_str(), "repositories" | "organisations");
        let globs = entries(globs, &format!("budgets.{group}"))?;
        ensure!(is_group || !globs.is_empty(), "budgets.{group} is not a setting: {SHAPE}");
        for (glob, limits) in globs {
            let table = format!("budgets.{group}.{glob:?}");
            let globs: Repositories = glob.parse().map_err(|why| anyhow!("{table}: {why}"))?;
            let limits = entries(limits, &table)?;
            ensure!(!limits.is_empty(), "{table} sets no amount: {SHAPE}");
            for (key, value) in limits {
                let setting = format!("{table}.{key}");
                let kind = match (group.as_str(), key.as_str()) {
                    ("repositories", "review") => Kind::Review,
                    ("repositories", "day") => Kind::RepositoryDay,
                    ("repositories", "month") => Kind::RepositoryMonth,
                    ("organisations", "day") => Kind::OrganisationDay,
                    ("organisations", "month") => Kind::OrganisationMonth,
                    _ => bail!("{setting} is not a setting: {SHAPE}"),
                };
                ensure!(
                    !(kind.is_of_organisation() && glob.contains('/')),
                    "{table} can match nothing: an organisation's name has no slash"
                );
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let limit = read_limit(text.trim())
                    .map_err(|why| anyhow!("{setting} is {value}: {why}"))?;
                let rule = |glob: &String| Rule {
                    kind,
                    glob: Some(glob.clone()),
                    limit,
                    setting: setting.clone(),
                };
                rules.extend(globs.globs().iter().map(rule));
            }
        }
    }
    Ok(rules)
}

fn entries<'a>(value: &'a Value, name: &str) -> anyhow::Result<&'a Map<String, Value>> {
    value.as_object().with_context(|| format!("{name} is not a table: {SHAPE}"))
}
