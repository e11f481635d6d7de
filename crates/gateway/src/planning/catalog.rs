//! Settles the bug patterns of a review, and lays them out for a prompt.

use std::cmp::Reverse;
use std::collections::HashSet;

use conclave_core::bundle;
use conclave_core::catalog::{self, Catalog, Pattern, Source};
use conclave_core::change::{Change, Document};
use conclave_core::exclusion::Exclusions;
use conclave_core::plan::Plan;

use super::quoting::{breaks_line, quoted_tightly};

const OPENING: &str =
    "Look for these too. A finding that matches one gives its id in `bug_pattern`.\n";
const MAX_BYTES: usize = 24_000;
/// The context that a model needs to be shown the built-in patterns: their titles, and all of them.
const TOKENS_FOR_TITLES: usize = 8_000;
const TOKENS_FOR_SHAPES: usize = 32_000;

/// The patterns as a prompt has them.
pub(super) struct Patterns {
    pub text: String,
    /// Where the built-in ones start.
    own_bytes: usize,
}

impl Patterns {
    /// Without as many of the built-in ones as it takes to fit. A team's own stay, even if they do not.
    pub(super) fn within(&self, bytes: usize) -> &str {
        let starts = self.text.match_indices("\nBP-").map(|(at, _)| at + 1);
        let ends = starts.chain([self.text.len()]).filter(|end| *end <= bytes);
        let end = ends.fold(self.own_bytes, usize::max);
        self.text.get(..end).filter(|text| *text != OPENING).unwrap_or_default()
    }
}

/// A pattern that was crowded out of `context` must not count as one that failed to fire.
pub(super) fn keep_shown(plan: &mut Plan, context: &str) {
    let titles = context.lines().filter(|line| line.starts_with("BP-"));
    let shown: HashSet<_> = titles.filter_map(|line| line.split([' ', ':']).next()).collect();
    plan.patterns.retain(|pattern| shown.contains(pattern.id.as_str()));
}

/// Fills `plan.patterns`, and warns of what could not be used.
/// Unless it `is_known` which files are private, the repository's catalog may be one.
pub(super) fn settle(
    change: &Change,
    operators: Option<&Document>,
    is_known: bool,
    plan: &mut Plan,
) {
    let mut own =
        change.rules.documents.iter().find(|it| it.path.eq_ignore_ascii_case(catalog::FILE));
    let is_private =
        |own: &mut &Document| Exclusions::new(&plan.settings, &[]).is_private(&own.path);
    if let Some(Document { path, .. }) = own.take_if(is_private).filter(|_| is_known) {
        plan.warnings.push(format!("{path} is not used, as `ignore` keeps it from every model."));
    }
    let catalog = Catalog::read(operators, own.filter(|_| is_known));
    plan.patterns = catalog.in_use();
    plan.warnings.extend(catalog.problems.iter().map(ToString::to_string));
}

/// What the passes are told of them. Empty if there are none. The plan keeps only those that are shown.
///
/// A team's own come first. The built-in ones take what is left, and give way without a warning.
pub(super) fn layout(plan: &mut Plan, context_tokens: usize) -> Patterns {
    let mut patterns = std::mem::take(&mut plan.patterns);
    patterns.sort_by_key(|pattern| Reverse(pattern.source));
    let (own, built_in) =
        patterns.split_at(patterns.partition_point(|it| it.source != Source::BuiltIn));
    let mut room =
        (bundle::prompt_budget(context_tokens) / 12).min(MAX_BYTES).saturating_sub(OPENING.len());

    let (mut texts, whole) = fit(own, plan, true, &mut room);
    let own_bytes = OPENING.len() + texts.iter().flatten().map(String::len).sum::<usize>();
    if whole < own.len() {
        plan.warnings.push(format!(
            "The model was shown only part of the bug patterns, to fit its context: {whole} of {} in full.",
            own.len()
        ));
    }
    if context_tokens >= TOKENS_FOR_TITLES {
        texts.extend(fit(built_in, plan, context_tokens >= TOKENS_FOR_SHAPES, &mut room).0);
    }
    let shown =
        patterns.into_iter().zip(texts).filter_map(|(pattern, text)| Some((pattern, text?)));
    let (shown, text): (Vec<Pattern>, String) = shown.unzip();
    plan.patterns = shown;
    let text = if text.is_empty() { text } else { format!("{OPENING}{text}") };
    Patterns { text, own_bytes }
}

