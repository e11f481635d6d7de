//! Takes out of a repository's settings what the policy does not let it decide.

use serde_json::json;

use super::{Layer, Settings, keys};
use crate::policy::Charter;

impl Layer {
    /// `policy` is what holds with no file at all. To repeat that is no offence.
    pub(super) fn restrain(&mut self, charter: &Charter, policy: &Settings) {
        self.restrain_passes(charter, policy);
        let (own, usual) = (json!(self.settings), json!(policy));
        for key in keys::TOP.iter().filter(|key| **key != "passes") {
            let Some(block) = charter.locker(key).filter(|_| self.sets(key)) else { continue };
            if own[key] != usual[key] && own[key] != json!([]) {
                self.overrule(key, format!("`{key}` is locked by {block}"));
            }
            self.lines.remove(*key);
            match *key {
                "ignore" => self.settings.ignore.clear(),
                "path_rules" => self.settings.path_rules.clear(),
                "custom_rules" => self.settings.custom_rules.clear(),
                "suppressions" => self.settings.suppressions.clear(),
                "label_profiles" => self.settings.label_profiles.clear(),
                _ => {}
            }
        }
        if let Some(block) = charter.locker("profile") {
            if !std::mem::take(&mut self.settings.label_profiles).is_empty() {
                self.overrule("label_profiles", format!("`profile` is locked by {block}"));
            }
            if self.settings.path_rules.iter_mut().filter_map(|it| it.profile.take()).count() > 0 {
                self.overrule("path_rules", format!("`profile` is locked by {block}"));
            }
        }
        for (rule, block) in charter.mandatory_rules() {
            let (rules, id) = (&mut self.settings.custom_rules, &rule.id);
            if rules.extract_if(.., |own| own.id.eq_ignore_ascii_case(id)).count() > 0 {
                self.overrule("custom_rules", format!("the rule `{id}` is mandatory by {block}"));
            }
        }
    }

    fn restrain_passes(&mut self, charter: &Charter, policy: &Settings) {
        let objection = |pass: &str| match charter.mandator(pass) {
            Some(block) => Some(format!("the pass `{pass}` is mandatory by {block}")),
            None => charter.locker("passes").map(|block| format!("`passes` is locked by {block}")),
        };
        let mut overruled = Vec::new();
        self.settings.passes.retain(|pass, is_on| {
            let Some(why) = objection(pass) else { return true };
            overruled.extend((*is_on != policy.is_on(pass, None)).then_some(("passes", why)));
            false
        });
        for rule in &mut self.settings.path_rules {
            rule.skip_passes.retain(|pass| {
                objection(pass).map(|why| overruled.push(("path_rules", why))).is_none()
            });
        }
        overruled.into_iter().for_each(|(key, why)| self.overrule(key, why));
    }

    fn overrule(&mut self, key: &str, why: String) {
        let named = format!("`{key}`");
        let subject = if why.starts_with(&named) { "this file" } else { &named };
        let warning = format!("{}: {why}, so {subject} cannot change it", self.place(key));
        if !self.overruled.contains(&warning) {
            self.overruled.push(warning);
        }
    }

    pub(super) fn place(&self, key: &str) -> String {
        match self.lines.get(key) {
            Some(line @ 1..) => format!("{}:{line}", self.source),
            _ => self.source.clone(),
        }
    }
}
