//! Edits that keep or break a file's syntax.

use crate::still_parses;

#[test]
fn only_a_new_error_counts() {
    let flawed = "fn a() { let = ; }\n\nfn b() { one(); }\n";
    for (path, before, old, new, expected) in [
        ("a.rs", flawed, "one()", "two(1)", Some(true)),
        ("a.rs", flawed, "one()", "two(1", Some(false)),
        ("a.rs", flawed, "let =", "let x = 1", Some(true)),
        ("a.java", "class A { int a = 1; }", "1;", "1", Some(false)),
        ("a.ts", "if (a) { b(); }", "}", "", Some(false)),
        ("a.go", "package a\nfunc a() {\n}\n", "{", "{{", Some(false)),
        ("a.rb", "def a\n  b\nend\n", "b", "if b", Some(false)),
        ("a.json", "\u{feff}[1]", "1", "1, 2", Some(true)),
        ("a.json", "[1]", "1", "1,", Some(false)),
        ("a.json", "// note\n[1]", "1", "2", None),
        ("a.toml", "a = 1\n", "1", "2", Some(true)),
        ("a.toml", "a = 1\n", "1", "1\na = 2", Some(false)),
        ("a.yml", "a: !Ref b\n---\nc: 1\n", "1", "2", Some(true)),
        ("a.yml", "a:\n  b: 1\n  c: 2\n", "  c", " c", Some(false)),
        ("a.kt", "fun a() {}", "}", "", None),
    ] {
        assert_eq!(
            still_parses(path, before, &before.replace(old, new)),
            expected,
            "{path}: {new}"
        );
    }
}

#[test]
fn python_must_be_indented_rightly() {
    let before = "def f(a):\n    if a:\n        one()\n    two()\n";
    for (old, new, expected) in [
        ("    two()", "        two()", true),
        ("    two()", "    else:  # note:\n        return {1:\n          2,\n  }", true),
        ("    two()", "    x = '''\n text:\n''' + \\\n  'a#:'\n# note", true),
        ("    two()", "    try: a()\n    except E: pass\n    else: b()\n    finally: c()", true),
        ("    two()", "    async for b in a:\n        if b: continue\n        break", true),
        ("    two()", "    match a:\n        case 1:\n            return", true),
        ("    two()", "      two()", false),
        ("    two()", "            two()", false),
        ("    two()", "\ttwo()", false),
        ("    two()", "return 1", false),
        ("    two()", "    continue", false),
        ("    two()", "else:\n    two()", false),
        ("    two()", "    try:\n        two()", false),
        ("    two()", "    while a:", false),
        ("        one()", "    one()", false),
        ("        one()", "        # nothing", false),
        ("def", " def", false),
    ] {
        for ending in ["\n", "\r\n"] {
            let after = before.replace(old, new).replace('\n', ending);
            assert_eq!(still_parses("a.py", before, &after), Some(expected), "{after}");
        }
    }
}
