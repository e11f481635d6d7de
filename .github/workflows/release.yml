# A tag such as v0.1.0 makes a release. A run by hand only builds the archives.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      matrix:
        # A Linux program needs the C library that it was built with, or a newer one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Compare the tag with the version
        if: github.ref_type == 'tag'
        run: |
          version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::Cargo.toml has the version $version, so the tag must be v$version."
            exit 1
          fi

      - name: Build the archive
        run: |
          toolchain=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$toolchain" --profile minimal --no-self-update
          RUSTUP_TOOLCHAIN=$toolchain scripts/package --out "$RUNNER_TEMP/dist"

      - name: Review a change with it
        working-directory: ${{ runner.temp }}/dist
        env:
          CONCLAVE_HOME: ${{ runner.temp }}/home
        run: |
          shasum -a 256 -c ./*.sha256
          mkdir ../prefix
          tar -xzf ./*.tar.gz --strip-components=1 -C ../prefix
          cd ../prefix
          bin/conclave doctor
          # The example has defects, so the exit code is not 0.
          bin/conclave review --diff share/doc/conclave/examples/checkout/change.diff --format json >report.json || true
          jq --exit-status '.findings | length > 0' report.json

      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.os }}
          path: ${{ runner.temp }}/dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: package
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          cat ./*.sha256 >SHA256SUMS
          sha256sum --check SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz ./*.sha256 SHA256SUMS
