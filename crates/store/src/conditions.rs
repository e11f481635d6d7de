//! The `WHERE` of a query on reviews. Only our own text goes into the SQL: every value is bound.

use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe};

use crate::Filter;

#[derive(Default)]
pub(crate) struct Conditions {
    all: Vec<String>,
    values: Vec<String>,
}

impl Conditions {
    /// Returns what stands for the value in SQL.
    pub(crate) fn bind(&mut self, value: impl Into<String>) -> String {
        self.values.push(value.into());
        format!("${}", self.values.len())
    }

    pub(crate) fn add(&mut self, condition: impl Into<String>) {
        self.all.push(condition.into());
    }

    pub(crate) fn add_equal(&mut self, column: &'static str, value: &str) {
        let value = self.bind(value);
        self.add(format!("{column} = {value}"));
    }

    pub(crate) fn add_filter(&mut self, filter: &Filter) {
        if let Some(repository) = &filter.repository {
            self.add_equal("repository", repository);
        }
        if let Some(state) = filter.state {
            self.add_equal("state", state.as_str());
        }
        if let Some(before) = &filter.before {
            let before = self.bind(&before.0);
            self.add(format!("id < {before}"));
        }
        let (globs, names): (Vec<_>, Vec<_>) =
            filter.visible.globs().iter().partition(|glob| glob.contains(['*', '?']));
        if globs.iter().any(|glob| *glob == "*") {
            return;
        }
        let names: Vec<_> = names.into_iter().map(|name| self.bind(name)).collect();
        let named = (!names.is_empty()).then(|| format!("repository IN ({})", names.join(", ")));
        let matched = globs
            .into_iter()
            .map(|glob| format!("repository LIKE {} ESCAPE '!'", self.bind(like(glob))));
        let visible: Vec<_> = named.into_iter().chain(matched).collect();
        self.add(format!("({})", visible.join(" OR ")));
    }

    /// `None` if a value holds a NUL. No row does, and PostgreSQL would refuse the query.
    pub(crate) fn query(
        self,
        sql: impl FnOnce(&str) -> String,
    ) -> Option<Query<'static, Any, AnyArguments>> {
        if self.values.iter().any(|value| value.contains('\0')) {
            return None;
        }
        let all = if self.all.is_empty() { "TRUE".into() } else { self.all.join(" AND ") };
        let query = sqlx::query(AssertSqlSafe(sql(&all)));
        Some(self.values.into_iter().fold(query, Query::bind))
    }
}

/// A glob of repositories as a pattern for `LIKE … ESCAPE '!'`.
pub(crate) fn like(glob: &str) -> String {
    glob.replace('_', "!_").replace('*', "%").replace('?', "_")
}
