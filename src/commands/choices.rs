//! What a command line chooses for a review, in the form that a gateway reads.

use std::path::Path;

use conclave_core::change::{Document, Limits};
use conclave_proto::v1::{Afresh, File, SubmitReviewRequest};

use super::change;
use crate::cli::{ChangeArgs, VerifyStatus};
use crate::terminal;

/// A request with nothing but the choices.
pub(super) async fn request(
    args: &ChangeArgs,
    limits: &Limits,
) -> anyhow::Result<SubmitReviewRequest> {
    let (sarif, sarif_root) = change::sarif(args, limits).await?;
    let (profile, files) = match args.profile.as_deref() {
        Some(path) if is_folder(path) => {
            let files = conclave_repo::read_profile_folder(Path::new(path), limits);
            ("", files.map_err(anyhow::Error::msg)?)
        }
        name => (name.unwrap_or_default(), Vec::new()),
    };
    let file = |Document { path, text }| File { path, content: text.into() };
    Ok(SubmitReviewRequest {
        sarif,
        sarif_root,
        profile: profile.into(),
        profile_files: files.into_iter().map(file).collect(),
        passes: args.passes.clone(),
        tier: args.tier.clone().unwrap_or_default(),
        spec: paper(args.spec.as_deref(), limits).await,
        plan: paper(args.plan.as_deref(), limits).await,
        verified: args.verify_status.map(|status| status == VerifyStatus::Pass),
        afresh: args.full.then(Afresh::default),
        ..SubmitReviewRequest::default()
    })
}

fn is_folder(profile: &str) -> bool {
    let name = profile.to_ascii_lowercase();
    name.contains(['/', '\\']) || name == "." || name.ends_with(".yml") || name.ends_with(".yaml")
}

/// One that cannot be read goes empty, since the profile decides what that costs.
async fn paper(path: Option<&Path>, limits: &Limits) -> Option<File> {
    let path = path?;
    let content = change::read_input(path.to_owned(), limits.content_bytes).await;
    let content = content.inspect_err(|error| terminal::warn(&format!("{error:#}")));
    // From the repository's root, as `ignore` and an earlier run in another folder would name it.
    let root = conclave_repo::working_root(Path::new(".")).await.canonicalize().ok();
    let inside =
        root.and_then(|root| Some(path.canonicalize().ok()?.strip_prefix(root).ok()?.to_owned()));
    let path = inside.as_deref().unwrap_or(path).display().to_string();
    Some(File { path, content: content.unwrap_or_default() })
}
