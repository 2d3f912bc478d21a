"""`gate verify` on five branches that each touch one package, beside a loop of checkout and full run."""

import shutil
from collections.abc import Iterator
from functools import partial

from harness import Bench, Command, Row

BRANCHES = [f"change-{number}" for number in range(5)]
GATE = """\
jobs = 2

[[stage]]
name = "test"
each = "packages/*"
run = "sleep {seconds}"
cache = true
outputs = []
"""


def measure(bench: Bench) -> Iterator[Row]:
    for packages, seconds in (20, 0.2), (200, 0.02):
        files = {f"packages/{number}/package.json": f'{{"name": "p{number}"}}' for number in range(packages)}
        root = bench.repository(f"verify-{packages}", {**files, "gate.toml": GATE.format(seconds=seconds)})
        for number, branch in enumerate(BRANCHES):
            change = f"touch packages/{number}/new; git add -A; git commit -qm Change"
            bench.sh(root, f"git switch -qc {branch}; {change}; git switch -q main")
        forget = partial(shutil.rmtree, root / ".git/gate", ignore_errors=True)
        # The loop runs as many tasks at once as gate does, and has none of gate's own costs.
        full_run = f"ls packages | xargs -P 2 -I@ sleep {seconds}"
        loop = "".join(f"git switch -q {branch}; {full_run}; " for branch in BRANCHES) + "git switch -q main"
        gate = Command([bench.gate, "verify", *BRANCHES], before=forget)
        gate_ms = min(bench.time_ms(root, gate) for _ in range(2))
        loop_ms = bench.time_ms(root, Command(["bash", "-ec", loop]))
        name = f"verify 5 branches of {packages} packages at {seconds}s, with no passes"
        yield Row(name, gate_ms, {"loop": loop_ms}, bench.peak_mib(root, gate), {"loop": 1 / 3})
