#!/bin/sh
# Builds git tutti from this checkout, and installs it with its man pages and shell completions.
set -eu

usage() {
    cat <<'END'
Usage: ./install.sh [--prefix FOLDER] [--binary FILE] [--uninstall]

  --prefix FOLDER  Install into FOLDER/bin and FOLDER/share. The default is ~/.local, or
                   /usr/local for root, or Cargo's home if only that is on your PATH.
  --binary FILE    Install this git-tutti instead of building one.
  --uninstall      Remove what was installed. Your sessions, approvals and config stay.
END
}

say() {
    printf '%s\n' "$*" >&2
}

fail() {
    say "error: $*"
    exit 1
}

has() {
    command -v "$1" >/dev/null 2>&1
}

is_on_path() {
    case :$PATH: in *:"$1":* | *:"$1"/:*) return 0 ;; *) return 1 ;; esac
}

default_prefix() {
    cargo_home=${CARGO_HOME:-$HOME/.cargo}
    if is_on_path "$HOME/.local/bin"; then
        echo "$HOME/.local"
    elif [ "$(id -u)" = 0 ] && is_on_path /usr/local/bin; then
        echo /usr/local
    elif is_on_path "$cargo_home/bin" && [ -w "$cargo_home/bin" ]; then
        echo "$cargo_home"
    else
        echo "$HOME/.local"
    fi
}

completion_file() {
    case $1 in
    bash) echo "$prefix/share/bash-completion/completions/git-tutti" ;;
    zsh) echo "$prefix/share/zsh/site-functions/_git-tutti" ;;
    fish) echo "$prefix/share/fish/vendor_conf.d/git-tutti.fish" ;;
    esac
}

remove_pages() {
    rm -f "$prefix"/share/man/man1/git-tutti.1 "$prefix"/share/man/man1/git-tutti-*.1
}

uninstall() {
    [ -e "$prefix/bin/git-tutti" ] || fail "there is no $prefix/bin/git-tutti; name its place with --prefix"
    rm -f "$prefix/bin/git-tutti" "$(completion_file bash)" "$(completion_file zsh)" "$(completion_file fish)"
    remove_pages
    say "Removed git tutti from $prefix. Hooks that it added do nothing without it."
}

build() {
    has cargo || fail "building needs Rust; install it from https://rustup.rs and run this again"
    has cc || fail "building needs a C linker; install build-essential, or the Xcode command line tools"
    target=${CARGO_TARGET_DIR:-$here/target}
    (cd "$here" && cargo build --release --locked --target-dir "$target")
    binary=$(cd "$here" && cd "$target" && pwd)/release/git-tutti
}

install_files() {
    # Other users may share the prefix.
    umask 022
    mkdir -p "$prefix/bin" || fail "cannot write to $prefix; choose another folder with --prefix"
    # Moved into place, because running sessions still use the old file.
    cp "$binary" "$prefix/bin/git-tutti.new"
    chmod 755 "$prefix/bin/git-tutti.new"
    mv -f "$prefix/bin/git-tutti.new" "$prefix/bin/git-tutti"
    remove_pages
    "$prefix/bin/git-tutti" man "$prefix/share/man/man1" >/dev/null
    for shell in bash zsh fish; do
        file=$(completion_file "$shell")
        mkdir -p "${file%/*}"
        "$prefix/bin/git-tutti" completions "$shell" >"$file"
    done
    say "Installed $("$prefix/bin/git-tutti" --version) in $prefix/bin, with man pages and completions."
}

offer_bubblewrap() {
    if [ "$(uname)" != Linux ] || has bwrap; then return; fi
    command=
    for candidate in "apt-get install -y" "dnf install -y" "zypper install -y" "pacman -S --noconfirm" "apk add"; do
        if [ -z "$command" ] && has "${candidate%% *}"; then command="$candidate bubblewrap"; fi
    done
    say "Agents run in a sandbox that needs bubblewrap, which is not installed."
    [ -n "$command" ] || return 0
    if [ "$(id -u)" = 0 ]; then sudo=; else sudo="sudo "; fi
    command=$sudo$command
    # A fresh container has no package lists yet.
    case $command in *apt-get*) command="${sudo}apt-get update; $command" ;; esac
    if [ -t 0 ] && [ -t 2 ]; then
        printf 'Run "%s" now? [y/N] ' "$command" >&2
        read -r answer || answer=
        case $answer in [yY]*) if sh -c "$command"; then return; fi ;; esac
    fi
    say "Install it with: $command"
}

main() {
    here=$(cd "$(dirname "$0")" && pwd)
    prefix=$(default_prefix)
    # A release archive has the program beside this script.
    if [ -f "$here/Cargo.toml" ]; then binary=; else binary=$here/git-tutti; fi
    action=install
    while [ $# -gt 0 ]; do
        case $1 in
        --prefix=*) prefix=${1#*=} ;;
        --prefix) prefix=${2:?--prefix needs a folder} && shift ;;
        --binary) binary=${2:?--binary needs a file} && shift ;;
        --uninstall) action=uninstall ;;
        -h | --help) usage && exit ;;
        *) usage >&2 && exit 2 ;;
        esac
        shift
    done
    case $prefix in
    "") fail "--prefix needs a folder" ;;
    /*) ;;
    \~/*) prefix=$HOME/${prefix#*/} ;;
    *) prefix=$PWD/$prefix ;;
    esac
    prefix=${prefix%/}

    if [ "$action" = uninstall ]; then
        uninstall
        return
    fi
    has git || fail "git tutti needs git 2.39 or later; install it and run this again"
    [ -n "$binary" ] || build
    install_files
    offer_bubblewrap
    if ! is_on_path "$prefix/bin"; then
        say "$prefix/bin is not on your PATH, so git cannot find git tutti yet. Run this, and add it to your shell's profile:"
        say "  export PATH=\"$prefix/bin:\$PATH\""
    elif [ "$(command -v git-tutti)" != "$prefix/bin/git-tutti" ]; then
        say "Another git tutti comes first on your PATH: $(command -v git-tutti)"
    fi
}

main "$@"
