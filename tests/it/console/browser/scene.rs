//! A service with pull requests to review, a model that finds their faults, and a browser.

use conclave_standins::{Call, GithubStandin, Reply, default_script};
use serde_json::json;

use super::chromium::Browser;
use crate::service::server::Server;
use crate::support::process::eventually;
use crate::support::{CART, World, off_by_one};

pub(super) const REPO: &str = "acme/shop";
const SECRET: &str = "a secret of the test's";
pub(super) const TITLE: &str = "Add up the cart, and apply coupons";
pub(super) const EDITED: &str = "Count the first item too";
pub(super) const HOSTILE: &str = "</title></textarea>\"'><img src=x onerror=document.title='ran'><script>document.title='ran'</script>";
const COUPONS: &str = "\
from cart import total


def discounted(items, coupon):
    amount = total(items)
    if coupon is None:
        return amount
    return amount - amount * coupon.percent // 100
";

/// A service that holds every review for a person.
pub(super) struct Scene<'a> {
    pub browser: Browser,
    pub server: Server<'a>,
    pub github: GithubStandin,
}

impl<'a> Scene<'a> {
    pub(super) fn start(world: &'a World) -> Self {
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
    pub(super) fn open(&self, title: &str, files: &[(&str, &str)]) -> u64 {
        let number = self.github.open_pull_request(REPO, |git| {
            files.iter().for_each(|(path, text)| _ = git.write(path, *text));
        });
        self.github.edit(REPO, number, |pull| pull.title = title.into());
        self.tell("opened", number);
        number
    }

    pub(super) fn tell(&self, action: &str, number: u64) {
        let webhook = self.github.webhook("pull_request", action, REPO, number);
        assert_eq!(webhook.send(&self.server.process.url("/webhooks/github"), SECRET), 202);
    }

    pub(super) fn open_cart(&self) -> u64 {
        self.open(TITLE, &[("src/cart.py", CART), ("src/coupons.py", COUPONS)])
    }

    /// Leaves the browser on that list, once it has that many reviews.
    pub(super) fn wait_for_list(&self, query: &str, reviews: usize) {
        eventually("the reviews are listed", || {
            self.browser.open(&format!("/?{query}"));
            self.browser.value("document.querySelectorAll('a.title').length") == reviews
        });
    }

    #[track_caller]
    pub(super) fn assert_posted_once_as_edited(&self, number: u64) {
        self.browser.shows("#state", "Done");
        let [review] = self.github.reviews(REPO, number).try_into().unwrap();
        assert_eq!((&*review.state, review.comments.len()), ("CHANGES_REQUESTED", 2));
        let comment = review.comments.iter().find(|it| it.path == "src/cart.py").unwrap();
        assert!(comment.body.contains(EDITED), "{review:#?}");
        assert!(!format!("{review:?}").contains("Start the loop"), "{review:#?}");
        assert_eq!(self.github.violations(), [""; 0]);
    }
}

pub(super) fn script(call: &Call) -> Reply {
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
        "conventions" if has("TAX = 19") => finding(
            "src/tax.py",
            1,
            "TAX = 19",
            "Give the constant its unit",
            "It could be read as an amount.",
        ),
        "security" if has("def refund") => Reply::status(400, "the request was refused"),
        _ => Reply::clean(),
    }
}
