"""git tutti against its peers, on one repository."""

import os
import statistics
import subprocess
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import idle
from contenders import Copy, Jj, Plumbing, Session
from lab import Lab, Race, expect, print_heading, report, wait_until

EDITED_FILES = 10
SESSIONS = 4
# A second after a checkpoint, a supervisor checks its watcher. That must not slow a peer down.
VERIFICATION = 1.4


class Races:
    def __init__(self, lab: Lab, source: Path, rounds: int) -> None:
        self.lab = lab
        self.rounds = rounds
        self.ours, self.theirs = lab.top / "ours", lab.top / "theirs"
        for project in (self.ours, self.theirs):
            lab.run(lab.top, "git clone --quiet -c checkout.workers=2", source, project)
            lab.run(project, "git config --unset checkout.workers")
        self.files = lab.run(self.ours, "git ls-files").splitlines()
        code = [path for path in self.files if path.endswith((".c", ".rs"))]
        self.edited = code[:: len(code) // EDITED_FILES][:EDITED_FILES]
        self.is_large = len(self.files) > 10_000
        self.sessions: list[Session] = []
        self.worktrees: list[Path] = []

    def run(self, title: str) -> None:
        print_heading(f"{title}, {len(self.files):,} files", "Work", "git tutti", "Peers", "Ratio")
        with ExitStack() as cleanup:
            cleanup.callback(self.lab.run, self.ours, "git tutti stop --all")
            self.starts()
            self.listing()
            peers = self.peers(cleanup)
            session = self.sessions[0]
            self.race("`diff` of 10 files", self.diff, session, peers)
            self.race("Checkpoint of 10 files, running", self.checkpoint, session, peers)
            self.race("Restore of 10 files, running", self.restore, session, peers)
            footprint = idle.footprint(session)
            session.tutti("stop")
            unwatched = {name: peers[name] for name in ("jj", "git")}
            self.race("Checkpoint of 10 files, stopped", self.checkpoint, session, unwatched)
            self.race("Restore of 10 files, stopped", self.restore, session, unwatched)
            print(f"\n{footprint}")

    def starts(self) -> None:
        """The worktrees that this leaves behind are those of the other races."""
        times: dict[str, list[float]] = {}

        def note(what: str, seconds: float) -> None:
            times.setdefault(what, []).append(seconds)

        self.lab.keep_spares(False)
        for number in range(SESSIONS if self.is_large else self.rounds):
            session = self.start(f"first{number}")
            note("first", session.start_time)
            top = self.lab.top / f"git{number}"
            note("git", self.add_worktree(top, "git -c checkout.workers=2 worktree add", top))
            note("remove", self.lab.time(self.theirs, "git worktree remove", top)[0])
            top = self.lab.top / f"theirs.wt{number}"
            note("wt", self.add_worktree(top, f"wt switch --create wt{number}"))
            if number < SESSIONS:
                self.sessions.append(session)
                self.worktrees.append(top)
            else:
                session.archive()
                self.lab.run(self.theirs, "git worktree remove", top)

        self.lab.keep_spares(True)
        session = self.start("before")
        for number in range(5 if self.is_large else 2 * self.rounds):
            self.wait_for_spare(session)
            note("archive", session.archive())
            if number % 2:
                self.edit(self.ours)
                self.lab.run(self.ours, "git commit --quiet --all --message Edit")
            session = self.start(f"later{number}")
            note("moved" if number % 2 else "later", session.start_time)
        self.wait_for_spare(session)
        session.archive()
        self.lab.run(self.ours, "git tutti prune --yes")

        median = {what: statistics.median(all_times) for what, all_times in times.items()}
        wt = {"`wt switch -c`": median["wt"]}
        report("First `start`", median["first"], {"`git worktree add`": median["git"], **wt})
        report("Later `start`", median["later"], wt)
        report("Later `start`, after a commit", median["moved"], wt)
        report("`archive`", median["archive"], {"`git worktree remove`": median["remove"]})

    def start(self, name: str) -> Session:
        os.sync()
        session = Session(self.lab, self.ours, name)
        self.expect_whole(session.top)
        return session

    def add_worktree(self, top: Path, line: str, *more: Path) -> float:
        os.sync()
        seconds = self.lab.time(self.theirs, line, *more)[0]
        self.expect_whole(top)
        return seconds

    def expect_whole(self, top: Path) -> None:
        is_whole = self.lab.run(top, "git ls-files").splitlines() == self.files
        expect(is_whole and not self.lab.run(top, "git status --short"), f"a clean {top}")

    def wait_for_spare(self, session: Session) -> None:
        if len(self.files) >= 2_000:
            wait_until("a spare checkout", session.has_spare, 0.05)

    def listing(self) -> None:
        for top in (*self.worktrees, *(session.top for session in self.sessions)):
            self.edit(top)

        def listed(project: Path, line: str) -> float:
            seconds, output = self.lab.time(project, line)
            expect(output.count(f"+{EDITED_FILES}") == SESSIONS, f"diff sizes in:\n{output}")
            return seconds

        ours = partial(listed, self.ours, "git tutti list")
        peers = {"`wt list`": partial(listed, self.theirs, "wt list")}
        Race("`list` with diff sizes, 4 running sessions", ours, dict(peers)).run(self.rounds)

    def peers(self, cleanup: ExitStack) -> dict[str, Copy]:
        lab = self.lab
        state = [f"--{kind}file={lab.top}/watchman.{kind}" for kind in ("log", "pid")]
        socket = Path(lab.env["WATCHMAN_SOCK"])
        watchman = subprocess.Popen(
            ["watchman", "--foreground", "--no-save-state", f"--sockname={socket}", *state],
            env=lab.env,
        )
        cleanup.callback(watchman.wait)
        cleanup.callback(watchman.terminate)
        wait_until("watchman to listen", socket.exists)
        monitored = Plumbing(lab, self.worktrees[1], fsmonitor=True)
        cleanup.callback(monitored.close)
        peers: dict[str, Copy] = {
            "git": Plumbing(lab, self.worktrees[0], fsmonitor=False),
            "git with fsmonitor": monitored,
            "jj": Jj(lab, self.theirs, lab.top / "jj", watchman=False),
            "jj with watchman": Jj(lab, self.theirs, lab.top / "jj-watched", watchman=True),
        }
        watched = lab.run(lab.top, f"watchman --no-spawn --sockname={socket} watch-list")
        expect("jj-watched" in watched, "jj to use watchman")
        return peers

    def race(
        self, work: str, do: Callable[[Copy], float], ours: Session, peers: Mapping[str, Copy]
    ) -> None:
        os.sync()
        theirs: dict[str, Callable[[], float]] = {n: partial(do, c) for n, c in peers.items()}
        Race(work, partial(do, ours), theirs).run(self.rounds)

    def edit(self, top: Path) -> str:
        """Adds a new line to each of the ten files, and lets every watcher catch up."""
        line = f"// {uuid.uuid4()}\n"
        for path in self.edited:
            with (top / path).open("a") as file:
                file.write(line)
        time.sleep(0.05)
        return line

    def expect_saved(self, copy: Copy, checkpoint: str, line: str) -> None:
        saved = (copy.stored(checkpoint, path) for path in (self.edited[0], self.edited[-1]))
        expect(all(text.endswith(line) for text in saved), f"the edits of {copy.top} to be saved")

    def diff(self, copy: Copy) -> float:
        line = self.edit(copy.top)
        seconds, output = copy.diff()
        expect(output.count(f"+{line}") == EDITED_FILES, f"the edits in the diff of {copy.top}")
        return seconds

    def checkpoint(self, copy: Copy) -> float:
        line = self.edit(copy.top)
        seconds = copy.checkpoint()
        if self.is_large and isinstance(copy, Session):
            time.sleep(VERIFICATION)
        self.expect_saved(copy, copy.latest(), line)
        return seconds

    def restore(self, copy: Copy) -> float:
        copy.checkpoint()
        target, before = copy.latest(), [(copy.top / path).read_bytes() for path in self.edited]
        line = self.edit(copy.top)
        seconds = copy.restore(target)
        after = [(copy.top / path).read_bytes() for path in self.edited]
        expect(after == before, f"the files of {copy.top} to be restored")
        if self.is_large and isinstance(copy, Session):
            time.sleep(VERIFICATION)
        self.expect_saved(copy, copy.latest(back=1 if isinstance(copy, Jj) else 0), line)
        return seconds
