"""What must hold after the abuse. Each function yields the ways in which it does not, and what it judged."""

import json
import signal
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass

from abuse import INTERRUPTS
from world import PACKAGES, STATES, Run, World


@dataclass
class Judged:
    """A promise that was held to too few cases proves nothing."""

    count: int
    what: str
    # A share of all gates, far below what chance gives.
    floor: float


Findings = Iterator[str | Judged]


class Timeline:
    """The order in which the stages ticked."""

    def __init__(self, world: World) -> None:
        runs = {run.name: run for run in world.runs}
        self.ticks = [runs[name] for name in world.ticks.read_text().split()]
        self.last = {run: place for place, run in enumerate(self.ticks)}
        self.first = {run: place for place, run in reversed(list(enumerate(self.ticks)))}
        # A killed run's stages outlast it by a moment, and still need its ticket.
        self.lost_ticket = {
            run
            for run, last in self.last.items()
            for when, place in world.lease_deleted
            if run.began <= when and (when <= run.ended or place <= last)
        }
        # Those that ran a stage, and had no reason to lose their place.
        self.steady = {run for run in self.last if not run.goes_stale} - self.lost_ticket


def no_overlap(world: World) -> Findings:
    line = Timeline(world)
    for run in line.steady:
        if others := set(line.ticks[line.first[run] : line.last[run]]) - line.lost_ticket - {run}:
            yield f"runs {sorted(other.name for other in others)} overlapped run {run.name}"
    yield Judged(len(line.steady), "runs that had to be alone", floor=0.2)


def arrival_order(world: World) -> Findings:
    line, judged = Timeline(world), set()
    # One that was stopped while it took its ticket is listed already, but may have to take another.
    placed = {run for run in line.steady if signal.SIGCONT not in run.signals}
    for later in line.first:
        for earlier in placed.intersection(later.behind):
            judged.add(earlier)
            if line.first[later] < line.first[earlier]:
                yield f"run {later.name} overtook run {earlier.name}"
    yield Judged(len(judged), "runs that had to stay ahead of a later one", floor=0.15)


def no_false_green(world: World) -> Findings:
    for run in world.runs:
        if run.code == 0 and (run.always_bad() or run.report.get("content") not in world.good_trees):
            yield f"run {run.name} passed on bad content"
        if run.code == 0 and run.habit == "endless":
            yield f"run {run.name} passed, though its last stage never ends"
        for package in run.tasks("passed", "cached") & run.always_bad():
            yield f"run {run.name} has a pass for the bad package {package}"
    yield Judged(sum(bool(run.always_bad()) for run in world.runs), "runs on bad content", floor=0.1)


def is_explained(run: Run) -> bool:
    """Whether what was done to this very run accounts for its exit code. A damaged store excuses nothing."""
    match run.code:
        case 0:
            return True
        case 1:
            return bool(run.tasks("failed")) and run.tasks("failed") <= run.ever_bad()
        case 2:
            return run.met_full_disk and "No space left" in run.said
        case 75:
            changed = set((run.report.get("no_verdict") or {}).get("files", []))
            return bool(changed) and changed <= {f"p/{package}/state" for package in run.edited}
    fatal = run.signals & {signal.SIGKILL, *INTERRUPTS}
    return any(run.code in (-number, 128 + number) for number in fatal)


def no_false_red(world: World) -> Findings:
    for run in world.runs:
        if not is_explained(run):
            yield f"run {run.name} exited with {run.code} for no reason:\n{run.said}"
    spared = [run for run in world.runs if not (run.ever_bad() or run.edited or run.signals)]
    yield Judged(len(spared), "runs that had to pass", floor=0.04)


def no_process_left(world: World) -> Findings:
    # A killed run's stages take a moment to go. One that was missed stays for ever.
    deadline = time.monotonic() + 20
    while (left := world.processes()) and time.monotonic() < deadline:
        time.sleep(0.05)
    for pid, command in left.items():
        yield f"process {pid} is left: {command:.60}"
    lasted = [run for run in world.runs if (world.lasting / run.name).exists()]
    yield Judged(sum(run.habit == "leaves_child" for run in lasted), "stages that left a child", floor=0.003)
    # The kernel itself hangs up on a stage that is paused when its runner dies.
    killed = [run for run in lasted if run.habit == "endless" and run.signals == {signal.SIGKILL}]
    yield Judged(len(killed), "endless stages whose runner was killed", floor=0.003)


def no_false_record(world: World) -> Findings:
    receipts = list((world.store / "receipts").glob("[!.]*"))
    for receipt in receipts:
        if receipt.name.split("-")[0] not in world.good_trees:
            yield f"{receipt.name} is a receipt for bad content"
    for worktree in world.worktrees:
        for package in PACKAGES:
            world.set_state(worktree, package, "bad")
        forecast = subprocess.check_output([world.gate, "run", "-n", "--json"], cwd=worktree, env=world.env)
        for task in json.loads(forecast)["tasks"]:
            if task["status"] == "cached":
                yield f"{task['label']} has a pass for bad content in {worktree.name}"
    # There are only so many good contents, however many gates run.
    yield Judged(len(receipts), "receipts", floor=min(0.02, 10 / len(world.runs)))


def no_cleanup_needed(world: World) -> Findings:
    env = world.env | {"SOAK_RUN": "next", "SOAK_HABIT": "brief"}
    for worktree in world.worktrees:
        for package in PACKAGES:
            world.set_state(worktree, package, STATES[0])
        command = [str(world.gate), "run", "--json", "--lease-wait", "0s"]
        done = subprocess.run(command, cwd=worktree, env=env, capture_output=True, text=True, check=False)
        report = json.loads(done.stdout or "{}")
        if done.returncode != 0 or not report["receipt"] or not report["lease"]["held"]:
            yield f"the next run in {worktree.name} was not clean:\n{done.stderr}"
    if tickets := list(world.lease.glob("*")):
        yield f"{len(tickets)} tickets are left"


ALL = (
    no_process_left,
    no_overlap,
    arrival_order,
    no_false_green,
    no_false_red,
    no_false_record,
    no_cleanup_needed,
)
