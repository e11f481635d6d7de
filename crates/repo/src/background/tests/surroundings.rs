//! Definitions, imports, tests and habits.

use conclave_core::background::Relation::{Definition, Neighbour, Test};

use super::{Repository, related};
use crate::background::tree::{Module, Tree};

#[tokio::test]
async fn what_the_added_lines_use_is_shown_whole_if_short() {
    let tax = format!("def levy(a):\n    return a\n\ndef audit(a):\n{}", "    a += 1\n".repeat(50));
    let change = Repository::new(&[
        ("pay.py", "import json\nfrom tax import levy, audit\n\ndef pay():\n    pass\n"),
        ("tax.py", &tax),
        ("other.py", "def levy(b): pass\ndef dumps(b): pass\n"),
    ]);
    let file = change.edit("pay.py", "pass", "json.dumps(audit(levy(1)))").first().await;
    let shown: Vec<_> =
        file.related.iter().map(|it| (it.name.as_str(), it.passage.text.lines().count())).collect();
    assert_eq!(shown, [("audit", 13), ("levy", 2)]);
    assert_eq!(related(&file, Definition), ["tax.py"]);
    assert_eq!(file.imports, ["tax.py"]);
}

#[test]
fn imports_lead_to_paths() {
    let paths = "web/src/a/index.ts web/src/a/b.ts web/src/path.ts app/__init__.py app/db/json.py \
        pkg/store/s.go template/t.go j/src/main/java/org/x/Cart.java j/src/main/java/org/util/List.java \
        src/Shop.Core/Orders/O.cs crates/core/src/lib.rs crates/core/src/diff/mod.rs \
        crates/core/src/diff/parse.rs include/shop/tax.h lib/shop/cart.rb src/Shop/Cart.php";
    let tree = Tree::new(paths.split_whitespace(), &[]);
    for (from, import, expected) in [
        ("web/src/m.ts", "./a", "web/src/a/index.ts"),
        ("web/src/c/m.ts", "../a/b.js", "web/src/a/b.ts"),
        ("web/src/m.ts", "@/a/b", "web/src/a/b.ts"),
        ("web/src/m.ts", "path", ""),
        ("app/m.py", "app.db.json", "app/db/json.py"),
        ("app/db/m.py", "..", "app/__init__.py"),
        ("app/m.py", "json", ""),
        ("m.go", "example.com/x/pkg/store", "pkg/store"),
        ("m.go", "text/template", ""),
        ("M.java", "org.x.Cart.add", "j/src/main/java/org/x/Cart.java"),
        ("M.java", "org.x", "j/src/main/java/org/x"),
        ("M.java", "java.util.List", ""),
        ("M.cs", "Shop.Core.Orders", "src/Shop.Core/Orders"),
        ("crates/core/src/m.rs", "crate::diff::parse::Lines", "crates/core/src/diff/parse.rs"),
        ("crates/core/src/diff/parse.rs", "super::Hunk", "crates/core/src/diff/mod.rs"),
        ("crates/core/src/lib.rs", "diff", "crates/core/src/diff/mod.rs"),
        ("src/main.rs", "shop_core::diff::Hunk", "crates/core/src/diff/mod.rs"),
        ("src/main.rs", "std::diff", ""),
        ("src/m.c", "shop/tax.h", "include/shop/tax.h"),
        ("bin/m.rb", "shop/cart", "lib/shop/cart.rb"),
        ("m.php", "App\\Shop\\Cart", "src/Shop/Cart.php"),
    ] {
        let found =
            tree.resolve(from, import).map_or("", |(Module::File(it) | Module::Folder(it))| it);
        assert_eq!(found, expected, "{import} from {from}");
    }
}

#[tokio::test]
async fn tests_are_found_by_name_and_by_use() {
    let change = Repository::new(&[
        ("shop/cart.py", "def total():\n    return 1\n"),
        ("bank/cart.py", ""),
        ("shop/pay.py", "from shop import cart\n"),
        ("tests/shop/test_cart.py", "def test_it():\n    pass\n"),
        ("tests/bank/test_cart.py", ""),
        ("tests/test_sums.py", "from shop.cart import total\ndef test_it():\n    assert total()\n"),
    ]);
    let change = change.edit("shop/cart.py", "1", "2").edit("tests/shop/test_cart.py", "pass", "1");
    let files = change
        .edit("shop/pay.py", "\n", "\ncart.total()\n")
        .create("README.md", "a\n")
        .background()
        .await
        .files;
    let cart = &files["shop/cart.py"];
    assert_eq!(cart.tests.as_deref().unwrap(), ["tests/shop/test_cart.py", "tests/test_sums.py"]);
    assert_eq!(related(cart, Test), ["tests/test_sums.py"]);
    assert_eq!(cart.imported_by, ["shop/pay.py", "tests/test_sums.py"]);
    assert_eq!(cart.kin, ["tests/shop/test_cart.py", "shop/pay.py"]);
    assert_eq!(files["tests/shop/test_cart.py"].kin, ["shop/cart.py"]);
    let tests =
        ["shop/pay.py", "tests/shop/test_cart.py", "README.md"].map(|it| files[it].tests.clone());
    assert_eq!(tests, [Some(Vec::new()), None, None]);
}

#[tokio::test]
async fn inline_tests_are_a_files_own_and_a_header_is_its_sources_first_kin() {
    let files = Repository::new(&[("README.md", "")])
        .create("src/a.rs", "fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn b() {}\n}\n")
        .create("src/cart.c", "#include \"all.h\"\nvoid f() { levy_tax(); }\n")
        .create("src/all.h", "void levy_tax();\n")
        .create("include/cart.h", "void f();\n");
    let files = files.background().await.files;
    assert_eq!(files["src/a.rs"].tests.as_deref().unwrap(), ["src/a.rs"]);
    assert_eq!(files["src/cart.c"].kin, ["include/cart.h", "src/all.h"]);
}

#[tokio::test]
async fn habits_are_counted_and_stated_only_for_a_clear_majority() {
    let text = |comment| {
        format!("import os\n\ndef do_it():\n\t{comment}\n\ndef do_more():\n\t{comment}\n")
    };
    let change = Repository::new(&[
        ("app/tax_view.py", &text("'''Doc.'''")),
        ("app/tax_model.py", &text("pass")),
        ("app/cart_form.py", &text("pass")),
        ("app/other.js", "function doIt() {\n  a();\n}\n"),
    ]);
    let background = change.create("app/order_view.py", "def doIt():\n  pass\n").background().await;
    let line = "Python files in \"app\": 6 of 6 function names of several words are snake_case; \
        3 of 3 file names of several words are snake_case; 3 of 3 files indent with tabs.";
    assert_eq!(background.habits, [line]);
    let file = &background.files["app/order_view.py"];
    assert_eq!(related(file, Neighbour), ["app/tax_view.py"]);
    assert_eq!(file.related[0].passage.text, "import os\n\ndef do_it():\n\t'''Doc.'''\n");
}
