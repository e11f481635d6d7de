//! A finding as a file that a person edits.

use anyhow::{Context, bail, ensure};
use conclave_core::finding::Finding;
use conclave_proto::v1::edit::Reword;

use super::console::Console;

/// Opens `text`, or a fresh form if it is blank, and leaves in it whatever the person saved.
pub(super) async fn fill(
    finding: &Finding,
    text: &mut String,
    console: &mut Console,
) -> anyhow::Result<Reword> {
    if text.trim().is_empty() {
        *text = form(finding);
    }
    let file = tempfile::Builder::new().prefix("conclave-").suffix(".md").tempfile();
    let path = file.context("no temporary file could be made: check $TMPDIR")?.into_temp_path();
    std::fs::write(&path, &text)?;
    let edited = console.edit(&path).await;
    if let Ok(saved) = std::fs::read(&path) {
        *text = String::from_utf8_lossy(&saved).into_owned();
    }
    edited?;
    ensure!(!text.trim().is_empty() && *text != form(finding), "nothing was changed");
    read(text, finding).context("edit it again, with your text kept, to mend this")
}

fn form(finding: &Finding) -> String {
    let Finding { label, title, body, .. } = finding;
    let (title, suggestion) = (title.replace('\n', " "), finding.suggestion.as_deref());
    let (divider, suggestion) = (divider(finding), suggestion.unwrap_or(""));
    format!("label: {label}\ntitle: {title}\n\n{body}\n\n{divider}\n{suggestion}\n")
}

/// A line that the finding's own text does not hold.
fn divider(finding: &Finding) -> String {
    let longest = finding.body.split(|next| next != '=').map(str::len).max().unwrap_or(0);
    let rule = "=".repeat((longest + 1).max(5));
    format!("{rule} suggestion: the code that replaces the lines, if any {rule}")
}

fn read(text: &str, finding: &Finding) -> anyhow::Result<Reword> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (words, code) = text.split_once(&divider(finding)).unwrap_or((&text, ""));
    let mut lines = words.trim_start().splitn(3, '\n');
    let mut field = |name: &str| match lines.next().and_then(|line| line.split_once(':')) {
        Some((key, value)) if key.eq_ignore_ascii_case(name) && !value.trim().is_empty() => {
            Ok(value.trim().to_owned())
        }
        _ => bail!("the {name} is missing: the file starts with `label: …` and `title: …`"),
    };
    let (label, title) = (field("label")?, field("title")?);
    let body = lines.next().unwrap_or("").trim_start_matches('\n').trim_end().to_owned();
    let code = code.strip_prefix('\n').unwrap_or(code).trim_end_matches('\n');
    // A suggestion to delete the lines is empty too.
    let suggestion = match code.trim() {
        "" => finding.suggestion.clone().filter(String::is_empty),
        _ => Some(code.to_owned()),
    };
    Ok(Reword { id: finding.id.clone(), label, title, body, suggestion })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(body: &str, suggestion: Option<&str>) -> Finding {
        let (label, title) = ("major".into(), "Check: the owner".into());
        let (body, suggestion) = (body.into(), suggestion.map(Into::into));
        Finding { label, title, body, suggestion, ..Finding::default() }
    }

    #[test]
    fn a_form_keeps_every_field() {
        let usual = divider(&Finding::default());
        for body in ["", "    code\n\ntitle: not this", &usual] {
            for suggestion in [None, Some(""), Some("\n\tindented\n  twice"), Some(&usual)] {
                let finding = finding(body, suggestion);
                let read = read(&form(&finding).replace('\n', "\r\n"), &finding).unwrap();
                assert_eq!((read.label, read.title), (finding.label, finding.title));
                assert_eq!((read.body, read.suggestion), (finding.body, finding.suggestion));
            }
        }
    }

    #[test]
    fn a_form_without_its_head_names_what_is_missing() {
        for (text, missing) in [("just words", "label"), ("label: minor\ntitle:\nbody", "title")] {
            let error = read(text, &finding("", None)).unwrap_err().to_string();
            assert!(error.starts_with(&format!("the {missing} is missing")), "{error}");
        }
    }
}
