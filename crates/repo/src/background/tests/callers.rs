//! Which lines count as callers, and how they are shown.

use conclave_core::background::Relation::{Caller, ExposedCaller};

use super::{Repository, related};

#[tokio::test]
async fn a_caller_comes_with_its_heading_and_near_calls_are_joined() {
    let pay = format!(
        "from cart import total\ndef pay():\n{}    total(1)\n    total(2)\n",
        "    x()\n".repeat(20)
    );
    let change = Repository::new(&[("cart.py", "def total(a):\n    return 1\n"), ("pay.py", &pay)]);
    let file = change.edit("cart.py", "1", "2").first().await;
    let shown: Vec<_> = file
        .related
        .iter()
        .map(|it| (it.relation, it.passage.first_line, it.passage.text.as_str()))
        .collect();
    let calls = "    x()\n    x()\n    x()\n    total(1)\n    total(2)\n";
    assert_eq!(shown, [(Caller, 20, calls), (Caller, 2, "def pay():\n")]);
}

#[tokio::test]
async fn a_common_name_needs_strong_evidence_and_a_distinctive_one_little() {
    let files = [
        (
            "store.py",
            "class Store:\n    def get(self, a): pass\n    def evict_oldest(self, b): pass\n",
        ),
        ("typed.py", "from store import Store\ns = Store()\ns.get(1)\n"),
        ("dict.py", "from store import Store\noptions.get(1)\n"),
        ("duck.py", "def trim(it):\n    it.evict_oldest(1)\n    it.get(1)\n"),
        ("prose.py", "# it.evict_oldest(1)\nprint('it.evict_oldest(1)')\n"),
        ("other.js", "it.evict_oldest(1);\n"),
    ];
    for (parameter, caller) in [("a)", "typed.py"), ("b)", "duck.py")] {
        let file = Repository::new(&files).edit("store.py", parameter, "c)").first().await;
        assert_eq!(related(&file, ExposedCaller), [caller]);
    }
}

#[tokio::test]
async fn an_instance_from_a_third_file_is_followed_but_not_one_from_a_library() {
    let call = |module| format!("import {{ audit }} from '{module}';\naudit.recordSale(1);\n");
    let change = Repository::new(&[
        ("audit.ts", "export class Audit {\n  recordSale(rate) {}\n}\n"),
        ("shared.ts", "export const audit = make();\n"),
        ("ours.ts", &call("./shared")),
        ("theirs.ts", &call("auditor")),
    ]);
    let file = change.edit("audit.ts", "rate", "vat").first().await;
    assert_eq!(related(&file, ExposedCaller), ["ours.ts"]);
}

#[tokio::test]
async fn a_method_is_reached_through_an_heir() {
    let change = Repository::new(&[
        ("db/base.py", "class Service:\n    @classmethod\n    def find(cls, rate): pass\n"),
        ("db/orders.py", "from .base import Service\nclass Orders(Service):\n    pass\n"),
        ("app.py", "from db.orders import Orders\npass\n"),
    ]);
    let change = change.edit("db/base.py", "rate", "vat").edit("app.py", "pass", "Orders.find(1)");
    let files = change.background().await.files;
    assert_eq!(related(&files["db/base.py"], ExposedCaller), ["app.py"]);
    assert!(files["app.py"].related.iter().any(|it| it.name == "Service.find"));
}

#[tokio::test]
async fn a_method_is_reached_through_its_interface() {
    let java = |name| {
        format!("class {name} implements Priced {{\n  public int price() {{ return 1; }}\n}}\n")
    };
    let change = Repository::new(&[
        ("Priced.java", "interface Priced {\n  int price();\n}\n"),
        ("Cart.java", &java("Cart")),
        ("Gift.java", &java("Gift")),
        ("Any.java", "class Any { int f(Priced p) { return p.price(); } }\n"),
        ("Other.java", "class Other { int f() { return new Gift(1).price(); } }\n"),
    ]);
    assert_eq!(related(&change.edit("Cart.java", "1", "2").first().await, Caller), ["Any.java"]);

    let change = Repository::new(&[
        (
            "a/a.go",
            "package a\ntype Priced interface { NetPrice() int }\nfunc f(p Priced) { p.NetPrice() }\n",
        ),
        ("b/b.go", "package b\nfunc (c Cart) NetPrice() int { return 1 }\n"),
    ]);
    assert_eq!(related(&change.edit("b/b.go", "1", "2").first().await, Caller), ["a/a.go"]);
}

#[tokio::test]
async fn a_macro_with_a_functions_name_hides_none_of_its_callers() {
    let change = Repository::new(&[
        ("a/draw.c", "void draw_frame(int rate) {}\n"),
        ("b/names.h", "#define draw_frame draw_frame_v2\n"),
        ("b/loop.c", "void spin(void) { draw_frame(1); }\n"),
    ]);
    let file = change.edit("a/draw.c", "rate", "vat").first().await;
    assert_eq!(related(&file, ExposedCaller), ["b/loop.c"]);
}

#[tokio::test]
async fn an_import_from_a_file_of_the_same_name_is_no_caller() {
    let change = Repository::new(&[
        ("a/sums.js", "export function netPrice(rate) {}\n"),
        ("b/sums.js", "export * from 'prices';\n"),
        ("b/pay.js", "import { netPrice } from './sums';\nnetPrice(1);\n"),
    ]);
    assert_eq!(change.edit("a/sums.js", "rate", "vat").first().await.related, []);
}

