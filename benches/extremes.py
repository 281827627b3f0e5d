"""git tutti alone, on inputs that are large in one way each."""

import os
import random
import shutil
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import idle
from contenders import Session
from lab import Lab, Race, duration, expect, print_heading, print_row
from terminal import Terminal


def new_project(lab: Lab, name: str, config: str = "") -> Path:
    project = lab.top / name
    lab.run(lab.top, "git init --quiet", project)
    (project / ".gitignore").write_text("node_modules\n")
    (project / "main.c").write_text("int main;\n")
    if config:
        (project / "tutti.toml").write_text(config)
        digest = lab.run(project, "sha256sum tutti.toml").split()[0]
        lab.run(project, "git tutti trust approve --digest", digest)
    lab.run(project, "sh -ec", "git add --all; git commit --quiet --message Begin")
    return project


def write_files(folder: Path, count: int) -> None:
    for number in range(count):
        path = folder / str(number // 20) / f"{number}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"export const n = {number};\n" * 50)


def many_refs(lab: Lab, project: Path) -> None:
    script = 'seq 50000 | sed "s|.*|$(git rev-parse HEAD) refs/tags/v&|" >.git/packed-refs'
    lab.run(project, "sh -ec", script)


def deep_folders(top: Path) -> None:
    for branch in range(20):
        folder = top.joinpath(str(branch), *["d"] * 150)
        folder.mkdir(parents=True)
        (folder / "leaf").write_text(str(branch))


def large_file(top: Path) -> None:
    (top / "data.bin").write_bytes(random.Random(0).randbytes(90_000_000))


def unusual_inputs(lab: Lab) -> None:
    """One run of each command, in this order."""
    inputs: dict[str, Callable[[Path], None]] = {
        "One edited file": lambda _: None,
        "50,000 refs": lambda _: None,
        "20 folders, 150 deep": deep_folders,
        "100,000 ignored files": lambda top: write_files(top / "node_modules", 100_000),
        "10,000 new files": lambda top: write_files(top / "src", 10_000),
        "A 90 MB file": large_file,
    }
    commands = ["checkpoint", "list", "status", "diff", "restore 1", "undo", "commit -m Work"]
    commands += ["stop", "archive", "unarchive"]
    titles = (f"`{command.split()[0]}`" for command in ["start", *commands])
    print_heading("Unusual inputs", "Input", *titles)
    for number, (name, fill) in enumerate(inputs.items()):
        project = new_project(lab, f"unusual{number}")
        if "refs" in name:
            many_refs(lab, project)
        session = Session(lab, project, "work")
        fill(session.top)
        (session.top / "main.c").write_text("int edited;\n")
        os.sync()
        times = [lab.time(project, f"git tutti {command}")[0] for command in commands]
        committed = lab.run(project, "git show tutti/work:main.c")
        expect(committed == (session.top / "main.c").read_text() == "int edited;\n", "the edit")
        print_row(name, *map(duration, [session.start_time, *times]))
        session.archive()


def long_history(lab: Lab) -> None:
    project = new_project(lab, "history")
    session = Session(lab, project, "work")
    columns = "`checkpoint`", "`restore` of the last", "`restore 1`", "`checkpoints`", "Store"
    print_heading("A long history", "Checkpoints", *columns)

    def edit_and(command: str) -> float:
        (session.top / "main.c").write_text(f"int time = {time.time_ns()};\n")
        return session.tutti(command)[0]

    for count in (5, 5000):
        for _ in range(count - int(session.latest())):
            edit_and("checkpoint")
        store = project / ".git/tutti/store"
        size = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
        packs = len(list(store.glob("objects/pack/*.pack")))
        commands = "checkpoint", f"restore {count}", "restore 1", "checkpoints"
        times = (statistics.median(edit_and(command) for _ in range(9)) for command in commands)
        print_row(f"{count:,}", *map(duration, times), f"{size // 1000:,} kB in {packs} packs")
    session.archive()


def screens(lab: Lab) -> None:
    project = new_project(lab, "screens")
    session = Session(lab, project, "work")
    lines = (
        f"static int marker_{number} = {number}; /* a comment */\n" for number in range(50_000)
    )
    (session.top / "main.c").write_text("".join(lines))
    lab.run(project, "git tutti card add Landmark")
    columns = "Opens in", "A key", "Idle"
    print_heading("Screens, with a diff of 50,000 lines", "Screen", *columns)
    for screen, sign, key in (
        ("ui", b"work", b"?"),
        ("board", b"Landmark", b"?"),
        ("review", b"marker_", b"\x1b[6~"),
    ):
        with Terminal(lab, project, f"git-tutti {screen}") as terminal:
            opened = terminal.until(sign)
            terminal.settle(1)
            pressed = statistics.median(terminal.press(key) for _ in range(100))
            terminal.settle(1)
            usage = idle.describe(terminal.program.pid)
        print_row(f"`{screen}`", duration(opened), duration(pressed), usage)
    session.archive()


def hook_and_copy(lab: Lab) -> None:
    print_heading("The hook, and setup's copy", "Work", "git tutti", "Peers", "Ratio")
    project = new_project(lab, "setup", "setup.copy = ['node_modules']\n")
    (project / ".envrc").write_text("export A=1\n")
    lab.run(project, "direnv allow")

    def hook() -> float:
        return lab.time(project, "git-tutti hook")[0]

    def direnv() -> float:
        seconds, output = lab.time(project, "direnv status")
        expect("Found RC allowed" in output, "direnv to check its file")
        return seconds

    Race("The hook, config unchanged", hook, {"`direnv status`": direnv}).run(101)
    expect('"approved"' in lab.run(project, "git tutti trust status --json"), "the approval")

    write_files(project / "node_modules", 30_000)
    names = (f"copy{number}" for number in range(100))

    def copied(copy: Callable[[str], tuple[float, Path]]) -> float:
        os.sync()
        seconds, top = copy(next(names))
        lab.run(project, "diff -r node_modules", top / "node_modules")
        return seconds

    def start(name: str) -> tuple[float, Path]:
        session = Session(lab, project, name)
        session.tutti("stop")
        return session.start_time, session.top

    def cp(name: str) -> tuple[float, Path]:
        top = lab.top / name
        top.mkdir()
        return lab.time(project, "cp -a --reflink=auto node_modules", top)[0], top

    work = "`start` that copies 30,000 files"
    Race(work, partial(copied, start), {"`cp -a`": partial(copied, cp)}).run(3, warm_up=False)
    shutil.rmtree(project)