/// Each pattern's text, and how many are whole. All get their titles before any gets its shape.
fn fit(
    patterns: &[Pattern],
    plan: &Plan,
    with_shapes: bool,
    room: &mut usize,
) -> (Vec<Option<String>>, usize) {
    let mut take = |text: String| {
        *room = room.checked_sub(text.len())?;
        Some(text)
    };
    let mut texts: Vec<_> = patterns.iter().map(|pattern| take(title(pattern, plan))).collect();
    let mut whole = 0;
    for (pattern, text) in patterns.iter().zip(&mut texts).filter(|_| with_shapes) {
        if let Some(text) = text
            && let Some(shape) = take(quoted_tightly(&pattern.shape))
        {
            *text += &shape;
            whole += 1;
        }
    }
    (texts, whole)
}

fn title(Pattern { id, title, cap, .. }: &Pattern, plan: &Plan) -> String {
    let cap = cap.map(|cap| format!(" (up to {})", plan.profile.labels.name_for(cap)));
    format!("{id}{}: {}\n", cap.unwrap_or_default(), title.replace(breaks_line, " "))
}

#[cfg(test)]
mod tests {
    use conclave_core::profile::Profile;

    use super::*;

    fn settled(text: &str, ignore: &[&str], is_known: bool) -> Plan {
        let mut change = Change::default();
        change.rules.documents.push(Document { path: catalog::FILE.into(), text: text.into() });
        let mut plan =
            Plan { profile: Profile::built_in("ship").unwrap().clone(), ..Plan::default() };
        plan.settings.ignore = ignore.iter().map(|glob| (*glob).into()).collect();
        settle(&change, None, is_known, &mut plan);
        plan
    }

    #[test]
    fn the_built_in_patterns_give_way_without_a_warning() {
        for (tokens, patterns, bytes) in [(4_096, 0, 0), (8_192, 5, 450), (32_768, 5, 800)] {
            let mut plan = settled("", &[], true);
            assert!(layout(&mut plan, tokens).text.len() <= bytes, "{tokens}");
            assert_eq!((plan.patterns.len(), plan.warnings.len()), (patterns, 0));
        }
    }

    #[test]
    fn in_any_room_a_built_in_pattern_is_whole_or_gone_and_a_teams_own_stays() {
        for (text, own) in [("", 0), ("## BP-006: A\nB.", 1)] {
            let mut plan = settled(text, &[], true);
            let patterns = layout(&mut plan, 128_000);
            let mut counts = Vec::new();
            for bytes in (0..=patterns.text.len()).rev() {
                let shown = patterns.within(bytes);
                keep_shown(&mut plan, shown);
                assert!(shown.len() <= bytes || plan.patterns.len() == 1 && own == 1);
                assert!(plan.patterns.iter().all(|it| shown.contains(&quoted_tightly(&it.shape))));
                assert_eq!(shown.is_empty(), plan.patterns.is_empty());
                counts.push(plan.patterns.len() - own);
            }
            counts.dedup();
            assert_eq!(counts, [5, 4, 3, 2, 1, 0]);
        }
    }

    #[test]
    fn a_teams_text_is_quoted_and_its_cap_is_in_the_profiles_words() {
        let text = "## BP-006: A\u{2028}## B\nSeverity: warning\nC\u{85}## D\n```\n## E\n```";
        let expected = "BP-006 (up to should-fix): A ## B\n> C\n> ## D\n> ```\n> ## E\n> ```\n";
        assert_eq!(
            layout(&mut settled(text, &[], true), 4_096).text,
            format!("{OPENING}{expected}")
        );
    }

    #[test]
    fn a_long_entry_costs_the_others_nothing_and_is_warned_of() {
        let text = format!("## BP-006: Long\n{}\n## BP-007: Short\nSeen.", "x".repeat(50_000));
        let mut plan = settled(&text, &[], true);
        assert!(
            layout(&mut plan, 128_000)
                .text
                .contains("BP-006: Long\nBP-007: Short\n> Seen.\nBP-001")
        );
        assert!(plan.warnings[0].contains("1 of 2 in full"));
    }

    #[test]
    fn a_catalog_that_is_or_may_be_private_is_not_read() {
        let text = "## BP-006: A\nB.";
        assert_eq!(settled(text, &[], true).patterns.len(), 6);
        assert_eq!(settled(text, &[], false).patterns.len(), 5);
        let plan = settled(text, &[".conclave/**"], true);
        assert_eq!((plan.patterns.len(), plan.warnings.len()), (5, 1));
    }
}
