//! A real Chromium, driven as a person would.

use std::path::Path;

use conclave_standins::Chromedriver;
use serde_json::{Value, json};
use thirtyfour::common::command::FormatRequestData;
use thirtyfour::{By, Key, RequestData, SessionId, TypingData, WebDriver, WebElement};
use tokio::runtime::Runtime;

use crate::support::process::eventually;

/// Names a folder, for a picture of each page in each look.
const SCREENSHOTS: &str = "CONSOLE_SCREENSHOTS";
const DESK: (u32, u32) = (1_280, 800);
const PHONE: (u32, u32) = (375, 740);
/// More than any page of the tests has.
const MAX_TABS: usize = 150;

pub(super) struct Browser {
    driver: WebDriver,
    runtime: Runtime,
    base: String,
    _server: Chromedriver,
}

/// A command of the DevTools protocol, with its parameters.
#[derive(Debug)]
struct DevTools(&'static str, Value);

impl FormatRequestData for DevTools {
    fn format_request(&self, session: &SessionId) -> RequestData {
        RequestData::new(reqwest::Method::POST, format!("/session/{session}/goog/cdp/execute"))
            .add_body(json!({ "cmd": self.0, "params": self.1 }))
    }
}

impl Browser {
    pub(super) fn start(base: String) -> Self {
        let (server, runtime) = (Chromedriver::start(), Runtime::new().unwrap());
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let session = WebDriver::builder(server.url(), Chromedriver::capabilities()).client(client);
        let driver = runtime.block_on(session.connect());
        let driver = driver.expect("Chromium starts: scripts/test installs it");
        let browser = Self { driver, runtime, base, _server: server };
        browser.resize(DESK);
        browser
    }

    pub(super) fn open(&self, path: &str) {
        self.runtime.block_on(self.driver.goto(format!("{}{path}", self.base))).unwrap();
    }

    /// The value of a JavaScript expression, or null while no page can give one.
    pub(super) fn value(&self, expression: &str) -> Value {
        let answer = self.runtime.block_on(self.driver.execute(format!("return {expression}"), []));
        answer.map_or(Value::Null, |answer| answer.json().clone())
    }

    /// Waits until a page has loaded in which one of those elements shows the words.
    #[track_caller]
    pub(super) fn shows(&self, selector: &str, words: &str) {
        let (found, words) = (all(selector), json!(words));
        let shown = format!(
            "document.readyState == 'complete' && {found}.some(it => it.innerText.includes({words}))"
        );
        eventually(&format!("{selector} shows {words}"), || self.value(&shown) == true);
    }

    #[track_caller]
    pub(super) fn click(&self, selector: &str, words: &str) {
        self.runtime.block_on(self.element(selector, words).click()).unwrap();
    }

    /// Replaces what a field holds.
    #[track_caller]
    pub(super) fn fill(&self, selector: &str, text: &str) {
        let field = self.runtime.block_on(self.driver.find(By::Css(selector))).unwrap();
        self.runtime.block_on(field.clear()).unwrap();
        self.runtime.block_on(field.send_keys(text)).unwrap();
    }

    /// The keys go to whatever has the focus.
    pub(super) fn press(&self, keys: impl Into<TypingData>) {
        self.runtime.block_on(self.driver.action_chain().send_keys(keys).perform()).unwrap();
    }

    /// Presses Tab until that element has the focus. Each stop on the way must be seen, and have a name.
    #[track_caller]
    pub(super) fn tab_to(&self, selector: &str, words: &str) {
        self.shows(selector, words);
        let (selector, words) = (json!(selector), json!(words));
        let stop = format!(
            "(it => ({{
                arrived: it.matches({selector}) && it.innerText.includes({words}),
                usable: it == document.body || (getComputedStyle(it).outlineStyle != 'none'
                    && !!(it.ariaLabel || it.labels?.[0]?.innerText || it.innerText)),
                html: it.outerHTML,
            }}))(document.activeElement)"
        );
        for _ in 0..MAX_TABS {
            let stop = self.value(&stop);
            assert_eq!(stop["usable"], true, "no focus ring, or no name: {}", stop["html"]);
            if stop["arrived"] == true {
                return;
            }
            self.press(Key::Tab);
        }
        panic!("the keyboard does not reach {selector} with {words}");
    }

    /// Holds the page to what every page promises, and takes its pictures if they are asked for.
    #[track_caller]
    pub(super) fn inspect(&self, name: &str) {
        assert_eq!(self.value(&format!("{}.length", all("h1"))), 1, "{name}");
        let folder = std::env::var_os(SCREENSHOTS);
        for (look, size, scheme) in
            [("phone", PHONE, "light"), ("dark", DESK, "dark"), ("light", DESK, "light")]
        {
            let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
            self.command("Emulation.setEmulatedMedia", json!({ "features": features }));
            self.resize(size);
            let width = self.value("document.documentElement.scrollWidth").as_u64().unwrap();
            if let Some(folder) = &folder {
                self.photograph(size, &Path::new(folder).join(format!("{name}-{look}.png")));
            }
            assert!(
                width <= size.0.into(),
                "{name} scrolls sideways: {width} px in the look {look}"
            );
            let ground = self.value("getComputedStyle(document.body).backgroundColor");
            let red: u8 = ground.as_str().unwrap()[4..].split(',').next().unwrap().parse().unwrap();
            assert_eq!(red < 128, scheme == "dark", "{name} is on {ground} in the look {look}");
        }
        assert_eq!(self.errors(), "", "{name}");
    }

    /// Those logged since the last call: a script's, and each refusal by the content security policy.
    pub(super) fn errors(&self) -> String {
        let log = self.runtime.block_on(self.driver.browser_log()).unwrap();
        log.into_iter().filter(|it| it.level == "SEVERE").map(|it| it.message + "\n").collect()
    }

    fn photograph(&self, (width, height): (u32, u32), file: &Path) {
        let whole = self.value("document.documentElement.scrollHeight").as_u64().unwrap();
        self.resize((width, height.max(whole.try_into().unwrap())));
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        self.runtime.block_on(self.driver.screenshot(file)).unwrap();
        self.resize((width, height));
    }

    #[track_caller]
    fn element(&self, selector: &str, words: &str) -> WebElement {
        self.shows(selector, words);
        let script =
            format!("return {}.find(it => it.innerText.includes({}))", all(selector), json!(words));
        self.runtime.block_on(self.driver.execute(script, [])).unwrap().element().unwrap()
    }

    fn resize(&self, (width, height): (u32, u32)) {
        let size = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width == PHONE.0 });
        self.command("Emulation.setDeviceMetricsOverride", size);
    }

    fn command(&self, name: &'static str, parameters: Value) {
        self.runtime.block_on(self.driver.cmd(DevTools(name, parameters))).unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "---- the page ----\n{}",
                self.value("location + '\\n' + document.body.innerText")
            );
        }
        let _ = self.runtime.block_on(self.driver.clone().quit());
    }
}

fn all(selector: &str) -> String {
    format!("[...document.querySelectorAll({})]", json!(selector))
}
