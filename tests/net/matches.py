"""Seeded random matches that use every feature at once, over an imitated link.

    python tests/net/matches.py FIRST LAST     plays those seeds, and lists the ones that go wrong

A match has scenes, scripts, signals, timers, groups, a crowd, `deliver_in` jobs in the slack and on
threads, a spectator, and a player who crashes and joins again. Its machines stall, pause, are
profiled, and take slow snapshots. Two are recorded, and the replays seek. Every confirmed tick of
every machine must be what a plain loop makes of the same inputs, up to the one in which the machine
has departed, and every run must end.
"""

import random
import sys
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction

from evenframe import Loop, replay, saving, script
from evenframe.crowd import Crowd
from evenframe.net import Session
from evenframe.profiling import Profiler
from evenframe.testing import FakeClock

RATE = 20
ASSETS = {"pool": ThreadPoolExecutor(1)}
SLOW = {"clock": FakeClock(), "seconds": 0}  # what a snapshot costs on the machine that runs


class Ballast:
    def __getstate__(self):
        SLOW["clock"].advance(seconds=SLOW["seconds"])
        return {}


@saving.resumable
def search(start, steps):
    for _ in range(steps):
        start = start * 5 % 1009
        yield
    return start


class Game:
    def __init__(self, loop, length):
        self.loop, self.length, self.ballast = loop, length, Ballast()
        self.mix, self.scene, self.lit, self.found = 0, 0, False, []
        self.bell, self.door, self.squad = script.Signal(), 0.0, loop.schedule.group("squad")
        self.crowd = Crowd(loop.schedule, self.graze, size=5, ticks=8)
        loop.schedule.start(self.weather)

    def note(self, number):
        self.mix = (self.mix * 31 + number) % 1_000_003

    def keep(self, result):
        self.found = [*self.found[-2:], result]
        self.note(result)

    def burn_out(self, dt):
        self.lit = False

    def graze(self, indices, dt):
        self.note(int(indices.sum()))

    def drill(self, dt):
        self.note(round(1000 * dt))

    @saving.resumable
    async def guard(self, value):
        try:
            self.note(await script.first(self.bell, script.wait(seconds=0.6)) or 1)
            job = self.loop.jobs.spawn(search, value, 3, deliver_in=3, executor=ASSETS["pool"])
            found, _ = await script.all(job, script.tween(self, "door", to=value, seconds=0.2))
            self.note(found)
        finally:
            self.note(7)

    def command(self, order, value):
        if order < 3:
            self.squad.start(self.guard, value)
        elif order == 3:
            self.bell.emit(value)
            self.crowd.reschedule([value % 5], ticks=1 + value % 8)
        elif order == 4:
            self.squad.paused = not self.squad.paused
        elif order == 5:
            self.squad.time_scale = 0.5 + value % 3
            self.squad.repeat(self.drill, seconds=0.25, times=3)
        else:
            self.squad.cancel()
            self.squad = self.loop.schedule.group("squad")

    @saving.resumable
    async def weather(self):
        while True:
            await script.wait(ticks=3 + self.mix % 5)
            self.note(self.loop.random.randrange(100))

    @saving.resumable
    async def errand(self, value):
        self.note(await self.loop.jobs.spawn(search, value, 2, deliver_in=2 + value % 3))

    def update(self, inputs, departed, scene):
        """`scene` is that of the run in which the tick is, which the world alone cannot tell."""
        self.note(scene + 3 * sum(2**player for player in departed) + self.lit)
        for player, value in [(n, value) for n, values in enumerate(inputs) for value in values]:
            self.note(value * (player + 1))
            if value > 500:
                self.command(value % 7, value)
            elif value % 4 == 0:
                options = {"deliver_in": 1 + value % 7, "on_done": self.keep, "key": value % 3}
                self.loop.jobs.spawn(search, self.mix, value % 5, **options)
            elif value % 4 == 1:
                self.loop.schedule.start(self.errand, value)
            elif not self.lit:
                self.lit = True
                self.loop.schedule.once(self.burn_out, ticks=1 + value % 9)
        if self.mix % 37 == 0 and not self.is_over():  # so that a wrong guess moves it
            self.scene += 1
            self.loop.stop()

    def is_over(self):
        number = self.loop.tick_count
        return number >= self.length + 10 or (number >= self.length and self.mix % 3 == 0)

    def facts(self):
        return self.mix, self.scene, self.lit, tuple(self.found), self.door


