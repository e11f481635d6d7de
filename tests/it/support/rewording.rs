//! A model that finds a few known faults wherever they are, and never in the same words.

use std::sync::atomic::{AtomicUsize, Ordering};

use conclave_standins::{Call, GitRepo, Reply};
use serde_json::{Value, json};

/// A function with one faulty line.
#[derive(Clone, Copy)]
pub(crate) struct Bug {
    /// Every text about it has this word, and no other text does.
    pub topic: &'static str,
    pub path: &'static str,
    label: &'static str,
    function: &'static str,
    faulty: &'static str,
    mended: &'static str,
}

pub(crate) const REFUND: Bug = Bug {
    topic: "refund",
    path: "src/pay.py",
    label: "blocker",
    function: "give_back(order)",
    faulty: "return order.paid + order.fee",
    mended: "return order.paid - order.fee",
};

pub(crate) const STOCK: Bug = Bug {
    topic: "stock",
    path: "src/shelf.py",
    label: "blocker",
    function: "has_enough(shelf, wanted)",
    faulty: "return shelf.count < wanted",
    mended: "return shelf.count >= wanted",
};

pub(crate) const POSTAGE: Bug = Bug {
    topic: "postage",
    path: "src/parcel.py",
    label: "major",
    function: "price(parcel)",
    faulty: "return parcel.grams // 1000 * 4",
    mended: "return ceil(parcel.grams / 1000) * 4",
};

const BUGS: [Bug; 3] = [REFUND, STOCK, POSTAGE];

const WORDINGS: [(&str, &str); 4] = [
    ("Correct the", "The result comes out wrong for ordinary input"),
    ("Look again at how we get the", "Customers would notice this at once"),
    ("Mend a slip in", "No caller expects what this line yields"),
    ("Rework arithmetic behind", "One example by hand shows a mistake"),
];

impl Bug {
    pub(crate) fn plant(self, git: &GitRepo) {
        git.write(self.path, self.code(self.faulty));
    }

    pub(crate) fn mend(self, git: &GitRepo) {
        git.write(self.path, self.code(self.mended));
    }

    pub(crate) fn faulty_code(self) -> String {
        self.code(self.faulty)
    }

    fn code(self, line: &str) -> String {
        format!("def {}:\n    \"\"\"Part of the checkout.\"\"\"\n    {line}\n", self.function)
    }
}

pub(crate) fn rewording() -> impl Fn(&Call) -> Reply + Send + Sync + 'static {
    let calls = AtomicUsize::new(0);
    move |call| match call.prompt.split_once("# The claims") {
        Some((code, claims)) => judge(code, claims),
        None if call.pass == "correctness" => {
            let turn = calls.fetch_add(1, Ordering::Relaxed);
            let (title, body) = WORDINGS[turn % WORDINGS.len()];
            let finding = |(bug, file, line): (Bug, String, u32)| {
                json!({
                    "label": bug.label, "category": "logic", "file": file, "line_start": line,
                    "quote": bug.faulty, "title": format!("{title} {}", bug.topic),
                    "body": format!("{body}, in reading {turn}."), "confidence": 0.95,
                })
            };
            Reply::findings(spotted(&call.prompt).map(finding).collect())
        }
        None => Reply::clean(),
    }
}

/// A claim holds while its faulty line is in the code.
fn judge(code: &str, claims: &str) -> Reply {
    let claims = claims.lines().filter_map(|row| serde_json::from_str::<Value>(row).ok());
    let verdicts = claims.map(|claim| {
        let title = claim["title"].as_str().unwrap_or_default();
        let holds = spotted(code).any(|(bug, ..)| title.contains(bug.topic));
        let verdict = if holds { "confirmed" } else { "refuted" };
        json!({ "id": claim["id"], "reason": "The code shows it.", "verdict": verdict })
    });
    Reply::json(json!({ "verdicts": Vec::from_iter(verdicts) }))
}

/// The faults among a prompt's added lines, each with its file and line.
fn spotted(prompt: &str) -> impl Iterator<Item = (Bug, String, u32)> {
    let mut file = "";
    prompt.lines().filter_map(move |row| {
        if let Some(header) = row.strip_prefix("=== \"") {
            file = header.split('"').next()?;
        }
        let (line, code) = row.strip_prefix('+')?.split_once('|')?;
        let bug = BUGS.into_iter().find(|bug| code.trim() == bug.faulty)?;
        Some((bug, file.to_owned(), line.parse().ok()?))
    })
}

/// The topics that `text` speaks of.
pub(crate) fn topics(text: &str) -> Vec<&'static str> {
    BUGS.iter().map(|bug| bug.topic).filter(|topic| text.contains(topic)).collect()
}

/// The topics under one heading of a summary.
pub(crate) fn listed(summary: &str, heading: &str) -> Vec<&'static str> {
    let after = summary.split_once(&format!("#### {heading}\n")).map_or("", |(_, after)| after);
    topics(after.split("#### ").next().unwrap_or_default())
}

pub(crate) fn is_outdated(summary: &str) -> bool {
    summary.starts_with("*Outdated")
}
