name: trace
about: "What goes wrong over time: order, state, retries and concurrency."
instructions: general.md
report: story
id_prefix: trace
merge: verbatim
ignores_floor: true
reads: [spec]
rank_by: origin
dispute: dispute.md

labels:
  - {name: "🔴", severity: 5, aliases: [red, blocker, critical, high, must-fix]}
  - {name: "🟡", severity: 3, aliases: [yellow, major, warning, medium, should-fix]}
  - {name: "⚪", severity: 1, aliases: [white, minor, nitpick, info, low, note, nice-to-have]}

# The first that the change's size fits is taken, unless the caller names one.
tiers:
  - {name: single, max_lines: 20}
  - {name: default}
  - {name: hard}

reply:
  fields:
    - {name: consequence, about: "one sentence: When X, Y does not happen.", otherwise: "{title}"}
    - {name: origin, choices: [introduced, activated, pre-existing], about: what a revert would do, otherwise: introduced}
    - {name: probability, choices: [high, medium, low], about: how often it happens in real use, otherwise: high}
    - {name: break, about: the step that goes wrong, otherwise: "{title}"}
    - {name: effect, about: what follows, otherwise: "{body}"}
    - {name: why, about: the cause in the code, otherwise: "{body}"}
    - {name: fix, about: what to change, otherwise: "{title}"}
    - {name: slice, about: the name of the slice that it is in, optional: true}
  parts: [slices, diagram]
  title: consequence
  body: "Break: {break}\nEffect: {effect}\nWhy: {why}\nFix: {fix}"
  limits: {body_lines: 8, line_chars: 100, flat: true, slice_words: 6}
  bounces: 2

passes:
  - {name: single, prompt: single.md, tiers: [single], returns: [slices, diagram]}
  - {name: triage, prompt: triage.md, tiers: [hard], returns: [slices], lists_only: true}
  - {name: static, prompt: static.md, tiers: [default, hard], returns: [diagram]}
  - {name: dynamic, prompt: dynamic.md, tiers: [default], returns: [slices]}
  - {name: slice, prompt: slice.md, tiers: [hard], after: [triage], each: {of: triage, at_most: 12}}
