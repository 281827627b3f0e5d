#!/bin/sh
# Installs the programs that the tests run, unless they are there already.
#
# System packages come from apt. The rest goes into one folder outside the checkout, which every
# user can read because some tests drop their rights:
#   npm/node_modules/.bin   the programs in package.json
#   python/bin              the programs in requirements.txt
#   newest/bin              the newest git and gh
set -eu
umask 022

here=$(cd "$(dirname "$0")" && pwd)
tools=${TUTTI_TEST_TOOLS:-/var/tmp/git-tutti-test-tools-$(id -u)}

fail() {
    echo "error: $*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null 2>&1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_system_packages() {
    missing=
    for pair in bwrap:bubblewrap cc:build-essential curl:curl fish:fish gh:gh git:git \
        git-lfs:git-lfs gpg:gnupg ip:iproute2 man:man-db ps:procps \
        setpriv:util-linux shellcheck:shellcheck ssh-keygen:openssh-client tmux:tmux zsh:zsh \
        git-crypt:git-crypt strace:strace; do
        PATH=$PATH:/usr/sbin:/sbin has "${pair%:*}" || missing="$missing ${pair#*:}"
    done
    /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
    [ -n "$missing" ] || return 0
    has apt-get || fail "the tests need these packages; install them and run this again:$missing"
    as_root apt-get update -qq
    # shellcheck disable=SC2086 # one word for each package
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
}

# refresh PART LIST INSTALL: runs INSTALL in an empty $tools/PART if LIST has changed since it last did.
refresh() {
    if ! cmp -s "$here/$2" "$tools/$1/installed"; then
        echo "Installing tests/tools/$2 into $tools/$1" >&2
        rm -rf "${tools:?}/$1"
        "$3" "$tools/$1" "$here/$2"
        cp "$here/$2" "$tools/$1/installed"
    fi
}

install_npm() {
    has npm || fail "the tests need Node.js 26 with npm; see https://nodejs.org/en/download"
    mkdir "$1"
    cp "$2" "$1/package.json"
    # lefthook would otherwise put its hooks in any repository above the folder.
    (cd "$1" && CI=true npm install --engine-strict --no-audit --no-fund --no-package-lock --loglevel error)
}

install_python() {
    # The system's Python, since one in a home folder is closed to other users.
    /usr/bin/python3 -m venv "$1"
    "$1/bin/pip" install --quiet --requirement "$2"
}

install_newest() {
    has micromamba || fail "the tests need micromamba, to get the newest git and gh from conda-forge;" \
        "see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    micromamba create --quiet --yes --always-copy --prefix "$1" --override-channels \
        --channel conda-forge --file "$2"
}

mkdir -p "$tools"
# The folder's name can be guessed, and the tests run what is in it.
[ -n "$(find "$tools" -maxdepth 0 -type d -user "$(id -u)")" ] ||
    fail "$tools is not a folder of yours; set TUTTI_TEST_TOOLS to one that is"

install_system_packages
refresh npm package.json install_npm
refresh python requirements.txt install_python
refresh newest conda.txt install_newest
