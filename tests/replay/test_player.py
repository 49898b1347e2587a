import pickle
import random

import numpy as np
import pytest

pytest.importorskip("msgspec")

from evenframe import replay
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level
from evenframe.replay import Desync, RecordingError, RecordingWarning, _origin

MODES = ["interpolated", "frameskip", "locked", "variable", "unpaced"]


def played(game, path, update=None, draw=None, **options):
    with replay.play(game.loop, path, state=game.state, **options) as game.playback:
        game.loop.jobs.spawn(game.search)
        return game.run(update=update, draw=draw)


def test_a_search_cut_off_by_real_time_replays_and_live_inputs_are_ignored(new, live, path):
    again = played(new(max_fps=240), path)
    assert again.state() == live.state()
    assert live.steps > 200
    assert again.playback.finished
    assert again.loop.seed == live.loop.seed == again.playback.info.seed


def test_an_unrecorded_random_draw_on_tick_37_is_named(new, live, path):
    game = new()

    def gamble(tick):
        if tick.number == 37:
            game.roll = random.random()

    with pytest.raises(Desync, match="tick 37 differs in 'roll': tick 36 was still") as caught:
        played(game, path, update=gamble)
    copy = pickle.loads(pickle.dumps(caught.value))  # as from a worker process
    assert (copy.tick, copy.part, game.loop.tick_count) == (37, "roll", 37)


def test_checks_every_n_ticks_say_between_which_the_fault_lies(new, path):
    game, again = new(), new()
    with replay.record(game.loop, path, state=game.state, check_every=10):
        game.run(55)
    assert replay.info(path).checks == 5
    with pytest.raises(Desync, match="tick 40 differs in 'steps': tick 30 was"):
        played(again, path, update=lambda tick: setattr(again, "steps", int(tick.number >= 37)))


def test_parts_may_come_and_go(new, path):
    game, again = new(), new()
    with replay.record(game.loop, path, state=lambda: {"x": 0} | dict.fromkeys(game.seen)):
        game.run(50)
    with (
        pytest.raises(Desync, match="tick 39 differs in '40': only one"),
        replay.play(again.loop, path, state=lambda: {"x": 0} | dict.fromkeys(again.seen[:3])),
    ):
        again.run()


def test_work_for_a_job_that_is_missing_is_a_desync_even_without_checks(new, live, path):
    game = new()
    with replay.play(game.loop, path), pytest.raises(Desync) as caught:
        game.run()
    assert (caught.value.tick, caught.value.part) == (0, "loop.jobs")


def test_what_weakens_a_replay_is_warned_of(new, path, monkeypatch):
    game = new()
    with replay.record(game.loop, path):
        game.run(3)
    with pytest.warns(RecordingWarning, match="without state=") as warned:
        played(new(), path)
    assert warned[0].filename == __file__
    monkeypatch.setattr(_origin, "PLANNER", 999)
    with pytest.warns(RecordingWarning, match="phase planner"), replay.play(new().loop, path):
        pass


def test_a_pause_set_by_a_tick_is_ignored_but_the_viewer_may_pause_and_step(new, live, path):
    game, ticks = new(), []

    def view(frame):
        ticks.append(game.loop.tick_count)
        if frame.number in (11, 20):
            game.loop.paused = frame.number == 11
        if frame.number == 15:
            game.loop.step()

    played(game, path, draw=view)
    assert ticks[10:21] == [10] * 5 + [11] * 5 + [12]
    other = new()
    played(other, path, update=lambda tick: setattr(other.loop, "paused", True))
    assert other.state() == live.state()


@pytest.mark.parametrize("error", [None, LookupError])
def test_after_leaving_a_replay_early_the_loop_is_live(new, live, path, error):
    game = new()

    def leave(tick):
        if tick.number == 25:
            game.loop.inputs.push("ignored")
            game.loop.stop()
            if error:
                raise error

    try:
        played(game, path, update=leave)
    except LookupError:
        assert error
    steps = game.steps
    assert not game.playback.finished
    game.loop.inputs.push("mine")
    game.run(28)
    assert game.seen == [10, 20, "mine", 30]
    assert game.steps > steps


def test_skipping_shows_a_frame_each_tenth_of_a_second_and_stays_on_a_paused_end(new, live, path):
    game, shown, muted = new(), [], []

    def view(frame):
        shown.append((game.loop.tick_count, frame.dt))
        if frame.number == 3:
            game.loop.paused = True
            game.playback.skip_to(100)
        if frame.number == 30:
            game.loop.step()

    played(game, path, lambda tick: muted.append(game.playback.skipping), view)
    assert muted == [False] * 2 + [True] * 98
    assert all(0.1 <= dt < 0.12 for _, dt in shown[4:15])  # the job's steps take time
    assert [tick for tick, _ in shown[20:]] == [100] * 11
    assert game.state() == live.state()


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_skipping_does_not_wait_and_then_goes_on_at_the_usual_speed(new, path, mode, paused):
    game, again, shown = new(), new(mode=mode), []
    with replay.record(game.loop, path):
        game.run(200)

    def view(frame):
        shown.append(again.loop.tick_count)
        if frame.number == 3:
            again.loop.stop()

    again.loop.paused = paused
    with replay.play(again.loop, path, skip_to=150) as playback:
        again.run(draw=view)
        for tick in (100, 201):
            with pytest.raises(ValueError, match=r"(of|at most) 200"):
                playback.skip_to(tick)
    ahead = mode == "variable"  # there, a recorded tick runs as its time begins
    assert shown == ([150] * 3 if paused else [150, 151 + ahead, 152 + ahead])
    assert again.clock.now_ns() < 0.07e9


