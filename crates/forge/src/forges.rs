//! The forges that are configured.

use std::sync::Arc;

use conclave_core::pull_request::ForgeKind;
use url::Url;

use crate::Forge;
use crate::payloads::repository_name;

#[derive(Clone, Default)]
pub struct Forges(pub Vec<Arc<dyn Forge>>);

impl Forges {
    pub fn get(&self, kind: ForgeKind) -> Option<&Arc<dyn Forge>> {
        self.0.iter().find(|forge| forge.kind() == kind)
    }

    /// The forge that a repository's web address is on, and its name there.
    pub fn serving(&self, repository_url: &str) -> Option<(&Arc<dyn Forge>, String)> {
        let url = Url::parse(repository_url).ok()?;
        let address = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let address = address.trim_end_matches('/').to_ascii_lowercase();
        self.0.iter().find_map(|forge| {
            let root = format!("{}/", forge.web_url().to_ascii_lowercase());
            let path = address.strip_prefix(&root)?;
            Some((forge, repository_name(path.strip_suffix(".git").unwrap_or(path))?))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
