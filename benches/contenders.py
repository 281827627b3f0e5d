"""Working copies, each with one program's way to checkpoint, restore and diff."""

import json
import time
from abc import ABC, abstractmethod
from pathlib import Path

from lab import Lab, expect, wait_until


class Copy(ABC):
    def __init__(self, lab: Lab, top: Path) -> None:
        self.lab = lab
        self.top = top

    @abstractmethod
    def checkpoint(self) -> float: ...

    @abstractmethod
    def latest(self, back: int = 0) -> str:
        """Names a checkpoint, without taking one."""

    @abstractmethod
    def stored(self, checkpoint: str, path: str) -> str: ...

    @abstractmethod
    def restore(self, checkpoint: str) -> float:
        """Saves the files as they are, and then restores."""

    @abstractmethod
    def diff(self) -> tuple[float, str]: ...


class Session(Copy):
    """A sandboxed session, whose agent notes when it began and then echoes."""

    def __init__(self, lab: Lab, project: Path, name: str) -> None:
        self.project = project
        self.name = name
        agent = 'date +%s.%N >"$TMPDIR/began"; git tutti event done; exec cat'
        begun = time.time()
        started = lab.run(project, f"git tutti start {name} --detach --json -- sh -c", agent)
        described = json.loads(started)[0]
        super().__init__(lab, Path(described["path"]))
        self.id: str = described["id"]
        self.supervisor: int = described["supervisor_pid"]
        self.private = self.top.parent / ".private" / self.id
        note = self.private / "sandbox/tmp/began"
        wait_until("the agent to run", note.exists, 0.02)
        wait_until("the agent to be idle", lambda: '"idle"' in self.tutti("status --json")[1])
        self.start_time = float(note.read_text()) - begun

    def tutti(self, command: str) -> tuple[float, str]:
        return self.lab.time(self.project, f"git tutti {command} -s {self.name}")

    def checkpoint(self) -> float:
        return self.tutti("checkpoint")[0]

    def latest(self, back: int = 0) -> str:
        return str(json.loads(self.tutti("checkpoints --json")[1])[-1 - back]["id"])

    def stored(self, checkpoint: str, path: str) -> str:
        back = int(self.latest()) - int(checkpoint)
        blob = f"refs/tutti/checkpoints/{self.id}~{back}:files/{path}"
        return self.lab.run(self.project, "git --git-dir .git/tutti/store cat-file blob", blob)

    def restore(self, checkpoint: str) -> float:
        return self.tutti(f"restore {checkpoint}")[0]

    def diff(self) -> tuple[float, str]:
        return self.tutti("diff")

    def has_spare(self) -> bool:
        return (self.top.parent / ".private/spare/ready.json").exists()

    def archive(self) -> float:
        seconds = self.tutti("archive")[0]
        expect(not self.top.exists(), "the worktree to be gone")
        trash = self.private / "trash"
        wait_until("the files to be deleted", lambda: not any(trash.iterdir()), 0.05)
        return seconds


class Jj(Copy):
    def __init__(self, lab: Lab, project: Path, top: Path, watchman: bool) -> None:
        super().__init__(lab, top)
        lab.run(lab.top, "jj git init --git-repo", project, top)
        if watchman:
            lab.run(top, "jj config set --repo fsmonitor.backend watchman")
        self.checkpoint()

    def checkpoint(self) -> float:
        return self.lab.time(self.top, "jj util snapshot")[0]

    def latest(self, back: int = 0) -> str:
        operation = "@" + "-" * back
        return self.lab.run(self.top, f"jj --at-op {operation} log -G -r @ -T commit_id")

    def stored(self, checkpoint: str, path: str) -> str:
        return self.lab.run(self.top, f"jj --ignore-working-copy file show -r {checkpoint}", path)

    def restore(self, checkpoint: str) -> float:
        return self.lab.time(self.top, f"jj restore --from {checkpoint}")[0]

    def diff(self) -> tuple[float, str]:
        return self.lab.time(self.top, "jj diff --git")


class Plumbing(Copy):
    """Git with its settings for large repositories, and an index that is kept for checkpoints."""

    def __init__(self, lab: Lab, top: Path, fsmonitor: bool) -> None:
        super().__init__(lab, top)
        self.ref = f"refs/checkpoints/{top.name}"
        self.fsmonitor = fsmonitor
        lab.run(top, "git config extensions.worktreeConfig true")
        lab.run(top, "git config --worktree feature.manyFiles true")
        lab.run(top, f"git config --worktree core.fsmonitor {fsmonitor}")
        lab.run(top, "git update-index --index-version 4 --untracked-cache")
        lab.run(top, f"git update-ref {self.ref} HEAD")
        for _ in range(2):
            lab.run(top, "git status")
        index = lab.run(top, "git rev-parse --path-format=absolute --git-path index").strip()
        lab.run(top, "cp -p", index, f"{index}.kept")
        self.save = (
            f"export GIT_INDEX_FILE='{index}.kept'; git add --all; git update-ref {self.ref}"
            f" $(git commit-tree -m checkpoint -p {self.ref} $(git write-tree))"
        )
        if fsmonitor:
            lab.run(top, "git fsmonitor--daemon status")

    def checkpoint(self) -> float:
        return self.lab.time(self.top, "sh -ec", self.save)[0]

    def latest(self, back: int = 0) -> str:
        return self.lab.run(self.top, f"git rev-parse {self.ref}~{back}").strip()

    def stored(self, checkpoint: str, path: str) -> str:
        return self.lab.run(self.top, "git cat-file blob", f"{checkpoint}:{path}")

    def restore(self, checkpoint: str) -> float:
        script = f"{self.save}; git read-tree -m -u {self.ref} {checkpoint}"
        return self.lab.time(self.top, "sh -ec", script)[0]

    def diff(self) -> tuple[float, str]:
        return self.lab.time(self.top, "git diff")

    def close(self) -> None:
        if self.fsmonitor:
            self.lab.run(self.top, "git fsmonitor--daemon stop")
