//! Questions on standard error and their answers, one line each.

use std::fmt;
use std::io::{BufRead, Write};
use std::path::Path;

use anstyle::Style;
use anyhow::{Context, ensure};
use conclave_aggregator::render::printable;
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::terminal;

pub(super) struct Console {
    interrupted: BoxFuture<'static, u8>,
}

/// The person went away without a decision.
#[derive(Debug)]
pub(super) enum Left {
    EndOfInput,
    /// With the exit code.
    Signalled(u8),
}

impl Console {
    pub(super) fn new() -> anyhow::Result<Self> {
        Ok(Self { interrupted: terminal::interruption()?.boxed() })
    }

    /// The answer, trimmed.
    pub(super) async fn ask(&mut self, question: &str) -> anyhow::Result<String> {
        let bold = Style::new().bold();
        show(&format!("{bold}{}{bold:#} ", printable(question)));
        let reading = tokio::task::spawn_blocking(|| {
            let mut line = Vec::new();
            // A terminal that has hung up answers with an error.
            let _ = std::io::stdin().lock().read_until(b'\n', &mut line);
            line
        });
        let line = self.during(async { Ok(reading.await?) }).await?;
        // A word that was never entered is no answer.
        if !line.ends_with(b"\n") {
            show("\n");
            return Err(Left::EndOfInput.into());
        }
        Ok(String::from_utf8_lossy(&line).trim().to_owned())
    }

    /// Gives `work` up at a signal.
    pub(super) async fn during<T>(
        &mut self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        tokio::select! {
            biased;
            code = &mut self.interrupted => Err(Left::Signalled(code).into()),
            done = work => done,
        }
    }

    /// Hands the terminal to the person's editor, which may be a command with arguments.
    pub(super) async fn edit(&mut self, file: &Path) -> anyhow::Result<()> {
        let named = |name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty());
        let editor = named("VISUAL").or_else(|| named("EDITOR")).unwrap_or_else(|| "vi".into());
        let status = tokio::process::Command::new("/bin/sh")
            .args(["-c", &format!("{editor} \"$@\""), "editor"])
            .arg(file)
            // Standard output may be the report's file.
            .stdout(std::io::stderr())
            .status()
            .await;
        // A Ctrl-C in the meantime was meant for the editor.
        *self = Self::new()?;
        let status = status.context("no shell could be started for the editor")?;
        ensure!(status.success(), "the editor `{editor}` failed ({status}): check $EDITOR");
        Ok(())
    }
}

/// Writes text that is already safe to print.
pub(super) fn show(text: &str) {
    let _ = write!(anstream::stderr(), "{text}");
}

pub(super) fn width() -> usize {
    console::Term::stderr().size_checked().map_or(0, |(_, columns)| columns.into())
}

/// The word that `answer` is, or the only one that it begins. Case, `-` and `_` do not matter.
pub(super) fn chosen<'a>(
    answer: &str,
    words: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['-', ' '], "_");
    let answer = Some(plain(answer)).filter(|answer| !answer.is_empty())?;
    let begun: Vec<_> = words.into_iter().filter(|word| plain(word).starts_with(&answer)).collect();
    match begun[..] {
        [only] => Some(only),
        _ => begun.into_iter().find(|word| plain(word) == answer),
    }
}

impl fmt::Display for Left {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the gate was left")
    }
}

impl std::error::Error for Left {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_chooses_only_what_it_cannot_be_mistaken_for() {
        for (answer, word) in [
            ("P", Some("post")),
            ("local-only", Some("local_only")),
            ("log", Some("log")),
            ("lo", None),
            ("", None),
            ("postpone", None),
        ] {
            assert_eq!(chosen(answer, ["post", "local_only", "logic", "log"]), word, "{answer}");
        }
    }
}
