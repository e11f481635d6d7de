//! Budgets: which of them hold for a repository, and how much of them an attempt may have.
//!
//! Every amount is in billionths of a US dollar.

mod bill;
mod day;
mod ruling;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use self::bill::{Bill, Charge};
pub use self::day::Day;
pub use self::ruling::{Balance, Need, Plea, Reply, Ruling, opening, rule};
use crate::access;
use crate::policy::Policy;

const DOLLAR: u64 = 1_000_000_000;
const MOST_DOLLARS: f64 = 1e9;

/// From the narrowest to the widest, which is also the order in which their accounts are locked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Review,
    RepositoryDay,
    RepositoryMonth,
    OrganisationDay,
    OrganisationMonth,
}

/// What the operator has set.
#[derive(Clone, Debug, Default)]
pub struct Budgets(Vec<Rule>, Policy);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub kind: Kind,
    /// In lower case: of organisations for their kinds, else of repositories. `None` is for all of them.
    pub glob: Option<String>,
    /// `None` lifts a wider rule.
    pub limit: Option<u64>,
    /// As the operator knows it.
    pub setting: String,
}

/// One that holds for some repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    pub kind: Kind,
    pub limit: u64,
    pub setting: String,
}

/// What one budget is counted in: a review, or a repository or an organisation in one period.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub kind: Kind,
    pub owner: String,
    /// Such as `2026-03-01` or `2026-03`. Empty for a review.
    pub period: String,
}

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::Review,
        Self::RepositoryDay,
        Self::RepositoryMonth,
        Self::OrganisationDay,
        Self::OrganisationMonth,
    ];

    /// The names are part of the stored format, and of the settings' names.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Review => "review",
            Self::RepositoryDay => "repository_day",
            Self::RepositoryMonth => "repository_month",
            Self::OrganisationDay => "organisation_day",
            Self::OrganisationMonth => "organisation_month",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str() == name)
    }

    /// `review`, `repository` or `organisation`.
    pub fn scope(self) -> &'static str {
        self.as_str().split('_').next().unwrap_or_default()
    }

    /// `day` or `month`, and `None` for a review's.
    pub fn span(self) -> Option<&'static str> {
        self.as_str().split_once('_').map(|(_, span)| span)
    }

    pub fn is_monthly(self) -> bool {
        matches!(self, Self::RepositoryMonth | Self::OrganisationMonth)
    }

    pub fn is_of_organisation(self) -> bool {
        matches!(self, Self::OrganisationDay | Self::OrganisationMonth)
    }

    /// The first day of the period after the one that `day` is in.
    pub fn resets(self, day: Day) -> Option<Day> {
        self.span().map(|_| if self.is_monthly() { day.next_month() } else { day.next() })
    }
}

impl Budgets {
    pub fn new(rules: Vec<Rule>) -> Self {
        Self(rules, Policy::default())
    }

    /// Its budgets, as they are at the time, beat the rules.
    pub fn under(self, policy: Policy) -> Self {
        Self(self.0, policy)
    }

    /// The setting of some budget, if there is any.
    pub fn any_setting(&self) -> Option<String> {
        let rule = self.0.iter().find(|rule| rule.limit.is_some());
        rule.map(|rule| rule.setting.clone()).or_else(|| self.1.any_budget())
    }

    pub fn is_empty(&self) -> bool {
        self.any_setting().is_none()
    }

    /// In the order of their kinds. Of each kind the most exact rule holds, and among equals the lowest.
    pub fn of(&self, repository: &str) -> Vec<Budget> {
        let repository = repository.to_ascii_lowercase();
        let covers = |rule: &&Rule| {
            let name = if rule.kind.is_of_organisation() {
                organisation(&repository)
            } else {
                &repository
            };
            rule.glob.as_ref().is_none_or(|glob| access::matches(glob.as_bytes(), name.as_bytes()))
        };
        let mut rules: Vec<&Rule> = self.0.iter().filter(covers).collect();
        rules.sort_by_key(|rule| (rule.exactness(), Reverse(rule.limit.unwrap_or(u64::MAX))));
        let of_policy: Vec<Rule> = self.1.of(&repository).budgets().collect();
        rules.extend(&of_policy);
        let last: BTreeMap<Kind, &Rule> = rules.into_iter().map(|rule| (rule.kind, rule)).collect();
        let budget = |rule: &Rule| {
            Some(Budget { kind: rule.kind, limit: rule.limit?, setting: rule.setting.clone() })
        };
        last.into_values().filter_map(budget).collect()
    }
}

impl Rule {
    fn exactness(&self) -> Option<(usize, bool)> {
        let glob = self.glob.as_ref()?;
        let fixed = glob.bytes().filter(|byte| !b"*?".contains(byte)).count();
        Some((fixed, fixed == glob.len()))
    }
}

impl Budget {
    /// Why a job goes no further.
    pub fn refusal(&self, account: &Account, day: Day) -> String {
        let cure = match self.kind.resets(day) {
            Some(next) => format!("it resets on {next} at 00:00 UTC, or raise {}", self.setting),
            None => format!("it never resets, so raise {} and retry", self.setting),
        };
        format!("{} has too little left for another call: {cure}", account.budget_of(self.limit))
    }
}

impl Account {
    pub fn new(kind: Kind, review: &str, repository: &str, day: Day) -> Self {
        let (owner, period) = match kind {
            Kind::Review => (review, String::new()),
            Kind::RepositoryDay => (repository, day.to_string()),
            Kind::RepositoryMonth => (repository, day.month()),
            Kind::OrganisationDay => (organisation(repository), day.to_string()),
            Kind::OrganisationMonth => (organisation(repository), day.month()),
        };
        Self { kind, owner: owner.into(), period }
    }

    /// Such as `the daily budget of $5.00 for the repository acme/shop`.
    pub fn budget_of(&self, limit: u64) -> String {
        let (limit, scope) = (dollars(limit), self.kind.scope());
        let every = if self.kind.is_monthly() { "monthly" } else { "daily" };
        match (self.kind, self.owner.as_str()) {
            (Kind::Review, _) => format!("the review's budget of {limit}"),
            (_, "") => format!("the {every} budget of {limit} for changes that name no {scope}"),
            (_, owner) => format!("the {every} budget of {limit} for the {scope} {owner}"),
        }
    }
}

pub fn organisation(repository: &str) -> &str {
    repository.split('/').next().unwrap_or_default()
}

/// Whether an alert is due: at 80%.
pub fn is_nearly_spent(spent: u64, limit: u64) -> bool {
    u128::from(spent) * 5 >= u128::from(limit) * 4
}

/// Reads `5`, `0.25` or `$1_000`, and `none` for no limit.
pub fn read_limit(text: &str) -> Result<Option<u64>, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    let number = text.strip_prefix('$').unwrap_or(text).replace('_', "").parse::<f64>().ok();
    let nano =
        number.filter(|it| *it <= MOST_DOLLARS).map(|it| (it * DOLLAR as f64).round() as u64);
    // Some would write 0 for "no limit" and others for "spend nothing".
    nano.filter(|nano| *nano > 0)
        .map(Some)
        .ok_or("expected US dollars above 0, such as 5 or 0.25, or none for no limit")
}

/// To the cent, and below a dollar as exactly as a millionth.
pub fn dollars(nano: u64) -> String {
    if nano >= DOLLAR {
        return format!("${:.2}", nano as f64 / DOLLAR as f64);
    }
    let text = format!("{:.6}", nano as f64 / DOLLAR as f64);
    format!("${:0<4}", text.trim_end_matches('0'))
}
