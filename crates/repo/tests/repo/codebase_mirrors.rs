//! The code around a change to a remote repository.

use std::fs;

use conclave_core::codebase::{Origin, Place, Scope};
use conclave_core::finding::Side;
use conclave_repo::{Cache, Mirrors};

use crate::asking::{Asker, assert_refused, assert_says};
use crate::forge::Forge;

fn scope(forge: &Forge) -> Scope {
    let place = Place::Remote { url: forge.remote("acme/shop").url().to_owned(), repo: None };
    let origin = Origin { place, base: forge.base.clone(), head: Some(forge.head.clone()) };
    Scope { origin: Some(origin), ..Scope::default() }
}

async fn open(forge: &Forge, scope: Scope) -> Asker {
    Asker::through(scope, &Cache::off(), &forge.mirrors()).await.expect("it opens")
}

#[tokio::test]
async fn a_loaded_change_names_its_remote() {
    let forge = Forge::start();
    assert_eq!(forge.load(&forge.ids()).await.change.origin, scope(&forge).origin);
}

#[tokio::test]
async fn an_empty_mirror_is_filled_once_and_the_rest_comes_when_read() {
    for is_old in [false, true] {
        let mut forge = Forge::start();
        forge.repo.write("vendor/v.go", "needed\n").write("logo.png", b"\0\x01");
        forge.head = forge.repo.write("vault/a.txt", "needed\n").commit("Add more");
        if is_old {
            forge.server.act_old();
        }
        let scope = Scope { ignore: vec!["vault/".into()], ..scope(&forge) };
        drop(open(&forge, scope.clone()).await);
        let requests = forge.server.requests();
        let code = open(&forge, scope).await;
        assert_eq!(code.search("needed", None).await, "untouched.txt:1\nnever needed\n");
        assert_refused(&code.read("logo.png").await, "binary");
        assert_eq!(forge.server.requests(), requests);
        assert_eq!(code.read("vendor/v.go").await, "vendor/v.go:1\nneeded\n");
        assert_eq!(code.side("a.txt", Side::Old).await, "a.txt:1\none\n");
        assert_eq!(forge.server.requests() == requests, is_old);
    }
}

#[tokio::test]
async fn a_damaged_mirror_is_made_anew() {
    let forge = Forge::start();
    drop(open(&forge, scope(&forge)).await);
    for pack in forge.cached(".pack") {
        fs::remove_file(&pack).unwrap();
        fs::write(pack, "damaged").unwrap();
    }
    assert_eq!(open(&forge, scope(&forge)).await.read("a.txt").await, "a.txt:1\ntwo\n");
}

#[tokio::test]
async fn a_mirror_outlasts_trimming_only_while_it_is_read() {
    let forge = Forge::start();
    let code = open(&forge, scope(&forge)).await;
    let git_dir = forge.git_dir();
    let crowd = async |name: &str| {
        let served = forge.served(name);
        forge.repo.git(&["clone", ".", served.to_str().unwrap()]);
        let mirrors = Mirrors::new(forge.cache(), 0);
        mirrors.load(&forge.remote(name), None, &forge.ids(), &Default::default()).await.unwrap();
    };
    crowd("acme/second").await;
    assert_says(&code.read("untouched.txt").await, "never needed");
    drop(code);
    crowd("acme/third").await;
    assert!(!git_dir.exists());
}

#[tokio::test]
async fn a_server_that_is_down_is_a_passing_fault() {
    let forge = Forge::start();
    forge.server.set_unavailable(true);
    let outcome = Asker::through(scope(&forge), &Cache::off(), &forge.mirrors()).await;
    assert!(outcome.is_err_and(|error| error.is_transient()));
}
