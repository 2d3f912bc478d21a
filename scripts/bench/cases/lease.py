"""A crowd of commands that start at once and take the lease in turn."""

import subprocess
from collections.abc import Iterator

from harness import Bench, Command, Row


def measure(bench: Bench) -> Iterator[Row]:
    def crowd(count: int, command: str) -> Command:
        return Command(["sh", "-c", f"for n in $(seq {count}); do {command} sleep 0.01 & done; wait"])

    for count in (10, 100):
        flock = {"flock": crowd(count, "flock lock")}
        yield bench.race(
            f"`lease`, {count} waiters", bench.scratch, crowd(count, "gate lease --"), flock, rounds=3
        )

    hold = [bench.gate, "lease", "--", "cat"]
    line = [
        subprocess.Popen(hold, env=bench.env, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for _ in range(100)
    ]
    bench.sh(bench.scratch, "until [ $(gate queue | wc -l) = 100 ]; do sleep 0.1; done")
    listing = {"ls -l": Command(["ls", "-l", "lease"])}
    yield bench.race("`queue`, 100 waiters", bench.scratch, Command([bench.gate, "queue"]), listing)
    for process in line:
        process.terminate()
        process.communicate()
