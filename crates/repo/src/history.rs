//! Loads committed changes. It needs objects and commit ids alone, so a bare repository serves.

use std::collections::BTreeSet;

use conclave_core::change::{About, Change, Limits, Rules, SettingsOrigin};
use conclave_core::codebase::{Origin, Place};
use tokio::sync::Mutex;

use crate::objects::Objects;
use crate::sandbox::{self, Sandbox};
use crate::snapshot::{Content, Snapshot};
use crate::{Loaded, RepoError, contents, nested, rules};

/// How many subjects describe a range.
const LISTED_COMMITS: usize = 100;

pub(crate) struct History<'a> {
    pub(crate) sandbox: &'a Sandbox,
    place: Place,
    pub(crate) limits: &'a Limits,
    /// A commit and its folders that have settings. A mirror reads the rules again after each fetch.
    listed: Mutex<(String, BTreeSet<String>)>,
}

pub(crate) struct Range {
    pub(crate) what: String,
    /// The commits that `head` is compared with. The range starts at the nearest merge base.
    pub(crate) bases: Vec<String>,
    pub(crate) head: String,
    pub(crate) base_branch: Option<String>,
    pub(crate) head_branch: Option<String>,
}

impl<'a> History<'a> {
    pub(crate) fn new(sandbox: &'a Sandbox, place: Place, limits: &'a Limits) -> Self {
        Self { sandbox, place, limits, listed: Mutex::default() }
    }

    pub(crate) async fn range(&self, range: Range) -> Result<Loaded, RepoError> {
        let start = self.merge_base(&range).await?;
        self.since(&Objects::open(self.sandbox)?, &start, &range).await
    }

    pub(crate) async fn merge_base(&self, range: &Range) -> Result<String, RepoError> {
        let mut args = vec!["merge-base", &range.head];
        args.extend(range.bases.iter().map(String::as_str));
        match self.sandbox.git.run(&args).await {
            Ok(id) => Ok(String::from_utf8_lossy(&id).trim_end().to_owned()),
            // Git fails in silence when there is none, and complains when it cannot read history.
            Err(RepoError::Git { message, .. }) if message.starts_with("exit ") => {
                let error =
                    if self.sandbox.is_shallow { RepoError::Shallow } else { RepoError::Unrelated };
                Err(error(range.what.clone()))
            }
            Err(error) => Err(error),
        }
    }

    /// The range from `start`, which is its merge base.
    pub(crate) async fn since(
        &self,
        objects: &Objects,
        start: &str,
        range: &Range,
    ) -> Result<Loaded, RepoError> {
        let Range { what, bases, head, base_branch, head_branch } = range;
        let title = head_branch.as_deref().unwrap_or(what);
        let about = About {
            base: Some(start.to_owned()),
            base_branch: base_branch.clone(),
            head_branch: head_branch.clone(),
            ..self.describe(&format!("{start}..{head}"), LISTED_COMMITS + 1, title).await?
        };
        let tip = self.tip(bases, start).await;
        self.load(objects, about, tip, head.clone(), what.clone()).await
    }

    /// The first of `bases` that has reached `start`.
    async fn tip<'b>(&self, bases: &'b [String], start: &str) -> Option<&'b str> {
        let (last, others) = bases.split_last()?;
        for base in others.iter().filter(|base| *base != last) {
            if self.sandbox.git.run(&["merge-base", "--is-ancestor", start, base]).await.is_ok() {
                return Some(base);
            }
        }
        Some(last)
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
        self.load(&objects, about, None, id, what).await
    }

    /// The rules come from `tip` if there is one, since a change can choose its own merge base.
    async fn load(
        &self,
        objects: &Objects,
        about: About,
        tip: Option<&str>,
        head: String,
        what: String,
    ) -> Result<Loaded, RepoError> {
        let Self { sandbox, place, limits, .. } = self;
        let base = about.base.clone().unwrap_or_else(|| sandbox.hash.empty_tree().to_owned());
        let (patch, files) =
            sandbox::diff(&sandbox.git, "diff-tree", &["-r", &base, &head], limits).await?;
        let before = Snapshot::Commit(objects, &base);
        let mut change = Change { about, files, ..Change::default() };
        change.rules = self.rules(objects, tip.unwrap_or(&base), &change.paths()).await?;
        contents::fill(&mut change, before, Snapshot::Commit(objects, &head), limits).await?;
        change.origin = Some(Origin { place: place.clone(), base, head: Some(head.clone()) });
        change.about.head = Some(head);
        Ok(Loaded { patch, change, what })
    }

    /// Those of `commit` that bear on a change to `paths`.
    pub(crate) async fn rules(
        &self,
        objects: &Objects,
        commit: &str,
        paths: &[&str],
    ) -> Result<Rules, RepoError> {
        let (ruling, limits) = (Snapshot::Commit(objects, commit), self.limits);
        let settings = rules::base_settings(ruling, limits).await?;
        let mut listed = self.listed.lock().await;
        if listed.0 != commit {
            *listed = (commit.into(), nested::committed(&self.sandbox.git, commit).await?);
        }
        let nested = nested::read(ruling, &listed.1, SettingsOrigin::BaseCommit, limits).await?;
        let read = Rules { nested, ..rules::gather(ruling, settings, paths, limits).await? };
        rules::with_unread(read, ruling, paths).await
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
                let subjects = subjects.filter(|it| {
                    !it.starts_with("Merge branch ") && !it.starts_with("Merge remote-tracking ")
                });
                let list: Vec<_> =
                    subjects.chain(earlier).rev().map(|it| format!("- {it}")).collect();
                (title, list.join("\n"))
            }
        };
        let author = commits.first().map(|[author, ..]| (*author).to_owned());
        Ok(About { title: title.to_owned(), description, author, ..About::default() })
    }
}
