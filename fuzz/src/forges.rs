//! What comes from a forge or a caller: webhooks, comments, and names.

use conclave_core::access::repository_name;
use conclave_core::budget::{Day, read_limit};
use conclave_core::command::{Command, FindingThread, own_words};
use conclave_core::posting::{Stamp, finding_marker, marked_finding};
use conclave_core::pull_request::{ForgeKind, Hint, Mention};
use conclave_core::trace::Trace;
use conclave_forge::webhook::{self, Rejected};
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, HeaderValue};
use sha2::Sha256;

use crate::{parts, text};

const SECRET: &str = "shared";

/// The parts are an event's name and its body. Only a signed one is read, and what it names is safe to give to git.
pub fn webhook(input: &[u8]) {
    let [event, body] = parts(input);
    let Ok(event) = HeaderValue::from_str(&event) else { return };
    let mac = Hmac::<Sha256>::new_from_slice(SECRET.as_bytes()).unwrap().chain_update(&body);
    let digits = hex::encode(mac.finalize().into_bytes());
    let signatures = [
        (ForgeKind::Github, "x-hub-signature-256", format!("sha256={digits}")),
        (ForgeKind::Gitea, "x-gitea-signature", digits),
    ];
    for (kind, signed_in, signature) in signatures {
        let own = |name| format!("x-{}-{name}", kind.as_str()).parse().unwrap();
        let headers = HeaderMap::from_iter([
            (own("event"), event.clone()),
            (own("delivery"), HeaderValue::from_static("d1")),
            (signed_in.parse().unwrap(), signature.parse().unwrap()),
        ]);
        let read = |secret: &str| webhook::read(kind, &headers, body.as_bytes(), &[secret.into()]);
        assert_eq!(read("another"), Err(Rejected::Signature));
        let (repo, commits) = match read(SECRET).map(|delivery| delivery.hint) {
            Ok(Some(Hint::Changed { pull_request, head })) => (pull_request.repo, vec![head]),
            Ok(Some(Hint::Rerequested { repo, head })) => (repo, vec![head]),
            Ok(Some(Hint::MergeGroup(group))) => (group.repo, vec![group.head, group.base]),
            Ok(Some(Hint::Comment { id, .. } | Hint::Replies { id })) => (id.repo, Vec::new()),
            Ok(None) | Err(_) => continue,
        };
        assert_eq!(repository_name(&repo.name), Ok(repo.name));
        assert!(commits.iter().all(|id| id.len() >= 40 && hex::decode(id).is_ok()), "{commits:?}");
    }
}

/// A command that is quoted, or in a block of code, is none. Markers read back as they were written.
pub fn comment(input: &[u8]) {
    let body = text(input);
    let thread = FindingThread { reviewer: "conclave[bot]", reviewer_spoke_last: true };
    for thread in [None, Some(thread)] {
        let Some(command) = Command::parse(&body, thread) else { continue };
        let is_named = body.to_ascii_lowercase().contains("/conclave");
        assert!(is_named || matches!(command, Command::Question(_) | Command::Unclear(_)));
    }
    let quoted: String = body.split(['\n', '\r']).flat_map(|line| ["> ", line, "\n"]).collect();
    let fence = "`".repeat(3 + body.matches('`').count());
    for shown in [quoted, format!("{fence}\n{body}\n{fence}")] {
        assert_eq!(Command::parse(&shown, None), None, "{shown}");
    }
    assert!(!own_words(&body).contains(['\n', '\r']));

    assert_eq!(marked_finding(&(body.clone() + &finding_marker("f1"))), Some("f1"));
    if let Some(stamp) = Stamp::read(&body) {
        let again = Stamp::read(&stamp.marker()).unwrap();
        assert_eq!(Stamp::read(&(body + &again.marker())), Some(again));
    }
}

/// The small readers: each gives a value that is safe to use, or that reads the same once written.
pub fn names(input: &[u8]) {
    let text = text(input);
    if let Ok(name) = repository_name(&text) {
        assert!(name.split('/').all(|part| !["", ".", ".."].contains(&part)));
        assert_eq!(repository_name(&name), Ok(name));
    }
    if let Some(mention) = Mention::parse(&text) {
        assert!(mention.number > 0);
        assert!(mention.repository.is_none_or(|name| repository_name(&name).is_ok()));
    }
    if let Some(trace) = Trace::read(&text) {
        assert_eq!(Trace::read(&trace.to_string()), Some(trace));
    }
    if let Some(day) = Day::named(&text) {
        assert!(day.first_of_month().start() <= day.start(), "{day:?}");
    }
    assert_ne!(read_limit(&text), Ok(Some(0)));
    let ids = conclave_repo::fuzzing::read_tree(input, 20).unwrap_or_default();
    assert!(ids.iter().all(|id| id.len() == 40));
}
