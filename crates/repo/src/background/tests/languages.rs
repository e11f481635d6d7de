//! In each language a signature changes. Its caller is found, and a namesake's caller is not.

use conclave_core::background::{Relation, Touch};

use super::{Repository, related};

/// `home` and `caller` are a path and a text in which `@` stands for a name: `shop` for the pair that
/// the change concerns, and `bank` for an unrelated pair.
async fn check(home: (&str, &str), caller: (&str, &str), more: &[(&str, &str)]) {
    let named = |text: &str, name: &str| {
        text.replace("@@", &(name[..1].to_uppercase() + &name[1..])).replace('@', name)
    };
    let all = [home, caller].into_iter().chain(more.iter().copied());
    let files: Vec<_> = all
        .flat_map(|(path, text)| ["bank", "shop"].map(|it| (named(path, it), named(text, it))))
        .collect();
    let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    let (home, caller) = (named(home.0, "shop"), named(caller.0, "shop"));
    let change = Repository::new(&files).edit(&home, "rate", "vat");
    let file = change.first().await;

    assert_eq!(file.touched.iter().map(|it| it.touch).collect::<Vec<_>>(), [Touch::NewSignature]);
    let first = file.related.first().expect("a caller");
    assert_eq!((first.relation, &first.passage.path), (Relation::ExposedCaller, &caller));
    assert!(first.passage.text.contains("otal(7)"), "{first:?}");
    assert!(
        related(&file, Relation::ExposedCaller)
            .iter()
            .all(|it| !it.to_lowercase().contains("bank")),
        "{file:#?}"
    );
    assert_eq!(change.first().await, file);
}

#[tokio::test]
async fn rust() {
    let roots = [("src/lib.rs", "mod bank;\nmod shop;\n")];
    let home = ("src/@/cart.rs", "pub fn total(rate: u32) -> u32 {\n    1\n}\n");
    check(
        home,
        ("src/pay_@.rs", "use crate::@::cart::{self, total};\nfn pay() {\n    total(7);\n}\n"),
        &roots,
    )
    .await;
    check(home, ("src/@/pay.rs", "use super::cart;\nfn pay() {\n    cart::total(7);\n}\n"), &roots)
        .await;
    let home =
        ("src/@.rs", "pub struct Cart;\nimpl Cart {\n    pub fn total(&self, rate: u32) {}\n}\n");
    check(
        home,
        ("src/pay_@.rs", "use crate::@::Cart;\nfn pay(c: &Cart) {\n    c.total(7);\n}\n"),
        &roots,
    )
    .await;
}

#[tokio::test]
async fn python() {
    let home = ("app/@/cart.py", "def total(rate):\n    return 1\n");
    check(
        home,
        ("app/pay_@.py", "from app.@.cart import (\n    total,\n)\n\ndef pay():\n    total(7)\n"),
        &[],
    )
    .await;
    check(home, ("app/@/pay.py", "from . import cart\n\ndef pay():\n    cart.total(7)\n"), &[])
        .await;
    check(home, ("app/pay_@.py", "import app.@.cart as c\n\nc.total(7)\n"), &[]).await;
    let home = ("app/@.py", "class Cart:\n    def total(self, rate):\n        return 1\n");
    check(home, ("app/pay_@.py", "from .@ import Cart\n\ndef pay():\n    Cart().total(7)\n"), &[])
        .await;
}

#[tokio::test]
async fn javascript() {
    let home = ("src/@/cart.js", "export function total(rate) {\n  return 1;\n}\n");
    check(home, ("src/pay_@.js", "import {\n  total,\n} from './@/cart.js';\ntotal(7);\n"), &[])
        .await;
    check(home, ("src/pay_@.js", "const cart = require('./@/cart');\ncart.total(7);\n"), &[]).await;
    check(
        home,
        ("src/pay_@.js", "import { total as subtotal } from './@/cart';\nsubtotal(7);\n"),
        &[],
    )
    .await;
}

