//! Reads what a caller chose out of a request: bounded, decoded and masked.

use conclave_checks::mask_text;
use conclave_core::change::{Document, Limits};
use conclave_core::encoding::decode;
use conclave_core::papers::plain_path;
use conclave_core::submission::{Afresh, Choices};
use conclave_proto::v1::{self, File, SubmitReviewRequest};

use crate::{Refusal, read_lints};

const MAX_NAME_BYTES: usize = 1 << 10;
const MAX_PASSES: usize = 256;
const MAX_PROFILE_FILES: usize = 256;

/// The terminal's own reviews come this way too, so that they are read alike.
pub fn read_choices(request: &SubmitReviewRequest, limits: &Limits) -> Result<Choices, Refusal> {
    let SubmitReviewRequest { profile, profile_files, tier, spec, plan, .. } = request;
    if !profile.is_empty() && !profile_files.is_empty() {
        return Err(Refusal(
            "the request has both a profile and profile_files: leave one out".into(),
        ));
    }
    if profile_files.len() > MAX_PROFILE_FILES {
        return Err(Refusal(format!(
            "the profile has more than {MAX_PROFILE_FILES} files: keep only its profile.yml and its prompts"
        )));
    }
    let profile_bytes = profile_files.iter().map(|file| file.content.len()).sum();
    within("the profile", profile_bytes, limits.settings_bytes.saturating_mul(4))?;
    let paper = |noun: &str, file: &Option<File>| {
        file.as_ref().map(|file| document(noun, file, limits.content_bytes)).transpose()
    };
    let profile_file = |file| document("profile's file", file, limits.settings_bytes);
    Ok(Choices {
        change_key: change_key(&request.change_key)?,
        afresh: afresh(request.afresh.as_ref())?,
        profile: name("the profile's name", profile)?,
        passes: request.passes.clone(),
        no_verify: request.no_verify,
        lints: read_lints(&request.sarif, &request.sarif_root)?,
        profile_files: profile_files.iter().map(profile_file).collect::<Result<_, _>>()?,
        tier: name("the tier", tier)?,
        spec: paper("spec", spec)?,
        plan: paper("plan", plan)?,
        verified: request.verified,
    })
}

/// Hashed, since masking would make one key of all that look like a secret.
pub(crate) fn change_key(key: &str) -> Result<Option<String>, Refusal> {
    within("the change key", key.len(), MAX_NAME_BYTES)?;
    let key = Some(key.trim()).filter(|key| !key.is_empty());
    Ok(key.map(|key| blake3::hash(key.as_bytes()).to_hex().to_string()))
}

fn afresh(sent: Option<&v1::Afresh>) -> Result<Afresh, Refusal> {
    Ok(match sent.map(|it| &it.passes[..]) {
        None => Afresh::Nothing,
        Some([]) => Afresh::Everything,
        Some(passes) if passes.len() > MAX_PASSES => {
            return Err(Refusal(format!(
                "afresh names more than {MAX_PASSES} passes: name none for all"
            )));
        }
        Some(passes) => {
            let pass = |it: &String| {
                Ok(name("a pass's name", it)?.unwrap_or_default().to_ascii_lowercase())
            };
            Afresh::Passes(passes.iter().map(pass).collect::<Result<_, Refusal>>()?)
        }
    })
}

/// What is not text comes back empty.
fn document(noun: &str, file: &File, limit: usize) -> Result<Document, Refusal> {
    let path = name(&format!("the path of the {noun}"), &plain_path(&file.path))?;
    let path = path.unwrap_or_else(|| noun.into());
    within(&format!("the {noun} {path:?}"), file.content.len(), limit)?;
    let text = Some(decode(&file.content)).filter(|text| !text.contains('\0')).unwrap_or_default();
    Ok(Document { path, text: mask_text(&text).into_owned() })
}

fn name(what: &str, text: &str) -> Result<Option<String>, Refusal> {
    within(what, text.len(), MAX_NAME_BYTES)?;
    Ok(Some(mask_text(text.trim()).into_owned()).filter(|text| !text.is_empty()))
}

fn within(what: &str, bytes: usize, limit: usize) -> Result<(), Refusal> {
    match bytes > limit {
        true => Err(Refusal(format!("{what} is over the limit of {limit} bytes: shorten it"))),
        false => Ok(()),
    }
}
