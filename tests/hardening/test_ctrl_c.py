"""Ctrl-C at line after line of a recorded, profiled run. `--long` leaves no line out."""

import gc
import sys
import threading
import warnings
from collections import Counter
from pathlib import Path

import pytest

pytest.importorskip("msgspec")

import evenframe
from evenframe import Loop, replay
from evenframe.profiling import Profiler
from evenframe.testing import FakeClock

PACKAGE = str(Path(evenframe.__file__).parent)


class Game:
    def __init__(self):
        self.loop = Loop(clock=FakeClock(), seed=1)
        self.loop.collect_garbage = True
        self.log, self.handles, self.started = [], [], False

    def search(self, steps):
        for step in range(steps):
            self.loop.clock.advance(seconds=0.004)
            self.log.append(step)
            yield

    def run(self):
        loop, self.started = self.loop, True
        self.handles = [
            loop.schedule.every(self.log.append, ticks=2),
            loop.schedule.once(self.log.append, ticks=2, stage="after"),
            loop.jobs.share(lambda grant: self.log.append(grant.expired()), ticks=2),
            loop.jobs.spawn(self.search, 5, on_done=self.log.append),
        ]
        for frame in loop:
            loop.inputs.push(frame.number)
            for tick in frame.ticks():
                self.log += tick.inputs
                if tick.number == 2:
                    loop.clock.advance(seconds=0.02)  # a hitch, which the profiler saves
                if tick.number == 3:
                    loop.stop()


def run(game, path, strikes):
    """Call `strikes(place)` before each line of the package, and raise Ctrl-C if it says so."""

    def trace(frame, event, arg):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        if event == "line" and strikes((frame.f_code.co_filename, frame.f_lineno)):
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    recording = replay.record(game.loop, path, state=lambda: game.log, flush_every=0.02)
    profiler = Profiler(game.loop, hitch_folder=path.parent)
    try:
        sys.settrace(trace)
        with recording, profiler:
            game.run()
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(before)


def interpreter():
    return (
        gc.isenabled(), gc.get_threshold(), gc.get_freeze_count() > 1000, list(gc.callbacks),
        sys.getswitchinterval(), threading.enumerate(),
    )  # fmt: skip


@pytest.mark.slow
@pytest.mark.timeout(3600)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_it_leaves_no_thread_no_changed_setting_and_a_playable_recording(
    tmp_path, monkeypatch, long
):
    collect = gc.collect
    monkeypatch.setattr(gc, "collect", lambda generation=2: 0)  # slow, and changes no setting
    monkeypatch.setattr("evenframe.replay._origin._written_by", lambda: "a test")  # slow too
    run(Game(), tmp_path / "warm", lambda place: False)
    visits = Counter()
    run(Game(), tmp_path / "whole", lambda place: visits.update([place]))
    # The first and the last time that each line runs, which take in setting up and cleaning up.
    points = sorted({(place, nth) for place, count in visits.items() for nth in (1, count)})
    assert len(points) > 2000
    before, faults, path = interpreter(), [], tmp_path / "cut"
    for point in points if long else points[::23]:
        game, seen = Game(), Counter()

        def strikes(place, seen=seen, point=point):
            seen[place] += 1
            return (place, seen[place]) == point

        for file in tmp_path.iterdir():
            file.unlink()
        try:
            run(game, path, strikes)
            while game.handles:  # as a game does on its way out
                game.handles.pop().cancel()
        except Exception as error:
            faults.append((point, error))
        started, ticks = game.started, game.loop.tick_count
        if gc.callbacks != before[3]:
            # No `with` can guard the first line of its `__exit__`, so these go with the loop.
            del game
            collect()
        if interpreter() != before:
            faults.append((point, interpreter()))
            gc.set_threshold(*before[1])
            gc.unfreeze()
            gc.callbacks[:] = before[3]
            before = interpreter()
        if started:
            again = Game()
            with warnings.catch_warnings(action="ignore", category=replay.RecordingWarning):
                try:
                    with replay.play(again.loop, path, state=lambda again=again: again.log):
                        again.run()
                except (replay.Desync, replay.RecordingError) as error:
                    faults.append((point, error))
            if again.loop.tick_count < ticks - 1:
                faults.append((point, "ticks were lost"))
    assert not faults, "\n".join(map(str, faults))
