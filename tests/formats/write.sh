#!/bin/sh
# Writes a project and a home with the given git-tutti, and packs them for later releases to open.
# Run it once for each new format; the archives of earlier formats are never written again.
#
# Usage: unshare --map-root-user --mount tests/formats/write.sh BINARY > tests/formats/N.tar.gz
set -eu

if [ $# = 1 ]; then
    # Approvals are signed over the project's path, so it is the same on every machine.
    mount -t tmpfs tmpfs /media
    mkdir /media/bin /media/home /media/project
    cp "$1" /media/bin/git-tutti
    exec env -i HOME=/media/home PATH=/media/bin:/usr/bin:/bin GIT_CONFIG_NOSYSTEM=1 "$0"
fi

approve() {
    git tutti trust approve --digest "$(sha256sum tutti.toml | cut -d ' ' -f 1)"
}

exec 3>&1 >&2
cd /media/project
git config --global user.name Tester
git config --global user.email tester@example.com
git init --quiet --initial-branch main --template=
echo hello > README.md
printf '.env\n*.log\n' > .gitignore
echo secret > .env
printf '[setup]\ncopy = [".env"]\n' > tutti.toml
git add .
git commit --quiet --message Start
approve
git tutti trust revoke
approve

# shellcheck disable=SC2016 # the agent's shell expands these
git tutti start archived -- sh -ec '
    git tutti event prompt "Add a tool"
    mkdir empty; echo tool > tool; chmod 750 tool; ln -s tool link
    echo odd > "$(printf "caf\351")"; echo line > run.log
    git tutti event done
    git add tool; git commit --quiet --message "Add a tool"'
git tutti comment -s archived tool:1 "Name it better"
git tutti archive -s archived

git tutti start open -- sh -c 'echo edited > README.md; echo changed > .env; mkfifo pipe'
git tutti stop -s open
rm "$(git tutti path -s open)/pipe"
git tutti restore -s open 1

git tutti card add "Write the manual" --body "One page for each topic."
echo '{"title": "Fix the login", "body": "It hangs.", "url": "https://example.com/1"}' |
    git tutti card import --stdin

# What the sandbox keeps is made again, and describes the machine.
tar --create --gzip --directory /media --numeric-owner --exclude sandbox --exclude 'post-*' \
    home project >&3
