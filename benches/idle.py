"""What a process costs while nothing happens."""

import re
import statistics
import time
from pathlib import Path

from contenders import Session
from lab import duration
from terminal import Terminal

WATCHED_FOR = 3


def footprint(session: Session) -> str:
    time.sleep(2)
    usage = describe(session.supervisor)
    attached = echo_time(session, f"git tutti attach -s {session.name}")
    added = duration(attached - echo_time(session, "cat"))
    return f"The idle supervisor: {usage}. It adds {added} to a keystroke."


def describe(pid: int) -> str:
    before = cpu_time(pid)
    time.sleep(WATCHED_FOR)
    used = duration(cpu_time(pid) - before)
    resident = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return f"{used} of CPU in {WATCHED_FOR} s, {int(resident) / 1024:.0f} MB of memory"


def cpu_time(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def echo_time(session: Session, line: str) -> float:
    with Terminal(session.lab, session.project, line) as terminal:
        terminal.settle(0.5)
        return statistics.median(terminal.press(b"x", b"x") for _ in range(100))
