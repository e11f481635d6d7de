//! Opens a codebase and asks it things, with each answer as plain text.

use std::path::PathBuf;

use conclave_core::change::Limits;
use conclave_core::codebase::{ANSWER_BYTES, Found, Lookup, Scope};
use conclave_core::finding::Side;
use conclave_repo::{Access, Cache, Codebase, Mirrors, RepoError};

use crate::scratch::Scratch;

pub(crate) struct Asker(pub(crate) Codebase);

/// Of the last commit.
pub(crate) async fn scope(repo: &Scratch) -> Scope {
    Scope { origin: repo.load("HEAD").await.change.origin, ..Scope::default() }
}

impl Asker {
    pub(crate) async fn open(scope: Scope) -> Self {
        Self::cached(scope, &Cache::off()).await
    }

    pub(crate) async fn cached(scope: Scope, cache: &Cache) -> Self {
        Self::through(scope, cache, &Mirrors::new(PathBuf::new(), 0)).await.expect("it opens")
    }

    pub(crate) async fn through(
        scope: Scope,
        cache: &Cache,
        mirrors: &Mirrors,
    ) -> Result<Self, RepoError> {
        let access = Access { cache, mirrors, credentials: None, limits: &Limits::default() };
        Codebase::open(scope, access).await.map(Self)
    }

    pub(crate) async fn ask(&self, lookup: Lookup) -> String {
        match self.0.answer(lookup).await.expect("git answers") {
            Found::Code { passages, note } => {
                assert!(passages.iter().map(|it| it.text.len()).sum::<usize>() <= ANSWER_BYTES);
                let shown =
                    passages.iter().map(|it| format!("{}:{}\n{}", it.path, it.first_line, it.text));
                shown.chain(note).collect()
            }
            Found::Parses(parses) => format!("{parses:?}"),
            Found::Refused(why) => format!("Refused: {why}"),
        }
    }

    pub(crate) async fn read(&self, path: &str) -> String {
        self.side(path, Side::New).await
    }

    pub(crate) async fn side(&self, path: &str, side: Side) -> String {
        self.ask(Lookup::Read { path: path.into(), side, first_line: None, last_line: None }).await
    }

    pub(crate) async fn lines(&self, path: &str, first: u32, last: u32) -> String {
        let (first_line, last_line) = (Some(first), Some(last));
        self.ask(Lookup::Read { path: path.into(), side: Side::New, first_line, last_line }).await
    }

    pub(crate) async fn search(&self, pattern: &str, glob: Option<&str>) -> String {
        self.ask(Lookup::Search { pattern: pattern.into(), glob: glob.map(Into::into) }).await
    }

    pub(crate) async fn definition(&self, name: &str) -> String {
        self.ask(Lookup::Definition { name: name.into() }).await
    }

    pub(crate) async fn references(&self, name: &str) -> String {
        self.ask(Lookup::References { name: name.into() }).await
    }

    pub(crate) async fn parses(&self, path: &str, line: u32, replacement: &str) -> String {
        let (path, replacement) = (path.into(), replacement.into());
        self.ask(Lookup::Parses { path, first_line: line, last_line: line, replacement }).await
    }
}

#[track_caller]
pub(crate) fn assert_refused(answer: &str, cause: &str) {
    assert!(answer.starts_with("Refused: ") && answer.contains(cause), "{cause}: {answer}");
}

#[track_caller]
pub(crate) fn assert_says(answer: &str, words: &str) {
    assert!(answer.contains(words), "{words}: {answer}");
}
