//! The console in a real Chromium, on a service that reviews pull requests.
//!
//! With `CONSOLE_SCREENSHOTS=FOLDER`, each page is saved there in light, in dark and at a phone's width.

mod chromium;
mod scene;

use conclave_standins::Gate;
use serde_json::json;
use thirtyfour::Key;

use self::scene::{EDITED, HOSTILE, REPO, Scene, TITLE, script};
use crate::support::World;
use crate::support::process::eventually;
use crate::support::rewording::{POSTAGE, REFUND, STOCK, rewording};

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

    dismissals_become_a_proposal(&scene);
    let refund = "def refund(order):\n    return order.paid\n";
    scene.open("Refund a cancelled order", &[("src/refunds.py", refund)]);
    scene.wait_for_list("state=held", 4);
    for (name, path) in
        [("list", "/"), ("dead-jobs", "/dead-jobs"), ("outcomes", "/outcomes"), ("audit", "/audit")]
    {
        browser.open(path);
        browser.inspect(name);
    }
    hostile_text_stays_text(&scene);
}

fn dismissals_become_a_proposal(scene: &Scene) {
    let browser = &scene.browser;
    let titles = ["Charge tax at the till", "Show tax on invoices", "Export tax for the accounts"];
    for title in titles {
        scene.open(title, &[("src/tax.py", &format!("TAX = 19\n# {title}\n"))]);
    }
    for title in titles {
        scene.wait_for_list("state=held", titles.len());
        browser.click("a.title", title);
        browser.click("article a", "Dismiss");
        browser.shows("button", "Dismiss finding");
        browser.fill("[name=reason]", "Every rate here is in percent.");
        browser.click("button", "Dismiss finding");
        browser.shows("h1", title);
    }
    browser.inspect("dismissed");
    browser.click("nav a", "Held");
    browser.shows("h1", "Held reviews");
    let counts = "[...document.querySelectorAll('td.num:nth-child(4)')].map(it => it.innerText)";
    assert_eq!(browser.value(counts), json!(["0", "0", "0"]));
    browser.click("nav a", "Proposals");
    browser.shows("article", "Every rate here is in percent.");
    browser.inspect("proposals");
    browser.click("button", "Accept");
    browser.shows("button", "Revoke");
    browser.inspect("proposal");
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
    scene.wait_for_list("state=held", 5);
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
fn a_later_review_says_what_is_new_open_fixed_and_dismissed() {
    let world = World::new(rewording());
    let scene = Scene::start(&world);
    let browser = &scene.browser;
    browser.open("/");
    browser.fill("#token", &scene.server.admin);
    browser.click("button", "Sign in");
    browser.shows("h1", "Reviews");
    let number = scene.github.open_pull_request(REPO, |git| {
        [REFUND, POSTAGE].iter().for_each(|bug| bug.plant(git));
    });
    scene.tell("opened", number);
    scene.wait_for_list("state=held", 1);
    browser.click("a.title", "");
    browser.click("#gate button", "Post review");
    browser.shows("#state", "Done");
    assert_eq!(browser.value("document.querySelectorAll('#standing, .notice').length"), 0);
    let first = browser.value("location.pathname");

    scene.github.push(REPO, number, |git| {
        REFUND.mend(git);
        STOCK.plant(git);
    });
    scene.tell("synchronize", number);
    scene.wait_for_list("state=held", 1);
    browser.open(first.as_str().unwrap());
    browser.inspect("review-earlier");
    browser.click(".notice a", "See the newest");
    browser.shows("#standing", "1 new, 1 still open, 1 fixed.");
    let cards = "[...document.querySelectorAll('article header')].map(it =>
        it.querySelector('h3').innerText.split(' ').pop() + ' ' + it.lastChild.innerText).sort()";
    assert_eq!(browser.value(cards), json!(["postage Open", "stock New"]));
    browser.shows("details.fold[open]", REFUND.topic);
    browser.shows("dd", "1 of 3 files");

    browser.click("article.bad a", "Dismiss");
    browser.click("button", "Dismiss finding");
    browser.shows("#standing", "0 new, 1 still open, 1 fixed, 1 dismissed.");
    assert_eq!(browser.value(cards), json!(["postage Open", "stock Dismissed"]));
    browser.inspect("review-later");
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
