"""The small commands, and a store that a year of runs has filled."""

import os
import time
from collections.abc import Iterator

from harness import Bench, Command, Row

from cases._projects import monorepo
from cases.cached import STATUS

RUNS_IN_A_YEAR = 10_000


def measure(bench: Bench) -> Iterator[Row]:
    root = monorepo(bench, 300)
    bench.sh(root, f"for run in $(seq {RUNS_IN_A_YEAR}); do gate run; done >/dev/null")
    # Real runs would have left different records. Copies weigh the same, and these are as many as are kept.
    for kind, count in (("passes", 20_000), ("receipts", 5_000)):
        directory = root / ".git" / "gate" / kind
        record = next(directory.iterdir()).read_bytes()
        for number in range(count):
            copy = directory / f"{number:032x}"
            copy.write_bytes(record)
            os.utime(copy, (time.time() - 3600,) * 2)

    def timed(arguments: str, peers: dict[str, Command], before: str = "") -> Row:
        command = Command(
            [bench.gate, *arguments.split()], before=(lambda: bench.sh(root, before)) if before else None
        )
        return bench.race(f"`{arguments}`, a year's store", root, command, peers)

    yield timed("run", STATUS)
    yield timed("run --no-cache", {"xargs": Command(["sh", "-c", "seq 30 | xargs -n1 -P$(nproc) true"])})
    yield timed("doctor", {"du": Command(["du", "-s", ".git/gate"])})
    for arguments in (
        "status HEAD",
        "log",
        "audit",
        "quarantine",
        "hook install",
        "completions bash",
    ):
        yield timed(arguments, STATUS)
    yield timed("wait", STATUS, before="gate run --detach && gate wait")
    yield timed("run --detach", STATUS, before="gate wait")
    yield timed("clean", STATUS, before="gate cancel && gate run")
