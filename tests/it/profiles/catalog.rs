//! The bug-pattern catalog, from the file to the prompt and the counts.

use conclave_core::catalog::FILE;
use conclave_standins::Reply;

use crate::service::server::Server;
use crate::support::*;

#[test]
fn a_cited_pattern_caps_its_finding_and_is_counted() {
    let mut finding = off_by_one("blocker");
    finding["bug_pattern"] = "BP-006".into();
    let world = World::new(only("correctness", Reply::findings(vec![finding])));
    let propose = ["patterns", "propose", "--title", "Skipped item", "--found-by", "Ann"];
    let proposed = world.command(&propose).run_with_input(b"A loop starts at one.").exited(0);
    assert_eq!(proposed.stdout, "BP-006\n");
    world.repo.commit("Propose a pattern");
    world.repo.write("src/cart.py", CART);

    let report = world.review(&[], 0);
    assert!(world.sent().contains("> A loop starts at one."));
    assert_eq!(column(&report["findings"], "label"), ["major"]);
    let list = world.run(&["patterns", "list", "--format", "json"]).report(0);
    assert_eq!(column(&list, "hits"), ["0", "0", "0", "0", "0", "1"]);
    let stale = world.run(&["patterns", "stale", "--format", "json"]).report(0);
    assert_eq!(column(&stale, "reviews"), ["1"; 5]);
    assert_eq!(stale[0]["verdict"], "too few reviews to tell (under 20)");
}

#[test]
fn the_operators_catalog_is_masked_and_must_be_readable() {
    let world = World::with_cart(|_| Reply::clean());
    let path = world.path("ours.md");
    let review =
        || world.command(&["review", "--format", "json"]).env("CONCLAVE_BUG_PATTERNS", &path).run();
    review().refused(&["CONCLAVE_BUG_PATTERNS", "ours.md"]);

    std::fs::write(&path, format!("## BP-900: Leak\nAs in {}\n## BP-901", github_token())).unwrap();
    let warnings = review().report(0)["warnings"].to_string();
    assert!(warnings.contains("the operator's ours.md:3: BP-901"), "{warnings}");
    assert!(world.sent().contains("BP-900: Leak") && !world.sent().contains(&github_token()));
}

#[test]
fn a_catalog_that_cannot_be_read_is_warned_of_and_an_empty_one_is_not() {
    let world = World::new(|_| Reply::clean());
    let server = Server::with(&world, &[]);
    for (nth, (bytes, cause)) in [
        (vec![b'x'; (1 << 20) + 1], Some("larger than the limit of 1 MiB")),
        (b"%PDF-1.7\0\0\x01".to_vec(), Some("not text")),
        (Vec::new(), None),
    ]
    .into_iter()
    .enumerate()
    {
        world.repo.write(FILE, bytes).commit("Keep a catalog");
        world.repo.write("src/cart.py", format!("size = {nth}\n"));
        let uncommitted = world.review(&[], 0);
        world.repo.commit("Set the size");
        let submitted = server.json(&["submit", "--wait", "HEAD~..HEAD"], 0);
        for report in [uncommitted, world.review(&["HEAD~..HEAD"], 0), submitted] {
            let warnings = report["warnings"].to_string();
            match cause {
                Some(it) => assert!(warnings.contains(FILE) && warnings.contains(it), "{warnings}"),
                None => assert_eq!(warnings, "[]"),
            }
        }
    }
}

#[test]
fn the_built_in_patterns_give_way_to_a_crowded_context_without_a_warning() {
    let world = World::with_cart(|_| Reply::clean());
    let long = "Prices are in cents.\n".repeat(1_000);
    for name in ["AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md", "REVIEW.md"] {
        world.repo.write(name, format!("# {name}\n{long}"));
    }
    world.repo.commit("Set the rules");
    world.repo.write("src/cart.py", "size = 1\n");
    let mut review = world.command(&["review", "--format=json", "--description", &long]);
    let warnings = review.env("CONCLAVE_CONTEXT_TOKENS", "8192").run().report(0)["warnings"].take();
    let warnings = warnings.to_string();
    assert!(warnings.contains("AGENTS.md") && !warnings.contains("patterns"), "{warnings}");
}

#[test]
fn a_proposal_keeps_the_files_encoding_and_stays_in_the_repository() {
    let world = World::new(|_| Reply::clean());
    let propose = |shape| world.run(&["patterns", "propose", "--title", "Año", "--shape", shape]);
    let path = world.repo.path().join(FILE);
    propose(" ").refused(&["shape"]);
    assert!(!path.exists());

    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let before = "\u{feff}## BP-007: A\r\nB.\r\n";
    world.repo.write(FILE, utf16(before));
    propose("C.").exited(0);
    let after = format!("{before}\r\n## BP-008: Año\r\n\r\n- Status: proposed\r\n\r\nC.\r\n");
    assert_eq!(std::fs::read(&path).unwrap(), utf16(&after));

    std::fs::rename(&path, world.path("outside.md")).unwrap();
    std::os::unix::fs::symlink(world.path("outside.md"), &path).unwrap();
    propose("D.").refused(&["is a link"]);
}
