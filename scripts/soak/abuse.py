"""Running many gates at once while things go wrong around them."""

import asyncio
import contextlib
import json
import os
import random
import shutil
import signal
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections import Counter
from pathlib import Path

from world import PACKAGES, STATES, Run, World

LONGEST_RUN = 300


class Abuse:
    def __init__(self, world: World, seed: int, has_small_disk: bool) -> None:
        self.world = world
        self.seed = seed
        self.has_small_disk = has_small_disk
        self.live: dict[str, tuple[Run, Process]] = {}
        self.done: Counter[str] = Counter()

    async def run(self, gates: int) -> None:
        async with asyncio.TaskGroup() as tasks:
            workers = [tasks.create_task(self.work(worktree, gates)) for worktree in self.world.worktrees]
            dice = random.Random(self.seed)
            weights = {self.edit: 30, self.flicker: 20, self.kill: 15, self.interrupt: 15, self.corrupt: 15}
            weights |= {self.stop: 3, self.fill_disk: 2 * self.has_small_disk, self.delete_lease: 1}
            while not all(worker.done() for worker in workers):
                await asyncio.sleep(dice.uniform(0, 0.2))
                [mischief] = dice.choices(list(weights), list(weights.values()))
                self.done[mischief.__name__] += 1
                tasks.create_task(mischief(random.Random(dice.random())))

    async def work(self, worktree: Path, gates: int) -> None:
        dice = random.Random(f"{self.seed} {worktree.name}")
        while len(self.world.runs) < gates:
            self.world.set_state(worktree, dice.choice(PACKAGES), dice.choice(STATES))
            await self.gate(worktree)

    async def gate(self, worktree: Path) -> Run:
        world = self.world
        run = Run(str(len(world.runs)), worktree, time.monotonic())
        run.bad_throughout = {package for package in PACKAGES if world.state(worktree, package) == "bad"}
        world.runs.append(run)
        env = {**world.env, "SOAK_RUN": run.name}
        process = await asyncio.create_subprocess_exec(
            world.gate, "run", "--json", cwd=worktree, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
        )
        assert process.stdout and process.stderr
        self.live[run.name] = run, process
        async with asyncio.timeout(LONGEST_RUN):
            async for line in process.stderr:
                run.said += line.decode()
                if b"for the lease" in line and run.queued is None:
                    run.queued = time.monotonic()
            report = await process.stdout.read()
            run.code = await process.wait()
        del self.live[run.name]
        run.ended = time.monotonic()
        with contextlib.suppress(json.JSONDecodeError):
            run.report = json.loads(report)
        return run

    def victim(self, dice: random.Random) -> tuple[Run, Process] | None:
        """Half the time the oldest run, which is most likely the holder."""
        live = list(self.live.values())
        return (live[0] if dice.random() < 0.5 else dice.choice(live)) if live else None

    def send(self, victim: tuple[Run, Process] | None, number: signal.Signals) -> None:
        if victim and victim[1].returncode is None:
            with contextlib.suppress(ProcessLookupError):
                # `send_signal` may reap the process behind asyncio's back, which loses its exit code.
                os.kill(victim[1].pid, number)

    async def kill(self, dice: random.Random) -> None:
        self.send(self.victim(dice), signal.SIGKILL)

    async def interrupt(self, dice: random.Random) -> None:
        self.send(self.victim(dice), dice.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP]))

    async def stop(self, dice: random.Random) -> None:
        """For less than it takes to go stale, or for more."""
        if victim := self.victim(dice):
            victim[0].was_stopped = True
            self.send(victim, dice.choice([signal.SIGSTOP, signal.SIGTSTP]))
            await asyncio.sleep(dice.choice([0.2, 1.5]))
            self.send(victim, signal.SIGCONT)

    async def edit(self, dice: random.Random) -> None:
        self.world.set_state(dice.choice(self.world.worktrees), dice.choice(PACKAGES), dice.choice(STATES))

    async def flicker(self, dice: random.Random) -> None:
        """Mends a package for just long enough that a task may see it mended."""
        if victim := self.victim(dice):
            worktree = victim[0].worktree
            for package in [package for package in PACKAGES if self.world.state(worktree, package) == "bad"]:
                self.world.set_state(worktree, package, STATES[0])
                await asyncio.sleep(dice.uniform(0, 0.03))
                self.world.set_state(worktree, package, "bad")

    async def corrupt(self, dice: random.Random) -> None:
        with contextlib.suppress(OSError, IndexError):
            file = dice.choice([file for file in sorted(self.world.store.rglob("*")) if file.is_file()])
            old = file.read_bytes()
            cut = dice.randrange(len(old) + 1)
            file.write_bytes(old[:cut] + dice.choice([b"", dice.randbytes(8) + old[cut + 8 :]]))

    async def fill_disk(self, dice: random.Random) -> None:
        filler = self.world.store / f"filler-{dice.random()}"
        self.world.disk_full.append((time.monotonic(), time.monotonic() + 1))
        with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))
        await asyncio.sleep(0.5)
        filler.unlink(missing_ok=True)

    async def delete_lease(self, dice: random.Random) -> None:
        self.world.lease_deleted.append((time.monotonic(), time.monotonic() + 1))
        shutil.rmtree(self.world.lease, ignore_errors=True)
