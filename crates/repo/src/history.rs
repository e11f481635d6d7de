//! Loads committed changes. It needs objects and commit ids alone, so a bare repository serves.

use conclave_core::change::{About, Change, Limits};

use crate::objects::Objects;
use crate::sandbox::{self, Sandbox};
use crate::snapshot::{Content, Snapshot};
use crate::{Loaded, RepoError, contents, rules};

/// How many subjects describe a range.
const LISTED_COMMITS: usize = 100;

pub(crate) struct History<'a> {
    pub(crate) sandbox: &'a Sandbox,
    pub(crate) limits: &'a Limits,
}

pub(crate) struct Range {
    pub(crate) what: String,
    /// The commits that `head` is compared with. The range starts at the nearest merge base.
    pub(crate) bases: Vec<String>,
    pub(crate) head: String,
    pub(crate) base_branch: Option<String>,
    pub(crate) head_branch: Option<String>,
}

impl History<'_> {
    pub(crate) async fn range(&self, range: Range) -> Result<Loaded, RepoError> {
        let Range { what, bases, head, base_branch, head_branch } = range;
        let mut args = vec!["merge-base", &head];
        args.extend(bases.iter().map(String::as_str));
        let base = match self.sandbox.git.ask(&args).await? {
            Some(base) => base,
            None if self.sandbox.is_shallow => return Err(RepoError::Shallow(what)),
            None => return Err(RepoError::Unrelated(what)),
        };
        let title = head_branch.as_deref().unwrap_or(&what);
        let about = self.describe(&format!("{base}..{head}"), LISTED_COMMITS + 1, title).await?;
        let about = About { base: Some(base), base_branch, head_branch, ..about };
        self.load(&Objects::open(self.sandbox)?, about, head, what).await
    }

    /// One commit against its first parent.
    pub(crate) async fn commit(
        &self,
        id: String,
        branch: Option<String>,
    ) -> Result<Loaded, RepoError> {
        let what = format!("commit {id:.12}");
        let objects = Objects::open(self.sandbox)?;
        let base = objects.first_parent(&id).await?;
        // Git itself shows the oldest commit of a shallow clone as adding every file.
        if let Some(parent) = &base
            && matches!(objects.read(parent, 0).await?, Content::Absent)
        {
            return Err(RepoError::Shallow(what));
        }
        let about = About { base, head_branch: branch, ..self.describe(&id, 1, &what).await? };
        self.load(&objects, about, id, what).await
    }

    async fn load(
        &self,
        objects: &Objects,
        about: About,
        head: String,
        what: String,
    ) -> Result<Loaded, RepoError> {
        let Self { sandbox, limits } = self;
        let base = about.base.clone().unwrap_or_else(|| sandbox.hash.empty_tree().to_owned());
        let (patch, files) =
            sandbox::diff(&sandbox.git, "diff-tree", &["-r", &base, &head], limits).await?;
        let before = Snapshot::Commit(objects, &base);
        let settings = rules::base_settings(before, limits).await?;
        let rules = rules::gather(before, settings, &files, limits).await?;
        let mut change = Change { about, files, rules, ..Change::default() };
        contents::fill(&mut change, before, Snapshot::Commit(objects, &head), limits).await?;
        change.about.head = Some(head);
        Ok(Loaded { patch, change, what })
    }

    /// One commit speaks for itself. Several go by `title`, with their subjects, oldest first.
    async fn describe(&self, commits: &str, most: usize, title: &str) -> Result<About, RepoError> {
        let most = format!("--max-count={most}");
        let args = ["log", "-z", "--no-mailmap", "--format=%an%x00%s%x00%b", &most, commits, "--"];
        let log = self.sandbox.git.run(&args).await?;
        let log = String::from_utf8_lossy(&log);
        let fields: Vec<_> = log.split('\0').collect();
        let commits = fields.as_chunks::<3>().0;
        let (title, description) = match commits {
            [[_, subject, body]] => (*subject, body.trim().to_owned()),
            _ => {
                let earlier = (commits.len() > LISTED_COMMITS).then_some("(earlier commits)");
                let subjects = commits.iter().take(LISTED_COMMITS).map(|[_, subject, _]| *subject);
                let list: Vec<_> =
                    subjects.chain(earlier).rev().map(|it| format!("- {it}")).collect();
                (title, list.join("\n"))
            }
        };
        let author = commits.first().map(|[author, ..]| (*author).to_owned());
        Ok(About { title: title.to_owned(), description, author, ..About::default() })
    }
}
