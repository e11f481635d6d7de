# Conclave's settings for this repository. Every key is optional and is shown with its default.
# Check this file with `conclave config check`.

# Which passes run, and what the report calls the severities. `conclave profile list` has the choices.
profile: four-pass

# Choose the profile by a pull request's label, as in {release: ship}.
label_profiles: {}

# The paths of the spec and the plan, for the profiles that read them.
spec: null
plan: null

# Turn a pass off by its name, as in {conventions: false}.
passes: {}

# Findings below this are suppressed: nitpick, minor, major, critical or blocker.
severity_threshold: nitpick

# How many conventions findings a review keeps.
max_nits: 3

# A finding less confident than this, from 0 to 1, cannot request changes.
confidence_floor: 0.7

# Have a fresh model call try to refute each finding of major or above.
verify: true

# Post without asking a person. Null means false in a terminal and true in the service.
autonomous: null

# A review with more inline comments than this waits for a person all the same.
safety_rail_threshold: 30

# Replace the verdict with APPROVE, REQUEST_CHANGES or COMMENT_ONLY.
action_override: null

# A change with more files than this is large. It is still reviewed whole.
large_pr_threshold: 20

# What to say of a large change: warn, split-suggestion or proceed.
large_pr_strategy: warn

# The language that findings are written in.
language: en

# Files that are never sent to a model. Patterns follow gitignore; put them in quotes.
ignore:
  # - "private/**"

# Different treatment for parts of the tree.
path_rules:
  # - pattern: "src/auth/**"
  #   elevate_security: true
  #   instructions: Every handler checks the tenant.
  # - pattern: "legacy/**"
  #   skip_passes: [conventions]
  #   suppress_below: major
  # - pattern: "src/sync/**"
  #   profile: trace

# Regular expressions that are tried on added lines, with no model.
custom_rules:
  # - id: no-bare-todo
  #   pattern: 'TODO(?!.*#\d+)'
  #   severity: minor
  #   message: Link a ticket
  #   include: ["*.ts"]
  #   exclude: ["*.test.*"]

# Findings to keep out of the count. An entry applies when all of its conditions hold.
suppressions:
  # - id: no-bare-todo
  #   paths: ["legacy/**"]
  # - message_pattern: missing doc comment
  #   reason: Not our habit.
