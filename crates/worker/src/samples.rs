//! A small change, and what tests need to have it reviewed.

use conclave_core::bundle::{Bundle, Candidate, pack};
use conclave_core::diff::{FileDiff, FileStatus, Hunk, Line, LineKind};
use conclave_core::job::{Brief, Dossier};
use serde_json::{Value, json};

use crate::reply::{Reading, read};

const CART: &str = " def total(items):
     amount = 0
     for item in items:
-        check_stock(item)
+        amount += item.price * item.count
+    if not items:
+        return None
     return amount
 def save(cart):
+    token = \"[masked secret]\"
+    db.execute(\"UPDATE carts SET total = \" + cart.total)
+    if cart.locked:
+        return None";

/// A file with one hunk, whose lines start with ` `, `+` or `-`.
pub(crate) fn file(path: &str, start: u32, listing: &str) -> FileDiff {
    let line = |row: &str| match row.split_at(1) {
        ("+", text) => Line(LineKind::Added, text.into()),
        ("-", text) => Line(LineKind::Deleted, text.into()),
        (_, text) => Line(LineKind::Context, text.into()),
    };
    let lines = listing.lines().map(line).collect();
    let hunk = Hunk { old_start: start, new_start: start, heading: String::new(), lines };
    FileDiff { path: path.into(), hunks: vec![hunk], ..FileDiff::default() }
}

pub(crate) fn bundle(files: &[FileDiff]) -> Bundle {
    let files = files.iter().map(|diff| Candidate { diff, content: None, instructions: vec![] });
    pack(files.collect(), &Default::default(), usize::MAX).bundles.remove(0)
}

/// `src/pay.rs` has 100 lines, of which 10 to 12 are shown.
pub(crate) fn dossier() -> Dossier {
    let pay = file("src/pay.rs", 10, " let fee = 3;\n+charge(card, fee);\n import_rates();");
    let mut bundle = bundle(&[
        file("src/cart.py", 1, CART),
        FileDiff { old_path: Some("src/bill.rs".into()), status: FileStatus::Renamed, ..pay },
        FileDiff {
            status: FileStatus::Deleted,
            ..file("old/cart.py", 1, "-import_rates();\n-guard()")
        },
    ]);
    bundle.files[2].line_count = Some(100);
    let labels = json!([
        {"name": "blocker", "severity": 5}, {"name": "critical", "severity": 4, "aliases": ["high"]},
        {"name": "major", "severity": 3, "aliases": ["bug"]}, {"name": "minor", "severity": 2},
        {"name": "nitpick", "severity": 1}, {"name": "praise", "severity": 0},
        {"name": "thought", "severity": 0}, {"name": "note", "severity": 0},
    ]);
    Dossier {
        instructions: "Review the change.\n".into(),
        vocabulary: serde_json::from_value(labels).unwrap(),
        context: "Title: Add up the cart\n".into(),
        bundle,
        ..Dossier::default()
    }
}

pub(crate) fn brief() -> Brief {
    Brief {
        pass: "correctness".into(),
        instructions: "You review correctness.\n".into(),
        categories: vec!["logic".into(), "missing-test".into()],
        language: "en".into(),
        ..Brief::default()
    }
}

/// A sound entry, with these fields added or replaced.
pub(crate) fn entry(fields: Value) -> Value {
    let mut entry = json!({"label": "major", "title": "Mend it", "body": "It fails."});
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry
}

pub(crate) fn read_entries(entries: &[Value]) -> Reading {
    read(&json!({"findings": entries}).to_string(), false, &dossier(), &[], &brief())
}
