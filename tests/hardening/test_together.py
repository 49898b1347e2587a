"""Loop, schedule, budget and replay, driven together at random. `--long` runs far more."""

import tempfile
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

pytest.importorskip("msgspec")

from evenframe import Loop, Needs, replay
from evenframe._time.exact import GRAINS
from evenframe.testing import FakeClock

MODES = st.sampled_from(["interpolated", "frameskip", "locked", "variable", "unpaced"])
RATES = st.sampled_from([10, 31.25, 59.94, 60, 144])
PLACES = ["body", "before", "after", "job", "on_done", "finally", "share"]


class Planned(Exception):
    pass


class JumpyClock(FakeClock):
    def jump(self, seconds):
        self._now.ns += round(seconds * 1e9)


class Game:
    """Each input is a deed and the kind of callback to do it from. All that happens is logged."""

    def __init__(self, slowness, handled, **options):
        self.clock, self.slowness, self.errors = JumpyClock(), slowness, []
        on_error = self.failed if handled else None
        self.loop = Loop(clock=self.clock, on_error=on_error, **options)
        self.frames = None
        self.log, self.inputs, self.ticks, self.tasks, self.claims = [], [], [], [], []
        self.stepped = self.noticed = self.summed = 0

    def start(self):
        self.groups, self.budgets = [self.loop.schedule], [self.loop.jobs]
        self.loop.schedule.measuring = True
        self.loop.jobs.steps_per_tick = 7
        self.loop.jobs.ceiling = 0.02
        self.loop.schedule.every(self.clerk, priority=99)

    def state(self):
        jobs = [(job.state, job.best) for job in self.claims if hasattr(job, "state")]
        return {"log": self.log[-50:], "length": len(self.log), "jobs": jobs}

    def failed(self, error):
        if not isinstance(error, Planned):
            raise error
        self.errors.append(error.args)

    def clerk(self, dt):
        self.notice()
        self.summed += dt

    def notice(self):
        """A tick that begins while paused was stepped, and takes no real time."""
        if self.loop.tick_count > self.noticed:
            self.noticed = self.loop.tick_count
            self.stepped += self.loop.tick.dt * self.loop.paused

    def work(self, ms, *what):
        self.notice()
        self.clock.advance(seconds=ms * self.slowness / 1000)
        self.log.append((self.loop.tick_count, self.loop.random.random(), *what))

    def search(self, n):
        try:
            for step in range(n * 3):
                self.work(n % 5 * 2, "step")
                yield Needs(seconds=n / 1000) if step == 4 else step
        finally:
            self.log.append("ended")

    def sealed(self, n):
        for step in range(n):
            self.clock.advance(seconds=0.001)
            yield step
        if n % 7 == 0:
            raise Planned("sealed")
        return n

    def think(self, n, grant):
        for _ in range(n):
            if not grant.expired():
                self.work(0.5, grant.seconds)

    # Deeds

    def do_every(self, n):
        period = {"ticks": 1 + n % 7 / 2} if n % 2 else {"seconds": (1 + n) / 100}
        stage = ("before", "after")[n % 3 == 0]
        group = self.pick(self.groups, n)
        self.tasks.append(group.every(partial(self.work, n % 4), stage=stage, **period))

    def do_once(self, n):
        self.tasks.append(self.pick(self.groups, n).once(partial(self.work, 1), seconds=n / 100))

    def do_change_task(self, n):
        if self.tasks and not (task := self.pick(self.tasks, n)).done:
            flip = partial(setattr, task, "paused", not task.paused)
            (task.cancel, task.wake, flip, partial(task.reschedule, ticks=1 + n))[n % 4]()

    def do_group(self, n):
        self.groups.append(self.pick(self.groups, n).group("group"))
        self.budgets.append(self.pick(self.budgets, n).group("group", ticks=1 + n % 3))

    def do_change_group(self, n):
        if len(self.groups) > 1:
            group = self.pick(self.groups[1:], n)
            group.paused, group.time_scale = n % 3 == 0, n % 5 / 2
            self.pick(self.budgets[1:], n).weight = 1 + n

    def do_cancel_group(self, n):
        if len(self.groups) > 1:  # the newest holds no other
            group, budget = self.groups.pop(), self.budgets.pop()
            group.cancel()
            budget.cancel()

    def do_spawn(self, n):
        budget, done = self.pick(self.budgets, n), partial(self.work, 1)
        self.claims.append(budget.spawn(self.search, n, key=n % 3 or None, on_done=done))

    def do_deliver_in(self, n):
        budget, done = self.pick(self.budgets, n), partial(self.work, 1)
        self.claims.append(budget.spawn(self.sealed, n, deliver_in=1 + n % 6, on_done=done))

    def do_share(self, n):
        budget, think = self.pick(self.budgets, n), partial(self.think, n)
        self.claims.append(budget.share(think, ticks=1 + n % 3, needs=n % 4 / 200))

    def do_change_claim(self, n):
        if self.claims:
            claim = self.pick(self.claims, n)
            claim.weight = 1 + n
            if n % 2:
                claim.cancel()

    def do_max_started(self, n):
        self.pick(self.budgets, n).max_started = n % 3 or None

    def do_rebalance(self, n):
        self.loop.jobs.spawn(self.loop.schedule.rebalance_job, n % 2 == 0)

    def do_raise(self, n):
        raise Planned(n)

    def do_pause(self, n):
        self.loop.paused = True

    def do_rate(self, n):
        self.loop.tick_rate = 20 + n * 5

    def do_stall(self, n):
        self.clock.jump((n - 8) / 20)

    @staticmethod
    def pick(items, n):
        return items[n % len(items)]

    def arrange(self, place, deed, n):
        def act(*_):
            self.work(0, deed)
            getattr(self, deed)(n)

        def job():
            try:
                yield
                if place == "job":
                    act()
            finally:
                if place == "finally":
                    act()

        if place == "body":
            act()
        elif place in ("before", "after"):
            self.loop.schedule.once(act, stage=place)
        elif place == "share":
            share = self.loop.jobs.share(lambda grant: (share.cancel(), act()))
        else:
            spawned = self.loop.jobs.spawn(job, on_done=act if place == "on_done" else None)
            if place == "finally":
                self.loop.schedule.once(lambda dt: spawned.cancel())

    # Driving

    def begin(self, seconds):
        """Return the next frame: hosted if given its length. An error ends a `for`, so go on."""
        while True:
            try:
                if seconds is not None:
                    self.frames = None
                    return self.loop.advance(seconds=seconds)
                self.frames = self.frames or iter(self.loop)
                return next(self.frames)
            except Planned as error:
                self.failed(error)
                self.frames, seconds = None, seconds and 0

    def take(self, frame, most=None):
        try:
            for tick in islice(frame.ticks(), most):
                self.ticks.append((tick.number, tick.dt))
                self.inputs += tick.inputs
                for command in tick.inputs:
                    try:
                        self.arrange(*command)
                    except Planned as error:
                        self.failed(error)
        except Planned as error:
            self.failed(error)


