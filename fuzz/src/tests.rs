//! Replays the seeds, among which is every input that once broke a target.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

fn files(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect()
}

macro_rules! replay {
    ($($target:ident),+ $(,)?) => {
        $(#[test]
        fn $target() {
            for seed in files(concat!("seeds/", stringify!($target))) {
                println!("{}", seed.display());
                crate::$target(&std::fs::read(seed).unwrap());
            }
            crate::$target(b"");
        })+

        const REPLAYED: &[&str] = &[$(stringify!($target)),+];
    };
}

replay![
    catalog, comment, diff, globs, manifest, markdown, names, outline, owners, papers, policy,
    profile, reply, sarif, secrets, series, settings, stream, webhook
];

#[test]
fn every_program_is_built_and_replayed() {
    let name = |path: &PathBuf| path.file_stem().unwrap().to_string_lossy().into_owned();
    let programs: BTreeSet<String> = files("fuzz_targets").iter().map(name).collect();
    assert!(programs.iter().eq(REPLAYED), "{programs:?}");
    for program in programs {
        assert!(include_str!("../Cargo.toml").contains(&format!("fuzz_targets/{program}.rs")));
    }
}

#[test]
fn stretching_keeps_both_ends_and_is_repeatable() {
    let stretched = crate::stretch::stretch;
    for input in ["a", "key: 1\n", "[one]\ntwo = 2\n[three]"].map(str::as_bytes) {
        let long = stretched(input);
        assert!(long.len() > 100_000 && long[0] == input[0] && long.last() == input.last());
        assert!(long == stretched(input));
    }
    assert!(stretched(b"").is_empty());
}
