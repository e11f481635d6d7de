//! Secrets are made at run time, so that the repository holds nothing shaped like one.

use conclave_checks::{mask_change, mask_text};
use conclave_core::change::{Document, MASK};

use crate::{added, brief, patch, whole};

const BASE62: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const HEX: &str = "0123456789abcdef";

fn random(seed: u64, alphabet: &str, length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| char::from(alphabet.as_bytes()[rng.usize(..alphabet.len())])).collect()
}

fn assert_caught(path: &str, template: &str, value: &str, rule: &str) {
    let text = added(&template.replace('§', value));
    let line = template.lines().position(|line| line.contains('§')).unwrap_or(0) + 1;
    for mut change in [patch(1, &[(path, &text)]), whole(&[(path, &text)])] {
        let findings = mask_change(&mut change);
        assert_eq!(brief(&findings), format!("{rule}:{line}"), "{text}");
        assert!(!format!("{change:?}{findings:?}").contains(value), "{text}");
        let masked = change.clone();
        assert_eq!((mask_change(&mut change), change), (vec![], masked), "masked twice: {text}");
    }
}

#[test]
fn vendors_tokens_are_named_and_masked() {
    let cases = [
        ("AKIA§", &BASE62[26..], 16, "aws-access-key"),
        ("aws_secret_access_key = §", BASE62, 40, "aws-secret-key"),
        ("token = \"ghp_§\"", BASE62, 36, "github-token"),
        ("ghs_12345_eyJ§.eyJ§.§", BASE62, 90, "github-token"),
        ("github_pat_§", BASE62, 82, "github-token"),
        ("glpat-§", BASE62, 20, "gitlab-token"),
        ("xoxb-2718281-§", BASE62, 24, "slack-token"),
        ("https://hooks.slack.com/services/T0A/B0C/§", BASE62, 24, "slack-webhook"),
        ("sk_test_§", BASE62, 24, "stripe-key"),
        ("?key=AIza§&q=1", BASE62, 35, "google-api-key"),
        ("sk-proj-§", BASE62, 120, "openai-key"),
        ("sk-ant-api03-§", BASE62, 95, "anthropic-key"),
        ("AccountName=a;AccountKey=§==;", BASE62, 86, "azure-key"),
        ("//r/:_authToken=npm_§", BASE62, 36, "npm-token"),
        ("pypi-Ag§", BASE62, 300, "pypi-token"),
        ("\"log\\nhf_§\"", BASE62, 34, "hugging-face-token"),
        ("SG.§.§§", BASE62, 22, "sendgrid-key"),
        ("SK§", HEX, 32, "twilio-key"),
        ("Bearer eyJ§.eyJ§.§", BASE62, 40, "jwt"),
        ("Authorization: Bearer §", HEX, 40, "authorization-header"),
        ("\"Authorization\": \"Basic §\"", BASE62, 28, "authorization-header"),
    ];
    for (template, alphabet, length, rule) in cases {
        for seed in 0..5 {
            assert_caught("notes", template, &random(seed, alphabet, length), rule);
        }
    }
}

#[test]
fn random_values_under_secret_names_are_caught_in_every_syntax() {
    let cases = [
        (".env.example", "API_KEY=§", "generic-secret"),
        ("a.rs", "const API_KEY: &str = \"§\";", "generic-secret"),
        ("a.go", "clientSecret := \"§\"", "generic-secret"),
        ("a.js", "const t = process.env.AUTH_TOKEN || '§';", "generic-secret"),
        ("a.py", "os.getenv(\"SECRET_KEY\", \"§\")", "generic-secret"),
        ("a.ts", "const accessToken =\n  \"§\";", "generic-secret"),
        ("a.json", "{\"apiKey\":\"§\",\"b\":1}", "generic-secret"),
        ("a.yml", "- name: DB_PASSWORD\n  value: §", "password"),
        ("a.xml", "<password>§</password>", "password"),
        ("a.xml", "<add key=\"ApiKey\" value=\"§\"/>", "generic-secret"),
        ("a.properties", "db.password=§", "password"),
        ("Dockerfile", "ENV MAILER_KEY §", "generic-secret"),
        ("a.py", "u = 'postgres://app:§@db.corp.io:5432/x'", "connection-string"),
        ("a.java", "\"jdbc:mysql://db.corp.io/x?user=a&password=§&ssl=true\"", "connection-string"),
        ("a.cs", "\"Server=db.corp.io;User Id=a;Password=§;Encrypt=true\"", "connection-string"),
    ];
    for (path, template, rule) in cases {
        for (alphabet, length) in [(BASE62, 24), (HEX, 32), (BASE62, 400)] {
            assert_caught(path, template, &random(7, alphabet, length), rule);
        }
    }
}

