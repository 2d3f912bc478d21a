#!/usr/bin/env python3
"""Measures `gate parity` and `gate init` on a folder of real projects.

Each folder in CORPUS is a project. One with an expected.json has labels: lists `checks` and
`not_checks` of {"workflow", "job", "contains"}. Projects are copied, and none of their commands is run.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

Row = dict[str, str]
NOTHING_OF_THEIRS = '[[stage]]\nname = "nothing"\nrun = "true"\n'


def parity(gate: str, project: Path) -> tuple[int, list[Row]]:
    done = subprocess.run([gate, "parity", "--json"], cwd=project, capture_output=True, check=False)
    return done.returncode, json.loads(done.stdout)["commands"] if done.stdout else []


def statuses(rows: list[Row], label: Row, project: Path) -> set[str]:
    """Of the commands that a label points at, by their text or by the line that they start on."""
    in_job = [row for row in rows if (row["workflow"], row["job"]) == (label["workflow"], label["job"])]
    wanted = " ".join(label["contains"].split())
    found = [row for row in in_job if wanted in row["command"]]
    if not found:
        for row in in_job:
            lines = (project / row["file"]).read_text().splitlines()[int(row["line"]) - 1 :]
            if wanted in " ".join("\n".join(lines).replace("\\\n", "").split("\n")[0].split()):
                found.append(row)
    return {row["status"] for row in found}


def with_one_check_deleted(text: str) -> Iterator[tuple[str, str]]:
    for stage in tomllib.loads(text)["stage"]:
        run = stage.get("run", [])
        commands = [run] if isinstance(run, str) else run
        head, tail = text.split(f'\nname = "{stage["name"]}"\n')
        for index, command in enumerate([] if stage.get("manual") or stage.get("local") else commands):
            rest = json.dumps(commands[:index] + commands[index + 1 :] or ["true"])
            key = r"(?ms)^run = .*?(?=^cache = |^$\n(?:\[\[|# )|\Z)"
            before, after = re.split(key, tail, maxsplit=1)
            yield command, f'{head}\nname = "{stage["name"]}"\n{before}run = {rest}\n{after}'


def measure(gate: str, project: Path, labels: dict[str, list[Row]]) -> Iterator[tuple[str, bool, str]]:
    """Each trial: its kind, whether it went well, and what it was about."""
    config = project / "gate.toml"
    config.write_text(NOTHING_OF_THEIRS)
    _, rows = parity(gate, project)
    for label in labels.get("checks", []):
        yield "checks seen", bool(statuses(rows, label, project) - {"setup"}), label["contains"]
    for label in labels.get("not_checks", []):
        yield "non-checks let be", statuses(rows, label, project) <= {"setup", "exempt"}, label["contains"]

    init = subprocess.run([gate, "init", "--force"], cwd=project, capture_output=True, text=True, check=False)
    code, rows = parity(gate, project)
    yield "in step after init", init.returncode == 0 and code == 0, init.stderr
    for label in labels.get("checks", []):
        yield "checks covered", "covered" in statuses(rows, label, project), label["contains"]
    for command, text in with_one_check_deleted(config.read_text()):
        config.write_text(text)
        yield "deletions noticed", parity(gate, project)[0] == 1, command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--gate", type=Path, default=Path("target/debug/gate"))
    arguments = parser.parse_args()
    good: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for source in sorted(path for path in arguments.corpus.iterdir() if path.is_dir()):
        expected = source / "expected.json"
        labels = json.loads(expected.read_text()) if expected.exists() else {}
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch) / source.name
            shutil.copytree(source, project, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            subprocess.run(["git", "init", "-q"], cwd=project, check=True)
            for kind, is_good, subject in measure(str(arguments.gate.resolve()), project, labels):
                good[kind] += is_good
                total[kind] += 1
                if not is_good:
                    print(f"{source.name}: not among the {kind}: {subject}")
    for kind in total:
        print(f"{kind}: {good[kind]} of {total[kind]}")
    floors = {"non-checks let be": 0.95, "checks covered": 0.9}
    sys.exit(any(good[kind] < floors.get(kind, 1) * total[kind] for kind in total))


if __name__ == "__main__":
    main()
