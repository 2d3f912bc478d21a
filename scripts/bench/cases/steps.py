"""Stages that do nothing, so that only the runner is timed."""

from collections.abc import Iterator

from harness import Bench, Command, Row


def measure(bench: Bench) -> Iterator[Row]:
    for count in (100, 1000):
        names = [f"s{number}" for number in range(count)]
        files = {
            "gate.toml": "".join(f'[[stage]]\nname = "{name}"\nrun = "/bin/true"\n' for name in names),
            "Makefile": f"all: {' '.join(names)}\n" + "".join(f"{name}:\n\t@/bin/true\n" for name in names),
        }
        root = bench.repository(f"steps-{count}", files)
        make, dry = {"make": Command(["make", "-r"])}, {"make -n": Command(["make", "-rn"])}
        yield bench.race(f"`run`, {count:,} stages", root, Command([bench.gate, "run"]), make, {"make": 1.3})
        yield bench.race(f"`list`, {count:,} stages", root, Command([bench.gate, "list"]), dry)
