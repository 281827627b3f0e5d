#!/bin/sh
# Run this once after cloning. It adds the hooks that tell you when a pull changes tutti.toml.
# It approves nothing: each of us reviews that file with `git tutti trust`.
set -eu
cd "$(dirname "$0")"
if command -v git-tutti >/dev/null 2>&1; then
    git tutti install
else
    echo "git tutti is not installed, so there is nothing to set up."
fi
