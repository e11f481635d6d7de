//! Reads what a plan draws on beside the change: its papers, the code around it and its earlier reviews.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use conclave_core::background::Background;
use conclave_core::change::{Change, Document};
use conclave_core::finding::Side;
use conclave_core::job::ReviewId;
use conclave_core::submission::Choices;
use conclave_repo::Codebase;
use conclave_store::{Store, within};
use tokio::sync::OnceCell;

use crate::{GatewayConfig, PlanError, Survey};

const RELATED_FILES_BYTES: usize = 4 << 20;

impl GatewayConfig {
    /// Adds what the repository says about the change. Without it a review is weaker, but goes on.
    pub async fn study(&self, survey: &mut Survey) {
        survey.add_catalog(self.catalog.as_ref());
        let opened = OnceCell::new();
        self.read_papers(survey, &opened).await;
        let Some(scope) = survey.scope().filter(|_| !survey.has_background()) else { return };
        let background = async {
            let codebase = opened.get_or_try_init(|| self.open(scope)).await?;
            Ok::<_, PlanError>(conclave_repo::background(codebase, &survey.readable()).await?)
        };
        match background.await {
            Ok(background) => survey.add_background(background),
            Err(error) => survey.warn(format!("The code around the change was not read: {error}")),
        }
        survey.add_outlines(opened.get().map(Codebase::outlines).unwrap_or_default());
    }

    /// Adds what the earlier reviews of the change have left to `review`, and the repository's lessons.
    pub async fn recall(
        &self,
        survey: &mut Survey,
        store: &Store,
        review: &ReviewId,
    ) -> Result<(), PlanError> {
        let lessons = within(self.lease, store.lessons(survey.repository())).await?;
        survey.add_lessons(lessons);
        // It shares no findings, marks or dismissals with its pull request.
        if within(self.lease, store.is_backfill(review)).await? {
            return Ok(());
        }
        if let Some(thread) = survey.thread(review) {
            let carried = within(self.lease, store.carried(&thread)).await?;
            survey.add_thread(thread, carried);
        }
        if let Some(lineage) = survey.lineage() {
            let memory = within(self.lease, store.memory(&lineage)).await?;
            survey.add_memory(lineage, memory, self.cache.is_on());
        }
        Ok(())
    }

    pub(crate) async fn read_papers(&self, survey: &mut Survey, opened: &OnceCell<Codebase>) {
        let found = self.committed_papers(survey, opened).await.unwrap_or_else(|error| {
            survey.warn(format!("The papers in the repository were not read: {error}"));
            Vec::new()
        });
        survey.add_papers(&found);
    }

    /// The base commit's, then a spec or a plan that only the head has.
    async fn committed_papers(
        &self,
        survey: &Survey,
        opened: &OnceCell<Codebase>,
    ) -> Result<Vec<Document>, PlanError> {
        let Some(wanted) = survey.wanted_papers() else { return Ok(Vec::new()) };
        let Some(scope) = survey.commits() else { return Ok(Vec::new()) };
        let codebase = opened.get_or_try_init(|| self.open(scope)).await?;
        let mut found = codebase.papers(Side::Old, |path| wanted.includes(path)).await?;
        let is_new = |path: &str| {
            wanted.named.iter().any(|it| it == path) && found.iter().all(|it| it.path != path)
        };
        let new = codebase.papers(Side::New, is_new).await?;
        found.extend(new);
        Ok(found)
    }

    /// Adds the papers that a gateway could not read for itself: those in the working directory under `root`
    /// for work that is not committed, and the base commit's for a change that `is_sent` away.
    pub async fn attach_papers(
        &self,
        change: &mut Change,
        choices: &Choices,
        root: &Path,
        is_sent: bool,
    ) {
        let is_committed = change.about.head.is_some() && change.origin.is_some();
        if is_committed && !is_sent {
            return;
        }
        // A mistake is refused when the change is admitted.
        let Some(survey) = Survey::for_papers(change, choices) else { return };
        let found = match survey.wanted_papers() {
            None => return,
            Some(_) if is_committed => {
                self.committed_papers(&survey, &OnceCell::new()).await.unwrap_or_default()
            }
            Some(wanted) => {
                let is_wanted = |path: &str| wanted.includes(path) && !survey.is_private(path);
                conclave_repo::read_papers(root, &wanted.folders(), is_wanted, &self.limits)
            }
        };
        change.rules.documents.extend(found);
    }

    /// For a client to send with its patch: what a plan would find around it, and the unchanged files that this draws on.
    pub async fn surroundings(
        &self,
        change: Change,
    ) -> Option<(Background, BTreeMap<String, String>)> {
        change.origin.as_ref()?;
        let choices = Choices::default();
        let survey = Survey::new(crate::admit(change, &choices).ok()?, &choices).ok()?;
        let codebase = self.open(survey.scope()?).await.ok()?;
        let background = conclave_repo::background(&codebase, &survey.readable()).await.ok()?;
        let mut related: Vec<_> =
            background.files.values().flat_map(|file| &file.related).collect();
        related.sort_by_key(|related| related.relation);
        let mut listed: HashSet<&str> = background.files.keys().map(String::as_str).collect();
        let paths = related.iter().map(|related| related.passage.path.as_str());
        let paths: Vec<&str> = paths.filter(|path| listed.insert(path)).collect();
        let files = codebase.texts(&paths, RELATED_FILES_BYTES).await.ok()?;
        Some((background, files))
    }
}
