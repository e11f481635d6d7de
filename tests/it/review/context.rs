//! What the repository adds to a prompt.

use conclave_standins::Reply;
use serde_json::json;

use crate::support::*;

/// A file that defines `apply_discount` with `PARAMS`, the parameters before and after, and a file that calls it.
type Language = (&'static str, &'static str, [&'static str; 2], &'static str, &'static str);

const LANGUAGES: [Language; 11] = [
    (
        "src/price.rs",
        "pub fn apply_discount(PARAMS) -> u32 {\n    price\n}\n",
        ["price: u32", "price: u32, rate: u32"],
        "src/till.rs",
        "use crate::price::apply_discount;\n\nfn pay() -> u32 {\n    apply_discount(4711)\n}\n",
    ),
    (
        "shop/price.py",
        "def apply_discount(PARAMS):\n    return price\n",
        ["price", "price, rate"],
        "shop/till.py",
        "from shop.price import apply_discount\n\ndef pay():\n    return apply_discount(4711)\n",
    ),
    (
        "web/price.js",
        "export function apply_discount(PARAMS) {\n  return price;\n}\n",
        ["price", "price, rate"],
        "web/till.js",
        "import { apply_discount } from './price.js';\n\nexport const pay = () =>\n  apply_discount(4711);\n",
    ),
    (
        "app/price.ts",
        "export const apply_discount = (PARAMS): number => {\n  return price;\n};\n",
        ["price: number", "price: number, rate: number"],
        "app/till.tsx",
        "import { apply_discount } from './price';\n\nexport function Pay() {\n  return <b>{apply_discount(4711)}</b>;\n}\n",
    ),
    (
        "shop/price.go",
        "package shop\n\nfunc apply_discount(PARAMS) int {\n\treturn price\n}\n",
        ["price int", "price, rate int"],
        "shop/till.go",
        "package shop\n\nfunc Pay() int {\n\treturn apply_discount(4711)\n}\n",
    ),
    (
        "shop/Price.java",
        "package shop;\n\npublic class Price {\n  public static int apply_discount(PARAMS) {\n    return price;\n  }\n}\n",
        ["int price", "int price, int rate"],
        "till/Till.java",
        "package till;\nimport shop.Price;\nclass Till { int pay() {\n  return Price.apply_discount(4711);\n} }\n",
    ),
    (
        "Shop/Price.cs",
        "namespace Shop;\n\npublic class Price {\n  public static int apply_discount(PARAMS) {\n    return price;\n  }\n}\n",
        ["int price", "int price, int rate"],
        "Till/Till.cs",
        "using Shop;\n\nclass Till {\n  int Pay() => Price.apply_discount(4711);\n}\n",
    ),
    (
        "lib/price.rb",
        "module Price\n  def self.apply_discount(PARAMS)\n    price\n  end\nend\n",
        ["price", "price, rate"],
        "lib/till.rb",
        "require_relative 'price'\n\ndef pay\n  Price.apply_discount(4711)\nend\n",
    ),
    (
        "src/price.c",
        "int apply_discount(PARAMS) {\n    return price;\n}\n",
        ["int price", "int price, int rate"],
        "cli/till.c",
        "#include \"price.h\"\n\nint pay(void) {\n    return apply_discount(4711);\n}\n",
    ),
    (
        "src/price.cpp",
        "#include \"price.hpp\"\n\nint Price::apply_discount(PARAMS) const {\n    return price;\n}\n",
        ["int price", "int price, int rate"],
        "cli/till.cpp",
        "#include \"price.hpp\"\n\nint pay(const Price& price) {\n    return price.apply_discount(4711);\n}\n",
    ),
    (
        "src/price.php",
        "<?php\nfunction apply_discount(PARAMS) {\n    return $price;\n}\n",
        ["$price", "$price, $rate"],
        "web/till.php",
        "<?php\nrequire 'price.php';\n\necho apply_discount(4711);\n",
    ),
];

/// With the new signature as uncommitted work.
pub(crate) fn change_signature(world: &World, language: usize) {
    let (path, code, [before, after], caller, call) = LANGUAGES[language];
    world.repo.write(path, code.replace("PARAMS", before)).write(caller, call).commit("Sell");
    world.repo.write(path, code.replace("PARAMS", after));
}

pub(crate) const PYTHON: usize = 1;

#[test]
fn in_each_language_the_untouched_caller_of_a_new_signature_reaches_the_prompt() {
    for (language, (.., caller, call)) in LANGUAGES.into_iter().enumerate() {
        let world = World::new(|_| Reply::clean());
        change_signature(&world, language);
        world.review(&[], 0);
        let line = format!(" 4|{}", call.lines().nth(3).unwrap());
        let header = format!("=== \"{caller}\" (mentions \"");
        for call in world.model.calls() {
            let wanted = [header.as_str(), &line, "new signature: "];
            assert!(wanted.iter().all(|text| call.prompt.contains(text)), "{}", call.prompt);
        }
    }
}

#[test]
fn every_kind_of_target_brings_the_caller_with_the_cache_or_without() {
    let world = World::new(|_| Reply::clean());
    change_signature(&world, PYTHON);
    let prompts =
        |args: &[&str]| world.run(&[&["review", "--dry-run"], args].concat()).exited(0).stdout;
    let cold = prompts(&[]);
    assert!(
        cold.contains("apply_discount(4711)") && cold.contains("imported by: \"shop/till.py\"")
    );
    assert_eq!([prompts(&[]), prompts(&["--no-cache"])], [cold.clone(), cold]);

    let patch = world.path("change.diff");
    std::fs::write(&patch, world.repo.git(&["diff"]) + "\n").unwrap();
    assert!(prompts(&["--diff", patch.to_str().unwrap()]).contains("apply_discount(4711)"));
    world.repo.git(&["add", "--all"]);
    assert!(prompts(&["--staged"]).contains("apply_discount(4711)"));
    world.repo.commit("Take a rate");
    world.repo.write("shop/till.py", "# mended since\n").commit("Mend the till");
    assert!(prompts(&["HEAD~"]).contains("apply_discount(4711)"));
}

#[test]
fn a_finding_can_stand_on_the_caller() {
    let stale = json!({"label": "critical", "file": "shop/till.py", "line_start": 1, "quote": "return apply_discount(4711)",
        "title": "Pass the rate", "body": "This call now raises TypeError.", "confidence": 1});
    let world = World::new(only("correctness", Reply::findings(vec![stale])));
    change_signature(&world, PYTHON);
    let finding = &world.review(&[], 2)["findings"][0];
    let place = (&finding["file"], &finding["line_start"], &finding["inline"]);
    assert_eq!(place, (&json!("shop/till.py"), &json!(4), &json!(false)));
}

#[test]
fn a_caller_that_is_ignored_stays_out_and_one_with_a_secret_is_masked() {
    let world = World::new(|_| Reply::clean());
    let call = |argument: &str| {
        format!("from shop.price import apply_discount\napply_discount({argument:?})\n")
    };
    world
        .repo
        .write(".conclave.yml", "ignore: [private/**]")
        .write("private/deal.py", call("merger"));
    world.repo.write("shop/deploy.py", call(&github_token()));
    change_signature(&world, PYTHON);
    world.review(&[], 0);
    let sent = world.sent() + stored_text(&world.path("home/conclave.db")).as_str();
    assert!(sent.contains("[masked secret]") && sent.contains("shop/deploy.py"));
    for private in ["merger", "deal.py", &github_token()] {
        assert!(!sent.contains(private), "{private}");
    }
}

#[test]
fn a_file_that_does_not_parse_is_minified_or_is_not_utf8_is_read_as_text() {
    let world = World::new(|_| Reply::clean());
    let import = "from shop.price import apply_discount\n";
    world.repo.write("shop/broken.py", format!("{import}def ((( :\n]]] apply_discount(1001)\n"));
    world
        .repo
        .write("shop/latin.py", [import.as_bytes(), b"# caf\xe9\napply_discount(1002)\n"].concat());
    world.repo.write(
        "shop/packed.py",
        format!("{import}apply_discount(1003);{}\n", "a=1;".repeat(100_000)),
    );
    change_signature(&world, PYTHON);
    assert_eq!(world.review(&[], 0)["warnings"], json!([]));
    let prompt = &world.model.calls()[0].prompt;
    assert!(["(1001)", "(1002)", "(4711)"].iter().all(|call| prompt.contains(call)), "{prompt}");
    assert!(prompt.len() < 20_000);
}

#[test]
fn a_fix_is_one_click_only_if_the_file_still_parses() {
    for (suggestion, offered) in [
        ("    for index in range(len(items)):", true),
        ("    for index in range(len(items))", false),
        ("    for index in range(len(items):", false),
        ("for index in range(len(items)):", false),
        ("    amount = 0\n    for index in range(len(items)):", false),
    ] {
        let mut finding = off_by_one("minor");
        finding["quote"] = CART.lines().nth(2).into();
        finding["suggestion"] = suggestion.into();
        let world = World::with_cart(only("correctness", Reply::findings(vec![finding])));
        let finding = &world.review(&[], 0)["findings"][0];
        let in_body = finding["body"].as_str().unwrap().contains("range(len(items)");
        assert_eq!(
            (finding["suggestion"] == suggestion, in_body),
            (offered, !offered),
            "{suggestion}"
        );
    }
}
