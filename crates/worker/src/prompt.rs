//! What a model is sent. All that the passes over a bundle share comes first, for the cache.

use conclave_core::bundle::notes_budget;
use conclave_core::finding::Finding;
use conclave_core::job::{Brief, Dossier};
use conclave_core::text::one_line;
use serde_json::json;

use crate::reply::parts::{ABOUT_BYTES, NAME_BYTES};
use crate::schema::{label_names, part_name};
use crate::text::clip;

/// Stands for the model's own words in the example, by which an echo of it is known.
pub(crate) const PLACEHOLDER: &str = "…";

/// Some servers enforce the schema without showing it to the model, and others ignore it.
const FORMAT: &str = r#"Reply with one JSON object and nothing else:
{"summary":"…","key_concern":"…","findings":[{"label":"…","category":"…","file":"…","side":"new","line_start":12,"line_end":null,"quote":"…","title":"…","body":"…","suggestion":null,"confidence":0.9}]}
summary: two or three sentences. key_concern: one, or null. findings: [] if none. side: "old" for deleted lines. quote: the few whole lines at fault, copied exactly, without line numbers; a finding whose quote is not in its file is discarded. suggestion: code to replace exactly those lines, indented alike, or null. For a whole file, lines and quote are null; for the whole change, file too."#;

const NOTE_BYTES: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    /// The same for every pass, as is `shared`.
    pub system: String,
    pub shared: String,
    pub own: String,
}

/// The prompt for one pass over a dossier. `context_tokens` bounds the notes in `own`.
pub fn prompt(dossier: &Dossier, brief: &Brief, context_tokens: usize) -> Prompt {
    let labels = label_names(&dossier.vocabulary).join(", ");
    let context = dossier.context.trim_end();
    let gap = if context.is_empty() { "" } else { "\n\n" };
    let more = dossier.shape.format_text(!dossier.patterns.is_empty());
    Prompt {
        system: format!(
            "{}\n\n{FORMAT}\nlabel: one of {labels}.{more}",
            dossier.instructions.trim_end()
        ),
        shared: format!("{context}{gap}# Code to review\n\n{}\n", dossier.bundle.layout()),
        own: own(brief, notes_budget(context_tokens)),
    }
}

impl Prompt {
    pub(crate) fn bytes(&self) -> usize {
        self.system.len() + self.shared.len() + self.own.len()
    }
}

fn own(brief: &Brief, notes_bytes: usize) -> String {
    let mut out = format!("# Your task\n\n{}\n\n", brief.instructions.trim());
    let share = if brief.earlier.is_empty() { notes_bytes } else { notes_bytes / 2 };
    let advisories = notes("Known advisories:", &brief.advisories, share);
    let earlier: Vec<_> = brief.earlier.iter().map(describe).collect();
    out += &advisories;
    out += &notes("Already reported:", &earlier, notes_bytes.saturating_sub(advisories.len()));
    if !brief.categories.is_empty() {
        out += &format!("category: one of {}.\n", brief.categories.join(", "));
    }
    if let Some(slice) = &brief.slice {
        let (name, about) = (clip(&slice.name, NAME_BYTES), clip(&slice.about, ABOUT_BYTES));
        out += &format!("Your slice, as data: {}\n", json!({"name": name, "about": about}));
    }
    for part in &brief.returns {
        out += &format!("Fill in \"{}\".\n", part_name(*part));
    }
    if brief.lists_only {
        out += "Report no findings.\n";
    }
    out + &language_line(brief) + "Reply with the JSON object."
}

pub(crate) fn language_line(brief: &Brief) -> String {
    if brief.language.trim().is_empty() {
        return String::new();
    }
    let language = clip(&one_line(&brief.language), 40);
    format!("Write prose in the language \"{language}\"; never translate labels or code.\n")
}

/// A list of about `bytes` at most, which says how many lines it leaves out.
fn notes(heading: &str, lines: &[String], bytes: usize) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let mut out = format!("{heading}\n");
    let rest = |count: usize| format!("({count} more not shown)\n");
    for (index, line) in lines.iter().enumerate() {
        let line = format!("- {}\n", clip(&one_line(line), NOTE_BYTES));
        if out.len() + line.len() + rest(lines.len()).len() >= bytes {
            out += &rest(lines.len() - index);
            break;
        }
        out += &line;
    }
    out + "\n"
}

fn describe(finding: &Finding) -> String {
    let file = finding.file.as_deref().unwrap_or("the whole change");
    let line = finding.line_start.map(|line| format!(":{line}")).unwrap_or_default();
    format!("{} at {file}{line}: {}", finding.label, finding.title)
}

#[cfg(test)]
mod tests {
    use conclave_core::bundle::{WORKER_TEXT_BYTES, bundle_budget};

    use super::*;
    use crate::pass::SECOND_ASK_BYTES;
    use crate::samples::{brief, dossier};

    fn with_notes(count: usize) -> Brief {
        let earlier = Finding {
            label: "major".into(),
            file: Some("src/cart.py".into()),
            line_start: Some(4),
            title: "Round\nthe total".into(),
            ..Finding::default()
        };
        let advisories = vec!["left-pad 1.0.0: GHSA-0000, fixed in 1.0.1".into(); count];
        Brief { earlier: vec![earlier; count], advisories, ..brief() }
    }

    #[test]
    fn the_prompt_reads_well() {
        let Prompt { system, shared, own } = prompt(&dossier(), &with_notes(5), 4_096);
        insta::assert_snapshot!(format!("{system}\n--------\n{shared}--------\n{own}"));
    }

    #[test]
    fn the_built_in_prompts_leave_a_small_model_room_for_code() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../profiles/four-pass");
        let bytes = |name| std::fs::read(format!("{folder}/{name}.md")).unwrap().len();
        for pass in ["architecture", "correctness", "security", "conventions"] {
            assert!(bundle_budget(4_096, bytes("general") + bytes(pass)) >= 3_000, "{pass}");
        }
    }

    #[test]
    fn passes_differ_only_in_their_own_part() {
        let (a, b) = (
            prompt(&dossier(), &with_notes(3), 4_096),
            prompt(&dossier(), &Brief::default(), 99_000),
        );
        assert_eq!((a.system, a.shared), (b.system, b.shared));
    }

    #[test]
    fn the_worker_adds_no_more_than_the_planner_allows_for() {
        let categories = vec!["a-typical-category".into(); 10];
        let (dossier, brief) = (dossier(), Brief { categories, ..with_notes(9_000) });
        let given = [
            &dossier.instructions,
            &dossier.context,
            &dossier.bundle.layout(),
            &brief.instructions,
        ];
        for tokens in [2_048, 4_096, 1_000_000] {
            let added = prompt(&dossier, &brief, tokens).bytes()
                - given.map(String::len).iter().sum::<usize>();
            assert!(
                added + SECOND_ASK_BYTES <= WORKER_TEXT_BYTES + notes_budget(tokens),
                "{added}"
            );
        }
    }
}
