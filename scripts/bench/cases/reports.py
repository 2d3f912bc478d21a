"""`gate report` in each format, beside `git status`, the floor for knowing that a report is current."""

from collections.abc import Iterator

from harness import Bench, Command, Row, write

GATE = """
[[stage]]
name = "test"
each = "packages/*"
run = "seq 2000"

[[stage]]
name = "changes"
uses = "changes"
"""


def measure(bench: Bench) -> Iterator[Row]:
    for tasks in (20, 200):
        files = {f"packages/{n % tasks}/{n}.txt": f"{n}\n" for n in range(100 * tasks)}
        root = bench.repository(f"reports-{tasks}", {"gate.toml": GATE, **files})
        bench.sh(root, "git switch -qc topic")
        write(root, {f"auth/{n}.txt": "sensitive\n" for n in range(10 * tasks)})
        bench.sh(root, "gate run")
        for form in ("text", "json", "markdown", "junit", "sarif"):
            yield bench.race(
                f"report as {form}, {tasks} tasks and {10 * tasks} findings",
                root,
                Command([bench.gate, "report", "--format", form]),
                {"git status": Command(["git", "status", "--porcelain"])},
            )
