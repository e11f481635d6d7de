//! The console in a real Chromium, on a service that reviews pull requests.

mod chromium;

use conclave_standins::{Call, Gate, GithubStandin, Reply, default_script};
use serde_json::json;
use thirtyfour::Key;

use self::chromium::Browser;
use crate::service::server::Server;
use crate::support::process::eventually;
use crate::support::{CART, World, off_by_one};

const REPO: &str = "acme/shop";
const SECRET: &str = "a secret of the test's";
const TITLE: &str = "Add up the cart, and apply coupons";
const EDITED: &str = "Count the first item too";
const HOSTILE: &str = "</title></textarea>\"'><img src=x onerror=document.title='ran'><script>document.title='ran'</script>";
const COUPONS: &str = "\
from cart import total


def discounted(items, coupon):
    amount = total(items)
    if coupon is None:
        return amount
    return amount - amount * coupon.percent // 100
";

/// A service that holds every review for a person.
struct Scene<'a> {
    browser: Browser,
    server: Server<'a>,
    github: GithubStandin,
}

impl<'a> Scene<'a> {
    fn start(world: &'a World) -> Self {
        let github = GithubStandin::start();
        github.repository(REPO, 1).write(".conclave.yml", "autonomous: false\n").commit("Set up");
        let (url, app) = (github.api_url(), github.app_id().to_string());
        let settings = [
            ("CONCLAVE_MODE", "enforce"),
            ("CONCLAVE_PRICE", "3,15"),
            ("CONCLAVE_GITHUB_URL", &url),
            ("CONCLAVE_GITHUB_APP_ID", &app),
            ("CONCLAVE_GITHUB_APP_KEY", github.app_key()),
            ("CONCLAVE_GITHUB_WRITE_GAP", "1ms"),
            ("CONCLAVE_PUSH_SETTLE", "1ms"),
            ("CONCLAVE_WEBHOOK_SECRET", SECRET),
        ];
        let server = Server::with(world, &settings);
        Self { browser: Browser::start(server.process.url("")), server, github }
    }

    /// Returns the pull request's number.
    fn open(&self, title: &str, files: &[(&str, &str)]) -> u64 {
        let number = self.github.open_pull_request(REPO, |git| {
            files.iter().for_each(|(path, text)| _ = git.write(path, *text));
        });
        self.github.edit(REPO, number, |pull| pull.title = title.into());
        let webhook = self.github.webhook("pull_request", "opened", REPO, number);
        assert_eq!(webhook.send(&self.server.process.url("/webhooks/github"), SECRET), 202);
        number
    }

    fn open_cart(&self) -> u64 {
        self.open(TITLE, &[("src/cart.py", CART), ("src/coupons.py", COUPONS)])
    }

    /// Leaves the browser on that list, once it has that many reviews.
    fn wait_for_list(&self, query: &str, reviews: usize) {
        eventually("the reviews are listed", || {
            self.browser.open(&format!("/?{query}"));
            self.browser.value("document.querySelectorAll('a.title').length") == reviews
        });
    }

    #[track_caller]
    fn assert_posted_once_as_edited(&self, number: u64) {
        // The page does not reload under someone who is using it.
        self.browser.shows("#state", "Done");
        let [review] = self.github.reviews(REPO, number).try_into().unwrap();
        assert_eq!((&*review.state, review.comments.len()), ("CHANGES_REQUESTED", 2));
        let comment = review.comments.iter().find(|it| it.path == "src/cart.py").unwrap();
        assert!(comment.body.contains(EDITED), "{review:#?}");
        assert!(!format!("{review:?}").contains("Start the loop"), "{review:#?}");
        assert_eq!(self.github.violations(), [""; 0]);
    }
}

fn script(call: &Call) -> Reply {
    let finding = |file: &str, line: u32, quote: &str, title: &str, body: &str| {
        Reply::findings(vec![json!({
            "label": "minor", "file": file, "line_start": line, "confidence": 0.9,
            "quote": quote, "title": title, "body": body,
        })])
    };
    let has = |code| call.prompt.contains(code);
    match call.pass.as_str() {
        "verify" => default_script(call),
        "correctness" if has("range(1, len(items))") => {
            Reply::findings(vec![off_by_one("blocker")])
        }
        "security" if has("coupon.percent") => finding(
            "src/coupons.py",
            8,
            "return amount - amount * coupon.percent // 100",
            "Refuse a coupon of more than 100 percent",
            "Nothing bounds `coupon.percent`, so a mistyped coupon makes the total negative and pays the buyer.",
        ),
        "correctness" if has("onerror") => {
            let body =
                format!("{HOSTILE}\n\n[link](javascript:document.title='ran') ![image](/x.png)");
            finding("<img src=x>.html", 1, HOSTILE, HOSTILE, &body)
        }
        "security" if has("def refund") => Reply::status(400, "the request was refused"),
        _ => Reply::clean(),
    }
}

