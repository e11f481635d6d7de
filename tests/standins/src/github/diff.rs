//! GitHub's view of a change, taken from real git.

use std::ops::Range;

use serde_json::{Value, json};

use super::http::{Answer, Call, Outcome};
use super::world::{Repository, World};

const MOST_LISTED_FILES: usize = 3000;
const MOST_COMPARED_FILES: usize = 300;
/// A file with more has no patch, and takes no comments.
const MOST_PATCH_LINES: usize = 3000;

pub(super) struct Diff {
    pub text: String,
    pub files: Vec<File>,
}

pub(super) struct File {
    pub path: String,
    previous_path: Option<String>,
    status: &'static str,
    /// From its first `@@` on.
    patch: Option<String>,
}

impl Diff {
    /// From the merge base. `head` is a commit's id.
    pub(super) fn between(repository: &Repository, base: &str, head: &str) -> Self {
        let range = format!("{}...{head}", repository.resolve(base).expect("a base"));
        let git = |args: &[&str]| repository.recall(args).expect("a diff");
        let text = git(&["diff", "--find-renames", &range]);
        let names = git(&["diff", "--find-renames", "--name-status", "-z", &range]);
        let (mut names, mut sections) = (names.split_terminator('\0'), text.split("\ndiff --git "));
        let mut files = Vec::new();
        while let (Some(letter), Some(section)) = (names.next(), sections.next()) {
            let mut name = || names.next().expect("a path follows a status").to_owned();
            let (status, previous_path) = match &letter[..1] {
                "A" => ("added", None),
                "D" => ("removed", None),
                "R" => ("renamed", Some(name())),
                _ => ("modified", None),
            };
            // Git shows a change of type as a deletion and then an addition.
            let section = if letter == "T" { sections.next().unwrap_or(section) } else { section };
            let patch = section.find("\n@@ ").map(|at| section[at..].trim_matches('\n').to_owned());
            let patch = patch.filter(|it| it.lines().count() <= MOST_PATCH_LINES);
            files.push(File { path: name(), previous_path, status, patch });
        }
        Self { text, files }
    }
}

impl File {
    /// The place of the hunk that shows this line, among the file's hunks.
    pub(super) fn hunk_of(&self, side: &str, line: u64) -> Option<usize> {
        let column = [(1, "LEFT"), (2, "RIGHT")].into_iter().find(|it| it.1 == side)?.0;
        let mut headers = self.patch.as_ref()?.lines().filter(|it| it.starts_with("@@ "));
        headers.position(|header| lines(header, column).is_some_and(|it| it.contains(&line)))
    }

    fn json(&self) -> Value {
        let lines = self.patch.iter().flat_map(|it| it.lines());
        let [added, deleted] =
            ['+', '-'].map(|it| lines.clone().filter(|line| line.starts_with(it)).count());
        json!({
            "filename": self.path,
            "previous_filename": self.previous_path,
            "status": self.status,
            "additions": added,
            "deletions": deleted,
            "changes": added + deleted,
            "patch": self.patch,
        })
    }
}

/// One side of a header such as `@@ -3,7 +3 @@`.
fn lines(header: &str, column: usize) -> Option<Range<u64>> {
    let range = header.split(' ').nth(column)?.get(1..)?;
    let (start, count) = range.split_once(',').unwrap_or((range, "1"));
    let start: u64 = start.parse().ok()?;
    Some(start..start + count.parse::<u64>().ok()?)
}

pub(super) fn files(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let pull = repository.addressed_pull(call)?;
    let diff = Diff::between(repository, &pull.base_branch, &pull.head);
    Ok(call.page(diff.files.iter().take(MOST_LISTED_FILES).map(File::json)))
}

pub(super) fn compare(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let ends = call.placeholders["basehead"].split_once("...");
    let ends = ends.and_then(|(base, head)| repository.resolve(base).zip(repository.resolve(head)));
    let (base, head) = ends.ok_or_else(Answer::not_found)?;
    let range = format!("{base}..{head}");
    let log = repository.git.git(&["log", "--reverse", "-z", "--format=%H %P%n%B", &range]);
    let commits = log.split_terminator('\0').filter_map(|entry| {
        let (ids, message) = entry.split_once('\n')?;
        let mut ids = ids.split_whitespace();
        let sha = ids.next();
        let parents = Vec::from_iter(ids.map(|sha| json!({ "sha": sha })));
        Some(json!({ "sha": sha, "parents": parents, "commit": { "message": message.trim_end() } }))
    });
    let diff = Diff::between(repository, &base, &head);
    let merge_base = repository.git.git(&["merge-base", &base, &head]);
    Ok(call.page_in(commits, |commits, total| {
        json!({
            "base_commit": { "sha": base },
            "merge_base_commit": { "sha": merge_base.trim() },
            "ahead_by": total,
            "total_commits": total,
            "commits": commits,
            "files": Vec::from_iter(diff.files.iter().take(MOST_COMPARED_FILES).map(File::json)),
        })
    }))
}

pub(super) fn matching_refs(world: &mut World, call: &Call) -> Outcome {
    let listed = world.addressed(call)?.git.git(&["show-ref"]);
    let prefix = format!("refs/{}", call.placeholders["ref"]);
    let refs = listed.lines().filter_map(|line| line.split_once(' '));
    let refs = refs.filter(|(_, name)| name.starts_with(&prefix));
    Ok(Answer::ok(
        refs.map(|(sha, name)| json!({ "ref": name, "object": { "sha": sha } })).collect(),
    ))
}
