import errno
import itertools
import math
import subprocess
import sys
import threading
import tracemalloc

import pytest

pytest.importorskip("msgspec")

from evenframe import Loop, replay
from evenframe.replay import RecordingWarning


def test_an_input_that_cannot_be_stored_is_refused_only_while_recording(new, path):
    game = new()
    with replay.record(game.loop, path):
        with pytest.raises(TypeError, match=r"input\['at'\] is of type object"):
            game.loop.inputs.push({"at": object()})
        game.run(3)
    assert game.seen == []
    assert game.loop.inputs.push(object())


def test_changing_an_input_after_pushing_it_changes_neither_run(new, path):
    game, again, early, late = new(), new(), [1], [2]
    game.loop.inputs.push(early)
    with replay.record(game.loop, path):
        game.loop.inputs.push(late)
        early.clear(), late.clear()
        game.run(2, update=lambda tick: [keys.append("used") for keys in tick.inputs])
    with replay.play(again.loop, path):
        again.run()
    assert game.seen == [[1, "used"], [2, "used"]]
    assert again.seen == [[1], [2]]


def test_inputs_from_many_threads_are_all_recorded(new, path):
    game, again = new(), new()

    def push(thread):
        for count in range(200):
            game.loop.inputs.push((thread, count))

    threads = [threading.Thread(target=push, args=(n,)) for n in range(4)]
    with replay.record(game.loop, path):
        for thread in threads:
            thread.start()
        game.run(8, draw=lambda frame: threads[frame.number % 4].join())
    with replay.play(again.loop, path):
        again.run()
    assert again.seen == game.seen
    assert sorted(game.seen) == list(itertools.product(range(4), range(200)))


@pytest.mark.parametrize("how", [replay.record, replay.play])
def test_drawing_code_may_not_steer_the_simulation(new, live, path, how):
    game = new()
    loop = game.loop
    changes = [lambda: loop.schedule.once(print), lambda: loop.jobs.spawn(game.search)]

    def draw(frame):
        if loop.tick_count:
            for change in (*changes, lambda: loop.random):
                with pytest.raises(RuntimeError, match=r"loop\.inputs"):
                    change()
            loop.stop()

    with how(loop, path if how is replay.play else f"{path}2"):
        loop.jobs.spawn(game.search)
        game.run(draw=draw)
    assert not any(change().done for change in changes)


def test_a_file_is_replaced_only_when_that_is_asked_for(new, live, path):
    before, game = path.read_bytes(), new()
    with pytest.raises(FileExistsError, match="overwrite=True"), replay.record(game.loop, path):
        pass
    with pytest.raises(TypeError, match="metadata"):
        replay.record(game.loop, path, overwrite=True, metadata=print)
    assert path.read_bytes() == before
    with replay.record(game.loop, path, overwrite=True):
        game.run(3)
    assert replay.info(path).ticks == 3


@pytest.mark.parametrize("where", ["body", "task"])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_crash_in_a_tick_replays(new, path, where, error):
    def play_the_game(game):
        def crash(_):
            if 20 in game.loop.tick.inputs:
                raise error

        if where == "task":
            game.loop.schedule.every(crash)
        game.run(update=crash)

    game, again = new(), new(max_fps=15)
    for one, how in ((game, replay.record), (again, replay.play)):
        with pytest.raises(error), how(one.loop, path, state=one.state):
            play_the_game(one)
    assert again.loop.tick_count == game.loop.tick_count == 19
    assert replay.info(path).complete


def test_a_write_is_never_more_than_half_a_second_behind_even_in_a_pause(new, path):
    game, written = new(), []
    with replay.record(game.loop, path):
        for frame in game.loop:
            if game.loop.tick_count < 70:  # a menu that does not even ask for ticks
                list(frame.ticks())
            else:
                game.loop.paused = True
            written.append((game.loop.tick_count, replay.info(path).ticks))
            if frame.number == 110:
                break
    assert max(ticks - safe for ticks, safe in written) <= 31
    assert written[-1] == (70, 70)


KILLED = """
import os, sys
from evenframe import Loop, replay
loop = Loop(mode="unpaced")
with replay.record(loop, sys.argv[1], flush_every=0):
    for frame in loop:
        loop.inputs.push(frame.number)
        for tick in frame.ticks():
            if tick.number == 37:
                os._exit(3)
"""


@pytest.mark.slow
def test_with_no_delay_a_process_that_dies_in_a_tick_leaves_that_ticks_inputs(new, path):
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == 3
    game = new()
    with (
        pytest.warns(RecordingWarning, match="37 ticks"),
        replay.play(game.loop, path, check=False),
    ):
        game.run()
    assert game.seen == list(range(1, 38))


class Disk:
    """A file that takes 7 bytes at a time, and fails once when it is full."""

    def __init__(self, file, room, error):
        self.file, self.room, self.error = file, room, error

    def write(self, data):
        if self.room <= 0:
            self.room = math.inf
            raise self.error
        self.room -= 7
        return self.file.write(data[:7])

    def __getattr__(self, name):
        return getattr(self.file, name)


