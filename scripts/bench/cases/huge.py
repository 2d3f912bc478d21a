"""That a cached run grows no faster than the number of files."""

from collections.abc import Iterator

from harness import Bench, Command, Row

from cases._projects import monorepo
from cases.cached import STATUS


def measure(bench: Bench) -> Iterator[Row]:
    for files in (50_000, 500_000):
        root = monorepo(bench, files)
        yield bench.race(
            f"`run`, cached, {files:,} files", root, Command([bench.gate, "run"]), STATUS, rounds=3
        )
