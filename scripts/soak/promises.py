"""What must hold after the abuse. Each function yields the ways in which it does not."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from world import PACKAGES, STATES, World


def spans(world: World) -> tuple[list[str], dict[str, tuple[int, int]]]:
    """The stages' ticks in order, and each run's first and last."""
    ticks = world.ticks.read_text().split()
    found: dict[str, tuple[int, int]] = {}
    for place, name in enumerate(ticks):
        found[name] = found.get(name, (place, place))[0], place
    return ticks, found


def no_overlap(world: World) -> Iterator[str]:
    ticks, found = spans(world)
    for run in world.runs:
        if run.name in found and run.kept_its_place() and not run.during(world.lease_deleted):
            first, last = found[run.name]
            if others := set(ticks[first:last]) - {run.name}:
                yield f"runs {sorted(others)} overlapped run {run.name}"


def arrival_order(world: World) -> Iterator[str]:
    _, found = spans(world)
    ran = [run for run in world.runs if run.name in found and not run.during(world.lease_deleted)]
    for earlier in ran:
        if earlier.queued is not None and earlier.kept_its_place():
            for later in ran:
                if later.began > earlier.queued and found[later.name] < found[earlier.name]:
                    yield f"run {later.name} overtook run {earlier.name}"


def no_false_green(world: World) -> Iterator[str]:
    stops = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    expected = {0, 1, 75, -signal.SIGKILL, *(128 + stop for stop in stops), *(-stop for stop in stops)}
    for run in world.runs:
        if run.code not in expected and not (run.code == 2 and run.during(world.disk_full)):
            yield f"run {run.name} exited with {run.code}:\n{run.said}"
        if run.code == 0 and not (run.report and run.report["content"] in world.good_trees):
            yield f"run {run.name} passed on bad content"
        for task in run.report["tasks"] if run.report else []:
            if task["status"] in ("passed", "cached") and Path(task["dir"]).name in run.bad_throughout:
                yield f"run {run.name} has {task['label']} as {task['status']}"


def no_false_record(world: World) -> Iterator[str]:
    for receipt in (world.store / "receipts").glob("[!.]*"):
        if receipt.name.split("-")[0] not in world.good_trees:
            yield f"{receipt.name} is a receipt for bad content"
    for worktree in world.worktrees:
        for package in PACKAGES:
            world.set_state(worktree, package, "bad")
        forecast = subprocess.check_output([world.gate, "run", "-n", "--json"], cwd=worktree, env=world.env)
        for task in json.loads(forecast)["tasks"]:
            if task["status"] == "cached":
                yield f"{task['label']} has a pass for bad content in {worktree.name}"


def no_process_left(world: World) -> Iterator[str]:
    def is_ours(process: Path) -> bool:
        try:
            words = (process / "cmdline").read_bytes().split(b"\0")
            is_watchdog = b"--watchdog" in words and str(os.getsid(0)).encode() in words
            return is_watchdog or bytes(world.ticks) in (process / "environ").read_bytes()
        except OSError:
            return False

    # That is how long a killed run's stages may take to go.
    time.sleep(1)
    for process in filter(is_ours, Path("/proc").glob("[0-9]*")):
        yield f"process {process.name} is left"


def no_cleanup_needed(world: World) -> Iterator[str]:
    for worktree in world.worktrees:
        for package in PACKAGES:
            world.set_state(worktree, package, STATES[0])
        command = [str(world.gate), "run", "--json", "--lease-wait", "0s"]
        done = subprocess.run(
            command, cwd=worktree, env=world.env, capture_output=True, text=True, check=False
        )
        report = json.loads(done.stdout or "{}")
        if done.returncode != 0 or not report["receipt"] or not report["lease"]["held"]:
            yield f"the next run in {worktree.name} was not clean:\n{done.stderr}"
    if tickets := list(world.lease.glob("*")):
        yield f"{len(tickets)} tickets are left"


ALL = (no_overlap, arrival_order, no_false_green, no_process_left, no_false_record, no_cleanup_needed)
