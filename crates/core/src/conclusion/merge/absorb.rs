//! What a finding gains from those that are merged into it: their points, a fix and confidence.

use std::collections::HashSet;

use super::words::{Kind, Passage, passages, terms};
use crate::finding::{Finding, Severity};
use crate::profile::Profile;

/// A passage makes a point of its own if one in so many of its terms has not been said.
const NEW_ONE_IN: usize = 3;
/// The share of the remaining doubt that a wholly confident second pass removes.
const AGREEMENT: f64 = 0.25;
const MAX_RISE: f64 = 0.1;

pub(super) fn merged(profile: &Profile, leader: &Finding, members: &[&Finding]) -> Finding {
    let lines = |finding: &Finding| finding.line_start.zip(finding.line_end);
    let same_lines = members.iter().filter(|member| lines(member) == lines(leader));
    let mut merged = leader.clone();
    merged.related_to.extend(members.iter().map(|member| member.id.clone()));
    merged.body = body(leader, members);
    merged.suggestion =
        [&leader].into_iter().chain(same_lines).find_map(|finding| finding.suggestion.clone());
    merged.confidence = confidence(profile, leader, members);
    merged
}

/// The leader's word for word, then a paragraph for each member that has more to say.
fn body(leader: &Finding, members: &[&Finding]) -> String {
    let mut said: HashSet<String> = [&leader.title, &leader.body]
        .into_iter()
        .flat_map(|text| terms(text))
        .map(|(term, _)| term)
        .collect();
    let mut body = leader.body.clone();
    for member in members {
        let mut points = String::new();
        let title = member.title.trim_end_matches('.').to_owned() + ".";
        // The title comes last, since the body mostly says the same more fully.
        for passage in passages(&member.body).into_iter().chain([Passage::Sentence(&title)]) {
            match passage {
                Passage::Sentence(text) if is_news(text, &mut said) => {
                    points += if points.ends_with('\n') { "\n" } else { " " };
                    points += text;
                }
                Passage::Block(code) if !body.contains(code) => points += &format!("\n\n{code}\n"),
                _ => {}
            }
        }
        if !points.is_empty() {
            let gap = if body.is_empty() { "" } else { "\n\n" };
            body += &format!("{gap}Also from {}:{}", member.pass, points.trim_end());
        }
    }
    body
}

/// If it is, its terms now count as said. Naming other code is always news.
fn is_news(sentence: &str, said: &mut HashSet<String>) -> bool {
    let terms = terms(sentence);
    let unsaid = || terms.iter().filter(|(term, _)| !said.contains(term));
    let news = unsaid().count() * NEW_ONE_IN >= terms.len().max(1)
        || unsaid().any(|(_, kind)| *kind == Kind::Code);
    if news {
        said.extend(terms.into_iter().map(|(term, _)| term));
    }
    news
}

/// The leader's, raised once by each pass that found the defect on its own and thinks it as grave.
fn confidence(profile: &Profile, leader: &Finding, members: &[&Finding]) -> f64 {
    let sees = |a: &String, b: &String| profile.pass(a).is_some_and(|pass| pass.sees.contains(b));
    // Only what could block by itself adds weight to what may block.
    let grave = leader.severity.min(Severity::CRITICAL);
    let mut witnesses = vec![&leader.pass];
    let mut raised = leader.confidence;
    for Finding { pass, severity, confidence, .. } in members {
        let independent = witnesses
            .iter()
            .all(|other| *other != pass && !sees(pass, other) && !sees(other, pass));
        if independent && *severity >= grave {
            raised += (1.0 - raised) * AGREEMENT * confidence;
            witnesses.push(pass);
        }
    }
    if witnesses.len() == 1 {
        return leader.confidence;
    }
    let hundredths = (raised.min(leader.confidence + MAX_RISE) * 100.0).round();
    leader.confidence.max(hundredths / 100.0)
}
