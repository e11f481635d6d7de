//! Where a local checkout came from.

use std::collections::BTreeMap;
use std::path::Path;

use url::Url;

use super::repository_name;
use crate::checkout::Checkout;

/// The host and the `owner/repo` of the remote named `origin`, or else of the only remote.
/// The host has a port only where an HTTP URL gives one, since that of SSH says nothing of the forge.
pub async fn origin(dir: &Path) -> Option<(String, String)> {
    let settings = Checkout::find(dir).await.ok()?.settings(r"^remote\..*\.url$").await.ok()?;
    // Of a remote's several URLs, git fetches from the first.
    let urls: BTreeMap<_, _> =
        settings.iter().rev().filter_map(|it| it.split_once(".url=")).collect();
    let only = urls.values().next().filter(|_| urls.len() == 1);
    locate(urls.get("remote.origin").or(only)?)
}

fn locate(address: &str) -> Option<(String, String)> {
    let url = match address.split_once(':')? {
        (_, rest) if rest.starts_with("//") => Url::parse(address),
        // The form of scp, `user@host:path`, unless it is a local path with a colon in it.
        (host, path) if host.len() > 1 && !host.contains('/') => {
            Url::parse(&format!("ssh://{host}/{path}"))
        }
        _ => return None,
    };
    let url = url.ok()?;
    let host = url.host_str()?.to_ascii_lowercase();
    let host = match (url.scheme(), url.port()) {
        ("http" | "https", Some(port)) => format!("{host}:{port}"),
        ("http" | "https" | "ssh" | "git+ssh" | "git", _) => host,
        _ => return None,
    };
    Some((host, repository_name(url.path().trim_matches('/')).ok()?.to_owned()))
}
