"""Running many gates at once while things go wrong around them."""

import asyncio
import contextlib
import errno
import json
import os
import random
import shutil
import signal
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

from world import PACKAGES, STATES, Run, World

# Only turns a hang into a failure.
LONGEST_RUN = 300
HABITS = {"brief": 70, "leaves_child": 15, "endless": 15}
INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Mischief = Callable[[random.Random], Awaitable[None]]


class Abuse:
    """Each gate brings one mischief, so a slow machine gets no more of it than a fast one."""

    def __init__(self, world: World, seed: int, has_small_disk: bool) -> None:
        self.world = world
        self.seed = seed
        self.has_small_disk = has_small_disk
        self.live: dict[Run, Process] = {}
        self.stopped: set[Run] = set()
        self.fillers = 0
        self.done: Counter[str] = Counter()

    async def run(self, gates: int) -> None:
        deal = self.deal(gates)
        async with asyncio.TaskGroup() as self.tasks:
            for worktree in self.world.worktrees:
                self.tasks.create_task(self.work(worktree, deal))

    def deal(self, gates: int) -> Iterator[tuple[Mischief, random.Random]]:
        """From a deck, so that even the rarest comes up in every hundred gates."""
        shares = {self.edit: 30, self.flicker: 20, self.corrupt: 18, self.kill: 12, self.interrupt: 12}
        shares |= {self.stop: 4, self.fill_disk: 3 * self.has_small_disk, self.delete_lease: 1}
        dice, deck = random.Random(self.seed), list(Counter(shares).elements())
        for number in range(gates):
            if number % len(deck) == 0:
                dice.shuffle(deck)
            yield deck[number % len(deck)], random.Random(dice.random())

    async def work(self, worktree: Path, deal: Iterator[tuple[Mischief, random.Random]]) -> None:
        for mischief, dice in deal:
            self.world.set_state(worktree, dice.choice(PACKAGES), dice.choice(STATES))
            self.tasks.create_task(self.soon(mischief, random.Random(dice.random())))
            async with asyncio.timeout(LONGEST_RUN):
                await self.gate(worktree, dice)

    async def soon(self, mischief: Mischief, dice: random.Random) -> None:
        await asyncio.sleep(dice.uniform(0, 0.3))
        self.done[mischief.__name__] += 1
        await mischief(dice)

    async def start(self, command: str, worktree: Path, **variables: str) -> Process:
        env = self.world.env | variables
        return await asyncio.create_subprocess_exec(
            self.world.gate, command, "--json", cwd=worktree, env=env, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
        )

    async def queue(self) -> list[Run]:
        listing, errors = await (await self.start("queue", self.world.main)).communicate()
        assert listing, f"`gate queue` failed: {errors.decode()}"
        line = json.loads(listing)
        pids = {contender["pid"] for contender in [line["holder"], *line["waiters"]] if contender}
        return [run for run, process in self.live.items() if process.pid in pids]

    async def gate(self, worktree: Path, dice: random.Random) -> None:
        world, behind = self.world, await self.queue()
        run = Run(
            name=str(len(world.runs)),
            worktree=worktree,
            habit=dice.choices(list(HABITS), list(HABITS.values()))[0],
            goes_stale=dice.random() < 0.25,
            behind=behind,
            states={package: {world.state(worktree, package)} for package in PACKAGES},
            met_full_disk=self.fillers > 0,
        )
        world.runs.append(run)
        stale = f"{1 if run.goes_stale else LONGEST_RUN}s"
        self.live[run] = process = await self.start(
            "run", worktree, SOAK_RUN=run.name, SOAK_HABIT=run.habit, GATE_LEASE_STALE=stale
        )
        if run.habit == "endless":
            self.tasks.create_task(self.end(run, dice))
        report, said = await process.communicate()
        del self.live[run]
        run.code, run.ended, run.said = process.returncode, time.monotonic(), said.decode()
        with contextlib.suppress(json.JSONDecodeError):
            run.report = json.loads(report)

    async def until(self, run: Run, happened: Callable[[], bool]) -> None:
        while run in self.live and not happened():
            await asyncio.sleep(0.02)

    async def end(self, run: Run, dice: random.Random) -> None:
        """Strikes while the endless stage is certain to be running."""
        await self.until(run, (self.world.lasting / run.name).exists)
        if run.goes_stale:
            await self.freeze(run, dice)
        self.send(run, signal.SIGKILL if dice.random() < 0.7 else dice.choice(INTERRUPTS))

    def victim(self, dice: random.Random) -> Run | None:
        """Half the time the oldest run, which is most likely the holder."""
        live = list(self.live)
        return (live[0] if dice.random() < 0.5 else dice.choice(live)) if live else None

    def send(self, run: Run | None, number: signal.Signals) -> None:
        if run and run in self.live and self.live[run].returncode is None:
            run.signals.add(number)
            with contextlib.suppress(ProcessLookupError):
                # `send_signal` may reap the process behind asyncio's back, which loses its exit code.
                os.kill(self.live[run].pid, number)

    def is_stopped(self, run: Run) -> bool:
        with contextlib.suppress(OSError):
            return "State:\tT" in Path(f"/proc/{self.live[run].pid}/status").read_text()
        return False

    async def freeze(self, run: Run, dice: random.Random) -> None:
        if run in self.stopped:
            return
        self.stopped.add(run)
        self.send(run, dice.choice([signal.SIGSTOP, signal.SIGTSTP]))
        # gate pauses its stages before it obeys TSTP, and a CONT that came first would be lost. It may
        # also never obey, as in an orphaned process group.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.until(run, lambda: self.is_stopped(run)), LONGEST_RUN / 10)
        await asyncio.sleep(1.5 if run.goes_stale else 0.2)
        self.send(run, signal.SIGCONT)
        self.stopped.remove(run)

    async def kill(self, dice: random.Random) -> None:
        self.send(self.victim(dice), signal.SIGKILL)

    async def interrupt(self, dice: random.Random) -> None:
        self.send(self.victim(dice), dice.choice(INTERRUPTS))

    async def stop(self, dice: random.Random) -> None:
        if victim := self.victim(dice):
            await self.freeze(victim, dice)

    async def edit(self, dice: random.Random) -> None:
        self.world.set_state(dice.choice(self.world.worktrees), dice.choice(PACKAGES), dice.choice(STATES))

    async def flicker(self, dice: random.Random) -> None:
        """Mends a package for just long enough that a task may see it mended."""
        if victim := self.victim(dice):
            worktree = victim.worktree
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
        self.fillers += 1
        for run in self.world.unfinished():
            run.met_full_disk = True
        try:
            with filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        await asyncio.sleep(0.5)
        filler.unlink(missing_ok=True)
        self.fillers -= 1

    async def delete_lease(self, dice: random.Random) -> None:
        self.world.lease_deleted.append((time.monotonic(), len(self.world.ticks.read_text().split())))
        shutil.rmtree(self.world.lease, ignore_errors=True)
