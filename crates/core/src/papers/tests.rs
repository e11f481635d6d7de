use super::*;
use crate::change::About;

fn mentions(title: &str, description: &str, branch: &str) -> Mentions {
    let (title, description) = (title.into(), description.into());
    Mentions::of(&About {
        title,
        description,
        head_branch: Some(branch.into()),
        ..About::default()
    })
}

#[test]
fn the_contract_is_the_first_one_named_whose_file_exists() {
    let files = ["PAY-14", "PAY-142", "PAY-142-2", "checkout", "README"]
        .map(|id| format!("{CONTRACTS}/{id}.md"));
    for (title, description, branch, id) in [
        ("[PAY-142] Refunds", "After PAY-14", "", Some("PAY-142")),
        ("OPS-7: UTF-8 names", "For PAY-14.", "", Some("PAY-14")),
        ("Refunds", "", "feature/pay-142-x", Some("PAY-142")),
        ("Refunds", "", "pay_142_x", Some("PAY-142")),
        ("PAY-142-2", "", "", Some("PAY-142-2")),
        ("PAY-14", "- **Contract:** `checkout`", "", Some("checkout")),
        ("", "Contract: .manifest/contracts/checkout.md", "", Some("checkout")),
        ("PAY-1420, REPAY-14", "See the README on checkout", "", None),
        ("", "Contract: ../../README", "", None),
    ] {
        let mentions = mentions(title, description, branch);
        let found = files.iter().filter_map(|path| mentions.rank(path)).min();
        assert_eq!(found.map(|(_, id)| id), id, "{title} {description} {branch}");
    }
    assert_eq!(mentions("PAY-142", "", "").rank("docs/PAY-142.md"), None);
}

#[test]
fn an_id_with_no_file_is_told_by_its_look() {
    for (title, description, branch, id) in [
        ("Use SHA-256 for step-2 of SC-2026-001", "", "", Some("SC-2026-001")),
        ("", "", "feature/pay-142-x", Some("PAY-142")),
        ("", "Contract: ../../etc/passwd", "fix-12", None),
    ] {
        assert_eq!(mentions(title, description, branch).guess().as_deref(), id);
    }
}

#[test]
fn front_matter_is_read_as_people_write_it() {
    let text = "\u{feff}---\r\ntitle: Fix: refunds\r\nslackChannel: #payments # ours\r\n\
                slack_thread_ts: 1712345678.000100\r\n---\r\nslaDeadline: soon";
    let (contract, mistake) = Contract::read("A-1", text);
    assert_eq!(contract.slack_channel.as_deref(), Some("#payments"));
    assert_eq!(contract.slack_thread.as_deref(), Some("1712345678.000100"));
    assert_eq!((contract.deadline, mistake), (None, None));
}

#[test]
fn a_deadline_is_a_date_or_a_time_with_or_without_a_zone() {
    let read = |written: &str| Contract::read("A-1", &format!("---\nslaDeadline: {written}\n---"));
    for (written, seconds) in [
        ("1970-01-02", 2 * 86_400 - 1),
        ("1970/1/2", 2 * 86_400 - 1),
        ("'1970-01-01T09:00:00Z'", 9 * 3_600),
        ("1970-01-01T09:00:00.000Z # agreed", 9 * 3_600),
        ("1970-01-01 9:00", 9 * 3_600),
        ("1970-01-01 09:00 UTC", 9 * 3_600),
        ("\"1970-01-01T09:00+02:00\"", 7 * 3_600),
        ("1970-01-01 09:00:00 -0500", 14 * 3_600),
        ("\n  1970-01-01T09:00", 9 * 3_600),
    ] {
        assert_eq!(read(written).0.deadline, Some(Time(seconds * 1_000)), "{written}");
    }
    for written in ["01/02/2026", "Friday", "2026-02-30", "2026-01-02 5:00 pm"] {
        let (contract, mistake) = read(written);
        assert!(contract.deadline.is_none() && mistake.unwrap().contains(written));
    }
}

#[test]
fn a_stack_is_declared_in_any_natural_shape() {
    for text in [
        "shop: {stack: [Python, Django]}\nweb: {stack: React}",
        "repos:\n  other/shop: {stack: Go}\n  Acme/Shop:\n    stack: Python, Django",
        "- {name: web, stack: React}\n- {name: shop, stack: [Python, Django]}",
        "repos:\n  - name: api\n    url: git@git.test:acme/shop.git\n    stack: [Python, Django]",
        "repos:\n  - shop: {stack: [Python, Django]}",
        "shop: [Python, Django]",
        "```yaml\nshop:\n\tstack:\u{a0}[Python, Django]\n```",
        "stack: [Python, Django]",
    ] {
        assert_eq!(declared_stack(text, "acme/shop").unwrap(), ["Python", "Django"], "{text}");
    }
    assert_eq!(declared_stack("workshop: {stack: Go}", "acme/shop").unwrap(), [""; 0]);
    assert_eq!(declared_stack("acme/shop: Go\nweb: React", "shop").unwrap(), ["Go"]);
    assert_eq!(declared_stack("shop: {stack: Go}", "my-clone").unwrap(), ["Go"]);
    assert!(declared_stack("repos: [", "shop").is_err());
}

#[test]
fn a_stack_is_inferred_from_files_and_their_manifests() {
    let manifests = [("requirements.txt", "# not flask\nDjango==5.0\nreact==1")];
    let stack = inferred_stack(&["a.sql", "b.py", "c.py", "README.md"], &manifests);
    assert_eq!(stack, ["Python", "SQL", "Django"]);
}

#[test]
fn a_paper_is_named_in_plain_text_or_markdown() {
    for text in [
        "Why\r\nspec: docs/a.md.",
        "- **Spec:** `docs/a.md` (new)",
        "**Spec**: [the spec](docs/a.md)",
        "Spec: [docs/a.md](https://git.test/a)",
        "<!--\nSpec: PATH\n-->\nSpec: n/a\nSpec: docs/a.md",
    ] {
        assert_eq!(labelled(text, "spec"), Some("docs/a.md"), "{text}");
    }
    assert_eq!(labelled("Test plan: run it", "plan"), None);
    assert_eq!(plain_path(".\\docs//x/../a.md"), "docs/a.md");
}
