# shellcheck shell=bash
# Installs missing tools, for the scripts that source this file.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/conclave/tools
export PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:$tools/bin

have() { command -v "$1" >/dev/null; }

fail() {
  echo "error: $*" >&2
  exit 1
}

apt_install() {
  have apt-get || fail "install these with your package manager, then try again: $*"
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@"
}

need_build_tools() {
  have git || apt_install git
  have cc || apt_install build-essential
  if ! have cargo; then
    have curl || apt_install curl ca-certificates
    curl --proto '=https' --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --no-modify-path
  fi
}

need_linters() {
  cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
  cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
  have shellcheck || apt_install shellcheck
  if [[ ! -x $tools/python/bin/mypy ]]; then
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install --quiet 'ruff==0.17.8' 'mypy==2.5.0' numpy gguf safetensors ml_dtypes
  fi
}
