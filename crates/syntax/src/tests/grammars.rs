//! Languages with a grammar.

use super::{check, render, sound_outline};

pub(super) const CASES: &[(&str, &str)] = &[
    ("a.rs", include_str!("cases/rust.txt")),
    ("a.py", include_str!("cases/python.txt")),
    ("a.jsx", include_str!("cases/javascript.txt")),
    ("a.ts", include_str!("cases/typescript.txt")),
    ("a.tsx", include_str!("cases/typescript.txt")),
    ("a.go", include_str!("cases/go.txt")),
    ("A.java", include_str!("cases/java.txt")),
    ("A.cs", include_str!("cases/c_sharp.txt")),
    ("a.rb", include_str!("cases/ruby.txt")),
    ("a.c", include_str!("cases/c.txt")),
    ("a.h", include_str!("cases/c.txt")),
    ("a.cc", include_str!("cases/cpp.txt")),
    ("a.h", include_str!("cases/cpp.txt")),
];

#[test]
fn each_language_is_outlined() {
    for (path, case) in CASES {
        check(path, true, case);
    }
}

#[test]
fn conditionals_that_split_braces_are_read_by_their_first_branch() {
    check("a.h", true, include_str!("cases/conditionals.txt"));
}

#[test]
fn an_unknown_macro_does_not_cost_the_tree() {
    let text =
        "int first(void) { return 1; }\nREGISTER(a, struct b *) @\nint last(void) { return 2; }\n";
    let outline = sound_outline("a.c", text);
    let rendered = render(text, &outline);
    assert!(
        outline.parsed && rendered.contains("Function first") && rendered.contains("Function last"),
        "{rendered}"
    );
}
