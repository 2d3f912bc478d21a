"""Checks gate against a folder of real coverage reports, and exits 1 if any number differs.

Beside each REPORT lies REPORT.expected.json:
{"files": {PATH: {"lines": [covered, total], "branches": [covered, total] or null}}}.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

GATE_TOML = """
[[stage]]
name = "coverage"
run = "touch report"
uses = "coverage"
with = { report = "report", lines = 0 }
"""


def differences(gate: Path, report: Path, expected: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "project")
        subprocess.run(["git", "init", "-q", root], check=True)
        (root / "gate.toml").write_text(GATE_TOML)
        (root / ".gitignore").write_text("report\n")
        shutil.copyfile(report, root / "report")
        env = {**os.environ, "GATE_LEASE_DIR": f"{scratch}/lease"}
        ran = subprocess.run([gate, "run", "--json"], cwd=root, env=env, capture_output=True, text=True)
    if ran.returncode:
        yield f"gate exited {ran.returncode}: {ran.stderr}"
        return
    files = json.loads(ran.stdout)["tasks"][0]["data"]["files"]
    found = {file["path"]: {"lines": file["lines"], "branches": file["branches"]} for file in files}
    wanted = json.loads(expected.read_text())["files"]
    for path in sorted(found.keys() | wanted.keys()):
        if found.get(path) != wanted.get(path):
            yield f"{path}: expected {wanted.get(path)}, found {found.get(path)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gate", type=Path, default=Path("target/release/gate"))
    parser.add_argument("corpus", type=Path)
    args = parser.parse_args()
    cases = sorted(args.corpus.rglob("*.expected.json"))
    right = 0
    for expected in cases:
        report = expected.with_name(expected.name.removesuffix(".expected.json"))
        wrong = list(differences(args.gate.resolve(), report, expected))
        print("WRONG" if wrong else "ok   ", report.relative_to(args.corpus))
        for difference in wrong:
            print("     ", difference)
        right += not wrong
    print(f"{right} of {len(cases)} reports give the expected numbers")
    return int(not cases or right < len(cases))


if __name__ == "__main__":
    sys.exit(main())
