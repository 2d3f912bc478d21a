"""The repository under abuse, and the record of what was done to it."""

import itertools
import os
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PACKAGES = ("a", "b", "c")
STATES = ("good 1", "good 2", "good 3", "good 4", "bad")
GATE_TOML = """ignore_env = "SOAK_RUN"

[[stage]]
name = "check"
each = "p/*"
run = "echo $SOAK_RUN >>$SOAK_TICKS; grep good state; sleep 0.01; echo $SOAK_RUN >>$SOAK_TICKS"
cache = true
outputs = []

[[stage]]
name = "always"
run = "echo $SOAK_RUN >>$SOAK_TICKS; sleep 0.01; echo $SOAK_RUN >>$SOAK_TICKS"
"""


@dataclass
class Run:
    """One `gate run`. Times are on the monotonic clock."""

    name: str
    worktree: Path
    began: float
    ended: float = float("inf")
    queued: float | None = None
    code: int | None = None
    said: str = ""
    report: dict[str, Any] | None = None
    was_stopped: bool = False
    # The packages whose state was "bad" from its start to its end.
    bad_throughout: set[str] = field(default_factory=set)

    def kept_its_place(self) -> bool:
        return not self.was_stopped and "queues again" not in self.said

    def during(self, periods: list[tuple[float, float]]) -> bool:
        return any(start <= self.ended and self.began <= end for start, end in periods)


class World:
    def __init__(self, gate: Path, scratch: Path, worktrees: int) -> None:
        self.gate = gate
        self.main = scratch / "main"
        self.store = self.main / ".git" / "gate"
        self.lease = scratch / "lease"
        self.ticks = scratch / "ticks"
        self.runs: list[Run] = []
        self.lease_deleted: list[tuple[float, float]] = []
        self.disk_full: list[tuple[float, float]] = []
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch),
            "GATE_LEASE_DIR": str(self.lease),
            "GATE_LEASE_STALE": "1s",
            "SOAK_TICKS": str(self.ticks),
        }
        (scratch / ".gitconfig").write_text("[user]\nname = Soak\nemail = soak@example.com\n")
        self.main.mkdir()
        (self.main / "gate.toml").write_text(GATE_TOML)
        self.git("init", "-q")
        self.good_trees = self.list_good_trees()
        self.git("commit", "-qm", "Add the packages")
        self.worktrees = [scratch / f"w{number}" for number in range(worktrees)]
        for worktree in self.worktrees:
            self.git("worktree", "add", "-q", str(worktree))

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.main, env=self.env, text=True).strip()

    def list_good_trees(self) -> set[str]:
        """The id of every content that deserves to pass, as git itself computes it."""
        trees = set()
        for states in itertools.product(STATES[:-1], repeat=len(PACKAGES)):
            for package, state in zip(PACKAGES, states, strict=True):
                self.set_state(self.main, package, state)
            self.git("add", "-A")
            trees.add(self.git("write-tree"))
        return trees

    def state(self, worktree: Path, package: str) -> str:
        return (worktree / "p" / package / "state").read_text().strip()

    def set_state(self, worktree: Path, package: str, state: str) -> None:
        """Writes in place and in one step, so that a file is always in one of the known states."""
        file = worktree / "p" / package / "state"
        file.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT, 0o644)
        os.write(descriptor, f"{state:7}\n".encode())
        os.close(descriptor)
        for run in self.runs:
            if run.worktree == worktree and run.ended > time.monotonic():
                run.bad_throughout.discard(package)
