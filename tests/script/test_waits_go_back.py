"""Each kind of wait goes on alike after a load, a fork, a restore, a seek and a rollback."""

import pytest

from evenframe import Loop, replay, saving, script
from evenframe.testing import check_determinism

pytest.importorskip("msgspec")
TICKS = 14


class Game:
    def __init__(self, loop):
        self.loop, self.log, self.alarm, self.value = loop, [], script.Signal(), self.first()
        loop.schedule.start(self.act)

    def first(self):
        return 350.0

    def update(self, tick):
        if tick.number % 4 == 0 or tick.inputs:
            self.alarm.emit([tick.number])
        self.log.append(repr(self.value))

    def state(self):
        return {"log": self.log}

    @saving.resumable
    async def act(self):
        while True:
            try:
                result = await self.wait()
            except script.Cancelled as error:
                kept = error
                await script.wait(ticks=2)
                result = type(kept) is script.Cancelled
            self.log.append(repr((self.loop.tick_count, result)))


class Signals(Game):
    def wait(self):
        return self.alarm


class Alls(Game):
    def wait(self):
        race = script.first(self.alarm, script.wait(ticks=3))
        timer = self.loop.schedule.once(abs, ticks=2)
        return script.all(race, self.alarm, timer, self.slow(), script.until(lambda: 7))

    @saving.resumable
    async def slow(self):
        await script.wait(seconds=0.55)
        return "slow"


class Cancels(Game):
    def wait(self):
        timer = self.loop.schedule.once(abs, ticks=9)
        self.loop.schedule.once(lambda dt: timer.cancel(), ticks=2)
        return timer


class Angles(Game):
    def wait(self):
        return script.tween(self, "value", to=self.value + 300, seconds=0.45, angle="degrees")


class Colours(Game):
    def first(self):
        return pytest.importorskip("pygame").Color("blue")

    def wait(self):
        return script.tween(self, "value", to="red" if self.value.b else "blue", seconds=0.45)


@pytest.fixture(params=[Signals, Alls, Cancels, Angles, Colours])
def kind(request):
    return request.param


def new_loop():
    return Loop(10, mode="unpaced", seed=1)


def played(game):
    game.loop.run(game.update, ticks=TICKS - game.loop.tick_count)
    return list(game.log)


@pytest.mark.parametrize("tick", [3, 4, 5])
def test_it_is_loaded_forked_and_restored(kind, tick, tmp_path):
    game = kind(new_loop())
    game.loop.run(game.update, ticks=tick)
    saving.save(game.loop, game, tmp_path / "game.save")
    snapshot, (_, fork) = saving.snapshot(game.loop, game), saving.fork(game.loop, game)
    expected = played(game)
    assert expected == played(kind(new_loop()))
    assert len(expected) >= TICKS + 2
    snapshot.restore()
    for other in (game, fork, saving.load(new_loop(), tmp_path / "game.save")):
        assert played(other) == expected


def test_it_is_replayed_and_sought_in(kind, tmp_path):
    loop, path = new_loop(), tmp_path / "game.replay"
    game = kind(loop)
    with replay.record(loop, path, world=game, keyframe_every=4):
        expected = played(game)
    again = kind(new_loop())
    with replay.play(again.loop, path, world=again) as playback:
        again.loop.run(again.update, ticks=11)
        playback.seek(5)
        again.loop.run(again.update)
    assert again.log == expected


def test_it_is_rolled_back(kind):
    presses = [{2: [1], 9: [1]}, {3: [1], 6: [1]}]
    only = {"frame_rates": (), "processes": 0, "saves": False}
    runs = check_determinism(kind, ticks=TICKS, inputs=presses, tick_rate=10, rollback=5, **only)
    assert "under rollback of 5 ticks" in runs


ALARM = script.Signal()


class Bells:
    noon = script.Signal()


@pytest.mark.parametrize("signal", [ALARM, Bells.noon])
def test_a_signal_that_the_code_names_is_refused_since_its_copy_would_stay_silent(signal, tmp_path):
    game = Signals(new_loop())
    game.alarm = signal
    with pytest.raises(saving.SaveError, match="Signal in a global variable"):
        saving.save(game.loop, game, tmp_path / "game.save")
    with pytest.raises(saving.SaveError, match="Signal in a global variable"):
        saving.fork(game.loop, game)
    saving.snapshot(game.loop, game).restore()
