//! Which URLs, hosts and revisions are accepted, and what they are taken to mean.

use conclave_repo::{Hosts, Remote, check_revision, origin};

use crate::scratch::Scratch;

#[test]
fn a_url_has_one_spelling_and_names_one_repository() {
    let cases = [
        ("https://example.com/a/b", "https://example.com/a/b", "a/b"),
        ("HTTPS://Example.COM:443/A/b.git/", "https://example.com/A/b.git", "A/b"),
        ("http://example.com:80/a/.github", "http://example.com/a/.github", "a/.github"),
        ("http://[::1]:3000/a/b/c.js", "http://[::1]:3000/a/b/c.js", "a/b/c.js"),
    ];
    for (given, url, repository) in cases {
        let remote = Remote::parse(given).unwrap();
        assert_eq!((remote.url(), remote.repository()), (url, repository));
    }
}

#[test]
fn a_url_that_could_be_read_two_ways_is_refused_and_not_quoted() {
    let whole = [
        "",
        "/srv/a/b",
        "file:///srv/a/b",
        "ssh://example.com/a/b",
        "git@example.com:a/b",
        "https:/example.com/a/b",
        "https:///example.com/a/b",
        " https://example.com/a/b",
        "https://bot:hunter2@example.com/a/b",
        "https://example.com\\other.example/a/b",
        "https://ex%61mple.com/a/b",
        "https://example.com:99999/a/b",
    ];
    let paths = [
        "",
        ".git",
        "a/b?x",
        "a/b#x",
        "a/../b",
        "a/./b",
        "a/%2e%2e/b",
        "a%2Fb",
        "a\\b",
        "a//b",
        "a/b//",
        "a/b/.git",
        "a/b.git.git",
        "a/b.GIT",
        "a/b.git/c",
        "a/b\n",
        "a/b c",
        "a/b;c",
        "a/é",
    ];
    let urls = paths.map(|path| format!("https://example.com/{path}"));
    for url in urls.iter().map(String::as_str).chain(whole) {
        assert!(!Remote::parse(url).expect_err(url).contains("hunter2"));
    }
}

#[test]
fn hosts_allow_their_own_scheme_port_and_path_alone() {
    let mut hosts: Hosts = " Example.com, git.example:8443 ,".parse().unwrap();
    hosts
        .extend("http://127.0.0.1:3000,forge.example/acme/,forge.example/x/y.git".parse().unwrap());
    let cases = [
        ("https://example.com:443/a/b", true),
        ("http://example.com/a/b", false),
        ("https://example.com:8443/a/b", false),
        ("https://sub.example.com/a/b", false),
        ("https://example.com.example/a/b", false),
        ("https://git.example:8443/a/b", true),
        ("https://git.example/a/b", false),
        ("http://127.0.0.1:3000/a/b", true),
        ("http://127.0.0.1:30001/a/b", false),
        ("https://forge.example/acme/b", true),
        ("https://forge.example/acme-labs/b", false),
        ("https://forge.example/x/y", true),
        ("https://forge.example/x/yz", false),
    ];
    for (url, is_allowed) in cases {
        let remote = Remote::parse(url).unwrap();
        assert_eq!(hosts.allow(&remote), is_allowed, "{url}");
        assert!(!Hosts::default().allow(&remote));
    }
    assert!("".parse::<Hosts>().unwrap().is_empty());
    for list in
        ["*", "*.example.com", "example.com/*", "ssh://example.com", "a b", "bot@example.com"]
    {
        assert!(list.parse::<Hosts>().is_err(), "{list}");
    }
}

#[test]
fn a_revision_is_a_plain_name() {
    for name in ["main", "HEAD", "v1.2+3", "fix/#12-é", "refs/pull/7/head", "a@b", &"a".repeat(40)]
    {
        assert_eq!(check_revision(name), Ok(()));
    }
    let refused = [
        "", "@", "--all", "+main", "^main", "a:b", "refs/*", "a?", "[a]", "a..b", "a~1", "a^",
        "a@{1}", "a b", "a\nb", "a\0", "a\\b", "/a", "a/", "a//b", ".a", "a.", "a.lock",
    ];
    for name in refused.into_iter().chain([&*"a".repeat(2000)]) {
        assert!(check_revision(name).is_err(), "{name:?}");
    }
}

#[tokio::test]
async fn the_origin_is_read_in_each_form_without_credentials() {
    let repo = Scratch::unborn();
    let found = async || origin(&repo.root).await.map(|(host, name)| format!("{host} {name}"));
    assert_eq!(found().await, None);
    repo.git("remote add upstream https://example.com/only/one");
    assert_eq!(found().await.as_deref(), Some("example.com only/one"));
    repo.git("remote add fork https://example.com/or/another");
    assert_eq!(found().await, None);
    let cases = [
        ("https://bot:hunter2@Example.com/a/b.git/", Some("example.com a/b")),
        ("http://127.0.0.1:3000/a/b", Some("127.0.0.1:3000 a/b")),
        ("ssh://git@example.com:2222/a/b.git", Some("example.com a/b")),
        ("git@example.com:a/b.git", Some("example.com a/b")),
        ("example.com:/a/b", Some("example.com a/b")),
        ("/srv/a:b/c", None),
        ("file:///srv/a/b", None),
    ];
    for (url, expected) in cases {
        repo.git(&format!("config remote.origin.url {url}"));
        assert_eq!(found().await.as_deref(), expected, "{url}");
    }
}
