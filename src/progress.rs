//! Shows how each pass is doing: live on a terminal, else a line as each ends.

use std::collections::HashMap;
use std::time::Duration;

use conclave_store::PassProgress;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::terminal;

#[derive(Default)]
pub(crate) struct Progress {
    display: MultiProgress,
    passes: HashMap<String, ProgressBar>,
}

impl Progress {
    pub(crate) fn show(&mut self, passes: &[PassProgress]) {
        let live = !self.display.is_hidden();
        for pass in passes {
            let bar = self.passes.entry(pass.pass.clone()).or_insert_with(|| {
                let bar =
                    self.display.add(ProgressBar::new_spinner().with_prefix(pass.pass.clone()));
                if live {
                    let style = ProgressStyle::with_template(
                        "  {spinner:.cyan} {prefix:<13.bold} {msg} {elapsed:.dim}",
                    );
                    bar.set_style(
                        style
                            .unwrap_or_else(|_| ProgressStyle::default_spinner())
                            .tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏•"),
                    );
                    bar.enable_steady_tick(Duration::from_millis(100));
                }
                bar
            });
            if bar.is_finished() {
                continue;
            }
            bar.set_message(describe(pass));
            if pass.done + pass.dead == pass.jobs {
                bar.finish();
                if !live {
                    terminal::status(&format!("  {}", pass.pass), &describe(pass));
                }
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.passes.values().for_each(ProgressBar::finish_and_clear);
        let _ = self.display.clear();
    }
}

pub(crate) fn describe(&PassProgress { jobs, running, done, dead, .. }: &PassProgress) -> String {
    match (jobs.saturating_sub(done).saturating_sub(dead), dead) {
        (0, 0) => "done".into(),
        (0, _) if done == 0 => "failed".into(),
        (0, _) => format!("failed on {dead} of {jobs} bundles"),
        (open, _) if running == 0 && open == jobs => "waiting".into(),
        _ if jobs == 1 => "reading".into(),
        (open, _) => format!("reading, {} of {jobs} bundles done", jobs - open),
    }
}
