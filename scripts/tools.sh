# shellcheck shell=bash
# Installs missing tools, for the scripts that source this file.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/conclave/tools
# PostgreSQL runs as `nobody` in root's place, and `nobody` cannot enter root's home.
((EUID != 0)) || tools=/var/cache/conclave/tools
export PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:$tools/bin:/usr/sbin
for folder in /usr/lib/postgresql/*/bin; do
  [[ ! -d $folder ]] || PATH=$PATH:$folder
done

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

need_licence_checker() {
  have cargo-deny || from_conda cargo-deny cargo-deny || from_brew cargo-deny cargo-deny ||
    cargo install --locked --root "$tools" cargo-deny@0.19.0 ||
    fail "cargo-deny could not be installed: put it on PATH (https://github.com/EmbarkStudios/cargo-deny)"
}

# A browser needs the system's fonts and folders, so it is not unpacked like the servers.
need_browser() {
  if have chromedriver && { have chromium || have chromium-browser || have google-chrome || ! have apt-get; }; then
    return
  fi
  have apt-get || fail "Chromium could not be installed: put it and its chromedriver on PATH"
  apt_install chromium chromium-driver fonts-dejavu-core
}

# The rest is installed into $tools, so it needs no root and starts no system service.
# Each `from_*` function fails where its source is missing, and the next is tried.

need_servers() (
  umask 022
  have nats-server || nats_from_debian || from_brew nats-server nats-server ||
    from_go github.com/nats-io/nats-server/v2@v2.10.27 ||
    fail "nats-server could not be installed: put it on PATH (https://nats.io/download)"
  local programs=(postgres createdb initdb)
  have initdb || postgres_from_debian "${programs[@]}" || from_conda postgresql "${programs[@]}" ||
    from_brew postgresql@17 "${programs[@]}" ||
    fail "PostgreSQL could not be installed: put the folder of its initdb on PATH"
)

need_gitea() (
  umask 022
  have gitea || from_conda gitea gitea || from_brew gitea gitea ||
    fail "Gitea could not be installed: put it on PATH (https://docs.gitea.com/installation)"
)

need_prometheus() (
  umask 022
  { have prometheus && have promtool; } || { from_debian prometheus && expose "$tools/debian/usr/bin" prometheus promtool; } ||
    from_brew prometheus prometheus promtool ||
    fail "Prometheus could not be installed: put it and promtool on PATH (https://prometheus.io/download)"
)

need_kubernetes() (
  umask 022
  { have kubectl || from_conda kubernetes-client kubectl || from_brew kubernetes-cli kubectl; } &&
    { have etcd || from_conda etcd etcd || from_brew etcd etcd; } &&
    { have kube-apiserver || from_conda kubernetes-server kube-apiserver; } && return
  fail "kubectl, etcd and kube-apiserver could not all be installed: put them on PATH (conda-forge has each)"
)

need_grpc_tools() {
  have buf || from_conda buf buf || from_brew buf buf || buf_from_npm || buf_from_pypi ||
    fail "buf could not be installed: put it on PATH (https://buf.build/docs/cli/installation)"
  have grpcurl || from_conda grpcurl grpcurl || from_brew grpcurl grpcurl ||
    from_go github.com/fullstorydev/grpcurl/cmd/grpcurl@v1.8.9 ||
    fail "grpcurl could not be installed: put it on PATH (https://github.com/fullstorydev/grpcurl)"
}

# GitHub's own description of its API and its example webhooks, which the stand-in is held to.
need_github_description() {
  from_npm_file @octokit/openapi@24.0.0 generated/api.github.com.json github/openapi.json &&
    from_npm_file @octokit/webhooks-examples@7.6.1 api.github.com/index.json github/webhooks.json && return
  fail "GitHub's API description could not be installed: check that npm can reach its registry"
}

# expose FOLDER PROGRAM...: puts them on PATH, with any libraries that were unpacked for them.
expose() {
  local folder=$1 program libraries=
  [[ $folder != "$tools"/debian/* ]] || libraries=$(compgen -G "$tools/debian/usr/lib/*-linux-*") || true
  mkdir -p "$tools/bin"
  for program in "${@:2}"; do
    [[ -x $folder/$program ]] || return
    {
      echo '#!/bin/sh'
      [[ -z $libraries ]] || printf 'export LD_LIBRARY_PATH=%q\n' "$libraries"
      printf 'exec %q "$@"\n' "$folder/$program"
    } >"$tools/bin/$program"
    chmod 755 "$tools/bin/$program"
  done
}

# Unpacks a package, and those that it needs and the system lacks.
from_debian() (
  have apt-get && mkdir -p "$tools"/apt/{lists/partial,archives/partial} || return
  echo "installing $1 into $tools" >&2
  local apt=(apt-get -qq -o "Dir::State::Lists=$tools/apt/lists" -o "Dir::Cache=$tools/apt"
    -o Debug::NoLocking=true) archive
  "${apt[@]}" update || true # One broken source need not stop the others.
  "${apt[@]}" install --yes --download-only --reinstall --no-install-recommends "$1" || return
  for archive in "$tools"/apt/archives/*.deb; do
    dpkg-deb --extract "$archive" "$tools/debian" && rm "$archive" || return
  done
)

nats_from_debian() { from_debian nats-server && expose "$tools/debian/usr/sbin" nats-server; }

postgres_from_debian() {
  from_debian postgresql || return
  local folders=("$tools"/debian/usr/lib/postgresql/*/bin)
  expose "${folders[0]}" "$@"
}

# from_conda PACKAGE PROGRAM...
from_conda() {
  have micromamba &&
    micromamba create --yes --quiet --prefix "$tools/conda/$1" --channel conda-forge "$1" &&
    expose "$tools/conda/$1/bin" "${@:2}"
}

# from_brew FORMULA PROGRAM...
from_brew() { have brew && brew install --quiet "$1" && expose "$(brew --prefix "$1")/bin" "${@:2}"; }

from_go() {
  local go=(go)
  if ! have go; then
    from_debian golang-go || return
    go=("$tools"/debian/usr/lib/go-*/bin/go)
  fi
  GOBIN=$tools/bin GOPATH=$tools/go CGO_ENABLED=0 "${go[0]}" install -modcacherw "$1"
}

# from_npm_file PACKAGE FILE TARGET: keeps one file of a package, as $tools/TARGET.
from_npm_file() (
  local target=$tools/$3
  [[ ! -f $target ]] || return 0
  have npm || from_conda nodejs node npm || from_brew node node npm || apt_install npm
  mkdir -p "${target%/*}" && scratch=$(mktemp -d "$target.XXXXXX") && cd "$scratch" || return
  trap 'rm -rf "$scratch"' EXIT
  tar -xzf "$(npm pack --silent "$1")" "package/$2" && mv "package/$2" "$target"
)

buf_from_npm() {
  have npm && npm install --silent --prefix "$tools/npm" @bufbuild/buf@1 &&
    expose "$tools/npm/node_modules/.bin" buf
}

buf_from_pypi() {
  python3 -m pip install --quiet --target "$tools/pypi" 'buf-bin==1.*' && expose "$tools/pypi/bin" buf
}
