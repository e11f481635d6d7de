//! Gives a profile the passes that the policy makes mandatory.

use super::{DEFAULT, Pass, Profile};

impl Profile {
    /// With the mandatory `passes`. Where it cannot be trusted with them, the default one stands in, with a warning.
    pub fn under_mandate(mut self, passes: &[String], warnings: &mut Vec<String>) -> Self {
        if !passes.is_empty() && !self.weighs_as_built_in() {
            warnings.push(format!(
                "{DEFAULT} stands in for the profile {}: the policy makes {} mandatory, so a profile can change \
                 its passes, and not how findings are asked for and weighed",
                self.name,
                passes.join(" and ")
            ));
            self = Self::built_in(DEFAULT).cloned().unwrap_or_default();
        }
        self.mandate(passes);
        self
    }

    /// Whether it instructs, labels, filters, verifies and merges as a built-in profile does. One that does not could
    /// make nothing of what a mandatory pass finds.
    pub fn weighs_as_built_in(&self) -> bool {
        let frame = self.frame();
        Self::all_built_in().any(|built_in| built_in.frame() == frame)
    }

    /// Each is the default profile's, in place of any pass of this one that has its name.
    pub fn mandate(&mut self, names: &[String]) {
        let trusted = Self::built_in(DEFAULT).into_iter().flat_map(|profile| &profile.passes);
        for mut pass in trusted.filter(|pass| names.contains(&pass.name)).cloned() {
            let place = self.passes.iter().position(|own| own.name == pass.name);
            let earlier = &self.passes[..place.unwrap_or(self.passes.len())];
            let is_earlier = |name: &String| earlier.iter().any(|it: &Pass| it.name == *name);
            pass.after.retain(is_earlier);
            pass.sees.retain(is_earlier);
            match place {
                Some(place) => self.passes[place] = pass,
                None => self.passes.push(pass),
            }
        }
    }

    fn frame(&self) -> Self {
        let Self { name, about, passes, tiers, messages, reads, .. } = Self::default();
        Self { name, about, passes, tiers, messages, reads, ..self.clone() }
    }
}
