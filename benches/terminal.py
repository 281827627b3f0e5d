"""A program on a terminal of its own, for timing keys and screens."""

import fcntl
import os
import select
import shlex
import struct
import subprocess
import termios
import time
from pathlib import Path
from typing import Self

from lab import Lab, expect


class Terminal:
    def __init__(self, lab: Lab, folder: Path, line: str) -> None:
        self.ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        self.begun = time.perf_counter()
        self.program = subprocess.Popen(
            ["setsid", "--ctty", *shlex.split(line)],
            cwd=folder,
            env=lab.env,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.ours)
        self.program.terminate()
        self.program.wait()

    def until(self, text: bytes) -> float:
        """The seconds from the start, or from the last key, until `text` is shown."""
        shown = b""
        while not shown or text not in shown:
            expect(self.has_output(60), f"{text!r} in {shown!r}")
            shown += os.read(self.ours, 1 << 16)
        return time.perf_counter() - self.begun

    def press(self, key: bytes, answer: bytes = b"") -> float:
        self.settle(0.01)
        self.begun = time.perf_counter()
        os.write(self.ours, key)
        return self.until(answer)

    def settle(self, quiet: float) -> None:
        while self.has_output(quiet):
            os.read(self.ours, 1 << 16)

    def has_output(self, patience: float) -> bool:
        return bool(select.select([self.ours], [], [], patience)[0])
