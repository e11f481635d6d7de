//! The profiles whose reports are about more than findings.

use conclave_standins::default_script;

use super::*;

#[test]
fn a_story_is_reused_whole_or_not_at_all() {
    let world = World::with_cart(default_script);
    world.repo.write("src/greet.py", "def greet():\n    return 1\n");
    let review = || world.review(&["--profile", "trace"], 0);
    let (first, again) = (review(), review());
    assert_eq!(again["usage"]["calls"], 0);
    for part in ["slices", "diagram", "coverage", "totals"] {
        assert!(!first[part].is_null() && first[part] == again[part], "{part}: {again}");
    }
    world.repo.write("src/greet.py", "def greet():\n    return 2\n");
    let edited = review();
    assert_eq!((&edited["reused"], fingerprints(&edited)), (&Value::Null, fingerprints(&first)));
}

#[test]
fn a_blocker_past_the_limit_of_findings_takes_its_turn_when_another_is_fixed() {
    let world = World::new(|call| {
        let finding = |(file, line, quote): (String, u32, &str)| {
            json!({"label": "blocker", "file": file, "line_start": line, "quote": quote, "title": quote, "body": "No.",
                   "confidence": 0.9, "plainTitle": "No", "whatHappens": "No", "whyItMatters": "No", "theFix": "No"})
        };
        match call.pass.as_str() {
            "verify" => default_script(call),
            _ => Reply::findings(rows(call).into_iter().map(finding).collect()),
        }
    });
    (10..26)
        .for_each(|file| _ = world.repo.write(&format!("f{file}.py"), format!("x{file} = 1\n")));
    let first = world.review(&["--profile", "defects"], 2);
    // The second is the check's remark that the change has no contract.
    assert_eq!(column(&first["dropped"], "file"), ["f25.py", "null"]);
    std::fs::remove_file(world.repo.path().join("f10.py")).unwrap();
    let second = world.review(&["--profile", "defects"], 2);
    assert_eq!((&second["usage"]["calls"], standing(&second).len()), (&json!(0), 15));
    assert_eq!(standing(&second)[14], "new f25.py:1");
}
