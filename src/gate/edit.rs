//! The decision `edit`. Each edit is sent as it is made, so a refusal or a hang-up costs no other.

use std::collections::HashMap;

use anyhow::{Context, bail};
use conclave_aggregator::render::numbered;
use conclave_core::finding::Finding;
use conclave_core::report::{Action, Report};
use conclave_proto::v1::decide_review_request::{Decision, Edits};
use conclave_proto::v1::edit::{Add, Kind};
use conclave_proto::v1::{self, Edit};

use super::console::{self, chosen};
use super::{Gate, form, is_open};
use crate::terminal;

const COMMANDS: &str = "remove N, edit N, add, change action to ACTION, or done";

#[derive(Debug, PartialEq)]
enum Command {
    Remove(usize),
    Edit(usize),
    Add,
    ChangeAction(Action),
    Done,
}

pub(super) async fn run(gate: &mut Gate<'_>) -> anyhow::Result<()> {
    let mut list = List::default();
    // What was typed into a finding's form and not accepted, by the finding's id.
    let mut unsent = HashMap::new();
    list.show(&gate.report);
    while is_open(&gate.report) {
        let answer = gate.console.ask(&format!("Edit: {COMMANDS}?")).await?;
        let kind = match Command::parse(&answer) {
            Ok(Command::Done) => break,
            Ok(Command::Add) => add(gate).await?.context("nothing was added"),
            Ok(Command::ChangeAction(action)) => {
                Ok(Kind::ChangeAction(v1::Action::from(action).into()))
            }
            Ok(Command::Remove(number)) => {
                list.finding(number, &gate.report).map(|finding| Kind::Remove(finding.id.clone()))
            }
            Ok(Command::Edit(number)) => match list.finding(number, &gate.report) {
                Ok(finding) => {
                    let text = unsent.entry(finding.id.clone()).or_default();
                    form::fill(finding, text, &mut gate.console).await.map(Kind::Reword)
                }
                Err(error) => Err(error),
            },
            Err(error) => Err(error),
        };
        match kind {
            Ok(kind) => {
                let edits = vec![Edit { kind: Some(kind.clone()) }];
                if gate.send(Decision::Edit(Edits { edits })).await?
                    && let Kind::Reword(reword) = kind
                {
                    unsent.remove(&reword.id);
                }
                list.show(&gate.report);
            }
            Err(error) => terminal::warn(&format!("{error:#}")),
        }
    }
    Ok(())
}

/// The findings' ids. A finding keeps its number when one above it is removed.
#[derive(Default)]
struct List(Vec<String>);

impl List {
    fn show(&mut self, report: &Report) {
        let mut numbers: HashMap<_, _> = self.0.iter().cloned().zip(1..).collect();
        let findings = report.open_findings().map(|finding| {
            let number = numbers.entry(finding.id.clone()).or_insert_with(|| {
                self.0.push(finding.id.clone());
                self.0.len()
            });
            (*number, finding)
        });
        let mut findings: Vec<_> = findings.collect();
        findings.sort_by_key(|(number, _)| *number);
        let list = numbered(findings.into_iter(), console::width());
        console::show(&format!("\n{list}\nThe action is {}.\n", report.action.as_str()));
    }

    fn finding<'a>(&self, number: usize, report: &'a Report) -> anyhow::Result<&'a Finding> {
        let id = number.checked_sub(1).and_then(|index| self.0.get(index));
        let finding = report.open_findings().find(|finding| Some(&finding.id) == id);
        finding.with_context(|| format!("the list has no number {number}"))
    }
}

impl Command {
    fn parse(line: &str) -> anyhow::Result<Self> {
        let line = line.to_lowercase();
        let mut words = line.split_whitespace();
        let verb = chosen(words.next().unwrap_or(""), ["remove", "edit", "add", "change", "done"]);
        let rest: Vec<_> = words.skip_while(|word| matches!(*word, "action" | "to")).collect();
        let rest = rest.join(" ");
        Ok(match (verb, rest.trim_start_matches('#').parse()) {
            (Some("remove"), Ok(number)) => Self::Remove(number),
            (Some("edit"), Ok(number)) => Self::Edit(number),
            (Some("add"), _) if rest.is_empty() => Self::Add,
            (Some("done"), _) if rest.is_empty() => Self::Done,
            (Some("change"), _) => {
                let actions = [Action::Approve, Action::RequestChanges, Action::CommentOnly];
                let name = chosen(&rest, actions.map(Action::as_str));
                let action = actions.into_iter().find(|action| Some(action.as_str()) == name);
                Self::ChangeAction(
                    action.context("the action is APPROVE, REQUEST_CHANGES or COMMENT_ONLY")?,
                )
            }
            _ => bail!("type one of: {COMMANDS}"),
        })
    }
}

/// `None` if it is given no title.
async fn add(Gate { console, report, .. }: &mut Gate<'_>) -> anyhow::Result<Option<Kind>> {
    let (file, line) = loop {
        let answer = console.ask("Place (FILE:LINE, FILE, or Enter for the whole change):").await?;
        let numbered = answer.rsplit_once(':').and_then(|(file, n)| Some((file, n.parse().ok()?)));
        let (file, line) = numbered.unwrap_or((&answer, 0));
        if answer.is_empty() || report.change.files.iter().any(|changed| changed.path == file) {
            break (file.to_owned(), line);
        }
        terminal::warn(&format!("the change has no file `{file}`"));
    };
    let labels: Vec<_> = report.totals.keys().map(String::as_str).collect();
    let label = loop {
        let answer = console.ask(&format!("Label ({}):", labels.join(", "))).await?;
        if let Some(label) = chosen(&answer, labels.iter().copied()) {
            break label.to_owned();
        }
    };
    let title = console.ask("Title (Enter goes back):").await?;
    if title.is_empty() {
        return Ok(None);
    }
    let body = console.ask("Body, on one line:").await?;
    Ok(Some(Kind::Add(Add { label, title, body, file, line })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_read_in_full_and_by_their_first_letters() {
        for (line, command) in [
            ("remove 2", Some(Command::Remove(2))),
            ("E #10", Some(Command::Edit(10))),
            ("a", Some(Command::Add)),
            ("change action to COMMENT_ONLY", Some(Command::ChangeAction(Action::CommentOnly))),
            ("c request changes", Some(Command::ChangeAction(Action::RequestChanges))),
            ("done", Some(Command::Done)),
            ("change action to", None),
            ("remove", None),
            ("remove 1 2", None),
            ("", None),
        ] {
            assert_eq!(Command::parse(line).ok(), command, "{line}");
        }
    }
}
