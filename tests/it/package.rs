//! The release archive, as someone without the checkout uses it.

use std::path::Path;
use std::process::Command;

use conclave_standins::Reply;

use crate::support::{Run, World, column, off_by_one, only};

fn package(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/package"));
    // A debug build is large.
    command.args(args).current_dir(folder).env("GZIP", "-1");
    command
}

#[test]
fn the_archive_installs_a_program_that_reviews_a_change() {
    let world = World::with_cart(only("correctness", Reply::findings(vec![off_by_one("blocker")])));
    let (here, out, prefix) = (world.path(""), world.path("the archives"), world.path("prefix"));
    let args = ["--binary", env!("CARGO_BIN_EXE_conclave"), "--out", "the archives"];
    let paths = package(&here, &args).run().exited(0).stdout;
    let [archive, sums] = paths.lines().collect::<Vec<_>>()[..] else { panic!("{paths}") };
    assert!(archive.contains(concat!("/conclave-", env!("CARGO_PKG_VERSION"), "-")), "{archive}");

    let checker = if cfg!(target_os = "macos") { "shasum" } else { "sha256sum" };
    let verify = || Command::new(checker).args(["-c", sums]).current_dir(&out).run();
    verify().exited(0);
    std::fs::create_dir(&prefix).unwrap();
    let unpack = ["-xzf", archive, "--strip-components=1"];
    Command::new("tar").args(unpack).current_dir(&prefix).run().exited(0);
    std::fs::write(archive, "damaged").unwrap();
    verify().exited(1);

    for (file, words) in [
        ("bash-completion/completions/conclave", "doctor"),
        ("zsh/site-functions/_conclave", "#compdef conclave"),
        ("fish/vendor_completions.d/conclave.fish", "complete -c conclave"),
        ("man/man1/conclave.1", r"conclave\-doctor(1)"),
        ("man/man1/conclave-review.1", r"\-\-staged"),
        ("doc/conclave/LICENSE", "Apache License"),
    ] {
        let text = std::fs::read_to_string(prefix.join("share").join(file)).expect(file);
        assert!(text.contains(words), "{file}");
    }

    let usual = world.command(&["review", "--format", "json"]);
    let mut installed = Command::new(prefix.join("bin/conclave"));
    installed.args(usual.get_args()).current_dir(world.repo.path()).env_clear();
    installed.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let report = installed.run().report(2);
    assert_eq!(column(&report["findings"], "title"), ["Start the loop at the first item"]);

    package(&here, &["--binary"]).run().refused(&["--binary needs a value"]);
    package(&here, &["--debug"]).run().refused(&["--debug is not an option", "usage:"]);
    package(&here, &["--binary", "gone", "--out", "."]).run().refused(&["gone does not run"]);
}
