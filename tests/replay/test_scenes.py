"""Scenes are runs of one loop, one after another, with set-up in between."""

import asyncio

import pytest

pytest.importorskip("msgspec")

from evenframe import Loop, replay
from evenframe.testing import FakeClock


def by_for(loop, each):
    for frame in loop:
        if each(frame):
            break


def by_stop(loop, each):
    for frame in loop:
        if each(frame):
            loop.stop()


def by_async_for(loop, each):
    async def run():
        async for frame in loop:
            if each(frame):
                break

    asyncio.run(run())


def by_advance(loop, each):
    while True:
        loop.clock.advance(seconds=1 / loop.max_fps)
        if each(loop.advance(seconds=1 / loop.max_fps)):
            loop.stop()
        if loop.stopped:
            return


DRIVERS = [by_for, by_stop, by_async_for, by_advance]


class Game:
    """A title without ticks, a menu and a level. In a replay, nobody presses the keys."""

    def __init__(self, drive, *, live, fps=60):
        self.loop = Loop(max_fps=fps, clock=FakeClock(), seed=5)
        self.drive, self.live = drive, live
        self.log, self.lengths = [], []

    def search(self, name):
        while True:
            self.loop.clock.advance(seconds=0.004)
            self.log.append((name, self.loop.random.random()))
            yield

    def scene(self, name, ticks):
        loop, first, frames = self.loop, self.loop.tick_count, []
        self.log.append((name, loop.random.random()))
        task = loop.schedule.every(lambda dt: self.log.append((name, loop.tick_count)), ticks=7)
        loop.jobs.spawn(self.search, name)

        def each(frame):
            frames.append(frame)
            for _ in frame.ticks() if ticks else ():
                pass
            return self.live and len(frames) > 3 and loop.tick_count - first >= ticks

        self.drive(loop, each)
        self.lengths.append(loop.tick_count - first)
        task.cancel()
        loop.jobs.cancel()

    def play(self):
        for name, ticks in (("title", 0), ("menu", 28), ("pause", 0), ("level", 100)):
            self.scene(name, ticks)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("fps", [15, 240])
@pytest.mark.parametrize("drive", DRIVERS)
def test_each_run_ends_where_it_did_and_its_set_up_and_jobs_repeat(tmp_path, drive, fps):
    live, again = Game(drive, live=True), Game(drive, live=False, fps=fps)
    with replay.record(live.loop, tmp_path / "game", state=lambda: live.log):
        live.play()
    with replay.play(again.loop, tmp_path / "game", state=lambda: again.log):
        again.play()
    assert again.lengths == live.lengths == [0, 28, 0, 100]
    assert again.log == live.log


@pytest.mark.parametrize("drive", [by_for, by_async_for])
def test_a_game_that_goes_round_its_scenes_leaves_the_block_at_the_end(tmp_path, drive):
    live, again = Game(drive, live=True), Game(drive, live=False)
    with replay.record(live.loop, tmp_path / "game"):
        live.play()
    with replay.play(again.loop, tmp_path / "game") as playback:
        for _ in range(5):
            again.play()
    assert (again.lengths, playback.finished) == ([0, 28, 0, 100], True)


def test_runs_that_follow_the_recording_in_a_straight_line_are_empty(tmp_path):
    loop, again, reached = Loop(clock=FakeClock()), Loop(clock=FakeClock()), []
    with replay.record(loop, tmp_path / "game"):
        loop.run(ticks=5)
    with replay.play(again, tmp_path / "game"):
        again.run()
        again.run()
        reached.append(again.tick_count)
    assert reached == [5]


def test_a_scene_that_was_left_inside_a_tick_is_left_there_again(tmp_path):
    def game(loop, log, key):
        loop.schedule.every(lambda dt: log.append("after"), stage="after")

        def menu():
            for frame in loop:
                for tick in frame.ticks():
                    if key and tick.number == 2:
                        return

        menu()
        log.append("set-up")
        loop.run(ticks=1)

    live, again = Loop(clock=FakeClock()), Loop(clock=FakeClock())
    logs = [], []
    with replay.record(live, tmp_path / "game"):
        game(live, logs[0], key=True)
    with replay.play(again, tmp_path / "game"):
        game(again, logs[1], key=False)
    assert logs[0] == logs[1] == ["after", "set-up", "after", "after"]


def test_a_pause_menu_ends_in_the_replay_although_the_loop_is_paused(tmp_path):
    def game(loop, key):
        loop.run(ticks=3)
        loop.paused = True
        by_for(loop, lambda frame: not list(frame.ticks()) and key and frame.number > 20)
        loop.paused = False
        loop.run(ticks=4)

    live, again = Loop(clock=FakeClock()), Loop(clock=FakeClock())
    with replay.record(live, tmp_path / "game"):
        game(live, key=True)
    with replay.play(again, tmp_path / "game"):
        game(again, key=False)
    assert again.tick_count == 7


def test_a_pause_menu_whose_key_also_ends_the_pause_ends_both_in_the_replay(tmp_path):
    def game(loop, key):
        loop.run(ticks=3)
        loop.paused = True
        for frame in loop:
            assert frame.number < 30
            if key and frame.number > 20:
                loop.paused = False
                break
        assert not loop.paused
        loop.run(ticks=4)

    live, again = Loop(clock=FakeClock()), Loop(clock=FakeClock())
    with replay.record(live, tmp_path / "game"):
        game(live, key=True)
    with replay.play(again, tmp_path / "game"):
        game(again, key=False)
    assert again.tick_count == 7


def test_set_up_is_over_with_the_first_frame_of_the_next_run(tmp_path):
    loop = Loop(clock=FakeClock())
    with replay.record(loop, tmp_path / "game"):
        loop.run(ticks=2)
        choice = loop.random.choice
        assert choice("a") == "a"
        for _ in loop:
            for draw in (lambda: loop.random, lambda: choice("ab")):
                with pytest.raises(RuntimeError, match="only a tick or a job may change"):
                    draw()
            break


def test_a_run_that_ctrl_c_ended_is_no_scene(tmp_path):
    def interrupt(dt):
        raise KeyboardInterrupt

    live, again = Loop(clock=FakeClock()), Loop(clock=FakeClock())
    with replay.record(live, tmp_path / "game"):
        live.frame_schedule.once(interrupt, frames=5)
        with pytest.raises(KeyboardInterrupt):
            live.run()
        live.run(ticks=10)
    with replay.play(again, tmp_path / "game"):
        again.run()
    assert again.tick_count == live.tick_count == 13