class Runs:
    """Runs a game one scene after another, as a `for frame in loop` for each would."""

    def __init__(self, length, seed):
        self.loop = Loop(clock=FakeClock(), tick_rate=RATE, seed=seed)
        self.game, self.scene, self.last = Game(self.loop, length), 0, 0
        self.snapshot_seconds = 0

    def ticks(self, seconds):
        SLOW.update(clock=self.loop.clock, seconds=self.snapshot_seconds)
        for tick in self.loop.advance(seconds=seconds).ticks():
            if tick.number != self.last + 1 and not tick.resimulating:  # a game has been loaded
                self.scene = self.game.scene
            self.last = tick.number
            yield tick
        if self.loop.stopped:
            self.scene = self.game.scene


class Machine(Runs):
    def __init__(self, rng, number, players, length, options):
        super().__init__(length, rng.randrange(3))
        self.snapshot_seconds = rng.choice([0, 0, 0.0006, 0.01])
        self.confirmed, self.pushed, self.frozen_until, self.paused_until = {}, [], 0, 0
        if rng.random() < 0.25:
            Profiler(self.loop).start()
        self.session = Session(
            self.loop, players=players, local=number if number < players else None,
            world=self.game, spectators=1, window=rng.choice([0, 3, 8, 8]),
            input_delay=rng.choice([0, 1, 2]), assets=ASSETS, **options,
        )  # fmt: skip

    @property
    def is_over(self):
        return self.session.state in ("ended", "left")

    def frame(self):
        for tick in self.ticks(Fraction(1, RATE)):
            self.game.update(tick.player_inputs, tick.departed, self.scene)
            entry = tick.player_inputs, tick.departed, self.game.facts()
            self.session.on_confirm(self.confirm, tick.number, entry)
            if self.game.is_over():
                self.session.end()

    def confirm(self, number, entry):
        assert number == max(self.confirmed, default=number - 1) + 1, "a tick is skipped or doubled"
        self.confirmed[number] = entry


def play(seed):
    """Play a match, raise if anything is wrong, and return how much of each thing it had."""
    rng = random.Random(seed)
    players, length = rng.choice([2, 2, 3, 4]), rng.randint(70, 110)
    loss, lag = rng.choice([0, 0.05, 0.2]), rng.choice([0, 1, 3])
    options = {"check_every": rng.choice(["auto", "auto", 7]), "timeout": 2}
    steady, victim = rng.sample(range(players), 2)

    def start(number):
        machines[number] = Machine(rng, number, players, length, options)
        everybody.append(machines[number])

    machines, everybody, flying = {}, [], defaultdict(list)
    for number in range(players):
        start(number)
    host = machines[steady]
    watch_at, crash_at = rng.randrange(length - 30), rng.randrange(5, length)
    back_at, saw_the_end, freeze_at = None, False, rng.randrange(2 * length)
    pause_at, other, recordings = rng.randrange(2 * length), rng.choice([players, victim]), {}

    def record(machine, keep_seconds):
        options = {"world": machine.game, "assets": ASSETS, "keep_seconds": keep_seconds}
        recording = replay.record(machine.loop, None, keyframe_every=25, **options)
        recordings[machine] = stack.enter_context(recording)

    def start_late(number):
        start(number)
        if number == other:
            record(machines[number], None)

    with ExitStack() as stack:
        record_at = rng.choice([0, rng.randrange(40)])
        for frame in range(3000):
            if frame == record_at:
                record(host, rng.choice([None, None, 2]))
            if watch_at is not None and host.loop.tick_count >= watch_at:
                watch_at = start_late(players)
            if crash_at is not None and host.session.confirmed_tick >= crash_at:
                crash_at, back_at = None, frame + rng.randint(1, 15)
                saw_the_end = machines.pop(victim).session.state in ("leaving", "ended")
            if frame == back_at:
                start_late(victim)
            if frame == freeze_at:
                rng.choice([*machines.values()]).frozen_until = frame + rng.randint(3, 15)
            if frame == pause_at:
                rng.choice([*machines.values()]).paused_until = frame + rng.randint(3, 15)
            arriving = flying.pop(frame, [])
            rng.shuffle(arriving)
            for sender, to, datagram in arriving:
                if to in machines and not machines[to].is_over:
                    machines[to].session.receive(sender, datagram)
            for number, machine in machines.items():
                if machine.is_over or frame < machine.frozen_until:
                    continue
                if rng.random() < 0.15:
                    machine.pushed.append(rng.randrange(1000))
                    machine.loop.inputs.push(machine.pushed[-1])
                machine.loop.paused = frame < machine.paused_until
                machine.frame()
                for to, datagram in machine.session.outgoing():
                    for _ in range((rng.random() >= loss) + (rng.random() < 0.02)):
                        flying[frame + 1 + rng.randint(0, lag)].append((number, to, datagram))
            if frame > (back_at or 0) and all(is_done(m, saw_the_end) for m in machines.values()):
                break
        else:
            raise AssertionError(f"no end: {[each.session for each in machines.values()]}")
        clips = {machine: recording.clip() for machine, recording in recordings.items()}
    # The crashed player's last inputs may have reached nobody, and then never count.
    gone_at = min((n for n, entry in host.confirmed.items() if victim in entry[1]), default=10**9)
    everybody[victim].confirmed = {
        n: entry for n, entry in everybody[victim].confirmed.items() if n < gone_at
    }
    check_machines(host, steady, everybody, length)
    for machine, clip in clips.items():
        if replay.info(clip).ticks > 10:
            check_recording(clip, host, max(machine.confirmed), length, rng)
    return {
        "ticks": len(host.confirmed),
        "scenes": host.game.scene,
        "rollbacks": sum(each.session.stats().rollbacks for each in everybody),
        "rejoined": victim not in host.session.departed and back_at is not None,
        "watched": machines[players].session.state == "ended",
    }


