"""The repository under abuse, and the record of what was done to it."""

import contextlib
import itertools
import os
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PACKAGES = ("a", "b", "c")
STATES = ("good 1", "good 2", "good 3", "good 4", "bad")
GATE_TOML = """ignore_env = ["SOAK_RUN", "SOAK_HABIT"]

[[stage]]
name = "check"
each = "p/*"
run = "echo $SOAK_RUN >>$SOAK_TICKS; grep good state; sleep 0.01; echo $SOAK_RUN >>$SOAK_TICKS"
cache = true
outputs = []

[[stage]]
name = "always"
run = '''
tick() { echo $SOAK_RUN >>$SOAK_TICKS; }
last() { : >$SOAK_LASTING/$SOAK_RUN; while tick; do sleep 0.02; done; }
tick
case $SOAK_HABIT in
  brief) sleep 0.01 ;;
  leaves_child) last & ;;
  endless) last ;;
esac
tick
'''
"""


@dataclass(eq=False)
class Run:
    """One `gate run`, and what was done to it. Times are on the monotonic clock."""

    name: str
    worktree: Path
    # What its last stage does: see `GATE_TOML`.
    habit: str
    # Whether a second of silence costs it its place. No load on the machine can cost the others theirs.
    goes_stale: bool
    # The runs that were in the queue before it began.
    behind: list["Run"]
    # Every state that each package was in while it ran.
    states: dict[str, set[str]]
    began: float = field(default_factory=time.monotonic)
    ended: float = float("inf")
    edited: set[str] = field(default_factory=set)
    signals: set[int] = field(default_factory=set)
    met_full_disk: bool = False
    code: int | None = None
    said: str = ""
    report: dict[str, Any] = field(default_factory=dict)

    def ever_bad(self) -> set[str]:
        return {package for package, states in self.states.items() if "bad" in states}

    def always_bad(self) -> set[str]:
        return {package for package, states in self.states.items() if states == {"bad"}}

    def tasks(self, *statuses: str) -> set[str]:
        """The packages whose task ended in one of `statuses`. The last stage's is the empty string."""
        return {Path(task["dir"]).name for task in self.report.get("tasks", []) if task["status"] in statuses}


class World:
    def __init__(self, gate: Path, scratch: Path, worktrees: int) -> None:
        self.gate = gate
        self.main = scratch / "main"
        self.store = self.main / ".git" / "gate"
        self.lease = scratch / "lease"
        self.ticks = scratch / "ticks"
        # Has a file for each run whose stage began something that never ends by itself.
        self.lasting = scratch / "lasting"
        self.runs: list[Run] = []
        # When, on the clock and in ticks.
        self.lease_deleted: list[tuple[float, int]] = []
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch),
            "GATE_LEASE_DIR": str(self.lease),
            "SOAK_LASTING": str(self.lasting),
            "SOAK_TICKS": str(self.ticks),
        }
        (scratch / ".gitconfig").write_text("[user]\nname = Soak\nemail = soak@example.com\n")
        self.ticks.touch()
        self.lasting.mkdir()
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
        for run in self.unfinished():
            if run.worktree == worktree:
                run.states[package].add(state)
                run.edited.add(package)

    def unfinished(self) -> list[Run]:
        return [run for run in self.runs if run.code is None]

    def processes(self) -> dict[int, str]:
        """The command line of every gate, watchdog and stage of this world."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if bytes(self.ticks) in (process / "environ").read_bytes():
                    found[int(process.name)] = " ".join(
                        (process / "cmdline").read_text().replace("\0", " ").split()
                    )
        return found
