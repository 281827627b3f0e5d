#!/bin/sh
# Installs what the tests need, then runs them. Arguments go to `cargo test`.
set -eu
cd "$(dirname "$0")/.."
tests/tools/install.sh
exec cargo test "$@"
