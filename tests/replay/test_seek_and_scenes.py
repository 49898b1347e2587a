"""Seeking among the runs of a game, its set-up, and what else may be under way."""

import asyncio
import threading

import pytest

pytest.importorskip("msgspec")

from evenframe import Loop, replay, saving
from evenframe.profiling import Profiler
from evenframe.testing import FakeClock

saving.allow(__name__)
pytestmark = pytest.mark.filterwarnings("error::evenframe.replay.RecordingWarning")


class Game:
    """Three levels of 30 ticks. The set-up of each adds a timer."""

    def __init__(self, seed=None, **settings):
        self.loop = Loop(clock=FakeClock(), seed=seed, **({"mode": "unpaced"} | settings))
        self.level, self.rolls = 0, []

    def roll(self, dt):
        self.rolls.append(self.loop.random.randrange(100))

    def set_up(self, level):
        self.level = level
        self.loop.schedule.repeat(self.roll, ticks=4 + level)

    def state(self):
        return {"level": self.level, "rolls": list(self.rolls)}

    def playing(self, path, **options):
        return replay.play(self.loop, path, world=self, state=self.state, **options)


def record(path, game=None, *, breaks=False, **options):
    game, states = game or Game(), {}
    options = {"world": game, "state": game.state, "keyframe_every": 20, **options}
    with replay.record(game.loop, path, **options):
        for level in (1, 2, 3):
            game.set_up(level)
            for frame in game.loop:
                for tick in frame.ticks():
                    states[tick.number] = game.state()
                    if breaks and tick.number == 30 * level:
                        break
                if game.loop.tick_count == 30 * level:
                    break
    return states


def run(game, level, each=None):
    """Set a level up and run it. Return the ticks that it took."""
    taken = []
    game.set_up(level)
    for frame in game.loop:
        if each is not None:
            each(frame)
        taken += [tick.number for tick in frame.ticks()]
    return taken


def span(first, last):
    return list(range(first, last + 1))


def test_a_seek_forward_goes_through_each_set_up_and_runs_few_ticks(path):
    states, game = record(path), Game()
    with game.playing(path) as playback:
        playback.seek(85)
        taken = [run(game, level) for level in (1, 2, 3)]
    assert taken == [span(21, 30), [], span(81, 90)]
    assert game.state() == states[90]


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("breaks", [False, True])
@pytest.mark.parametrize("goal", [20, 29, 31, 90])
def test_after_the_last_scene_a_seek_goes_back_and_its_set_up_is_not_doubled(path, goal, breaks):
    states, game = record(path, breaks=breaks), Game()
    with game.playing(path) as playback:
        for level in (1, 2, 3):
            run(game, level)
        playback.seek(goal)
        for level in range(game.level, 4):
            run(game, level)
    assert (game.state(), playback.finished) == (states[90], True)


def test_a_run_goes_back_to_its_own_start_and_no_further(path):
    states, game, goals = record(path), Game(), [30]

    def each(frame):
        if game.loop.tick_count == 50 and goals:
            with pytest.raises(ValueError, match="tick 29 is in an earlier scene"):
                playback.seek(29)
            playback.seek(goals.pop())

    with game.playing(path) as playback:
        run(game, 1)
        assert run(game, 2, each) == span(31, 50) + span(31, 60)
        run(game, 3)
    assert game.state() == states[90]


def test_the_last_seconds_begin_in_a_later_scene_and_need_the_world(path):
    states, game = record(path, keep_seconds=0.7), Game()
    with pytest.raises(replay.RecordingError, match="after tick 40: pass world="):
        replay.play(game.loop, path).__enter__()
    with game.playing(path) as playback:
        playback.seek(43)
        assert [run(game, level) for level in range(game.level, 4)] == [span(41, 60), span(61, 90)]
    assert game.state() == states[90]


def test_a_world_built_from_random_numbers_before_the_block_plays_on_any_seed(path):
    def built(seed):
        game = Game(seed)
        game.roll(0)
        return game

    states = record(path, built(1))
    for seed in (1, 2):
        game = built(seed)
        rolls = game.rolls
        with game.playing(path):
            assert (game.rolls is rolls) == (seed == 1)  # it is loaded only if it must be
            for level in (1, 2, 3):
                run(game, level)
        assert game.state() == states[90]


def test_a_recording_from_a_loaded_game_is_sought_back_to_after_its_set_up(path, tmp_path):
    first, game, goals = Game(), Game(), [7]
    first.set_up(9)
    first.loop.run(ticks=7)
    saving.save(first.loop, first, tmp_path / "save")
    states = record(path, saving.load(Game().loop, tmp_path / "save"))
    with game.playing(path) as playback:
        taken = run(
            game, 1, lambda _: game.loop.tick_count == 9 and goals and playback.seek(goals.pop())
        )
    assert (taken, game.state()) == ([8, 9, *span(8, 30)], states[30])


