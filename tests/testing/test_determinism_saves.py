"""The checker's runs for a game that saves, and for several players. This file imports `saving`."""

import os
import subprocess
import sys
import threading
from functools import partial

import pytest

pytest.importorskip("msgspec")

from evenframe import saving, script
from evenframe.replay import Desync
from evenframe.testing import check_determinism

check = partial(check_determinism, ticks=27, processes=0, frame_rates=())
ROLLBACKS = ["under rollback of 1 tick", "under rollback of 8 ticks"]


class Gun:
    def __init__(self):
        self.shots = 0

    def reload(self, dt):
        self.shots += 1


class Sound:
    """It has no `save` or `load`. The others spoil it in one way each."""

    def __init__(self, loop):
        self.loop, self.x, self.gun = loop, loop.random.random(), Gun()
        loop.schedule.start(self.patrol)

    @saving.resumable
    async def patrol(self):
        for post in range(99):
            await script.wait(ticks=4)
            self.x += post * self.loop.random.random()

    def update(self, tick):
        for delay in tick.inputs:
            self.loop.schedule.once(self.gun.reload, ticks=delay)

    def state(self):
        return {"x": self.x, "shots": self.gun.shots}


def failure(game, **options):
    with pytest.raises(Desync) as caught:
        check(game, **options)
    return caught.value.tick, caught.value.part, caught.value.run


def test_a_sound_game_is_rolled_back_by_snapshots_and_saved():
    assert check(Sound, inputs={5: [7]}) == ["run again", *ROLLBACKS, "saved and loaded"]
    assert check(Sound, saves=False) == ["run again"]


class Global(Sound):
    def __init__(self, loop):
        super().__init__(loop)
        Global.alarm = False

    def update(self, tick):
        self.x += Global.alarm and tick.number == 20
        Global.alarm = Global.alarm or tick.number == 10


def test_state_outside_the_world_is_found_by_the_first_save_that_loses_it():
    assert failure(Global, rollback=0) == (20, "x", "saved and loaded")
    with pytest.raises(Desync, match="a save of tick 12"):
        check(Global, rollback=0)


@pytest.mark.slow
def test_saves_are_loaded_in_another_process():
    assert check(Sound, rollback=0, processes=1)[-1] == "saved, and loaded in another process"
    found = failure(Global, rollback=0, processes=1)
    assert found == (20, "x", "saved, and loaded in another process")


class Forgetful(Sound):
    heat = 0

    def update(self, tick):
        self.heat += 1
        self.x += self.heat

    def __getstate__(self):
        return {**vars(self), "heat": 0}


def test_what_getstate_leaves_out_is_found():
    assert failure(Forgetful, rollback=0) == (4, "x", "saved and loaded")


def test_a_snapshot_does_not_put_a_class_attribute_back():
    class Counting(Sound):
        def update(self, tick):
            Counting.count = 1 if tick.number == 1 else Counting.count + 1
            self.x = Counting.count

    assert failure(Counting) == (2, "x", "under rollback of 1 tick")


class Locking(Sound):
    def __init__(self, loop):
        super().__init__(loop)
        self.lock = threading.Lock()


class Naming(Locking):
    def assets(self):
        return {"lock": self.lock}


class Plain(Sound):
    async def patrol(self):
        await script.wait(seconds=9)


class Searching(Sound):
    steps = 10**6

    def __init__(self, loop):
        super().__init__(loop)
        loop.jobs.steps_per_tick = 1
        loop.jobs.spawn(self.search)

    def search(self):
        for _ in range(self.steps):
            self.x += 1
            yield


class Finding(Searching):
    steps = 10


@pytest.mark.parametrize(
    ("game", "cause", "runs"),
    [
        (Locking, r"world\.lock is a .* assets\(\)", ROLLBACKS),
        (Plain, "patrol.*resumable", []),
        (Searching, "search.* is always running", []),
    ],
)
@pytest.mark.slow
def test_a_game_that_cannot_be_saved_is_told_why(game, cause, runs):
    with pytest.warns(UserWarning, match=cause) as warned:
        assert check(game, ticks=90) == ["run again", *runs]
    assert [one.filename for one in warned] == [__file__]
    with pytest.raises(saving.SaveError, match=cause):
        check(game, ticks=90, rollback=0, saves=True)


