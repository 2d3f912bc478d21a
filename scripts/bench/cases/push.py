"""The pre-push hook with a receipt, and judging a commit in a fresh checkout."""

from collections.abc import Iterator

from harness import Bench, Command, Row

from cases._projects import CACHED, monorepo


def measure(bench: Bench) -> Iterator[Row]:
    for files in (3_000, 30_000):
        root = monorepo(bench, files, f'[[stage]]\nname = "dco"\nuses = "dco"\n{CACHED}')
        bench.sh(root, "git update-ref refs/remotes/origin/main HEAD && git commit -qsm Work --allow-empty")
        bench.sh(root, "gate hook install && gate run")
        tip, base = bench.sh(root, "git rev-parse HEAD HEAD~1").split()
        pushed = f"refs/heads/main {tip} refs/heads/main {base}\n".encode()
        hook = Command([".git/hooks/pre-push", "origin", "remote"], stdin=pushed)
        git = {"a git start": Command(["git", "rev-parse", "HEAD"])}
        yield bench.race(
            f"pre-push, a receipt and dco, {files:,} files", root, hook, git, {"a git start": 10}, 30
        )

        worktree = "git worktree add -q --detach ../fresh && git worktree remove --force ../fresh"
        peers = {"git worktree add, remove": Command(["sh", "-c", worktree])}
        rev = Command([bench.gate, "run", "--rev", "HEAD"])
        yield bench.race(f"`run --rev`, cached, {files:,} files", root, rev, peers, rounds=3)