def test_skip_to_takes_the_place_of_a_seek_that_waits_for_its_tick_to_end(path):
    record(path)
    game, taken = Game(), []

    def update(tick):
        taken.append(tick.number)
        if len(taken) == 3:
            playback.seek(0)
            playback.skip_to(10)

    with game.playing(path) as playback:
        game.set_up(1)
        game.loop.run(update)
    assert taken == span(1, 30)


class Searching(Game):
    def set_up(self, level):
        super().set_up(level)
        self.loop.jobs.spawn(self.search)
        self.loop.schedule.repeat(self.ask, ticks=10)

    def ask(self, dt):
        self.loop.jobs.spawn(self.glance)

    @saving.resumable
    def search(self):
        while True:
            self.loop.clock.advance(seconds=0.001)
            self.rolls[-1:] = [self.loop.random.random()]
            yield

    def glance(self):
        try:
            for _ in range(12):
                self.loop.clock.advance(seconds=0.001)
                yield
        finally:
            self.rolls.append("glanced")


def test_the_finally_of_a_job_that_a_seek_drops_does_not_reach_the_world(path):
    states, game = record(path, Searching(mode="interpolated")), Searching(mode="interpolated")
    goals = [5]

    def each(frame):
        if game.loop.tick_count == 10 and goals:
            playback.seek(goals.pop())

    with game.playing(path) as playback:
        assert run(game, 1, each) == span(1, 10) + span(1, 30)
        run(game, 2), run(game, 3)
    assert game.state()["rolls"][:-1] == states[90]["rolls"][:-1]


@pytest.mark.slow
def test_another_asyncio_task_may_seek_while_the_jobs_are_at_work(path):
    record(path, Searching(mode="interpolated"))
    game, taken = Searching(mode="interpolated"), []

    async def viewer():
        for turns in range(1, 25):
            while game.loop.tick_count < 4:
                await asyncio.sleep(0)
            for _ in range(turns):
                await asyncio.sleep(0)
            playback.seek(1)

    async def main():
        seeking = asyncio.create_task(viewer())
        async for frame in game.loop:
            taken.extend(tick.number for tick in frame.ticks())
        await seeking

    with game.playing(path) as playback:
        game.set_up(1)
        asyncio.run(main())
    assert (taken.count(1), taken[-1]) == (25, 30)


def test_a_frame_task_may_seek_and_the_profiler_names_the_cost(path):
    record(path)
    game = Game()
    game.loop.frame_schedule.once(lambda dt: playback.seek(2), frames=25)
    with game.playing(path) as playback, Profiler(game.loop) as profiler:
        assert run(game, 1) == span(1, 24) + span(1, 30)
    profiler.save_trace(trace := path.with_suffix(".json"))
    assert "keyframe" in trace.read_text()


@pytest.mark.parametrize("cause", ["world.rolls", "on purpose"])
def test_a_world_that_cannot_be_saved_is_named_once_and_still_recorded(path, cause):
    class Moody(Game):
        def __getstate__(self):
            if cause == "on purpose":
                raise KeyError(cause)
            return {"rolls": threading.Lock()}

    with pytest.warns(replay.RecordingWarning, match=cause) as warned:
        states = record(path, Moody())
    game = Game()
    with game.playing(path) as playback:
        for level in (1, 2, 3):
            run(game, level)
    assert (len(warned), playback.info.keyframes, game.state()) == (1, (), states[90])


def test_a_recording_from_the_first_tick_plays_on_the_loop_that_made_it(path):
    game = Game()
    states = record(path, game)
    with game.playing(path):
        assert (game.loop.tick_count, game.rolls) == (0, [])
        assert [run(game, level) for level in (1, 2, 3)] == [
            span(1, 30),
            span(31, 60),
            span(61, 90),
        ]
    assert game.state() == states[90]


def count_up(number):
    return sum(range(number))


def test_a_seek_goes_from_one_unfinished_preempted_job_to_another(path):
    def begin():
        game = Game(seed=1)
        game.loop.jobs.spawn(count_up, 5, preempt=True, deliver_in=70, on_done=game.rolls.append)
        return game

    states, game = record(path, begin()), begin()
    with game.playing(path) as playback:
        playback.seek(25)
        assert run(game, 1) == span(21, 30)
        run(game, 2), run(game, 3)
    assert game.state() == states[90]
