name: ship
about: A release gate that holds a change to its spec.
instructions: general.md
report: release
id_prefix: ship
merge: {led_by: structured}
ignores_floor: true
needs: [spec, plan, range, verification]
release: {triage: [security], design: [spec-gap]}

labels:
  - {name: must-fix, severity: 5, aliases: [blocker, critical, high]}
  - {name: should-fix, severity: 3, aliases: [major, warning, medium]}
  - {name: nice-to-have, severity: 1, aliases: [minor, nitpick, info, low, note]}

reply:
  fields:
    - {name: fix, about: what to change, otherwise: "{title}"}
  bounces: 1

passes:
  - name: structured
    prompt: structured.md
    advisories: true
    categories: [bug, security, data-loss, spec-gap, unmet-requirement, untested-requirement, departure, performance,
                 edge-case, missing-test, cosmetic]
    category_severities: {untested-requirement: 5, departure: 5, performance: 3, edge-case: 3}

  - name: open
    prompt: open.md
    categories: [bug, security, data-loss, spec-gap, missing-test, edge-case, cosmetic, advisory, out-of-scope]
    category_severities: {bug: 5, security: 5, data-loss: 5, spec-gap: 5, missing-test: 3, edge-case: 3, cosmetic: 1,
                          advisory: 1, out-of-scope: 1}
