#!/bin/sh
# Installs the benchmark's peers and its largest input into the folder $1, unless they are there.
#
#   conda/bin       jj and the newest git
#   worktrunk/bin   wt
#   linux           the Linux tree, as a packed repository with one commit
#
# watchman and direnv come from apt.
set -eu

tools=$1
worktrunk=0.81.0

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_linux() {
    mkdir "$1"
    cd "$1"
    apt-get download -qq linux-source-6.1
    dpkg-deb --fsys-tarfile ./*.deb | tar -xO --wildcards './usr/src/linux-source-*.tar.xz' |
        tar -xJ --strip-components 1 --no-same-owner
    rm ./*.deb
    # Debian's last rules ignore everything at the top level.
    sed -i '/^# Debian packaging/,$d' .gitignore
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
    git init --quiet --initial-branch main
    # With this threshold, files go straight into a pack.
    git -c core.bigFileThreshold=1 add --all --force
    git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit --quiet --message Linux
    git repack --quiet -a -d --window 0
}

install_conda() {
    micromamba create --quiet --yes --always-copy --prefix "$1" --override-channels \
        --channel conda-forge jujutsu git
}

install_worktrunk() {
    cargo install --quiet --locked --root "$1" --version "$worktrunk" worktrunk
}

for package in bubblewrap direnv watchman xz-utils; do
    dpkg --status "$package" >/dev/null 2>&1 ||
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$package"
done

for part in linux conda worktrunk; do
    if [ ! -e "$tools/$part.installed" ]; then
        echo "Installing $tools/$part" >&2
        rm -rf "${tools:?}/$part"
        ("install_$part" "$tools/$part")
        touch "$tools/$part.installed"
    fi
done
