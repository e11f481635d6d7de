//! The answers to a model's questions.

use crate::asking::{Asker, assert_refused, assert_says, scope};
use crate::scratch::{Scratch, numbered_lines};

async fn open(files: &[(&str, &str)]) -> (Scratch, Asker) {
    let repo = Scratch::with(files);
    let code = Asker::open(scope(&repo).await).await;
    (repo, code)
}

#[tokio::test]
async fn a_read_is_bounded_and_says_how_to_go_on() {
    let long = numbered_lines(20_000);
    let (_repo, code) = open(&[("d/long", &long), ("d/e/crlf", "a\r\nb"), ("empty", "")]).await;
    assert_eq!(code.lines("d/long", 2, 3).await, "d/long:2\nline 2\nline 3\n");
    assert_says(
        &code.read("d/long").await,
        "line 500\nThe file has 20000 lines; read from line 501",
    );
    assert_says(
        &code.lines("d/long", 1, u32::MAX).await,
        "line 6664\nThe file has 20000 lines; read from line 6665",
    );
    assert_eq!(code.lines("d/e/crlf", 0, 9).await, "d/e/crlf:1\na\nb\n");
    assert_eq!(code.read("empty").await, "The file is empty.");
    assert_eq!(code.read("d/").await, "This folder holds: e/, long");
    assert_refused(&code.lines("d/long", 3, 2).await, "before the first");
    assert_refused(&code.lines("d/long", u32::MAX, u32::MAX).await, "ends at line 20000");
}

#[tokio::test]
async fn a_search_spreads_its_hits_and_counts_the_rest() {
    let crowded = "tax()\n".repeat(500);
    let (_repo, code) = open(&[
        ("a.py", &crowded),
        ("src/z.rs", "1\r\n2\r\ntax\r\n4\r\n5\r\n"),
        ("vendor/v.rs", "tax\n"),
    ])
    .await;
    let answer = code.search("tax", None).await;
    assert_says(&answer, "src/z.rs:2\n2\ntax\n4\nShowing 50 of 501 matching lines in 2 files");
    for glob in ["*.rs", "src", "./src/**/*.{rs,go}", "!*.py"] {
        assert_eq!(code.search("^tax$", Some(glob)).await, "src/z.rs:2\n2\ntax\n4\n", "{glob}");
    }
    assert_says(&code.search("tax", Some("*.go")).await, "No file was searched");
    for (pattern, glob, cause) in [
        ("tax(", None, "unclosed group"),
        ("", None, "any line"),
        ("x*", None, "any line"),
        (".+", None, "any line"),
        (r"(\w{500}){500}", None, "too large"),
        (&"a".repeat(5000), None, "too large"),
        ("tax", Some("[a"), "glob"),
        ("tax", Some("../*"), "leaves the repository"),
    ] {
        assert_refused(&code.search(pattern, glob).await, cause);
    }
}

#[tokio::test]
async fn many_files_are_read_side_by_side_and_a_cancelled_question_does_no_harm() {
    let text = |number| format!("{}mark_{number}()\n", "filler()\n".repeat(20));
    let repo = Scratch::unborn();
    (0..2000).for_each(|number| repo.write(&format!("{number}.py"), text(number)));
    repo.commit("Many", &[]);
    let code = Asker::open(scope(&repo).await).await;
    for polls in [1, 10, 100, 1000] {
        let wait = async {
            for _ in 0..polls {
                tokio::task::yield_now().await;
            }
        };
        tokio::select! { _ = code.search("filler", None) => {}, () = wait => {} }
    }
    let (one, two) = tokio::join!(code.references("mark_7"), code.search(r"mark_1999\(", None));
    assert_eq!(one, "7.py:19\nfiller()\nfiller()\nmark_7()\n");
    assert_eq!(two, "1999.py:20\nfiller()\nmark_1999()\n");
    assert_says(&code.references("filler").await, "1800 more files");
}

#[tokio::test]
async fn definitions_and_references_are_found_by_name() {
    let shop = "class Cart:\n    def total(self):\n        return 1\n\nclass Bill:\n    def total(self):\n        return 2\n";
    let (_repo, code) = open(&[
        ("shop.py", shop),
        ("a_test.py", "cart.total()\n"),
        ("till.go", "package till\n\nfunc (t *Till) total() int { return 3 }\n"),
        ("use.py", "# total\n\n\nsubtotal = 1\nbill.total()\n"),
    ])
    .await;
    for name in ["Bill.total", "shop::Bill::total", "Bill#total()"] {
        assert_eq!(
            code.definition(name).await,
            "shop.py:6\n    def total(self):\n        return 2\n"
        );
    }
    for name in ["(*Till).total", "till.total"] {
        assert_eq!(
            code.definition(name).await,
            "till.go:3\nfunc (t *Till) total() int { return 3 }\n"
        );
    }
    assert_eq!(code.definition("total").await.matches("return").count(), 3);
    assert_says(&code.definition("Other.total").await, "None was found in `Other`");
    assert_says(&code.definition("cart").await, "mentioned in 1 file.");
    let uses = "use.py:3\n\nsubtotal = 1\nbill.total()\na_test.py:1\ncart.total()\n";
    assert_eq!(code.references("total").await, uses);
    for name in ["", "::", "two words", &"a".repeat(999)] {
        assert_refused(&code.definition(name).await, "not a name");
    }
}

#[tokio::test]
async fn long_and_many_definitions_are_cut_with_directions() {
    let long = format!("def long():\n{}", "    step()\n".repeat(299));
    let many = "def twin():\n    pass\n".repeat(12);
    let (_repo, code) = open(&[("a.py", &long), ("b.py", &many)]).await;
    assert_says(&code.definition("long").await, "Read lines 201 to 300 of a.py");
    assert_says(&code.definition("twin").await, "2 more definitions, as at b.py:21, b.py:23.");
}

#[tokio::test]
async fn a_replacement_is_judged_in_its_file_masked_or_not() {
    let text = "key = [masked secret]\r\ndef f():\r\n    return 1";
    let (_repo, code) = open(&[("a.py", text), ("a.txt", "a\n")]).await;
    assert_eq!(code.parses("a.py", 3, "    return 2\n").await, "Some(true)");
    assert_eq!(code.parses("a.py", 3, "    return (2").await, "Some(false)");
    assert_eq!(code.parses("a.py", 1, "key = = 1").await, "Some(false)");
    assert_eq!(code.parses("a.txt", 1, "(").await, "None");
    assert_eq!(code.parses("b.py", 1, "(").await, "None");
    assert_refused(&code.parses("a.py", 4, "").await, "ends at line 3");
}
