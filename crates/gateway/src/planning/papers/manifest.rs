//! The contract and the stack, and the one finding for what could not be resolved of them.

use conclave_core::finding::{CHECKS_PASS, Finding, Severity};
use conclave_core::papers::{self, CONTRACTS, Contract, Mentions};
use conclave_core::paths;
use conclave_core::profile::Paper;

use super::{Desk, uses};

impl Desk<'_> {
    pub(super) fn read_manifest(&mut self) {
        let (mut nouns, mut faults) = (Vec::new(), Vec::new());
        for (paper, noun) in [(Paper::Contract, "contract"), (Paper::Stack, "stack")] {
            if !uses(&self.plan.profile, paper) {
                continue;
            }
            let before = self.shown.len();
            let read =
                if paper == Paper::Contract { self.read_contract() } else { self.read_stack() };
            match read {
                Ok(()) => {}
                Err(fault) if self.needs(paper) && self.shown.len() == before => {
                    self.lack(paper, fault)
                }
                Err(fault) => {
                    nouns.push(noun);
                    faults.push(fault);
                }
            }
        }
        if !faults.is_empty() && !self.change.files.is_empty() {
            self.plan.checks.push(Finding {
                pass: CHECKS_PASS.into(),
                severity: Severity::NITPICK,
                category: Some("settings".into()),
                rule: Some("unresolved-papers".into()),
                title: format!("Resolve the change's {}", nouns.join(" and ")),
                body: faults.join(" "),
                confidence: 1.0,
                ..Finding::default()
            });
        }
    }

    fn read_contract(&mut self) -> Result<(), String> {
        let mentions = Mentions::of(&self.change.about);
        let ranked = self.files.iter().filter_map(|file| Some((mentions.rank(&file.path)?, *file)));
        let Some(((_, id), file)) = ranked.min_by_key(|((rank, _), _)| *rank) else {
            let id = mentions.guess().ok_or(
                "No contract id is in the title, the description or the branch: add a line `Contract: ID`.",
            )?;
            let path = format!("{CONTRACTS}/{id}.md");
            self.plan.papers.contract = Some(Contract { id, ..Contract::default() });
            return Err(match (self.is_private)(&path) {
                true => format!(
                    "The contract {path} is kept from models by `ignore`, so it was not read."
                ),
                false => format!(
                    "The contract {path} was not found: commit it ahead of the change, or correct the id."
                ),
            });
        };
        let (contract, mistake) = Contract::read(id, &file.text);
        self.plan.papers.contract = Some(contract);
        if file.text.trim().is_empty() {
            return Err(format!(
                "The contract {} is empty, too large or not text: save it as text.",
                file.path
            ));
        }
        self.show(Paper::Contract, "the contract", file.text.clone());
        mistake.map_or(Ok(()), |mistake| Err(format!("In the contract {}, {mistake}.", file.path)))
    }

    fn read_stack(&mut self) -> Result<(), String> {
        let (mut stack, mut fault) = (Vec::new(), None);
        let repository = &self.home.repository;
        if let Some(file) = self.files.iter().find(|file| papers::is_repos_file(&file.path)) {
            match papers::declared_stack(&file.text, repository) {
                Ok(declared) if declared.is_empty() => self.plan.warnings.push(format!(
                    "{} gives no stack for {repository:?}, so the changed files were gone by.",
                    file.path
                )),
                Ok(declared) => stack = declared,
                Err(why) => {
                    fault = Some(format!("{} is not valid YAML ({why}): mend it.", file.path))
                }
            }
        }
        if stack.is_empty() {
            stack = self.inferred_stack();
        }
        if stack.is_empty() {
            let unknown =
                "The changed files do not tell the stack: give it in .manifest/repos.yml.";
            return Err(fault.unwrap_or_else(|| unknown.into()));
        }
        self.show(Paper::Stack, "the stack", stack.join(", "));
        self.plan.papers.stack = stack;
        fault.map_or(Ok(()), Err)
    }

    fn inferred_stack(&self) -> Vec<String> {
        let changed = self.change.files.iter().filter(|it| !(self.is_private)(it.base_path()));
        let changed: Vec<&str> = changed
            .map(|file| file.path.as_str())
            .filter(|path| !(self.is_private)(path))
            .collect();
        let edited = changed.iter().filter_map(|path| self.change.head.get_key_value(*path));
        let manifests = edited.chain(self.files.iter().map(|file| (&file.path, &file.text)));
        let manifests = manifests.filter(|(path, _)| paths::is_manifest(path));
        let manifests: Vec<_> =
            manifests.map(|(path, text)| (path.as_str(), text.as_str())).collect();
        papers::inferred_stack(&changed, &manifests)
    }
}
