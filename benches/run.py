#!/usr/bin/env python3
"""Times git tutti against its peers, checks every result, and prints Markdown tables."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import extremes
from lab import Lab, expect
from races import Races

REPOSITORY = Path(__file__).resolve().parent.parent
TOOLS = Path(os.environ.get("TUTTI_BENCH_TOOLS", f"/var/tmp/git-tutti-bench-{os.getuid()}"))


def linux(lab: Lab) -> None:
    Races(lab, TOOLS / "linux", rounds=7).run("The Linux tree")


def file_systems(lab: Lab) -> None:
    source = lab.top / "fs"
    lab.run(lab.top, "cp -a", TOOLS / "linux/fs", source)
    lab.run(source, "sh -ec", "git init; git add --all; git commit --message fs; git gc")
    Races(lab, source, rounds=7).run("Its `fs/` folder")


def this_repository(lab: Lab) -> None:
    source = lab.top / "source"
    lab.run(lab.top, "git clone --no-local --single-branch", REPOSITORY, source)
    Races(lab, source, rounds=7).run("This repository")


PARTS: dict[str, Callable[[Lab], None]] = {
    "self": this_repository,
    "fs": file_systems,
    "setup": extremes.hook_and_copy,
    "screens": extremes.screens,
    "history": extremes.long_history,
    "unusual": extremes.unusual_inputs,
    "linux": linux,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    parser.add_argument("--binary", type=Path, help="time this, instead of a new release build")
    parser.add_argument("--work", type=Path, default=TOOLS, help="a folder with 25 GB free")
    arguments = parser.parse_args()

    TOOLS.mkdir(parents=True, exist_ok=True)
    # The folder's name can be guessed, and this runs what is in it.
    expect(TOOLS.lstat().st_uid == os.getuid(), f"{TOOLS} to be yours; set TUTTI_BENCH_TOOLS")
    subprocess.run([REPOSITORY / "benches/install.sh", TOOLS], check=True)
    if not arguments.binary:
        build = ["cargo", "build", "--release", "--locked", "--target-dir", "target"]
        subprocess.run(build, cwd=REPOSITORY, check=True)
    binary = arguments.binary or REPOSITORY / "target/release/git-tutti"
    for part in arguments.only:
        with tempfile.TemporaryDirectory(dir=arguments.work.resolve()) as top:
            PARTS[part](Lab(Path(top), TOOLS, binary))


if __name__ == "__main__":
    main()
