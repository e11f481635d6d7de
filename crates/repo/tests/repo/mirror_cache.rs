//! The folder of mirrors under sharing, damage and a budget.

use std::fs;
use std::path::Path;

use conclave_core::change::Limits;
use conclave_repo::Mirrors;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::forge::{Forge, files_under, range};

/// Gives the new content of a file, or `None` to delete it.
type Edit = fn(Vec<u8>) -> Option<Vec<u8>>;

/// Edits each file whose path ends so.
fn spoil(forge: &Forge, ending: &str, edit: Edit) {
    let files = forge.cached(ending);
    assert!(!files.is_empty(), "{ending}");
    for file in files {
        let bytes = fs::read(&file).expect("it is readable");
        fs::remove_file(&file).expect("its folder is writable");
        if let Some(bytes) = edit(bytes) {
            fs::write(&file, bytes).expect("its folder is writable");
        }
    }
}

fn size(folder: &Path) -> u64 {
    files_under(folder).iter().flat_map(fs::metadata).map(|found| found.len()).sum()
}

#[tokio::test]
async fn a_damaged_mirror_heals_on_the_next_load() {
    let forge = Forge::start();
    let edits: [Edit; 4] = [
        |_| None,
        |_| Some(Vec::new()),
        |bytes| Some(bytes[..bytes.len() / 2].to_vec()),
        |mut bytes| {
            let middle = bytes.len() / 2;
            bytes.iter_mut().skip(middle).take(8).for_each(|byte| *byte ^= 0x55);
            Some(bytes)
        },
    ];
    for wanted in [forge.ids(), range("main", "feature")] {
        let sound = forge.load(&wanted).await.change;
        for ending in [".pack", ".idx", "/config", "/HEAD", ""] {
            for (number, edit) in edits.into_iter().enumerate() {
                fs::remove_dir_all(forge.cache()).unwrap();
                forge.load(&wanted).await;
                spoil(&forge, ending, edit);
                let healed = forge.try_load(&wanted).await.map_err(|error| error.to_string());
                assert_eq!(healed.map(|it| it.change).as_ref(), Ok(&sound), "{ending} {number}");
            }
        }
    }
}

#[tokio::test]
async fn what_a_killed_fetch_leaves_is_swept_and_the_rest_is_kept() {
    let forge = Forge::start();
    forge.load(&forge.ids()).await;
    let litter = [
        "refs/fetched/0.lock",
        "refs/fetched/1.lock",
        "objects/pack/tmp_pack_abc",
        "objects/pack/pack-1.pack",
        "objects/pack/pack-1.keep",
    ];
    let litter = litter.map(|path| forge.git_dir().join(path));
    fs::create_dir_all(forge.git_dir().join("refs/fetched")).unwrap();
    for file in &litter {
        fs::write(file, "half").unwrap();
    }
    let head = forge.repo.write("b.txt", "b\n").commit("Add b");
    assert_eq!(forge.load(&range("main", &head)).await.change.files.len(), 2);
    assert!(litter.iter().all(|file| !file.exists()));
    assert_eq!(forge.cached(".pack").len(), 4);
}

#[tokio::test]
async fn packs_stay_few_and_merging_them_loses_nothing() {
    let forge = Forge::start();
    let mut all = Vec::new();
    for number in 0..20 {
        let head = forge.repo.write("a.txt", format!("{number}\n")).commit("Count");
        let wanted = range(&forge.base, &head);
        all.push((forge.load(&wanted).await.change, wanted));
        assert!(forge.cached(".pack").len() <= 24);
    }
    forge.server.set_unavailable(true);
    for (change, wanted) in all {
        assert_eq!(forge.load(&wanted).await.change, change);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn loads_at_once_all_succeed_on_a_new_mirror_and_on_a_damaged_one() {
    let forge = Forge::start();
    let commit = |number| forge.repo.write("a.txt", format!("{number}\n")).commit("Count");
    let heads: Vec<_> = (0..8).map(commit).collect();
    for _ in ["new", "damaged"] {
        let mut loads = JoinSet::new();
        for (number, head) in heads.iter().enumerate().cycle().take(16) {
            let (mirrors, remote) = (Mirrors::new(forge.cache(), 0), forge.remote("acme/shop"));
            let wanted = range(["main", &forge.base][number % 2], head);
            loads.spawn(async move {
                let loaded = mirrors.load(&remote, None, &wanted, &Limits::default()).await;
                assert_eq!(loaded.unwrap().change.head["a.txt"], format!("{number}\n"));
            });
        }
        loads.join_all().await;
        spoil(&forge, ".pack", |bytes| Some(bytes[..20].to_vec()));
    }
}

#[tokio::test]
async fn past_the_budget_the_least_recently_used_mirror_goes() {
    let forge = Forge::start();
    for name in ["acme/b", "acme/c"] {
        forge.repo.git(&["clone", "--bare", ".", forge.served(name).to_str().unwrap()]);
    }
    forge.load(&forge.ids()).await;
    fs::write(forge.cache().join("notes.use"), "not a mirror").unwrap();
    let mirrors = Mirrors::new(forge.cache(), size(&forge.git_dir().join("objects")) * 5 / 2);
    let is_loaded = async |name| {
        mirrors.load(&forge.remote(name), None, &forge.ids(), &Limits::default()).await.is_ok()
    };
    for name in ["acme/b", "acme/shop", "acme/c"] {
        assert!(is_loaded(name).await);
    }
    forge.server.set_unavailable(true);
    for (name, is_kept) in [("acme/shop", true), ("acme/c", true), ("acme/b", false)] {
        assert_eq!(is_loaded(name).await, is_kept, "{name}");
    }
    assert!(forge.cache().join("notes.use").exists());
}

#[tokio::test]
async fn a_mirror_in_use_outlasts_the_budget() {
    let forge = Forge::start();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/acme/slow", listener.local_addr().unwrap());
    let slow = conclave_repo::Remote::parse(&url).unwrap();
    let (mirrors, wanted, limits) =
        (Mirrors::new(forge.cache(), 0), forge.ids(), Limits::default());
    let meanwhile = async {
        let _connection = listener.accept().await.unwrap();
        mirrors.load(&forge.remote("acme/shop"), None, &wanted, &limits).await.unwrap();
        forge.cached("git/config").len()
    };
    tokio::select! {
        outcome = mirrors.load(&slow, None, &wanted, &limits) => panic!("{outcome:?}"),
        kept = meanwhile => assert_eq!(kept, 2),
    }
}
