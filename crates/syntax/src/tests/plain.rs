//! Files with no grammar.

use super::check;
use crate::{Outline, outline};

pub(super) const CASES: &[(&str, &str)] = &[
    ("a.kt", include_str!("cases/kotlin.txt")),
    ("a.php", include_str!("cases/php.txt")),
    ("a.sh", include_str!("cases/shell.txt")),
    ("a.lua", include_str!("cases/lua.txt")),
    ("a.dart", include_str!("cases/dart.txt")),
    ("A.svelte", include_str!("cases/svelte.txt")),
];

#[test]
fn other_languages_are_outlined_as_text() {
    for (path, case) in CASES {
        check(path, false, case);
    }
}

#[test]
fn prose_and_data_have_no_outline() {
    for path in ["README.md", "a.json", "yarn.lock", "go.sum", "notes.txt", "LICENSE", ".gitignore"]
    {
        assert_eq!(outline(path, "class Order {}\n"), Outline::default(), "{path}");
    }
    assert_eq!(outline("bin/deploy", "#!/bin/sh\nrun() {\n}\n").definitions.len(), 1);
}
