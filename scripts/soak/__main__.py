"""Runs gates from 16 worktrees under random abuse, and checks gate's promises. Linux only.

The seed fixes the abuse, though not its timing. The store is put on a small disk of its own, which
takes a mount namespace; where none can be had, that part is left out and the summary says so.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import promises
from abuse import Abuse
from world import World

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 scripts/soak", description=__doc__)
    parser.add_argument("--gate", type=Path, default=Path("target/release/gate"))
    parser.add_argument("--gates", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.in_namespace and subprocess.run([*UNSHARE, "true"], check=False).returncode == 0:
        os.execvp(UNSHARE[0], [*UNSHARE, sys.executable, *sys.argv, "--in-namespace"])

    with tempfile.TemporaryDirectory(prefix="gate-soak-") as scratch:
        world = World(args.gate.resolve(), Path(scratch).resolve(), worktrees=16)
        world.store.mkdir()
        if args.in_namespace:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "soak", world.store], check=True)
        try:
            abuse = Abuse(world, args.seed, has_small_disk=args.in_namespace)
            asyncio.run(abuse.run(args.gates))
            broken = [f"{promise.__name__}: {way}" for promise in promises.ALL for way in promise(world)]
        finally:
            if args.in_namespace:
                subprocess.run(["umount", "--lazy", world.store], check=True)

    codes = Counter(run.code for run in world.runs)
    print(f"{len(world.runs)} gates, by exit code: {dict(codes.most_common())}")
    print(f"abuse: {dict(abuse.done.most_common())}{'' if args.in_namespace else '; no small disk'}")
    print("\n".join(broken) or "every promise held")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
