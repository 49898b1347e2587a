import math
import random
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import pytest

pytest.importorskip("msgspec")

from evenframe import Loop
from evenframe.replay import Desync
from evenframe.testing import check_determinism

check = partial(check_determinism, ticks=60, processes=0)


@dataclass(frozen=True)
class Shoot:
    power: int


def square(number):
    yield from range(150)
    return number * number


class Sound:
    """A game with nothing wrong, which the others spoil in one way each."""

    def __init__(self, loop):
        self.loop, self.x, self.score = loop, loop.random.random(), 0
        loop.schedule.every(self.wander, ticks=3)

    def wander(self, dt):
        self.x += self.loop.random.uniform(-dt, dt)

    def add(self, points):
        self.score += points

    def update(self, tick):
        for shot in tick.inputs:
            self.loop.jobs.spawn(square, shot.power, deliver_in=5, on_done=self.add)
            self.loop.schedule.once(lambda dt: self.add(1), ticks=4)

    def state(self):
        return {"x": self.x, "score": self.score}

    def save(self):
        return self.x, self.score

    def load(self, saved):
        self.x, self.score = saved


SHOTS = {7: [Shoot(2)], 20: [Shoot(3), Shoot(4)]}


def failure(game, **options):
    with pytest.raises(Desync) as caught:
        check(game, **options)
    desync = caught.value
    assert all(str(fact) in str(desync) for fact in (desync.tick, desync.part, desync.run))
    return desync.tick, desync.part, desync.run


