//! The operator's policy: ordered blocks, each for the repositories that its globs match.

mod outline;
mod read;
mod rights;
#[cfg(test)]
mod tests;

use std::sync::{Arc, PoisonError, RwLock};

use serde_json::{Value, json};

pub use self::outline::{Outline, changes};
use self::rights::Right;
pub use self::rights::{Actor, Lift, Principal, Warrant};
use crate::access::{self, Repositories};
use crate::budget::{self, Kind};
use crate::posting::Mode;
use crate::settings::{CustomRule, Explained, Layer};

/// Clones are the same policy, so one that is loaded anew holds everywhere in the process at once.
#[derive(Clone, Debug, Default)]
pub struct Policy(Arc<RwLock<Charter>>);

/// Blocks in their order. Of single values the last holds, and lists add up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Charter(Vec<Arc<Block>>);

#[derive(Debug, PartialEq)]
struct Block {
    /// It is shown to a repository's people, so it is not made of the globs, which name others.
    name: String,
    repositories: Repositories,
    except: Option<Repositories>,
    mode: Option<Mode>,
    defaults: Layer,
    locked: Vec<String>,
    /// Globs.
    models: Option<Vec<String>>,
    /// `None` lifts an earlier limit.
    budget: Vec<(Kind, Option<u64>)>,
    mandatory_passes: Vec<String>,
    mandatory_rules: Vec<CustomRule>,
    protected: Vec<String>,
    /// The least grave first.
    dismiss: Vec<Right>,
    overriding: Option<Right>,
    written: Value,
}

impl Policy {
    pub fn new(blocks: Charter) -> Self {
        Self(Arc::new(RwLock::new(blocks)))
    }

    pub fn replace(&self, blocks: Charter) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = blocks;
    }

    /// Every block, whatever it is for.
    pub fn blocks(&self) -> Charter {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// What holds for `repository` now.
    pub fn of(&self, repository: &str) -> Charter {
        let covers = |block: &&Arc<Block>| {
            block.repositories.include(repository)
                && !block.except.as_ref().is_some_and(|globs| globs.include(repository))
        };
        let all = self.0.read().unwrap_or_else(PoisonError::into_inner);
        Charter(all.0.iter().filter(covers).cloned().collect())
    }

    /// The mode of `repository`, which is the `usual` one unless a block names another.
    pub fn mode(&self, repository: &str, usual: Mode) -> Mode {
        self.of(repository).mode().unwrap_or(usual)
    }

    /// The setting of some budget, if any block has one.
    pub(crate) fn any_budget(&self) -> Option<String> {
        let all = self.0.read().unwrap_or_else(PoisonError::into_inner);
        all.budgets().find(|rule| rule.limit.is_some()).map(|rule| rule.setting)
    }
}

impl Charter {
    /// As the operator wrote it, in JSON.
    pub fn written(&self) -> Value {
        self.0.iter().map(|block| block.written.clone()).collect()
    }

    /// The same for one repository's people, who are not to learn the names of others.
    pub fn published(&self) -> Value {
        let block = |block: &Arc<Block>| {
            let is_kept = |key: &str| !read::NAMING.iter().any(|it| it.eq_ignore_ascii_case(key));
            let kept = block.written.as_object().into_iter().flatten().filter(|it| is_kept(it.0));
            let naming = [("name".into(), json!(block.name)), ("repositories".into(), json!("*"))];
            naming
                .into_iter()
                .chain(kept.map(|(key, value)| (key.clone(), value.clone())))
                .collect::<Value>()
        };
        self.0.iter().map(block).collect()
    }

    pub fn mode(&self) -> Option<Mode> {
        self.0.iter().rev().find_map(|block| block.mode)
    }

    /// Globs. `None` allows any.
    pub fn models(&self) -> Option<Vec<String>> {
        self.0.iter().rev().find_map(|block| block.models.clone())
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.iter().map(|block| block.name.as_str()).collect()
    }