#[tokio::test]
async fn typescript() {
    let index = [("src/@/index.ts", "export * from './cart';\n")];
    let home = ("src/@/cart.ts", "export const total = (rate: number): number => 1;\n");
    check(
        home,
        ("src/ui/@.tsx", "import { total } from '~/@';\nconst a = <p>{total(7)}</p>;\n"),
        &index,
    )
    .await;
    let home = ("src/@/cart.ts", "export class Cart {\n  total(rate: number) {}\n}\n");
    check(
        home,
        (
            "src/pay_@.ts",
            "import { Cart } from './@';\nfunction pay(c: Cart) {\n  c.total(7);\n}\n",
        ),
        &index,
    )
    .await;
}

#[tokio::test]
async fn go() {
    let home = ("pkg/@/cart.go", "package @\n\nfunc Total(rate int) int {\n\treturn 1\n}\n");
    let caller =
        "package main\n\nimport \"example.com/app/pkg/@\"\n\nfunc pay() {\n\t@.Total(7)\n}\n";
    check(home, ("cmd/@.go", caller), &[]).await;
    let home =
        ("@/cart.go", "package @\n\ntype Cart struct{}\n\nfunc (c *Cart) total(rate int) {}\n");
    check(home, ("@/pay.go", "package @\n\nfunc (c *Cart) pay() {\n\tc.total(7)\n}\n"), &[]).await;
}

#[tokio::test]
async fn java() {
    let home = (
        "src/main/java/org/@/Cart.java",
        "package org.@;\npublic class Cart {\n  public int total(int rate) { return 1; }\n}\n",
    );
    let caller = "package org.pay;\nimport org.@.Cart;\nclass Pay@@ {\n  void pay(Cart c) {\n    c.total(7);\n  }\n}\n";
    check(home, ("src/main/java/org/pay/Pay@@.java", caller), &[]).await;
    let heir = "package org.@;\nclass Gift extends Cart {\n  void pay() {\n    total(7);\n  }\n}\n";
    check(home, ("src/main/java/org/@/Gift.java", heir), &[]).await;
}

#[tokio::test]
async fn c_sharp() {
    let home = (
        "src/Core/@@Cart.cs",
        "namespace App.@@;\npublic class Cart {\n  public int Total(int rate) => 1;\n}\n",
    );
    let caller = "using App.@@;\nnamespace App.Web;\nclass Pay@@ {\n  void Pay(Cart c) {\n    c.Total(7);\n  }\n}\n";
    check(home, ("src/Web/Pay@@.cs", caller), &[]).await;
}

#[tokio::test]
async fn ruby() {
    let home = ("lib/@/cart.rb", "class @@Cart\n  def total(rate)\n    1\n  end\nend\n");
    check(home, ("app/pay_@.rb", "def pay\n  c = @@Cart.new\n  c.total(7)\nend\n"), &[]).await;
    let home = ("lib/@/cart.rb", "def total(rate)\n  1\nend\n");
    check(home, ("lib/pay_@.rb", "require_relative '@/cart'\n\nputs total(7)\n"), &[]).await;
}

#[tokio::test]
async fn c() {
    let header = [("include/@.h", "int total(int rate);\n")];
    let home = ("src/@.c", "#include \"@.h\"\nint total(int rate)\n{\n    return 1;\n}\n");
    check(
        home,
        ("src/pay_@.c", "#include \"@.h\"\nvoid pay(void)\n{\n    total(7);\n}\n"),
        &header,
    )
    .await;
}

#[tokio::test]
async fn cpp() {
    let header =
        [("@/cart.h", "namespace @ {\nclass Cart {\n public:\n  int total(int rate);\n};\n}\n")];
    let home = (
        "@/cart.cc",
        "#include \"@/cart.h\"\nnamespace @ {\nint Cart::total(int rate) {\n  return 1;\n}\n}\n",
    );
    check(
        home,
        ("pay/@.cc", "#include \"@/cart.h\"\nvoid pay(@::Cart* c) {\n  c->total(7);\n}\n"),
        &header,
    )
    .await;
}

#[tokio::test]
async fn php_which_has_no_grammar() {
    let home = (
        "src/@@/Cart.php",
        "<?php\nnamespace App\\@@;\nclass Cart\n{\n    public function total($rate)\n    {\n    }\n}\n",
    );
    let caller = "<?php\nnamespace App\\Web;\nuse App\\@@\\Cart;\nfunction pay(Cart $c)\n{\n    $c->total(7);\n}\n";
    check(home, ("src/Web/Pay@@.php", caller), &[]).await;
}