#[test]
fn passwords_that_people_chose_are_caught() {
    assert_caught("a.py", "password = '§'", &["Winter", "2031!"].concat(), "password");
    assert_caught(
        ".env",
        "U=redis://:§@cache.corp.io",
        &["mar", "mot@77"].concat(),
        "connection-string",
    );
}

#[test]
fn what_only_resembles_a_secret_is_left_alone() {
    let (hash, commit) = (random(1, BASE62, 86), random(1, HEX, 40));
    let cases = [
        ["AKIA", "IOSFODNN7EXAMPLE"].concat(),
        format!("ghp_{}", "x".repeat(36)),
        format!("\"integrity\": \"sha512-{hash}==\""),
        format!("rev = \"{commit}\"\ncache_key = \"{commit}\"\nPUBLIC_KEY={hash}"),
        format!("-----BEGIN PUBLIC KEY-----\n{}\n-----END PUBLIC KEY-----", &hash[..64]),
        "API_KEY=your-api-key-here\nTOKEN=${GITHUB_TOKEN}\npassword: <password>".into(),
        "token: ${{ secrets.NPM_TOKEN }}\nsecret = \"orders-database-credentials\"".into(),
        "postgres://postgres:postgres@localhost/x\nmysql://user:$DB_PASS@db.corp.io".into(),
        r#"["apiKey", "huaweiCloudMaasApiKey"], AUTH = "/api/v1/auth/authorize""#.into(),
        r#"{"cline-pass": "openai/gpt-5", accessToken: "workos:stored-token"}"#.into(),
        "https://registry.corp.io:8080/@scope/name".into(),
    ];
    for text in cases {
        assert_eq!(mask_text(&text), text);
    }
}

#[test]
fn a_value_found_once_is_masked_everywhere() {
    let value = random(3, BASE62, 30);
    let mut change =
        whole(&[("a.env", &format!("-API_KEY={value}")), ("b.sh", &format!(" x\n+run {value}"))]);
    change.about.description = format!("drops {value}");
    change.about.head_branch = Some(format!("fix-{value}"));
    change.files[0].hunks[0].heading = value.clone();
    change.base.insert("c".into(), value.clone());
    change.rules.guidelines.push(Document { path: "AGENTS.md".into(), text: value.clone() });
    let findings = mask_change(&mut change);
    assert_eq!(brief(&findings), "generic-secret:2");
    assert_eq!(findings[0].quote, Some(format!("run {MASK}")));
    assert!(!format!("{change:?}").contains(&value));
}

#[test]
fn a_private_key_is_one_finding_however_little_of_it_the_hunk_shows() {
    let [a, b, c] = [1, 2, 3].map(|seed| random(seed, BASE62, 64));
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
    let key = format!("{begin}\n{a}\n{b}\nQz7w9A==\n{end}");
    let middle = format!(" {a}\n-{c}\n+{b}");
    let mut with_head = patch(2, &[("k", &middle)]);
    with_head.head.insert("k".into(), key.clone());
    let cases = [
        (whole(&[("k", &added(&key))]), "private-key:1"),
        (
            whole(&[("k.json", &format!("+\"private_key\": \"{}\"", key.replace('\n', "\\n")))]),
            "private-key:1",
        ),
        (with_head, "private-key:3"),
        (patch(9, &[("k", &format!("{middle}\n {end}"))]), "private-key:10"),
        (patch(9, &[("id_rsa", &middle)]), "private-key:10"),
        (patch(9, &[("unknown", &middle)]), ""),
    ];
    for (mut change, expected) in cases {
        let lines: Vec<_> = change.head.values().map(|text| text.lines().count()).collect();
        let findings = mask_change(&mut change);
        assert_eq!(brief(&findings), expected);
        let shown = format!("{change:?}{findings:?}");
        assert!([&a, &b, &c, "Qz7w9A"].iter().all(|row| !shown.contains(row)), "{shown}");
        assert!(change.head.values().map(|text| text.lines().count()).eq(lines));
    }
}

#[test]
fn no_jumble_of_syntax_panics_or_changes_the_line_count() {
    let noise = random(1, BASE62, 64);
    let pieces: Vec<_> = "password|api_key|=|:|\"|'|\n|\\| |é|😀|://|@|;|host=|-----BEGIN PRIVATE KEY|-END |ghp_|AKIA|{|}|[|]|<|>|,|dependencies|gem |version|#|curl -u a:".split('|').chain([&noise[..], &noise[..16]]).collect();
    let paths = [
        "a.rs",
        "package.json",
        "Cargo.toml",
        "pyproject.toml",
        "pom.xml",
        "Gemfile",
        "pubspec.yaml",
        "yarn.lock",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..2000 {
        let text: String = (0..30).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        assert_eq!(mask_text(&text).matches('\n').count(), text.matches('\n').count());
        let mut change =
            patch(1 + round % 3, &[(paths[round as usize % paths.len()], &added(&text))]);
        mask_change(&mut change);
        conclave_checks::run(&change, &[]);
    }
}
