"""install-fresh beside `npm ls --all`, on packages that npm installed from local archives."""

import io
import json
import tarfile
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Command, Row

GATE = '[[stage]]\nname = "install-fresh"\nuses = "install-fresh"\n'


def pack(folder: Path, number: int) -> None:
    """Writes a package that depends on up to three earlier ones, and has a manifest of the usual size."""
    manifest = {
        "name": f"package-{number}",
        "version": "1.2.3",
        "description": "One of many packages. " * 20,
        "dependencies": {f"package-{number // step}": "^1.0.0" for step in (2, 3, 5) if number},
        "devDependencies": {f"tool-{tool}": "^1.0.0" for tool in range(20)},
    }
    content = json.dumps(manifest, indent=2).encode()
    member = tarfile.TarInfo("package/package.json")
    member.size = len(content)
    with tarfile.open(folder / f"{number}.tgz", "w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))


def measure(bench: Bench) -> Iterator[Row]:
    archives = bench.scratch / "archives"
    archives.mkdir()
    for count in (100, 1000):
        for number in range(count):
            pack(archives, number)
        ranges = {f"package-{number}": f"file:../archives/{number}.tgz" for number in range(count)}
        files = {
            "gate.toml": GATE,
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"dependencies": ranges}, indent=2),
        }
        root = bench.repository(f"install-{count}", files)
        bench.sh(
            root,
            "npm install --offline --no-audit --cache ../npm-cache && git add -A && git commit -qsm Lock",
        )
        yield bench.race(
            f"install-fresh, {count:,} packages",
            root,
            Command([bench.gate, "run"]),
            {"npm ls --all": Command(["npm", "ls", "--all"])},
            at_most={"npm ls --all": 0.1},
            rounds=5,
        )
