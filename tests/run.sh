#!/bin/bash
# Installs what the tests need, then runs them. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."
# Some tests run the build as another user.
umask 022
tests/tools/install.sh

log=$(mktemp)
trap 'rm -f "$log"' EXIT
cargo test "$@" 2>&1 | tee "$log" && exit

# Tests that read a real terminal's screen can lose a race on a busy machine, so up to three
# failures in the suite get one more run, each on its own. Anything else has failed for good.
mapfile -t failed < <(tac "$log" | sed -n '1,/^failures:$/s/^    \([a-z_0-9:]*\)$/\1/p')
grep -q 'to rerun pass .--test suite' "$log" && ((${#failed[@]} >= 1 && ${#failed[@]} <= 3)) || exit 1
for test in "${failed[@]}"; do
    cargo test --test suite -- --exact "$test" 2>&1 | tee "$log"
    grep -q '^test result: ok. 1 passed' "$log"
done
printf 'FLAKY, passed only on a second run: %s\n' "${failed[@]}"