#[tokio::test]
async fn what_is_private_has_no_callers_elsewhere() {
    for (home, text, other, call) in [
        (
            "a/a.c",
            "static int sum_lines(int a) { return 1; }\n",
            "a/b.c",
            "void f() { sum_lines(1); }\n",
        ),
        (
            "a/a.go",
            "package a\nfunc (t T) sumLines(a int) {}\n",
            "b/b.go",
            "package b\nfunc f() { t.sumLines(1) }\n",
        ),
        (
            "A.java",
            "class A {\n private void sumLines(int a) {}\n}\n",
            "B.java",
            "class B { void f(A a) { a.sumLines(1); } }\n",
        ),
        (
            "src/a.rs",
            "impl A {\n fn sum_lines(a: u8) {}\n}\n",
            "src/b.rs",
            "fn f(a: A) { a.sum_lines(1); }\n",
        ),
    ] {
        let (old, new) = if text.contains("int a") { ("int a", "int b") } else { ("(a", "(b") };
        let file =
            Repository::new(&[(home, text), (other, call)]).edit(home, old, new).first().await;
        assert_eq!((file.touched.len(), file.related), (1, Vec::new()), "{home}");
    }
}

#[tokio::test]
async fn a_constructor_is_called_by_its_types_name() {
    for (extension, home, makes, names) in [
        (
            "py",
            "class Cart:\n    def __init__(self, rate): pass\n",
            "from cart import Cart\nCart(1)\n",
            "from cart import Cart\nx: Cart\n",
        ),
        (
            "ts",
            "export class Cart {\n  constructor(rate) {}\n}\n",
            "import { Cart } from './cart';\nnew Cart(1);\n",
            "import { Cart } from './cart';\nlet x: Cart;\n",
        ),
        ("rb", "class Cart\n  def initialize(rate)\n  end\nend\n", "Cart.new(1)\n", "Cart.all\n"),
        (
            "rs",
            "impl Cart {\n    pub fn new(rate: u8) {}\n}\n",
            "use crate::cart::Cart;\nfn f() { Cart::new(1); }\n",
            "use crate::cart::Cart;\nfn f(c: Cart) { Vec::new(); }\n",
        ),
    ] {
        let paths = ["cart", "makes", "names"].map(|name| format!("{name}.{extension}"));
        let change = Repository::new(&[(&paths[0], home), (&paths[1], makes), (&paths[2], names)]);
        let file = change.edit(&paths[0], "rate", "vat").first().await;
        assert_eq!(related(&file, ExposedCaller), [&paths[1]]);
    }
}

#[tokio::test]
async fn an_override_is_exposed_with_what_it_overrides() {
    let change = Repository::new(&[
        ("Priced.java", "interface Priced {\n  int price(int rate);\n}\n"),
        (
            "Cart.java",
            "class Cart implements Priced {\n  public int price(int rate) { return 1; }\n}\n",
        ),
        ("Stock.java", "class Stock {\n  public int price(int rate) { return 1; }\n}\n"),
    ]);
    let file = change.edit("Priced.java", "int rate", "").first().await;
    assert_eq!(related(&file, ExposedCaller), ["Cart.java"]);
}

#[tokio::test]
async fn the_importers_of_a_file_that_is_gone_are_exposed() {
    let files = [("src/setup.ts", "console.log(1);\n"), ("src/app.ts", "import './setup';\n")];
    let gone = [
        Repository::new(&files).delete("src/setup.ts"),
        Repository::new(&files).rename("src/setup.ts", "src/boot.ts"),
    ];
    for change in gone {
        assert_eq!(related(&change.first().await, ExposedCaller), ["src/app.ts"]);
    }
    let still_found = Repository::new(&files).rename("src/setup.ts", "src/setup/index.ts");
    assert_eq!(still_found.first().await.related, []);
}

#[tokio::test]
async fn a_caller_left_behind_comes_before_one_that_was_updated() {
    let call = "from cart import total\ntotal(1)\n";
    let cart = "def total(a): pass\n\ndef twice():\n    total(1)\n";
    let change = Repository::new(&[("cart.py", cart), ("a.py", call), ("b.py", call)]);
    let file = change.edit("cart.py", "(a)", "(a, b)").edit("a.py", "(1)", "(1, 2)").first().await;
    assert_eq!(related(&file, ExposedCaller), ["b.py", "cart.py", "a.py"]);
    assert_eq!(file.kin, ["a.py"]);
}

#[tokio::test]
async fn in_a_huge_change_exposed_callers_are_still_found() {
    let mut change = Repository::new(&[
        ("z/cart.py", "def total(a):\n    pass\n"),
        ("pay.py", "from z.cart import total\ntotal(1)\n"),
    ])
    .edit("z/cart.py", "(a)", "()");
    for n in 0..3000 {
        let path = format!("a/part{n}.py");
        change.files.insert(path.clone(), Some(format!("def total_{n}():\n    return total\n")));
        change = change.edit(&path, "return", "yield");
    }
    let background = change.background().await;
    assert_eq!(background.files.len(), 3001);
    assert_eq!(related(&background.files["z/cart.py"], ExposedCaller), ["pay.py"]);
}

#[tokio::test]
async fn a_library_is_called_by_its_crates_name_or_as_lib() {
    let rust = [
        ("src/lib.rs", "pub fn calc_fee(a: u32) {}\n"),
        ("src/main.rs", "fn main() {\n    shop::calc_fee(7);\n}\n"),
    ];
    let python = [
        ("lib.py", "def calc_fee(a: int):\n    pass\n"),
        ("pay.py", "import lib\nlib.calc_fee(7)\n"),
    ];
    for files @ [(library, _), (caller, _)] in [rust, python] {
        let file = Repository::new(&files).edit(library, "a: ", "b: bool, a: ").first().await;
        assert_eq!(related(&file, ExposedCaller), [caller]);
    }
}