DEEDS = sorted(name for name in vars(Game) if name.startswith("do_"))
COMMANDS = st.tuples(st.sampled_from(PLACES), st.sampled_from(DEEDS), st.integers(0, 20))
LENGTHS = st.sampled_from([None, None, None, 0, 0.004, 1 / 60, 0.05, 0.4])


class Together(RuleBasedStateMachine):
    @initialize(
        mode=MODES,
        rate=RATES,
        handled=st.booleans(),
        max_lag=st.sampled_from([0.25, 0.02, None]),
        repay=st.sampled_from([None, 1.5]),
        again=st.tuples(MODES, st.sampled_from([0, 0.3, 3]), st.sampled_from([None, 0.07])),
    )
    def record(self, mode, rate, handled, max_lag, repay, again):
        self.game = Game(1, handled, tick_rate=rate, mode=mode, max_lag=max_lag, repay_speed=repay)
        self.loop, self.pushed, self.passed = self.game.loop, [], 0
        self.again = Game(again[1], handled, tick_rate=rate, mode=again[0]), again[2]
        self.folder, self.recording = tempfile.TemporaryDirectory(), ExitStack()
        self.path = Path(self.folder.name, "game.replay")
        self.recording.enter_context(replay.record(self.loop, self.path, state=self.game.state))
        self.game.start()
        self.sound, self.was_paused, self.excused = True, False, 0

    @rule(
        commands=st.lists(COMMANDS, min_size=2, max_size=6),
        seconds=LENGTHS,
        count=st.integers(1, 6),
        most=st.sampled_from([None, None, 0, 1]),
        draw=st.sampled_from([0.001, 0.001, 0.012, 0.03]),
    )
    def play(self, commands, seconds, count, most, draw):
        for command in commands:
            assert self.loop.inputs.push(command)
        self.pushed += commands
        for _ in range(count):
            self.frame(seconds, most, draw)

    def frame(self, seconds, most=None, draw=0.001):
        self.sound = False  # so that a failure is not hidden by another in teardown
        frame = self.game.begin(seconds)
        assert frame.dt >= 0 if seconds is None else frame.dt == pytest.approx(seconds, abs=1e-9)
        passed = frame.dt * self.loop.speed * (not self.loop.paused)
        self.passed += passed
        if self.was_paused and seconds is None and frame.dt > 0.05:
            self.excused += passed  # the game may have blocked in the pause, which does not count
        self.game.take(frame, most)
        assert 0 <= frame.alpha <= 1
        self.game.clock.advance(seconds=draw)
        self.sound, self.was_paused = True, self.loop.paused

    @rule(seconds=st.sampled_from([-3, -0.01, 0.1, 1]))
    def stall_or_jump(self, seconds):
        self.game.clock.jump(seconds)
        self.frame(None)

    @rule(paused=st.sampled_from([False, False, True]), steps=st.integers(0, 3))
    def pause(self, paused, steps):
        self.loop.paused = paused
        if paused and steps:
            self.loop.step(steps)

    @rule(rate=RATES, speed=st.sampled_from([0.25, 1, 3]), fps=st.sampled_from([None, 20, 144]))
    def change_settings(self, rate, speed, fps):
        self.loop.tick_rate, self.loop.speed, self.loop.max_fps = rate, speed, fps
        self.loop.paused = False

    @invariant()
    def time_adds_up(self):
        loop, stepper, game = self.loop, self.loop._stepper, self.game
        assert loop.time == pytest.approx(stepper.run / GRAINS) == pytest.approx(game.summed)
        assert [number for number, _ in game.ticks] == list(range(1, len(game.ticks) + 1))
        assert loop.tick_count - len(game.ticks) in (0, 1)  # an error may have kept one back
        if loop.mode not in ("locked", "unpaced"):
            total = loop.time + (stepper.owed + stepper.dropped) / GRAINS
            missing = self.passed + game.stepped - total
            assert -1e-7 <= missing <= self.excused + 1e-7
            self.passed, self.excused = self.passed - min(max(missing, 0), self.excused), 0

    @invariant()
    def inputs_arrive_once_and_in_order(self):
        assert self.game.inputs == self.pushed[: len(self.game.inputs)]

    def teardown(self):
        if not hasattr(self, "game"):
            return
        with self.folder:
            with self.recording:
                if not self.sound:
                    return
                self.wind_down()
            self.replay()

    def wind_down(self):
        last = self.loop.tick_count + 3
        while len(self.game.ticks) < max(last, self.loop.tick_count):
            self.loop.paused = False
            self.frame(0.05)
        self.loop.stop()
        self.finish(self.game)
        assert self.game.inputs == self.pushed
        assert self.loop.time == pytest.approx(sum(dt for _, dt in self.game.ticks))

    @staticmethod
    def finish(game):
        while game.loop._runner.frame is not None:
            try:
                game.loop._runner.frame.finish()
            except Planned as error:
                game.failed(error)

    def replay(self):
        (again, seconds), live = self.again, self.game
        with replay.play(again.loop, self.path, state=again.state) as playback:
            again.start()
            while not (again.loop.stopped and playback.finished):
                if again.loop.stopped:  # a change of driver was the end of a run
                    again.frames = None
                again.take(again.begin(seconds))
                again.clock.advance(seconds=0.002)
            again.frames = None
        assert (again.ticks, again.inputs, again.log) == (live.ticks, live.inputs, live.log)
        assert again.errors == live.errors
        # Live play goes on from there, and no job has been mislaid.
        again.loop.jobs.ceiling, again.slowness = None, 0.01
        searches = [job for job in again.claims if job.name == "Game.search"]
        for _ in range(20_000):  # a light group among heavy shares is slow, but must not starve
            if all(job.done for job in searches):
                break
            again.loop.paused = False
            again.loop.jobs.max_started = None
            again.take(again.begin(0.05))
        assert [job.why() for job in searches if not job.done] == []


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_time_adds_up_inputs_arrive_once_and_the_recording_replays(long):
    chosen = settings(
        max_examples=1000 if long else 25,
        stateful_step_count=50 if long else 25,
        derandomize=True,
        phases=[Phase.generate],  # shrinking a failure takes many minutes: add it when needed
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Together, settings=chosen)
