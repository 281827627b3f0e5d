#!/bin/sh
# Installs git tutti as users would, with `cargo install --git` and from `cargo package`, and runs
# the main job with each, outside the checkout. Only what is committed is tested.
set -eu
cd "$(dirname "$0")/.."
source=$PWD
top=$(mktemp -d)
trap 'chmod -R u+w "$top"; rm -rf "$top"' EXIT
# Debug builds in the usual folder share the dependencies that the tests have built.
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$source/target}"

main_job() {
    mkdir "$1/home" "$1/project"
    cd "$1/project"
    env -i HOME="$1/home" PATH="$1/bin:$(dirname "$(command -v git)"):/usr/bin:/bin" sh -eu <<'END'
git init -q
echo 'setup.run = "echo ready >file"' >tutti.toml
git add tutti.toml
git -c user.name=Tester -c user.email=tester@example.com commit -qm First
git tutti trust approve --digest "$(sha256sum tutti.toml | cut -c-64)"
git tutti start job --require-setup -- sh -c 'echo edited >file' </dev/null
file=$(git tutti path)/file
git tutti restore 1
test "$(cat "$file")" = ready
git tutti undo
test "$(cat "$file")" = edited
git tutti archive
git tutti man ../share/man/man1
git tutti completions bash | grep -q git-tutti
END
}

git clone -q --no-local . "$top/clone"
cd "$top"
cargo install --quiet --debug --locked --root "$top/from-git" --git "file://$top/clone"
(main_job "$top/from-git")

(cd "$top/clone" && cargo package --quiet --locked --no-verify --target-dir "$top")
tar -xzf "$top"/package/git-tutti-*.crate
rm -rf "$top/clone"
cargo install --quiet --debug --locked --root "$top/from-package" --path "$top"/git-tutti-*
(main_job "$top/from-package")
echo "Both installs run the main job."
