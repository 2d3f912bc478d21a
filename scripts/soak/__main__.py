"""Runs gates from 16 worktrees under random abuse, and checks gate's promises. Linux only.

The seed fixes the abuse, though not its timing. The store is put on a small disk of its own, which
takes a user namespace.
"""

import argparse
import asyncio
import contextlib
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import promises
from abuse import INTERRUPTS, Abuse
from world import World

UNSHARE = ["unshare", "--map-root-user", "--mount"]
NO_NAMESPACE = """the small disk needs a user namespace, and `unshare` cannot make one.
On Ubuntu, run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
To go without a full disk, pass --no-small-disk"""


def judge(world: World) -> list[str]:
    """Prints what each promise was held to, and returns the ways in which they were broken."""
    broken = []
    for promise in promises.ALL:
        for finding in promise(world):
            if isinstance(finding, str):
                broken.append(f"{promise.__name__}: {finding}")
                continue
            floor = math.ceil(finding.floor * len(world.runs))
            print(f"{promise.__name__}: judged {finding.count} {finding.what} (at least {floor})")
            if finding.count < floor:
                broken.append(f"{promise.__name__}: too few {finding.what} to tell")
    return broken


def kill_leftovers(world: World) -> None:
    for pid in world.processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 scripts/soak", description=__doc__)
    parser.add_argument("--gate", type=Path, default=Path("target/release/gate"))
    parser.add_argument("--gates", type=int, default=2000, help="under 300 may be too few to judge")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-small-disk", action="store_true", help="never fill the disk")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.in_namespace and not args.no_small_disk:
        if not shutil.which(UNSHARE[0]) or subprocess.run([*UNSHARE, "true"], check=False).returncode != 0:
            parser.error(NO_NAMESPACE)
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, *sys.argv, "--in-namespace"])
    # A gate would inherit what `nohup` or `&` ignores, and its endless stage would never be ended.
    for number in INTERRUPTS:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)

    with tempfile.TemporaryDirectory(prefix="gate-soak-") as scratch, contextlib.ExitStack() as cleanup:
        world = World(args.gate.resolve(), Path(scratch).resolve(), worktrees=16)
        world.store.mkdir()
        if args.in_namespace:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "soak", world.store], check=True)
            cleanup.callback(lambda: subprocess.run(["umount", "--lazy", world.store], check=True))
        cleanup.callback(kill_leftovers, world)
        abuse = Abuse(world, args.seed, has_small_disk=args.in_namespace)
        asyncio.run(abuse.run(args.gates))
        codes = Counter(run.code for run in world.runs)
        print(f"{len(world.runs)} gates, by exit code: {dict(codes.most_common())}")
        print(f"abuse: {dict(abuse.done.most_common())}")
        broken = judge(world)

    print("\n".join(broken) or "every promise held")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