@pytest.mark.slow
def test_assets_are_named_and_a_save_waits_for_a_job_that_is_not_resumable():
    assert check(Naming, rollback=0) == check(Finding) == ["run again", "saved and loaded"]


class Duel(Sound):
    def update(self, tick):
        first, second, third = tick.player_inputs
        self.x += sum(first) + 10 * sum(second) + 100 * sum(third)


PLAYERS = [{3: [1]}, {3: [2], 12: [3, 4]}, {12: [5]}]


@pytest.mark.slow
def test_each_player_has_inputs_of_their_own():
    seen = set()

    class Watched(Duel):
        def update(self, tick):
            if tick.inputs:
                seen.add((tick.number, tick.player_inputs))

    assert check(Watched, inputs=PLAYERS, saves=False) == ["run again", *ROLLBACKS]
    true, guessed = {(3, ((1,), (2,), ())), (12, ((), (3, 4), (5,)))}, (3, ((1,), (), ()))
    assert seen == {*true, guessed, (12, ((), (3, 4), ()))}
    assert check(Duel, inputs=PLAYERS, frame_rates=[15], rollback=0)[-1] == "saved and loaded"


def test_several_players_need_what_a_session_needs():
    with pytest.raises(RuntimeError, match="deliver_in"):
        check(Searching, inputs=[{}, {}])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"inputs": []}, "1 to 64 players"),
        ({"inputs": ["jump"]}, r"inputs\[0\] must be a dict"),
        ({"inputs": [{}, {99: []}]}, r"a tick in inputs\[1\]"),
        ({"inputs": [{}, {3: [print]}]}, "builtin"),
        ({"saves": "yes"}, "saves"),
    ],
)
def test_bad_players_are_refused(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        check(Sound, **options)


GAME = """
from evenframe.testing import check_determinism
from engine.parts import Part
class Game:
    def __init__(self, loop):
        self.part = Part()
        loop.schedule.every(lambda dt: setattr(self.part, "n", self.part.n + 1))
    def update(self, tick): pass
    def state(self): return self.part.n
if __name__ == "__main__":
    from evenframe.saving import allow
    allow("engine")
    print(check_determinism(Game, ticks=9, processes=1)[-1])
"""


@pytest.mark.slow
def test_a_script_and_a_package_that_it_allows_are_loaded_in_the_other_process(
    tmp_path, monkeypatch
):
    for name, text in {"game/main.py": GAME, "engine/parts.py": "class Part: n = 0"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    ended = subprocess.run(
        [sys.executable, tmp_path / "game/main.py"], capture_output=True, text=True
    )
    assert ended.stdout.strip() == "saved, and loaded in another process", ended.stderr


ALLOWS_FUNCTIONS = """
import operator
from evenframe import saving
from evenframe.testing import check_determinism

def chase(n):
    return n + 1

class Game:
    def __init__(self, loop):
        self.n, self.acts = 0, [globals()["chase"], operator.neg]
    def update(self, tick):
        self.n = self.acts[tick.number % 3 == 0](self.n)
    def state(self):
        return self.n

if __name__ == "__main__":
    saving.allow(globals()["chase"], operator.neg)
    print(check_determinism(Game, ticks=27, processes=1, frame_rates=(), saves=True)[-1])
"""


@pytest.mark.slow
def test_functions_that_a_test_allows_are_allowed_in_the_other_process(tmp_path):
    (tmp_path / "main.py").write_text(ALLOWS_FUNCTIONS)
    ended = subprocess.run([sys.executable, tmp_path / "main.py"], capture_output=True, text=True)
    assert ended.stdout.strip() == "saved, and loaded in another process", ended.stderr
