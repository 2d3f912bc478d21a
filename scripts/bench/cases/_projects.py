"""Projects that several cases time."""

from pathlib import Path

from harness import Bench

CACHED = '[[stage]]\nname = "check"\neach = "packages/*"\nrun = "true"\ncache = true\noutputs = []\n'


def source(number: int) -> str:
    return f"packages/p{number % 30}/src/d{number // 600}/f{number}.js"


def monorepo(bench: Bench, files: int, gate_toml: str = CACHED) -> Path:
    """`files` small source files in 30 packages."""
    tree = {source(number): f"export const n = {number};\n" * 20 for number in range(files)}
    return bench.repository(
        f"files-{files}", {**tree, "gate.toml": gate_toml, ".gitignore": "node_modules\n"}
    )
