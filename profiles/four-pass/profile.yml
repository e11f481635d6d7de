# The default review: three passes at once, then conventions, which sees what they found.
name: four-pass
about: Architecture, correctness and security at once, then conventions.
instructions: general.md

labels:
  - {name: blocker, severity: 5, aliases: [blocking, must-fix, fatal]}
  - {name: critical, severity: 4, aliases: [severe, high, error]}
  - {name: major, severity: 3, aliases: [medium, moderate, warning, important, should-fix, bug, issue]}
  - {name: minor, severity: 2, aliases: [low, suggestion]}
  - {name: nitpick, severity: 1, aliases: [nit, trivial, style, nice-to-have]}
  - {name: note, severity: 0, aliases: [info, informational, fyi]}
  - {name: thought, severity: 0, aliases: [question]}
  - {name: praise, severity: 0, aliases: [positive, kudos]}

# A finding is kept if it meets any row: the graver the claim, the less sure it has to be.
keep:
  - {confidence: 0.7, severity: 0}
  - {confidence: 0.5, severity: 3}
  - {confidence: 0.3, severity: 4}

# This pass counts against `max_nits`, gives way to the others, and takes the minor custom rules.
nits: {pass: conventions, uncounted: [praise, note]}

# Once the passes have ended, a fresh call tries to refute each finding of this severity or above.
verify: {prompt: verify.md, from: 3}

passes:
  - name: architecture
    id_prefix: arch
    prompt: architecture.md
    categories: [abstraction, placement, api-shape, coupling, over-engineering, breaking-change, scalability,
                 pattern-fit, acceptance-criteria]

  - name: correctness
    id_prefix: logic
    prompt: correctness.md
    categories: [logic, edge-case, error-handling, types, resource, race, missing-test, stale-caller, validation,
                 performance]
    category_caps: {missing-test: 3}

  - name: security
    id_prefix: sec
    prompt: security.md
    categories: [injection, authentication, data-exposure, access-control, misconfiguration, deserialisation,
                 dependency, audit-logging, input-validation, secret]
    keep: [{confidence: 0.4, severity: 0}]
    elevated: true
    advisories: true

  - name: conventions
    id_prefix: conv
    prompt: conventions.md
    categories: [naming, import-order, docs, style, dead-code]
    after: [architecture, correctness, security]
    sees: [architecture, correctness, security]
    cap: 2
