//! Finds the programs that `scripts/test` installs.

use std::env;
use std::path::{Path, PathBuf};

/// Looks where `scripts/tools.sh` does, so that a plain `cargo test` finds the same program.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let debian_postgres = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let found = env::split_paths(&path)
        .chain([cache().join("conclave/tools/bin"), "/usr/sbin".into()])
        .chain(debian_postgres.map(|version| version.path().join("bin")))
        .map(|folder| folder.join(name))
        .find(|program| program.is_file());
    let Some(program) = found else { panic!("{name} is not installed: run scripts/test") };
    program
}

/// The text of a file in the tools folder.
pub(crate) fn installed(name: &str) -> String {
    let text = std::fs::read_to_string(cache().join("conclave/tools").join(name));
    text.unwrap_or_else(|_| panic!("{name} is not installed: run scripts/test"))
}

fn cache() -> PathBuf {
    if nix::unistd::geteuid().is_root() {
        return "/var/cache".into();
    }
    match env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()) {
        Some(folder) => folder.into(),
        None => Path::new(&env::var_os("HOME").unwrap_or_default()).join(".cache"),
    }
}
