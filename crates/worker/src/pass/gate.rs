//! The format gate. It only counts, and never judges what a finding says.

use conclave_core::finding::Finding;
use conclave_core::job::Brief;
use conclave_core::profile::{Field, Limits, Part, Shape};

use crate::reply::{Reading, is_same};
use crate::text::{clip, is_bullet};

/// The field that names a finding's slice.
const SLICE: &str = "slice";
const SHOWN_BYTES: usize = 70;

/// One line for each finding or part that breaks the shape, with the exact counts.
pub(super) fn faults(reading: &Reading, shape: &Shape, brief: &Brief) -> Vec<String> {
    let mut faults = Vec::new();
    if *shape == Shape::default() {
        return faults;
    }
    // A reply that could not be read has a worse fault than a missing part.
    for part in brief.returns.iter().filter(|_| reading.flaw.is_none()) {
        faults.extend(match part {
            Part::Slices => reading.slices.is_none().then(|| "\"slices\" is missing".into()),
            Part::Diagram => reading.diagram.is_none().then(|| "\"diagram\" is missing".into()),
        });
    }
    for slice in reading.slices.iter().flatten() {
        faults.extend(long_name(&slice.name, &shape.limits));
    }
    let labelled = reading.findings.iter().map(|finding| {
        let marked = reading.overmarked.iter().find(|(title, _)| *title == finding.title);
        (finding, marked.map_or(1, |(_, marks)| *marks))
    });
    for (finding, marks) in labelled.chain(reading.unlabelled.iter().map(|finding| (finding, 0))) {
        let mut found = field_faults(finding, shape);
        found.extend(body_faults(finding, shape));
        found.extend((marks != 1).then(|| format!("it has {marks} known labels, and needs 1")));
        if let Some(name) = finding.fields.get(SLICE).filter(|_| brief.slice.is_none()) {
            found.extend(long_name(name, &shape.limits));
        }
        if !found.is_empty() {
            faults.push(format!("{}: {}", shown(&finding.title), found.join("; ")));
        }
    }
    faults
}

/// Gives the findings that leave the gate the fields that others rely on. A body never changes.
pub(super) fn settle(reading: &mut Reading, shape: &Shape, brief: &Brief) {
    for finding in &mut reading.findings {
        for field in &shape.fields {
            if finding.fields.get(&field.name).is_some_and(|value| !allows(field, value)) {
                finding.fields.remove(&field.name);
            }
        }
        let is_named = |name: &str| finding.fields.get(SLICE).is_some_and(|it| is_same(it, name));
        let listed = reading.slices.iter().flatten().find(|slice| is_named(&slice.name));
        if let Some(slice) = brief.slice.as_ref().or(listed) {
            finding.fields.insert(SLICE.into(), slice.name.clone());
        }
        shape.complete(finding);
        if let Some(title) = shape.title.as_ref().and_then(|name| finding.fields.get(name)) {
            finding.title.clone_from(title);
        }
    }
}

fn field_faults(finding: &Finding, shape: &Shape) -> Vec<String> {
    let lacks = |field: &&Field| !field.optional && !finding.fields.contains_key(&field.name);
    let missing: Vec<_> = shape.fields.iter().filter(lacks).map(|it| it.name.as_str()).collect();
    let mut faults = Vec::new();
    if !missing.is_empty() {
        faults.push(format!("it lacks {}", missing.join(", ")));
    }
    for field @ Field { name, choices, .. } in &shape.fields {
        let Some(value) = finding.fields.get(name) else { continue };
        if !allows(field, value) {
            faults.push(format!("{name} is {}, not one of {}", shown(value), choices.join(", ")));
        }
        if shape.title.as_ref() == Some(name) && *value != finding.title {
            faults.push(format!("its title differs from its {name}"));
        }
    }
    faults
}

fn body_faults(finding: &Finding, shape: &Shape) -> Vec<String> {
    let Finding { label, body, fields, .. } = finding;
    let limits = &shape.limits;
    let most_words = limits.words.get(label).copied();
    let most_lines = if limits.one_line.contains(label) { Some(1) } else { limits.body_lines };
    // A block of code is not prose.
    let prose = body.lines().filter(|line| !line.starts_with("    "));
    let prose_fields = || shape.prose_fields().map(|field| field.name.as_str());
    let in_fields = prose_fields().filter_map(|name| fields.get(name)).map(|it| words(it)).sum();
    let together = format!("{} together have", prose_fields().collect::<Vec<_>>().join(", "));
    let widest = body.lines().map(|line| line.chars().count()).max().unwrap_or(0);
    let is_nested = |line: &&str| line.starts_with([' ', '\t']) && is_bullet(line);
    let nested = body.lines().filter(is_nested).count();
    [
        excess("its body has", prose.map(words).sum(), "words", most_words),
        excess(&together, in_fields, "words", most_words),
        excess("its body has", body.lines().count(), "lines", most_lines),
        excess("its body's longest line has", widest, "characters", limits.line_chars),
        excess("its body has", nested, "nested bullets", limits.flat.then_some(0)),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn long_name(name: &str, limits: &Limits) -> Option<String> {
    excess(&format!("the slice name {} has", shown(name)), words(name), "words", limits.slice_words)
}

fn excess(subject: &str, count: usize, unit: &str, most: Option<u32>) -> Option<String> {
    let most = most.filter(|most| count > *most as usize)?;
    Some(format!("{subject} {count} {unit}, and the limit is {most}"))
}

fn allows(field: &Field, value: &String) -> bool {
    field.choices.is_empty() || field.choices.contains(value)
}

fn words(text: &str) -> usize {
    text.split_whitespace().count()
}

fn shown(text: &str) -> String {
    format!("{:?}", clip(text, SHOWN_BYTES))
}