def is_done(machine, saw_the_end):
    """A player who has seen the end, or whom nobody answers, rightly waits for the next match."""
    session = machine.session
    is_waiting = session.state == "connecting" and session.silent
    return machine.is_over or (is_waiting and (saw_the_end or not any(session.stats().ping)))


def check_machines(host, steady, everybody, length):
    assert host.session.state == "ended"
    plain = Runs(length, host.loop.seed)
    while not plain.game.is_over():
        for tick in plain.ticks(Fraction(1, RATE)):
            inputs, departed, _ = host.confirmed[tick.number]
            plain.game.update(inputs, departed, plain.scene)
            truth = inputs, departed, plain.game.facts()
            for machine in everybody:
                assert machine.confirmed.get(tick.number, truth) == truth, f"tick {tick.number}"
    for machine in everybody:
        assert machine.session.state != "ended" or machine.game.facts() == plain.game.facts()
    played = [value for inputs, _, _ in host.confirmed.values() for value in inputs[steady]]
    assert played == host.pushed[: len(played)]


def check_recording(clip, host, end, length, rng):
    again = Runs(length, 0)
    with replay.play(again.loop, clip, world=again.game, assets=ASSETS) as playback:
        first = playback.info.start_tick
        goals = [rng.randrange(first + 1, end) for _ in range(2)]
        for _ in range(1000):
            for tick in again.ticks(Fraction(4, RATE)):
                again.game.update(tick.player_inputs, tick.departed, again.scene)
                assert again.game.facts() == host.confirmed[tick.number][2], f"tick {tick.number}"
            if goals and again.loop.tick_count > (first + 3 * end) // 4 and not again.loop.stopped:
                playback.seek(goals.pop())
                again.last = -1
            if playback.finished:
                break
    assert again.loop.tick_count == end


def main(first, last):
    totals, wrong = defaultdict(int), []
    for seed in range(first, last + 1):
        try:
            for name, count in play(seed).items():
                totals[name] += count
        except Exception as error:
            wrong.append(seed)
            place = traceback.extract_tb(error.__traceback__)[-1]
            print(f"seed {seed}: {error!r:.300} at {place.name}:{place.lineno}", flush=True)
    print(f"{len(wrong)} of {last + 1 - first} went wrong: {wrong}. The others had {dict(totals)}")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
