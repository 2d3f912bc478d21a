"""What every benchmark case shares: scratch repositories, timing in turn, and targets."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Command:
    """A program to time. `before` runs first each time, off the clock."""

    argv: Sequence[str]
    stdin: bytes = b""
    exits: int | None = 0
    before: Callable[[], object] | None = None


@dataclass
class Row:
    """gate's time on one input, beside its peers' on the same input."""

    name: str
    gate_ms: float
    peers_ms: Mapping[str, float]
    peak_mib: float | None = None
    # The most that gate's time may be, as a multiple of a peer's.
    at_most: Mapping[str, float] = field(default_factory=dict)


class Bench:
    """A scratch directory, with its own lease, and the gate binary under test."""

    def __init__(self, gate: Path, scratch: Path, corpus: Path | None) -> None:
        self.gate = str(gate)
        self.scratch = scratch
        self.corpus = corpus
        identity = scratch / "gitconfig"
        identity.write_text("[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n")
        self.env = {
            **os.environ,
            "PATH": f"{gate.parent}{os.pathsep}{os.environ['PATH']}",
            "GATE_LEASE_DIR": str(scratch / "lease"),
            "GIT_CONFIG_GLOBAL": str(identity),
        }

    def sh(self, cwd: Path, script: str, stdin: bytes = b"") -> str:
        """Runs a script that must succeed."""
        argv = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(argv, cwd=cwd, env=self.env, input=stdin, stdout=subprocess.PIPE, check=True)
        return done.stdout.decode().strip()

    def repository(self, name: str, files: Mapping[str, str]) -> Path:
        """A new repository on `main` with `files` committed."""
        root = self.scratch / name
        write(root, files)
        self.sh(root, "git init -q -b main && git add -A && git commit -qsm 'Add the project'")
        # git trusts the file times in its index only once the index is a second newer.
        time.sleep(1.1)
        self.sh(root, "git status")
        return root

    def time_ms(self, cwd: Path, command: Command) -> float:
        if command.before:
            command.before()
        began = time.perf_counter()
        done = subprocess.run(
            command.argv, cwd=cwd, env=self.env, input=command.stdin, capture_output=True, check=False
        )
        took = (time.perf_counter() - began) * 1000
        if command.exits not in (None, done.returncode):
            said = (done.stdout + done.stderr).decode(errors="replace")[-2000:]
            raise SystemExit(f"{' '.join(command.argv)} exited {done.returncode}:\n{said}")
        return took

    def peak_mib(self, cwd: Path, command: Command) -> float:
        """The largest resident size among the command and its children, by GNU time."""
        figure = self.scratch / "peak"
        argv = ["/usr/bin/time", "-qf%M", f"-o{figure}", *command.argv]
        self.time_ms(cwd, Command(argv, command.stdin, command.exits, command.before))
        return int(figure.read_text()) / 1024

    def race(
        self,
        name: str,
        cwd: Path,
        gate: Command,
        peers: Mapping[str, Command],
        at_most: Mapping[str, float] | None = None,
        rounds: int = 9,
    ) -> Row:
        """Times gate and its peers in turn, after one round to warm up, and takes medians."""
        commands = [gate, *peers.values()]
        laps = [[self.time_ms(cwd, command) for command in commands] for _ in range(rounds + 1)]
        gate_ms, *peers_ms = (statistics.median(times) for times in zip(*laps[1:], strict=True))
        peak = self.peak_mib(cwd, gate)
        return Row(name, gate_ms, dict(zip(peers, peers_ms, strict=True)), peak, at_most or {})


Case = Callable[[Bench], Iterator[Row]]


def write(root: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
