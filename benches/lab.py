"""A throwaway home to run programs in, and the timing of them."""

import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

GITCONFIG = """\
[user]
name = Bench
email = bench@example.com
[gc]
auto = 0
[maintenance]
auto = false
"""


class Lab:
    """Every program gets the same small environment, with the newest git."""

    def __init__(self, top: Path, tools: Path, binary: Path) -> None:
        self.top = top
        self.home = top / "home"
        programs = top / "bin"
        for folder in (self.home / ".config/git-tutti", programs):
            folder.mkdir(parents=True)
        shutil.copy(binary, programs / "git-tutti")
        for program in ("conda/bin/git", "conda/bin/jj", "worktrunk/bin/wt"):
            (programs / Path(program).name).symlink_to(tools / program)
        (self.home / ".gitconfig").write_text(GITCONFIG)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{programs}:/usr/bin:/bin",
            "USER": "bench",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
            "TERM": "xterm-256color",
            "GIT_CONFIG_NOSYSTEM": "1",
            "JJ_USER": "Bench",
            "JJ_EMAIL": "bench@example.com",
            "WATCHMAN_SOCK": str(top / "watchman"),
        }

    def run(self, folder: Path, line: str, *more: str | Path) -> str:
        """Runs a command line without a shell, and gives its output."""
        words = [*shlex.split(line), *map(str, more)]
        done = subprocess.run(
            words,
            cwd=folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        expect(done.returncode == 0, f"`{shlex.join(words)}` to succeed:\n{done.stderr}")
        return done.stdout

    def time(self, folder: Path, line: str, *more: str | Path) -> tuple[float, str]:
        begun = time.perf_counter()
        output = self.run(folder, line, *more)
        return time.perf_counter() - begun, output

    def keep_spares(self, keep: bool) -> None:
        config = self.home / ".config/git-tutti/config.toml"
        config.write_text(f"session.spare_checkout = {str(keep).lower()}\n")


def expect(holds: bool, what: str) -> None:
    """A timing counts only if the result was right."""
    if not holds:
        sys.exit(f"error: expected {what}")


def wait_until(what: str, holds: Callable[[], bool], pause: float = 0.002) -> None:
    deadline = time.monotonic() + 600
    while not holds():
        expect(time.monotonic() < deadline, what)
        time.sleep(pause)


@dataclass
class Race:
    """Each contender does the same work, checks its result and gives the seconds it took."""

    work: str
    ours: Callable[[], float]
    peers: dict[str, Callable[[], float]]

    def run(self, rounds: int, warm_up: bool = True) -> None:
        contenders = [self.ours, *self.peers.values()]
        times = [[one() for one in contenders] for _ in range(rounds + warm_up)][warm_up:]
        ours, *theirs = (statistics.median(column) for column in zip(*times, strict=True))
        report(self.work, ours, dict(zip(self.peers, theirs, strict=True)))


def report(work: str, ours: float, peers: dict[str, float]) -> None:
    fastest_first = sorted(peers.items(), key=lambda peer: peer[1])
    listed = ", ".join(f"{name} {duration(seconds)}" for name, seconds in fastest_first)
    print_row(work, duration(ours), listed, f"{fastest_first[0][1] / ours:.2f}x")


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.1 else 1 if seconds >= 0.001 else 2}f} ms"


def print_heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