#[test]
fn a_held_review_is_watched_edited_and_posted_and_every_page_is_safe_and_fits() {
    let (first, rest) = (Gate::new(), Gate::new());
    let gates = (first.clone(), rest.clone());
    let world = World::new(move |call| match call.pass.as_str() {
        "verify" => script(call).held_by(&gates.1),
        _ => script(call).held_by(&gates.0),
    });
    let scene = Scene::start(&world);
    let browser = &scene.browser;
    browser.open("/");
    browser.inspect("sign-in");
    browser.fill("#token", &scene.server.token("maintainer", "gate", "acme/*"));
    browser.click("button", "Sign in");
    browser.shows("main", "No reviews yet");
    browser.inspect("list-empty");

    let number = scene.open_cart();
    scene.wait_for_list("state=running", 1);
    browser.click("a.title", TITLE);
    browser.shows("#timeline", "0 of");
    browser.value("window.isFirstLoad = true");
    first.open();
    browser.shows("#timeline", "verify");
    assert_eq!(browser.value("window.isFirstLoad"), true);
    browser.inspect("review-running");
    rest.open();
    browser.shows("#gate", "Post review");
    browser.shows("main", "if coupon is None:");
    browser.inspect("gate");

    browser.click("#finding-logic-001 a", "Edit");
    browser.shows("button", "Save finding");
    browser.inspect("edit");
    browser.fill("input[name=title]", EDITED);
    browser.click("button", "Save finding");
    browser.shows("#finding-logic-001", EDITED);
    assert_eq!(scene.github.reviews(REPO, number), []);
    browser.click("#gate button", "Post review");
    scene.assert_posted_once_as_edited(number);
    scene.wait_for_list("state=done", 1);
    browser.click("a.title", TITLE);
    browser.shows("#finding-logic-001", EDITED);
    browser.inspect("review");

    scene.open(
        "Refund a cancelled order",
        &[("src/refunds.py", "def refund(order):\n    return order.paid\n")],
    );
    scene.open(
        "Describe the checkout in the manual",
        &[("src/help.py", "HELP = 'Pay at the till.'\n")],
    );
    scene.wait_for_list("state=held", 2);
    for (name, path) in [("list", "/"), ("dead-jobs", "/dead-jobs")] {
        browser.open(path);
        browser.inspect(name);
    }
    hostile_text_stays_text(&scene);
}

fn hostile_text_stays_text(scene: &Scene) {
    let (browser, long) = (&scene.browser, format!("{HOSTILE}{}", "W".repeat(120)));
    scene.open(&long, &[("<img src=x>.html", &format!("{HOSTILE}\n{}\n", "word_".repeat(100)))]);
    let inspect = |name: &str| {
        let planted = "main :is(img, script, [onerror], [href^='javascript:'])";
        let planted = format!("document.querySelectorAll({}).length", json!(planted));
        assert_eq!(browser.value(&planted), 0, "{name}");
        assert_eq!(browser.value("document.title.endsWith('Conclave')"), true, "{name}");
        browser.inspect(name);
    };
    scene.wait_for_list("state=held", 3);
    browser.fill("input[name=q]", HOSTILE);
    browser.press(Key::Enter);
    eventually("only one is listed", || {
        browser.value("document.querySelectorAll('a.title').length") == 1
    });
    inspect("hostile-list");
    browser.click("a.title", HOSTILE);
    browser.shows("article", HOSTILE);
    inspect("hostile-review");
    browser.click("article a", "Edit");
    browser.shows("button", "Save finding");
    inspect("hostile-edit");

    // Had any of it become markup, the policy would have stopped it, and the log would have said so.
    browser.value("document.body.innerHTML = `<img src='data:,' onerror='document.title = 1'>`");
    eventually("the refusal is logged", || browser.errors().contains("Content Security Policy"));
    assert_ne!(browser.value("document.title"), "1");
}

#[test]
fn a_held_review_is_found_edited_and_posted_by_keyboard_alone() {
    let world = World::new(script);
    let scene = Scene::start(&world);
    let (browser, number) = (&scene.browser, scene.open_cart());
    let follow = |selector, words| {
        browser.tab_to(selector, words);
        browser.press(Key::Enter);
    };
    browser.open("/");
    browser.tab_to("#token", "");
    browser.press(&scene.server.admin);
    browser.press(Key::Enter);
    browser.shows("h1", "Reviews");
    scene.wait_for_list("state=held", 1);

    follow("a.skip", "Skip");
    browser.press(Key::Tab);
    browser.press(format!("#{number}"));
    browser.press(Key::Enter);
    eventually("the search is sent", || browser.value("location.search.includes('q=%23')") == true);
    follow("a.title", TITLE);
    follow("#finding-logic-001 a", "Edit");
    browser.shows("button", "Save finding");
    browser.tab_to("input[name=title]", "");
    browser.press(Key::End);
    browser.press(Key::Backspace.value().to_string().repeat(50) + EDITED);
    follow("button", "Save finding");
    browser.shows("#finding-logic-001", EDITED);
    follow("#gate button", "Post review");
    scene.assert_posted_once_as_edited(number);
}