    /// The names of the blocks that allow none of `models`.
    pub fn barring(&self, models: &[String]) -> Vec<&str> {
        let bars = |globs: &Vec<String>| !models.iter().any(|model| allows_model(globs, model));
        let barring = self.0.iter().filter(|block| block.models.as_ref().is_some_and(bars));
        barring.map(|block| block.name.as_str()).collect()
    }

    /// The name of the block that locks `key`.
    pub fn locker(&self, key: &str) -> Option<&str> {
        let locks = |block: &&Arc<Block>| block.locked.iter().any(|it| it == key);
        self.0.iter().find(locks).map(|block| block.name.as_str())
    }

    /// The name of the block that makes `pass` mandatory.
    pub(crate) fn mandator(&self, pass: &str) -> Option<&str> {
        let asks = |block: &&Arc<Block>| block.mandatory_passes.iter().any(|it| it == pass);
        self.0.iter().find(asks).map(|block| block.name.as_str())
    }

    pub(crate) fn mandatory_passes(&self) -> Vec<String> {
        let mut passes: Vec<_> = self.0.iter().flat_map(|it| it.mandatory_passes.clone()).collect();
        passes.sort();
        passes.dedup();
        passes
    }

    /// Each with its block's name.
    pub(crate) fn mandatory_rules(&self) -> impl Iterator<Item = (&CustomRule, &str)> {
        self.0.iter().flat_map(|it| it.mandatory_rules.iter().map(|rule| (rule, it.name.as_str())))
    }

    pub(crate) fn protected(&self) -> Vec<String> {
        self.0.iter().flat_map(|block| block.protected.clone()).collect()
    }

    pub(crate) fn defaults(&self) -> impl Iterator<Item = &Layer> {
        self.0.iter().map(|block| &block.defaults)
    }

    pub(crate) fn budgets(&self) -> impl Iterator<Item = budget::Rule> {
        self.0.iter().flat_map(|block| {
            block.budget.iter().map(|&(kind, limit)| budget::Rule {
                kind,
                glob: None,
                limit,
                setting: format!("{} in {}", budget_key(kind), block.name),
            })
        })
    }

    /// What is no key of a repository's settings.
    pub(crate) fn explain(&self) -> Vec<Explained> {
        let mut all: Vec<Explained> = Vec::new();
        for block in &self.0 {
            let row = |key: &str, value: Value| Explained::of_policy(key, value, &block.name);
            let limit = |limit: Option<u64>| json!(limit.map_or("none".into(), budget::dollars));
            let mode = block.mode.map(|mode| row("mode", json!(mode)));
            let models = block.models.as_ref().map(|models| row("models", json!(models)));
            let budget = block.budget.iter().map(|it| row(&budget_key(it.0), limit(it.1)));
            let dismiss = block.dismiss.iter().map(|it| (read::dismiss_key(it), it));
            let rights = dismiss.chain(block.overriding.iter().map(|it| ("override".into(), it)));
            let rights = rights.flat_map(|(name, right)| {
                right.settings().map(move |(key, value)| row(&format!("{name}.{key}"), value))
            });
            for single in mode.into_iter().chain(models).chain(budget).chain(rights) {
                all.retain(|earlier| earlier.key != single.key);
                all.push(single);
            }
            all.extend(block.mandatory_rules.iter().map(|it| row("mandatory.rules", json!(it))));
            all.extend(block.protected.iter().map(|it| row("mandatory.protected", json!(it))));
        }
        all
    }
}

/// Whether one of the policy's `globs` matches the model.
pub fn allows_model(globs: &[String], model: &str) -> bool {
    let model = model.to_ascii_lowercase();
    globs.iter().any(|glob| access::matches(glob.as_bytes(), model.as_bytes()))
}

fn budget_key(kind: Kind) -> String {
    format!("budget.{}", kind.span().unwrap_or("review"))
}
