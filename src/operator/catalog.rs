//! The operator's bug patterns.

use std::path::Path;

use conclave_core::change::{Document, SettingsOrigin};

use super::Operator;

impl Operator {
    /// Masked, and known by its name alone, since a warning about it may be posted.
    pub(crate) fn catalog(&self) -> anyhow::Result<Option<Document>> {
        let limits = self.limits()?;
        self.sources.parsed("bug_patterns", |path| {
            let path = Path::new(path);
            let text =
                conclave_repo::read_settings_file(path, SettingsOrigin::Chosen, &limits).text?;
            let name = path.file_name().unwrap_or_default().display();
            Ok::<_, String>(Document {
                path: format!("the operator's {name}"),
                text: conclave_checks::mask_text(&text).into_owned(),
            })
        })
    }
}
