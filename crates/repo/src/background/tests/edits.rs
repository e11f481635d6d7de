//! What a change is said to do to a file's definitions.

use conclave_core::background::{FileBackground, Relation, Touch};

use super::{Repository, related};

const CART: &str = "class Cart:\n    # Sums it.\n    def total(self, rate):\n        a = 1\n        return a\n\n    def clear(self):\n        pass\n";

fn touched(file: &FileBackground) -> Vec<(&str, Touch)> {
    file.touched.iter().map(|it| (it.name.as_str(), it.touch)).collect()
}

async fn cart_with(old: &str, new: &str) -> FileBackground {
    Repository::new(&[("cart.py", CART)]).edit("cart.py", old, new).first().await
}

#[tokio::test]
async fn an_edit_belongs_to_the_innermost_definition() {
    for new in ["        a = 2\n", ""] {
        let file = cart_with("        a = 1\n", new).await;
        assert_eq!(touched(&file), [("Cart.total", Touch::Edited)]);
        assert_eq!(file.touched[0].signature, "def total(self, rate)");
        assert_eq!(file.enclosing, [1..=1, 2..=4 + u32::from(!new.is_empty())]);
    }
}

#[tokio::test]
async fn a_comment_or_a_wrapped_line_changes_no_signature() {
    assert_eq!(touched(&cart_with("Sums it", "Adds it").await), []);
    let wrapped = cart_with("(self, rate)", "(\n        self,\n        rate,\n    )").await;
    assert_eq!(touched(&wrapped), [("Cart.total", Touch::Edited)]);
}

#[tokio::test]
async fn a_new_base_or_a_regrouped_variable_exposes_no_mere_mention() {
    let change =
        Repository::new(&[("cart.py", CART), ("pay.py", "from cart import Cart\nx: Cart\n")]);
    let file = change.edit("cart.py", "Cart:", "Cart(Base):").first().await;
    assert_eq!((touched(&file), &file.related), (vec![("Cart", Touch::NewSignature)], &Vec::new()));

    let change = Repository::new(&[("a.go", "package a\nvar limit = 1\n")]);
    let file = change.edit("a.go", "var limit = 1", "var (\n\tlimit = 1\n)").first().await;
    assert_eq!(touched(&file), [("limit", Touch::Edited)]);
}

#[tokio::test]
async fn a_rename_is_a_removal_and_an_addition() {
    let file = cart_with("def total", "def sum").await;
    assert_eq!(touched(&file), [("Cart.total", Touch::Removed), ("Cart.sum", Touch::Added)]);
}

#[tokio::test]
async fn overloads_are_told_apart_and_so_are_their_callers() {
    let user =
        |call| format!("class User {{\n  void go(Cart c) {{\n    c.add({call});\n  }}\n}}\n");
    let file = Repository::new(&[
        ("Cart.java", "class Cart {\n  void add(int a) {}\n  void add(int a, Map<A, B> b) {}\n}\n"),
        ("One.java", &user("f(1, \",\")")),
        ("Two.java", &user("1, b")),
    ]);
    let file = file.edit("Cart.java", "add(int a)", "add(long a)").first().await;
    assert_eq!(touched(&file), [("Cart.add", Touch::NewSignature)]);
    assert_eq!(related(&file, Relation::ExposedCaller), ["One.java"]);
}

#[tokio::test]
async fn what_moves_is_not_removed_but_an_import_from_its_old_home_is_exposed() {
    let total = "def total(rate):\n    return 1\n";
    let file = Repository::new(&[
        ("cart.py", &format!("LIMIT = 1\n{total}")),
        ("stale.py", "from cart import total\ntotal(1)\n"),
        ("fresh.py", "from sums import total\ntotal(1)\n"),
    ]);
    let file = file.edit("cart.py", total, "").create("sums.py", total).first().await;
    assert_eq!(touched(&file), []);
    assert_eq!(related(&file, Relation::ExposedCaller), ["stale.py"]);
    assert_eq!(file.kin, ["sums.py"]);
}

#[tokio::test]
async fn a_move_within_a_package_exposes_nobody() {
    let total = "func Total() {}\n";
    let file = Repository::new(&[
        ("shop/cart.go", &format!("package shop\n{total}")),
        ("shop/pay.go", "package shop\nfunc pay() { Total() }\n"),
    ]);
    let file = file
        .edit("shop/cart.go", total, "")
        .create("shop/sums.go", &format!("package shop\n{total}"));
    assert_eq!(file.first().await.related, []);
}

#[tokio::test]
async fn a_file_that_is_not_at_hand_is_read_from_its_hunks() {
    let mut change = Repository::new(&[("cart.py", "X = 1\n\ndef total(rate): pass\n")])
        .edit("cart.py", "rate", "vat")
        .create("pay.py", "from cart import total\ntotal(1)\n");
    change.files.clear();
    let file = change.first().await;
    assert_eq!(touched(&file), [("total", Touch::NewSignature)]);
    assert_eq!((file.kin, file.tests), (vec!["pay.py".to_owned()], None));

    let hunk = &mut change.diffs[0].hunks[0];
    (hunk.old_start, hunk.new_start) = (u32::MAX, u32::MAX);
    assert_eq!(change.first().await.touched, []);
}

#[tokio::test]
async fn scrambled_code_does_no_harm() {
    let pieces = [
        "import ",
        "from ",
        "use ",
        "class ",
        "def ",
        "fn ",
        "é",
        "a",
        "B",
        ".",
        "::",
        "(",
        ")",
        "{",
        "}",
        "\n",
        "\n  ",
        "'",
        "\"",
        "<",
        ">",
        " ",
        ";",
        "#include ",
        "/",
        "->",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for extension in ["py", "rs", "ts", "go", "java", "cs", "rb", "c", "cc", "php"].repeat(4) {
        let mut text =
            || (0..150).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>() + "\n";
        let [a, b] = ["a", "B"].map(|name| format!("{name}.{extension}"));
        let old = text();
        let change = Repository::new(&[(&a, &old), (&b, &text())]).edit(&a, &old, &text());
        let background = change.background().await;
        assert_eq!(background.files.keys().collect::<Vec<_>>(), [&a]);
        assert_eq!(change.background().await, background);
    }
}

#[tokio::test]
async fn an_edit_that_reaches_out_of_a_body_is_not_taken_for_one_inside() {
    let swallowed =
        cart_with("        return a\n\n    def clear(self):\n", "        a += 1\n").await;
    assert!(touched(&swallowed).contains(&("Cart.clear", Touch::Removed)));
    let wrapped = "def total(\n    items,\n    rate,\n):\n    return 1\n";
    let file =
        Repository::new(&[("cart.py", wrapped)]).edit("cart.py", "rate", "tax").first().await;
    assert_eq!(touched(&file), [("total", Touch::NewSignature)]);
}
