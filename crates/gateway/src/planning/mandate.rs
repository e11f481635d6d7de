//! Tells a review's readers where the policy has met `ignore` or `.gitattributes`.

use conclave_core::diff::FileDiff;

use super::Survey;

const MOST_NAMED: usize = 5;

impl Survey {
    pub(super) fn warn_of_mandate(&mut self) {
        let (exclusions, passes) =
            (&self.exclusions, self.plan.settings.mandatory_passes().join(" and "));
        let named = |is_meant: &dyn Fn(&FileDiff) -> bool| {
            let paths: Vec<&str> =
                self.change.files.iter().filter(|it| is_meant(it)).map(|it| &*it.path).collect();
            let more = if paths.len() > MOST_NAMED { " and others" } else { "" };
            (!paths.is_empty()).then(|| paths[..paths.len().min(MOST_NAMED)].join(", ") + more)
        };
        let unveiled = named(&|file| exclusions.is_unveiled(&file.path))
            .map(|paths| format!("The policy protects {paths}, so `ignore` has no effect there."));
        let unread =
            named(&|file| !passes.is_empty() && exclusions.is_private_file(file)).map(|paths| {
                format!("The policy makes {passes} mandatory, but no model may read {paths}.")
            });
        let marked = named(&|file| !passes.is_empty() && exclusions.is_marked(file)).map(|paths| {
            format!("The policy makes {passes} mandatory, but .gitattributes leaves out {paths}.")
        });
        self.plan.warnings.extend(unveiled.into_iter().chain(unread).chain(marked));
    }
}