def test_a_world_built_from_loop_random_before_the_block_needs_the_seed(new, path):
    def built(**settings):
        game = new(**settings)
        game.steps = game.loop.random.gauss()
        return game

    game = built(seed=7)
    with replay.record(game.loop, path, state=game.state):
        game.run(5)
    with pytest.raises(RecordingError, match=r"Loop\(seed=.*which is 7"):
        played(built(), path)
    with pytest.raises(RecordingError, match="same side"):
        played(new(seed=7), path)
    assert played(built(seed=replay.info(path).seed), path).state() == game.state()


def test_an_empty_loop_takes_the_recordings_tick_rate_and_another_is_refused(new, live, path):
    assert played(new(tick_rate=20), path).loop.time == live.loop.time
    game = new(tick_rate=20)
    game.loop.schedule.every(print, seconds=1)
    with pytest.raises(RecordingError, match="tick rate is 60"):
        played(game, path)
    assert (game.loop.tick_rate, game.loop._sim.hooks.decisions) == (20, None)


def test_a_loop_that_has_ticked_cannot_play_from_the_start(live, path):
    with pytest.raises(RecordingError, match="not after 100: use a new Loop"):
        played(live, path)


@pytest.mark.parametrize("mode", ["interpolated", "variable"])
def test_a_level_that_was_recorded_after_a_menu_plays_on_a_new_loop(new, path, mode):
    def level(game):
        game.seen.clear()
        game.steps, loop = 0, game.loop
        for period in (0.05, 0.07, 0.07):
            loop.schedule.every(lambda dt: game.seen.append((loop.time, dt)), seconds=period)
        loop.schedule.every(lambda dt: game.seen.append(loop.tick_count), ticks=7)
        loop.jobs.spawn(game.search)
        loop.jobs.spawn(lambda: (yield), deliver_in=3, on_done=game.seen.append)
        loop.jobs.share(lambda grant: game.seen.append(grant.seconds), ticks=5)
        return game.run(80)

    game, again = new(mode=mode, max_fps=47), new()
    menu = [game.loop.schedule.every(lambda dt: 0, ticks=7), game.loop.jobs.spawn(game.search)]
    game.run(20).loop.tick_rate = 50
    for frame in game.loop:
        if next(frame.ticks(), None) and game.loop.tick_count >= 33:
            break  # in the middle of a tick
    for work in menu:
        work.cancel()
    with replay.record(game.loop, path, state=game.state):
        level(game)
    with replay.play(again.loop, path, state=again.state) as playback:
        level(again)
    assert again.state() == game.state()
    assert (playback.info.start_tick, playback.info.ticks) == (33, 47)


def test_a_recording_that_begins_among_jobs_plays_after_the_one_before_it(new, live, path):
    second = f"{path}2"
    with (
        pytest.warns(RecordingWarning, match="tasks or jobs"),
        replay.record(live.loop, second, state=live.state),
    ):
        live.run(130)
    with pytest.raises(RecordingError, match="begins after tick 100, and this loop has run 0"):
        played(new(), second)
    again = played(new(), path)
    with replay.play(again.loop, second, state=again.state):
        again.loop.paused = True  # by the viewer, though no frame has run since the block began
        assert again.loop.paused
        again.loop.paused = False
        again.run()
    assert again.state() == live.state()


def test_detail_that_was_shed_under_pressure_is_shed_again_on_a_fast_machine(new, path):
    def run(how, cost):
        game, thought, pressures = new(), np.zeros(400), []

        def think(indices, dt):
            game.clock.advance(seconds=len(indices) * cost)
            thought[indices] += dt * game.loop.tick_count

        crowd = Crowd(game.loop.schedule, think, size=400)
        Detail(crowd, lambda indices: indices, [Level(ticks=1, below=40), Level(ticks=4)])
        with how(game.loop, path, state=lambda: {"thought": thought, "periods": crowd.periods}):
            game.run(100, update=lambda tick: pressures.append(game.loop.pressure))
        return pressures, crowd.periods.tolist(), thought.tolist()

    slow = run(replay.record, 200e-6)
    assert max(slow[0]) > 0
    assert max(slow[1]) > 4
    assert run(replay.play, 0) == slow


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("fps", [10, 60, 500])
def test_a_run_that_its_last_tick_stops_returns_with_all_of_the_jobs_work(new, live, path, fps):
    again = new(max_fps=fps)
    with replay.play(again.loop, path):
        again.loop.jobs.spawn(again.search)
        assert again.run(100).steps == live.steps


@pytest.mark.parametrize(("fps", "skip_to"), [(10, None), (500, None), (60, 4)])
def test_a_job_that_stops_the_loop_ends_the_run_on_the_same_tick(new, path, fps, skip_to):
    def two_runs(game):
        def load():
            for _ in range(40):
                game.clock.advance(seconds=0.001)
                yield
            game.loop.stop()

        game.loop.jobs.spawn(load)
        return game.run().loop.tick_count, game.run(5).loop.tick_count

    game, again = new(), new(max_fps=fps)
    with replay.record(game.loop, path):
        assert two_runs(game) == (2, 5)
    with replay.play(again.loop, path, skip_to=skip_to):
        assert two_runs(again) == (2, 5)
