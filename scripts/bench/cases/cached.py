"""A run in which every task has a pass, in each state that a worktree is found in."""

import itertools
from collections.abc import Iterator

from harness import Bench, Command, Row, write

from cases._projects import monorepo, source

STATUS = {"git status": Command(["git", "--no-optional-locks", "status", "--short"])}


def measure(bench: Bench) -> Iterator[Row]:
    for files in (3_000, 30_000):
        yield from states(bench, files)


def states(bench: Bench, files: int) -> Iterator[Row]:
    root, size = monorepo(bench, files), f"{files:,} files"
    run = Command([bench.gate, "run"])
    yield bench.race(f"`run`, cached, {size}", root, run, STATUS)
    yield bench.race(f"`run --dry-run`, {size}", root, Command([*run.argv, "--dry-run"]), STATUS)
    yield bench.race(f"`status`, {size}", root, Command([bench.gate, "status"]), STATUS)

    fresh = bench.scratch / f"fresh-{files}"
    bench.sh(root, f"git worktree add -q {fresh} && sleep 1.1 && git -C {fresh} status")
    forget = Command(run.argv, before=lambda: bench.sh(root, "rm -rf .git/gate/worktrees"))
    yield bench.race(f"`run`, cached, a new worktree, {size}", fresh, forget, STATUS, rounds=5)

    write(root, {f"node_modules/m{number // 20}/f{number}.js": "" for number in range(files)})
    yield bench.race(f"`run`, cached, as many ignored files, {size}", root, run, STATUS)

    edits = itertools.count()

    def edit() -> None:
        write(root, {source(number): f"// {next(edits)}\n" for number in range(1000)})

    edit()
    yield bench.race(f"`run`, cached, 1,000 of {size} dirty", root, run, STATUS)
    status = Command([bench.gate, "status"], exits=1, before=edit)
    hashing = {"git add -A": Command(["git", "add", "-A"], before=edit)}
    yield bench.race(f"`status`, 1,000 of {size} just edited", root, status, hashing, rounds=5)
