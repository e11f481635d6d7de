//! The decision `rerun`.

use conclave_core::finding::CHECKS_PASS;
use conclave_proto::v1::decide_review_request::{Decision, Rerun};

use super::Gate;
use super::console::chosen;
use crate::terminal;

pub(super) async fn run(gate: &mut Gate<'_>) -> anyhow::Result<()> {
    let names = gate.report.passes.iter().map(|pass| pass.name.as_str());
    let names: Vec<_> = names.filter(|name| *name != CHECKS_PASS).collect();
    let question = format!("Which passes: all, or some of {}? (Enter goes back)", names.join(", "));
    let passes = loop {
        let answer = gate.console.ask(&question).await?;
        if answer.eq_ignore_ascii_case("all") {
            break Vec::new();
        }
        let words = answer.split([' ', ',']).filter(|word| !word.is_empty());
        let passes = words.map(|word| chosen(word, names.iter().copied()).ok_or(word));
        match passes.collect::<Result<Vec<_>, _>>() {
            Ok(passes) if passes.is_empty() => return Ok(()),
            Ok(passes) => break passes.into_iter().map(str::to_owned).collect(),
            Err(word) => terminal::warn(&format!("`{word}` does not name one pass")),
        }
    };
    let instruction = gate.console.ask("Instruction for them (Enter for none):").await?;
    gate.send(Decision::Rerun(Rerun { passes, instruction })).await.map(drop)
}
