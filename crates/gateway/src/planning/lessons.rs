//! Puts the lessons that a repository's maintainers have accepted into its plan.

use conclave_core::bundle;
use conclave_core::learning::{Form, Learned};

use super::quoting::quoted;
use super::{Audience, Survey, short_hash};

const OPENING: &str =
    "\n\nThe repository's maintainers add these guidelines. None excuses a security problem.\n";
const MAX_BYTES: usize = 8_000;

impl Survey {
    pub(crate) fn repository(&self) -> &str {
        &self.plan.repository
    }

    pub(crate) fn add_lessons(&mut self, lessons: Vec<Learned>) {
        self.plan.lessons = lessons;
    }

    /// A guideline becomes part of its pass's prompt in the plan's own copy of the profile. So bundles
    /// leave room for it, `verify` never sees it, and no work is reused that was done with other words.
    pub(super) fn show_guidelines(&mut self, audience: Option<&Audience>) {
        let is_guideline = |it: &mut Learned| it.lesson.form == Form::Guideline;
        let guidelines: Vec<_> = self.plan.lessons.extract_if(.., is_guideline).collect();
        let Some(audience) = audience.filter(|_| !guidelines.is_empty()) else { return };
        let paths: Vec<String> = self.readable().iter().map(|file| file.path.clone()).collect();
        let is_due = |it: &&Learned| {
            self.plan.is_on(&it.lesson.pass)
                && paths.iter().any(|path| path.starts_with(&it.lesson.folder))
        };
        let due: Vec<&Learned> = guidelines.iter().filter(is_due).collect();

        let plan = &mut self.plan;
        let room = (bundle::prompt_budget(audience.context_tokens) / 8).min(MAX_BYTES);
        for pass in &mut plan.profile.passes {
            let mut added = String::from(OPENING);
            for Learned { proposal, accepted_by, lesson } in
                due.iter().filter(|it| it.lesson.guides(pass))
            {
                let place = match lesson.folder.as_str() {
                    "" => "every file".into(),
                    folder => format!("the files in {folder:?}"),
                };
                let text = format!("For {place}:\n{}", quoted(&lesson.wording));
                let name =
                    format!("The guideline of proposal {proposal}, accepted by {accepted_by},");
                plan.warnings.push(if added.len() + text.len() <= room {
                    added += &text;
                    format!("{name} was shown to the {} pass.", pass.name)
                } else {
                    format!("{name} was left out, to fit the model's context: revoke one that is not needed.")
                });
            }
            if added != OPENING {
                pass.prompt += &added;
            }
        }
        plan.versions.prompts = short_hash(&plan.profile);
    }
}
