//! Bounds the work of compiling all the globs and regular expressions of one file.

use std::cell::Cell;

use super::problem::Position;

const MOST_GLOBS: usize = 2_000;
const GLOB_BYTES: usize = 64 << 10;
const MOST_REGEXES: usize = 500;
const COMPILED_BYTES: usize = 64 << 20;

const TOO_MANY_GLOBS: &str = "the path patterns are past the limit of 2,000, or of 64 KiB together; \
                              name folders in place of their files";
const TOO_MANY_REGEXES: &str = "the regular expressions are past the limit of 500; use fewer";
const TOO_LARGE: &str = "the regular expressions compile past the limit of 64 MiB; use smaller \
                         counts, or `[a-zA-Z0-9_]` for `\\w`, which holds every alphabet";

#[derive(Default)]
pub(crate) struct Budget {
    globs: Cell<usize>,
    glob_bytes: Cell<usize>,
    regexes: Cell<usize>,
    compiled_bytes: Cell<usize>,
    overrun: Cell<Option<(Position, &'static str)>>,
}

impl Budget {
    pub(super) fn take_glob(&self, at: Position, bytes: usize) -> Result<(), &'static str> {
        self.take(&self.globs, 1, MOST_GLOBS, (at, TOO_MANY_GLOBS))?;
        self.take(&self.glob_bytes, bytes, GLOB_BYTES, (at, TOO_MANY_GLOBS))
    }

    pub(super) fn take_regex(&self, at: Position) -> Result<(), &'static str> {
        self.take(&self.regexes, 1, MOST_REGEXES, (at, TOO_MANY_REGEXES))
    }

    pub(super) fn take_compiled(&self, at: Position, bytes: usize) -> Result<(), &'static str> {
        self.take(&self.compiled_bytes, bytes, COMPILED_BYTES, (at, TOO_LARGE))
    }

    /// Where a limit was first passed, and which. Nothing can be taken after that.
    pub(super) fn overrun(&self) -> Option<(Position, &'static str)> {
        self.overrun.get()
    }

    fn take(
        &self,
        used: &Cell<usize>,
        amount: usize,
        limit: usize,
        overrun: (Position, &'static str),
    ) -> Result<(), &'static str> {
        used.set(used.get().saturating_add(amount));
        self.overrun.set(self.overrun().or((used.get() > limit).then_some(overrun)));
        self.overrun().map_or(Ok(()), |(_, message)| Err(message))
    }
}
