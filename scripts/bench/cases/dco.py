"""The dco check beside the `git log` that lists the same commits."""

from collections.abc import Iterator

from harness import Bench, Command, Row

PERSON = "Bench <bench@example.com>"


def commit(number: int) -> str:
    """As `git fast-import` reads it."""
    message = f"Make change {number}\n\nThe reason for it, in a line or so.\n\nSigned-off-by: {PERSON}\n"
    header = f"commit refs/heads/work\ncommitter {PERSON} {2_000_000_000 + number} +0000\n"
    return f"{header}data {len(message)}\n{message}" + ("from main\n" if number == 0 else "")


def measure(bench: Bench) -> Iterator[Row]:
    for commits in (1_000, 10_000):
        root = bench.repository(f"dco-{commits}", {"gate.toml": '[[stage]]\nname = "dco"\nuses = "dco"\n'})
        history = "".join(map(commit, range(commits))).encode()
        bench.sh(root, "git fast-import --quiet && git switch -q work", history)
        yield bench.race(
            f"dco, {commits:,} commits",
            root,
            Command([bench.gate, "run"]),
            {"git log": Command(["git", "log", "main..HEAD"])},
            {"git log": 1.5} if commits == 10_000 else None,
        )
