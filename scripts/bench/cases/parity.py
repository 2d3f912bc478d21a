"""`gate parity` beside actionlint, on the same workflows."""

import shutil
from collections.abc import Iterator

from harness import Bench, Command, Row

JOB = """\
  job-{n}:
    runs-on: ${{{{ matrix.os }}}}
    timeout-minutes: 10
    strategy:
      matrix:
        os: [ubuntu-latest, windows-latest]
        features: [default, full]
    steps:
      - uses: actions/checkout@v4
      - run: |
          sudo apt-get update
          if [ -f "Cargo.lock" ]; then echo "locked=true" >> "$GITHUB_OUTPUT"; fi
        shell: bash
      - run: cargo clippy -p crate-{n} --features ${{{{ matrix.features }}}} -- -D warnings
      - run: cargo test -p crate-{n} --features ${{{{ matrix.features }}}}
"""


def workflows(count: int) -> dict[str, str]:
    """Each has ten jobs."""
    return {
        f".github/workflows/ci-{file}.yml": "on: push\njobs:\n"
        + "".join(JOB.format(n=file * 10 + job) for job in range(10))
        for file in range(count)
    }


def measure(bench: Bench) -> Iterator[Row]:
    projects = {f"{count}0 jobs": bench.repository(f"parity-{count}", workflows(count)) for count in (2, 20)}
    for name in ("BurntSushi__ripgrep", "j178__prek", "spf13__cobra"):
        if bench.corpus:
            projects[name] = bench.scratch / name
            shutil.copytree(bench.corpus / name, projects[name])
            bench.sh(projects[name], "git init -q")
    # actionlint reads shell by starting shellcheck. Without that it reads none, and gate still does.
    peers = {
        "actionlint": Command(["actionlint"], exits=None),
        "actionlint without shellcheck": Command(["actionlint", "-shellcheck=", "-pyflakes="], exits=None),
    }
    for name, root in projects.items():
        bench.sh(root, "gate init")
        gate = Command([bench.gate, "parity"])
        yield bench.race(f"parity, {name}", root, gate, peers, {"actionlint": 0.5}, rounds=3)
