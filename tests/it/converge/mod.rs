//! Successive reviews of one branch in a terminal.

mod findings;
mod profiles;
mod work;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use conclave_standins::{Call, Reply};
use serde_json::{Value, json};

use crate::support::*;

/// No two share a word, so a finding can be known only by its code.
const WORDINGS: [&str; 4] =
    ["Begin at zero", "Leading element skipped", "Sum comes out short", "Wrong lower bound"];

/// What the model does, beside reporting a blocker on each loop that starts at 1.
#[derive(Default)]
struct Mood {
    /// The passes whose calls fail.
    failing: Vec<&'static str>,
    /// It reports no loop, though as a judge it still knows one.
    is_blind: bool,
    /// The pass, and a finding that it gives whenever it is shown the quote.
    also: Vec<(&'static str, Value)>,
}

struct Branch {
    world: World,
    mood: Arc<Mutex<Mood>>,
}

impl Branch {
    /// With `base` on `main`, and nothing yet on the branch.
    fn from(base: &[(&str, &str)]) -> Self {
        let (mood, said) = (Arc::new(Mutex::new(Mood::default())), AtomicUsize::new(0));
        let shared = mood.clone();
        let world = World::new(move |call| {
            let wording = || WORDINGS[said.fetch_add(1, Ordering::Relaxed) % WORDINGS.len()];
            answer(call, &shared.lock().unwrap(), wording)
        });
        base.iter().for_each(|(path, text)| _ = world.repo.write(path, text));
        world.repo.commit("Lay the base");
        world.repo.git(&["checkout", "-b", "work"]);
        Self { world, mood }
    }

    /// With the cart, reviewed once.
    fn with_cart() -> (Self, Value) {
        let branch = Self::from(&[]);
        let first = branch.push(&[("src/cart.py", CART)], 2);
        (branch, first)
    }

    fn set(&self, edit: impl FnOnce(&mut Mood)) {
        edit(&mut self.mood.lock().unwrap());
    }

    /// Commits the files and reviews the branch.
    #[track_caller]
    fn push(&self, files: &[(&str, &str)], code: i32) -> Value {
        files.iter().for_each(|(path, text)| _ = self.world.repo.write(path, text));
        self.world.repo.commit("Go on");
        self.world.review(&[], code)
    }

    /// Commits the files to `main`, and rebases the branch on that.
    fn rebase_on(&self, files: &[(&str, &str)]) {
        let repo = &self.world.repo;
        repo.git(&["checkout", "main"]);
        files.iter().for_each(|(path, text)| _ = repo.write(path, text));
        repo.commit("Move the base");
        repo.git(&["checkout", "work"]);
        repo.git(&["rebase", "main"]);
    }

    fn calls(&self, report: &Value) -> Vec<Call> {
        self.world.model.calls().into_iter().filter(|call| report["id"] == call.review).collect()
    }

    /// The passes that a review called, in order of name.
    fn passes(&self, report: &Value) -> Vec<String> {
        let mut passes: Vec<String> = self.calls(report).into_iter().map(|it| it.pass).collect();
        passes.sort();
        passes
    }

    /// The files that a review gave to a pass.
    fn read(&self, report: &Value) -> Vec<String> {
        let calls = self.calls(report);
        let passes = calls.iter().filter(|call| call.pass != "verify");
        let mut paths: Vec<String> =
            passes.flat_map(|it| rows(it)).map(|(path, ..)| path).collect();
        paths.sort();
        paths.dedup();
        paths
    }
}

/// The path, number and text of each line that the changed files have now.
fn rows(call: &Call) -> Vec<(String, u32, &str)> {
    let mut path = String::new();
    let rows = call.prompt.lines().take_while(|row| !row.starts_with("# Related code"));
    let rows = rows.filter_map(|row| {
        if let Some(header) = row.strip_prefix("=== \"") {
            path = header.split('"').next()?.into();
        }
        let (number, code) = row.strip_prefix(['+', ' '])?.split_once('|')?;
        Some((path.clone(), number.parse().ok()?, code)).filter(|_| !path.is_empty())
    });
    rows.collect()
}

fn answer(call: &Call, mood: &Mood, wording: impl Fn() -> &'static str) -> Reply {
    if mood.failing.contains(&call.pass.as_str()) {
        return Reply::status(400, "down");
    }
    let rows = rows(call);
    let loops = || rows.iter().filter(|(.., code)| code.replace(' ', "").contains("range(1,"));
    if call.pass == "verify" {
        let claims = call.prompt.lines().filter_map(|row| serde_json::from_str::<Value>(row).ok());
        let verdicts = claims.filter(|claim| claim["title"].is_string()).map(|claim| {
            let is_rewritten = claim["line_start"].is_null();
            let is_fixed = is_rewritten && !loops().any(|(.., code)| claim["quote"] != *code);
            let verdict = if is_fixed { "refuted" } else { "confirmed" };
            json!({"id": claim["id"], "reason": "See the loop.", "verdict": verdict})
        });
        return Reply::json(json!({"verdicts": verdicts.collect::<Vec<_>>()}));
    }
    let finding = |(file, line, quote): &(String, u32, &str)| {
        let words = wording();
        json!({"label": "blocker", "category": "logic", "file": file, "line_start": line, "quote": quote,
               "title": words, "body": words, "confidence": 0.95})
    };
    let finds_loops = call.pass == "correctness" && !mood.is_blind;
    let is_shown = |it: &Value| rows.iter().any(|(.., code)| it["quote"] == code.trim());
    let also = mood.also.iter().filter(|(pass, it)| *pass == call.pass && is_shown(it));
    let loops = loops().filter(|_| finds_loops).map(finding);
    Reply::findings(loops.chain(also.map(|(_, it)| it.clone())).collect())
}

/// Each finding as `status file:line`.
fn standing(report: &Value) -> Vec<String> {
    let text = |it: &Value| format!("{} {}:{}", it["status"], it["file"], it["line_start"]);
    report["findings"].as_array().unwrap().iter().map(|it| text(it).replace('"', "")).collect()
}

fn fingerprints(report: &Value) -> Vec<String> {
    column(&report["findings"], "fingerprint")
}

/// The fingerprints of what it found fixed.
fn fixed(report: &Value) -> Vec<String> {
    let dropped = report["dropped"].as_array().unwrap().iter();
    column(&dropped.filter(|it| it["status"] == "fixed").cloned().collect(), "fingerprint")
}

fn on_cart(label: &str, category: &str, quote: &str, title: &str) -> Value {
    json!({"label": label, "category": category, "file": "src/cart.py", "quote": quote, "title": title,
           "body": title, "confidence": 0.9})
}
