//! What a provider sends, and what a model says in it.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::Duration;

use conclave_core::bundle::{Candidate, pack};
use conclave_core::finding::{Finding, Side, Verification};
use conclave_core::job::{Brief, Dossier};
use conclave_core::profile::{Part, Profile};
use conclave_model::fuzzing::{read_body, read_rejection};
use conclave_worker::fuzzing::{read_answer, read_call, read_findings, read_verdicts};
use http::{HeaderMap, HeaderValue};
use serde_json::json;

use crate::changes::between;
use crate::{is_printable, parts, text};

const PATH: &str = "src/cart.py";
const OLD: &str = "def total(items):\n    check(items)\n    return sum(items)\n";
const NEW: &str =
    "def total(items):\n    if not items:\n        return None\n    return sum(items)\n";

/// The plainest shape of reply, and the one with the most fields.
static DOSSIERS: LazyLock<[Dossier; 2]> = LazyLock::new(|| {
    ["four-pass", "trace"].map(|name| {
        let (profile, diff) = (Profile::built_in(name).unwrap(), between(PATH, OLD, NEW));
        let file = Candidate { diff: &diff, content: None, instructions: Vec::new() };
        Dossier {
            bundle: pack(vec![file], &Default::default(), usize::MAX).bundles.remove(0),
            vocabulary: profile.labels.clone(),
            shape: profile.reply.clone(),
            patterns: vec!["BP-001".into()],
            ..Dossier::default()
        }
    })
});

/// Every finding stands on real code or has a reason why not, and no text of a reply can steer a terminal.
pub fn reply(input: &[u8]) {
    let (text, dossier) = (text(input), &DOSSIERS[input.len() % 2]);
    let brief = Brief { returns: vec![Part::Slices, Part::Diagram], ..Brief::default() };
    let (kept, dropped) = read_findings(&text, dossier, &brief);
    kept.iter().for_each(assert_stands_on_the_code);
    assert!(dropped.iter().all(|it| !it.reason.is_empty()));
    for finding in kept.iter().chain(dropped.iter().map(|it| &it.finding)) {
        let texts = [&finding.title, &finding.body].into_iter().chain(finding.fields.values());
        assert!(texts.chain(&finding.suggestion).all(|it| is_printable(it)), "{finding:?}");
    }

    // Whatever a sound finding says, it is not lost.
    let sound = json!({"label": "major", "title": "Mend it", "body": text, "quote": "return None"});
    let (kept, _) = read_findings(&json!({"findings": [sound]}).to_string(), dossier, &brief);
    assert_eq!(kept.iter().map(|it| it.line_start).collect::<Vec<_>>(), [Some(3)]);

    let claim = Finding { id: "c1".into(), ..Finding::default() };
    let verdicts = read_verdicts(&text, &[&claim]).unwrap_or_default();
    assert!(verdicts.len() <= 1);
    for it in verdicts {
        assert!(is_printable(&it.reason) && it.id == claim.id);
        assert!(it.verdict != Verification::Refuted || !it.reason.is_empty());
    }
    assert!(read_answer(&text).is_none_or(|answer| !answer.is_empty() && is_printable(&answer)));
    for tool in ["read_file", "search", "find_references", &text] {
        assert!(read_call(tool, &text).err().is_none_or(|advice| is_printable(&advice)));
    }
}

fn assert_stands_on_the_code(finding: &Finding) {
    assert!(finding.file.as_ref().is_none_or(|path| path == PATH), "{finding:?}");
    let Some(start) = finding.line_start else {
        return assert_eq!((&finding.quote, finding.line_end), (&None, None));
    };
    let lines: Vec<&str> = if finding.side == Side::Old { OLD } else { NEW }.lines().collect();
    let real = lines[start as usize - 1..finding.line_end.unwrap() as usize].join("\n");
    assert_eq!(finding.quote, Some(real), "{finding:?}");
}

/// The parts are a body and the value of its headers. Where the network cuts a body changes nothing.
pub fn stream(input: &[u8]) {
    let whole = read_body(&[input]);
    assert_eq!(read_body(&input.chunks(1 + input.len() % 7).collect::<Vec<_>>()), whole);
    for (calls, _) in &whole {
        let mut ids = HashSet::new();
        assert!(calls.iter().all(|it| !it.id.is_empty() && ids.insert(&it.id)), "{calls:?}");
    }

    let [body, value] = parts(input);
    let Ok(value) = HeaderValue::from_str(&value) else { return };
    for (status, name) in [(400, "retry-after"), (429, "retry-after-ms")] {
        let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.clone())]);
        let (_, wait) = read_rejection(status, &headers, body.as_bytes());
        assert!(wait <= Some(Duration::from_hours(24)));
    }
}