def fill_disk(recording, room, error):
    writer = recording._recorder.log.writer
    writer._file = Disk(writer._file, room, error)


def test_a_full_disk_stops_the_recording_and_not_the_game(new, path):
    game, again, full = new(), new(), OSError(errno.ENOSPC, "No space left on device")
    with (
        pytest.warns(RecordingWarning, match="No space left") as warned,
        replay.record(game.loop, path, state=game.state) as recording,
    ):
        fill_disk(recording, 1000, full)
        game.run(300)
    assert (game.loop.tick_count, len(warned), recording.error) == (300, 1, full)
    with (
        pytest.warns(RecordingWarning, match="cut short"),
        replay.play(again.loop, path, state=again.state),
    ):
        again.run()
    assert 30 <= again.loop.tick_count < 300


def test_a_disk_that_is_full_from_the_start_is_an_error_and_leaves_no_file(path, monkeypatch):
    def sync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", sync)
    with pytest.raises(OSError, match=r"No space.*game\.replay"), replay.record(Loop(), path):
        pass
    assert not path.exists()


def test_ctrl_c_in_the_middle_of_a_write_leaves_a_whole_recording(new, path):
    game = new()
    with pytest.raises(KeyboardInterrupt), replay.record(game.loop, path) as recording:
        fill_disk(recording, 60, KeyboardInterrupt())
        game.run()
    facts = replay.info(path)
    assert (facts.complete, facts.ticks, facts.size) == (True, game.loop.tick_count, recording.size)


def test_a_tick_of_many_equal_inputs_is_not_taken_for_a_zip_bomb(new, path):
    game = new()
    with replay.record(game.loop, path, metadata=bytes(2**20)):
        for _ in range(50):
            game.loop.inputs.push(bytes(60_000))
        game.run(1)
    assert (replay.info(path).inputs, replay.info(path).metadata) == (50, bytes(2**20))


def test_a_tick_that_is_too_large_stops_the_recording_with_a_warning(new, path):
    game = new()
    with pytest.warns(RecordingWarning, match="16 MiB"), replay.record(game.loop, path):
        for _ in range(300):
            game.loop.inputs.push(bytes(60_000))
        game.run(2)
    assert (len(game.seen), replay.info(path).complete) == (300, False)


def test_a_tick_in_which_nothing_happens_takes_under_two_bytes(new, path):
    game = new()
    with replay.record(game.loop, path) as recording:
        start = recording.size
        game.loop.run(lambda tick: tick.number == 600 and game.loop.stop())
    assert recording.size - start < 1200


@pytest.mark.slow
def test_memory_does_not_grow_with_the_length_in_either_direction(path, tmp_path):
    def peak(how, file, ticks):
        loop = Loop(mode="unpaced")
        tracemalloc.start()
        try:
            with how(loop, file):
                while loop.tick_count < ticks:
                    loop.inputs.push(bytes(5000))
                    list(loop.advance(seconds=0).ticks())
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    for how in (replay.record, replay.play):
        assert peak(how, path, 600) < peak(how, tmp_path / "short", 100) + 500_000  # of 2.5 MB


def test_a_loop_that_is_busy_is_refused(new, live, path, tmp_path):
    loop, other = new().loop, tmp_path / "other"
    with replay.play(loop, path), pytest.raises(RuntimeError, match="already playing"):
        replay.record(loop, other)
    with pytest.raises(RuntimeError, match="inside a tick"):
        loop.run(lambda tick: replay.record(loop, other))


def test_a_networked_loop_cannot_play(path):
    from evenframe.net import Session

    loop = Loop()
    Session(loop, players=2, local=0, save=dict, load=print)
    with pytest.raises(RuntimeError, match="networked"):
        replay.play(loop, path)


@pytest.mark.parametrize("bad", [0, -1, math.nan, math.inf, True, "1"])
def test_bad_arguments_are_refused_at_once(path, bad):
    cases = [(replay.record, name) for name in ("loop", "state", "check_every")]
    cases += [(replay.play, name) for name in ("loop", "state", "skip_to")]
    cases += [(replay.record, "flush_every")] * (bad != 0)
    cases += [(replay.record, "overwrite")] * (bad is not True)
    cases += [(replay.record, "path"), (replay.play, "path")] * (bad != "1")
    for call, name in cases:
        with pytest.raises((TypeError, ValueError), match=name):
            call(**{"loop": Loop(), "path": path, name: bad})
    assert not path.exists()


@pytest.mark.parametrize("call", ["record", "play"])
def test_a_call_without_with_warns_at_its_line_and_names_the_cure(new, path, call):
    with pytest.warns(RecordingWarning, match=rf"write `with replay\.{call}\(") as caught:
        getattr(replay, call)(new().loop, path)
    assert [warning.filename for warning in caught] == [__file__]
    assert not path.exists()


def test_a_call_serves_one_with_block(new):
    game = new()
    with (block := replay.record(game.loop, None)) as recording:
        game.run(5)
    with pytest.raises(RuntimeError, match="call it again"), block:
        pass
    assert replay.info(recording.clip()).ticks == 5