@pytest.mark.slow
def test_a_sound_game_passes_every_run(monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    assert check(Sound, inputs=SHOTS, processes=1) == [
        "run again",
        "at 15 fps",
        "at 240 fps",
        "under rollback of 1 tick",
        "under rollback of 8 ticks",
        "in another process, with PYTHONHASHSEED=2",
    ]


def test_an_unrecorded_random_draw_on_tick_37_is_named():
    class Gambling(Sound):
        def update(self, tick):
            self.score += random.random() if tick.number == 37 else 0

    assert failure(Gambling) == (37, "score", "run again")


def test_drawing_that_changes_the_world_is_found_at_another_frame_rate():
    class Leaking(Sound):
        def draw(self, frame):
            self.score += self.loop.tick_count >= 10

    assert failure(Leaking) == (11, "score", "at 15 fps")
    assert failure(Leaking, frame_rates=[240]) == (11, "score", "at 240 fps")


def test_drawing_that_takes_from_the_simulations_random_source_is_found():
    class Sparkling(Sound):
        def __init__(self, loop):
            super().__init__(loop)
            self.rng = loop.random

        def draw(self, frame):
            self.rng.random()

    with pytest.raises(RuntimeError, match="only a tick or a job may change"):
        check(Sparkling)


def test_a_deliver_in_job_that_reads_the_changing_world_is_found():
    class Peeking(Sound):
        def peek(self):
            yield
            return self.x

        def update(self, tick):
            if tick.number == 10:
                self.loop.jobs.spawn(self.peek, deliver_in=9, on_done=self.add)

    assert failure(Peeking) == (19, "score", "at 15 fps")


class Forgetful(Sound):
    """It does not save `combo`."""

    combo = 0

    def update(self, tick):
        self.combo += len(tick.inputs)
        self.score += self.combo


def test_what_save_leaves_out_is_found_under_rollback():
    assert failure(Forgetful, inputs=SHOTS) == (7, "score", "under rollback of 1 tick")
    assert check(Forgetful, inputs=SHOTS, rollback=0) == ["run again", "at 15 fps", "at 240 fps"]


def test_what_only_a_wrong_guess_leaves_behind_is_found():
    class Sulking(Sound):
        ignored = False

        def update(self, tick):
            self.ignored |= tick.number == 20 and not tick.inputs
            self.score += self.ignored and tick.number >= 20

    assert failure(Sulking, inputs=SHOTS) == (20, "score", "under rollback of 8 ticks")


class Bot(Sound):
    """It pushes its own inputs."""

    def draw(self, frame):
        if frame.number % 7 == 0:
            self.loop.inputs.push(Shoot(frame.number))


class Retimed(Sound):
    """It chooses its own tick rate."""

    def __init__(self, loop):
        loop.tick_rate = 30
        super().__init__(loop)
        for _ in range(5):
            loop.schedule.every(self.wander, seconds=0.2)


class Logged(Sound):
    """Its `load` reads the loop, which a session has rolled back by then."""

    def update(self, tick):
        self.score += 1

    def load(self, saved):
        self.x, self.score = saved[0], self.loop.tick_count


def halting(halt):
    def game(loop):
        loop.frame_schedule.every(lambda dt: loop.tick_count >= 10 and halt(loop))
        return Sound(loop)

    return game


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("game", [Bot, Retimed, Logged])
def test_a_game_that_a_session_would_play_raises_no_false_alarm(game):
    assert check(game, inputs=SHOTS)[-1] == "under rollback of 8 ticks"


@pytest.mark.parametrize("halt", [Loop.stop, lambda loop: setattr(loop, "paused", True)])
def test_a_frame_task_may_stop_or_pause_the_game(halt):
    assert check(halting(halt), inputs=SHOTS)[-1] == "under rollback of 8 ticks"


@pytest.mark.slow
def test_an_input_that_a_rollback_would_double_is_found():
    class Echoing(Sound):
        careful = False

        def update(self, tick):
            if tick.number == 12 and not (self.careful and tick.resimulating):
                self.loop.inputs.push(Shoot(2))
            super().update(tick)

    assert failure(Echoing) == (12, "loop.inputs", "under rollback of 1 tick")
    Echoing.careful = True
    assert check(Echoing)[-1] == "under rollback of 8 ticks"


class Unordered(Sound):
    def update(self, tick):
        if tick.number == 25:
            self.score = sum(i * int(name) for i, name in enumerate(set(map(str, range(99)))))


@pytest.mark.slow
def test_the_order_of_a_set_of_strings_is_found_in_another_process():
    tick, part, run = failure(Unordered, processes=1)
    assert (tick, part) == (25, "score")
    assert run.startswith("in another process")


class Budgeted:
    def __init__(self, loop):
        self.loop, self.steps = loop, 0
        loop.jobs.spawn(self.count)

    def count(self):
        while True:
            self.steps += 1
            yield

    def update(self, tick):
        self.loop.paused = tick.number == 5
        if tick.number == 30:
            self.loop.stop()

    def state(self):
        return self.steps


def test_a_game_with_ordinary_jobs_that_pauses_and_stops_itself_passes_without_rollback():
    assert check(Budgeted) == ["run again", "at 15 fps", "at 240 fps"]


def test_an_error_in_a_later_run_says_which_run_it_was():
    class Saving(Budgeted):
        save = load = print

    with pytest.raises(RuntimeError, match="deliver_in") as caught:
        check(Saving)
    assert "under rollback of 1 tick" in caught.value.__notes__[0]


SCRIPT = """
import enum
from evenframe.testing import check_determinism
Key = enum.Enum("Key", "UP")
class Game:
    def __init__(self, loop): self.ups = 0
    def update(self, tick): self.ups += Key.UP in tick.inputs
    def state(self): return self.ups
if {guard}:
    print(check_determinism(Game, ticks=5, inputs={{2: [Key.UP]}}, processes=1)[-1])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("guard", "words"), [("__name__ == '__main__'", "in another process"), (True, "if __name__")]
)
def test_a_script_is_checked_or_told_that_it_needs_a_guard(tmp_path, guard, words):
    (tmp_path / "game.py").write_text(SCRIPT.format(guard=guard))
    ended = subprocess.run([sys.executable, tmp_path / "game.py"], capture_output=True, text=True)
    assert (ended.returncode != 0) == (guard is True)
    assert words in ended.stdout + ended.stderr


@pytest.mark.slow
def test_the_fake_clock_needs_no_extra():
    code = "import sys, evenframe.testing; sys.exit('msgspec' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_game_that_cannot_be_checked_is_told_why():
    with pytest.raises(TypeError, match="processes=0"):
        check(lambda loop: Sound(loop), processes=1)
    with pytest.raises(TypeError, match="NoneType has no update"):
        check(lambda loop: None)
    with pytest.raises(TypeError, match="both save and load"):
        check(type("Half", (Budgeted,), {"save": print}))


@pytest.mark.parametrize("bad", [-1, math.nan, math.inf, True, "1"])
def test_bad_arguments_are_refused(bad):
    cases = [{name: bad} for name in ("ticks", "tick_rate", "seed", "rollback", "processes")]
    cases += [{"frame_rates": bad}, {"frame_rates": [bad]}, {"frame_rates": [0]}, {"ticks": 0}]
    cases += [{"inputs": given} for given in (bad, {bad: []}, {1: bad}, {0: []}, {61: []})]
    for case in cases:
        with pytest.raises((TypeError, ValueError), match=next(iter(case))):
            check(Sound, **case)


def test_a_game_that_does_not_use_saving_is_neither_saved_nor_snapshot():
    class Locking(Budgeted):
        def __init__(self, loop):
            self.loop, self.steps, self.file = loop, 0, sys.stdout

    assert check(Locking) == ["run again", "at 15 fps", "at 240 fps"]
    assert check(Locking, frame_rates=(15, 15)) == ["run again", "at 15 fps"]
