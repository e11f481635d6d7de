name: defects
about: A short list of defects that a fix loop can consume.
instructions: general.md
report: table
id_prefix: CR
max_findings: 15
reads: [contract, stack]
messages: [fix_loop, slack]

labels:
  - {name: blocker, severity: 5, aliases: [blocking, must-fix, fatal, critical, severe, high, error]}
  - {name: warning, severity: 3, aliases: [major, medium, moderate, important, should-fix, bug, issue]}
  - {name: info, severity: 1, aliases: [minor, low, nitpick, nit, suggestion, note, nice-to-have]}

# Every finding has one of these. The first is for a finding that fits none.
categories:
  - {name: correctness, aliases: [logic, edge-case, error-handling, race, resource]}
  - {name: security, aliases: [secret, injection, advisory]}
  - {name: performance}
  - {name: maintainability, aliases: [dependency, settings, custom-rule, dead-code, missing-test]}
  - {name: style, aliases: [naming]}

keep:
  - {confidence: 0.7, severity: 0}
  - {confidence: 0.5, severity: 3}

verify: {prompt: verify.md, from: 3}

reply:
  fields:
    - {name: plainTitle, about: the defect in words that someone who does not program would use, otherwise: "{title}"}
    - {name: whatHappens, about: what a user or an operator sees, otherwise: "{body}"}
    - {name: whyItMatters, about: the harm, otherwise: "{body}"}
    - {name: theFix, about: what to change, otherwise: "{title}"}
  limits: {words: {blocker: 150, warning: 80}, one_line: [info]}
  bounces: 2

passes:
  - {name: defects, prompt: defects.md, advisories: true, elevated: true}
