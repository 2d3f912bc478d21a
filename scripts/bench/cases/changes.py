"""The changes check beside the git commands that list the same files."""

from collections.abc import Iterator

from harness import Bench, Command, Row

GATE_TOML = '[[stage]]\nname = "changes"\nuses = "changes"\n'
LISTING = "git diff --name-status --merge-base main; git ls-files --others --exclude-standard"


def measure(bench: Bench) -> Iterator[Row]:
    for files in (2_000, 20_000):
        sources = {f"src/{index // 100}/{index}.rs": f"fn f{index}() {{}}\n" for index in range(files)}
        root = bench.repository(f"changes-{files}", {"gate.toml": GATE_TOML} | sources)
        bench.sh(root, "git switch -qc work && echo // | tee -a src/0/* && git commit -qam Change")
        yield bench.race(
            f"changes, 100 of {files:,} files",
            root,
            Command([bench.gate, "run"]),
            {"git diff and ls-files": Command(["sh", "-ec", LISTING])},
        )
