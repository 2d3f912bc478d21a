"""The guards beside zizmor, on generated workflows and on real projects'."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Command, Row

GATE_TOML = '[[stage]]\nname = "guards"\nuses = "guards"\n'
JOB = """\
  job-{n}:
    needs: [{needs}]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions: {{ id-token: write }}
    strategy: {{ matrix: {{ node: [20, 22] }} }}
    steps:
      - uses: actions/checkout@{sha} # v4.2.2
      - run: |
          npm ci
          npx vitest run --shard {n}/10 --outputFile "${{{{ matrix.node }}}}.json"
      - uses: actions/upload-artifact@{sha} # v4.6.0
"""


def race(bench: Bench, name: str, root: Path, exits: int | None) -> Row:
    gate = Command([bench.gate, "run", "--no-cache"], exits=exits)
    zizmor = Command(["zizmor", "--offline", "--no-exit-codes", "--quiet", ".github/workflows"])
    return bench.race(name, root, gate, {"zizmor": zizmor}, at_most={"zizmor": 0.5}, rounds=5)


def measure(bench: Bench) -> Iterator[Row]:
    jobs = "".join(JOB.format(n=n, needs=f"job-{n - 1}" if n else "", sha="a" * 40) for n in range(10))
    for count in (5, 50):
        files = {f".github/workflows/{n}.yml": f"on: push\njobs:\n{jobs}" for n in range(count)}
        root = bench.repository(f"workflows-{count}", {"gate.toml": GATE_TOML, **files})
        yield race(bench, f"guards, {count * 10} jobs", root, exits=0)
    if bench.corpus:
        rows = []
        for project in sorted(bench.corpus.glob("*/.github")):
            root = bench.scratch / project.parent.name
            shutil.copytree(project.parent, root)
            bench.sh(root, f"chmod -R u+w . && git init -q && echo '{GATE_TOML}' >gate.toml && git add -A")
            rows.append(race(bench, project.parent.name, root, exits=None))
        worst = max(rows, key=lambda row: row.gate_ms / row.peers_ms["zizmor"])
        yield Row(
            f"guards, {len(rows)} real projects in turn",
            sum(row.gate_ms for row in rows),
            {"zizmor": sum(row.peers_ms["zizmor"] for row in rows)},
            max(row.peak_mib or 0 for row in rows),
            worst.at_most,
        )
        worst.name = f"guards, the closest of those ({worst.name})"
        yield worst
