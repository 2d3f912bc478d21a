"""The agent hook: a tool event beside /bin/true, and a stop event beside `git status`."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Command, Row

GATE = '[[stage]]\nname = "test"\nrun = "true"\n'
STATUS = {"git status": Command(["git", "status"])}


def event(bench: Bench, root: Path, name: str, **fields: object) -> Command:
    body = {"hook_event_name": name, "session_id": "bench", "cwd": str(root), **fields}
    return Command([bench.gate, "hook", "agent"], json.dumps(body).encode())


def measure(bench: Bench) -> Iterator[Row]:
    for count in (2_000, 50_000):
        files = {f"src/d{n // 50}/f{n}.py": f"value = {n}\n" for n in range(count)}
        root = bench.repository(f"agent-{count}", {"gate.toml": GATE, **files})
        if count == 2_000:
            tool = event(
                bench,
                root,
                "PostToolUse",
                tool_name="Bash",
                tool_input={"command": "ls tests | grep -c py"},
                tool_response={"stdout": "a line of output\n" * 100, "interrupted": False},
            )
            true = {"/bin/true": Command(["/bin/true"], tool.stdin)}
            yield bench.race("agent hook, tool event", root, tool, true, {"/bin/true": 3}, rounds=200)

        bench.time_ms(root, event(bench, root, "SessionStart", source="startup"))
        edited = root / "src/d0/f0.py"
        edited.write_text("value = -1\n")
        stop = event(bench, root, "Stop", stop_hook_active=False, last_assistant_message="Done.")
        after_edit = Command(stop.argv, stop.stdin, before=edited.touch)
        for case, command, answer in (
            ("blocked", stop, "block"),
            ("just after an edit", after_edit, "block"),
            ("with a receipt", stop, ""),
        ):
            if not answer:
                bench.sh(root, "gate run")
            # After two blocks comes a release, which speaks of them.
            said = bench.sh(root, "gate hook agent", stop.stdin)
            if answer not in said or bool(answer) != bool(said):
                raise SystemExit(f"the stop event {case} was answered with {said!r}")
            name = f"agent hook, stop {case}, {count:,} files"
            yield bench.race(name, root, command, STATUS, {"git status": 1.5}, rounds=15)
