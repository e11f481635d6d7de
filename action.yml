name: Conclave
description: Reviews the event's pull request and posts the review
branding: {icon: check-circle, color: purple}

inputs:
  model:
    description: Such as anthropic/NAME or openai/NAME. With none, only the deterministic checks run
  api-key:
    description: The model's key
  base-url:
    description: Another endpoint for the model
  github-token:
    description: Needs write access to pull requests
    default: ${{ github.token }}
  pull-request:
    description: The number of the pull request, for an event that has none
    default: ${{ github.event.pull_request.number }}
  post:
    description: With false, the review is only printed
    default: "true"

outputs:
  exit-code:
    description: 2 for a blocking finding, 1 for no review, 3 for an incomplete one, else 0
    value: ${{ steps.review.outputs.exit-code }}

runs:
  using: composite
  steps:
    # hashFiles() reads only the workspace, and the action lies outside it.
    - name: Identify the source
      id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find Cargo.lock Cargo.toml crates migrations profiles proto src -type f -print0 |
          LC_ALL=C sort -z | xargs -0 shasum -a 256 | shasum -a 256)
        echo "key=conclave-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-${digest%% *}" >> "$GITHUB_OUTPUT"

    - name: Restore the program
      id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/conclave
        key: ${{ steps.source.outputs.key }}

    # Built from the action's folder, where no Cargo setting of the reviewed repository applies.
    - name: Build the program
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        toolchain=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
        rustup toolchain install "$toolchain" --profile minimal --no-self-update
        cargo "+$toolchain" install --locked --path . --root "$RUNNER_TEMP/conclave"

    # Saved now, since a job that a finding fails would save nothing at its end.
    - name: Save the program
      if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/conclave
        key: ${{ steps.source.outputs.key }}

    - name: Review
      id: review
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        CONCLAVE_HOME: ${{ runner.temp }}/conclave-home
        CONCLAVE_MODEL: ${{ inputs.model }}
        CONCLAVE_API_KEY: ${{ inputs.api-key }}
        CONCLAVE_BASE_URL: ${{ inputs.base-url }}
        CONCLAVE_GITHUB_URL: ${{ github.api_url }}
        CONCLAVE_GITHUB_TOKEN: ${{ inputs.github-token }}
        NUMBER: ${{ inputs.pull-request }}
        POST: ${{ inputs.post }}
      run: |
        if [[ ! $NUMBER =~ ^[0-9]+$ ]]; then
          echo "::error::There is no pull request: run on pull_request, or set the input pull-request to a number."
          exit 1
        fi
        command=("$RUNNER_TEMP/conclave/bin/conclave" review "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/pull/$NUMBER")
        case $POST in
          true) command+=(--post) ;;
          false) ;;
          *) echo "::error::The input post is true or false."; exit 1 ;;
        esac
        # The report quotes the change, and the runner obeys what looks like a workflow command.
        pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$pause"
        code=0
        "${command[@]}" 2>&1 || code=$?
        echo "::$pause::"
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        exit "$code"
