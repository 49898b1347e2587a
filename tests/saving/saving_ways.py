"""Takes a world through each way of saving, and says whether it went on as the unbroken game.

A world is made by a function, and has `step(n)`, whose result shows its state.
"""

import warnings
from collections import deque
from fractions import Fraction

from evenframe import Loop, net, replay, saving
from evenframe.testing import FakeClock

SAVED_ON, END = 6, 14


def new_loop():
    return Loop(mode="unpaced", clock=FakeClock(), seed=1)


def go(loop, world, ticks):
    shown = []
    loop.run(lambda tick: shown.append(repr(world.step(tick.number))), ticks=ticks)
    return shown


def begun(make):
    loop, world = new_loop(), make()
    go(loop, world, SAVED_ON)
    return loop, world


# Each way returns what the game showed after tick 6, for the original and then for its copies.


def save(make, folder):
    loop, world = begun(make)
    saving.save(loop, world, folder / "save")
    original = go(loop, world, END - SAVED_ON)
    return original, go(loop, saving.load(loop, folder / "save"), END - SAVED_ON)


def restore(make, folder):
    loop, world = begun(make)
    snapshot, runs = saving.snapshot(loop, world), []
    for _ in range(3):
        runs.append(go(loop, world, END - SAVED_ON))
        snapshot.restore()
    return runs


def fork(make, folder):
    loop, world = begun(make)
    ahead = go(*saving.fork(loop, world), END - SAVED_ON)
    return go(loop, world, END - SAVED_ON), ahead


def seek(make, folder):
    loop, world = new_loop(), make()
    with replay.record(loop, folder / "replay", world=world, keyframe_every=SAVED_ON):
        original = go(loop, world, END)[SAVED_ON:]
    loop, world = new_loop(), make()
    with replay.play(loop, folder / "replay", world=world) as playback:
        played = go(loop, world, END - 1)[SAVED_ON:]
        playback.seek(SAVED_ON)
        return original, played + original[-1:], go(loop, world, END - SAVED_ON)


def rollback(make, folder, *, alone=False):
    """If the world is `alone`, the other player has none, for they would share a module."""
    worlds = [make(), None if alone else make()]
    loops = [Loop(clock=FakeClock(), seed=1) for _ in worlds]
    sessions = []
    for index, (loop, world) in enumerate(zip(loops, worlds, strict=True)):
        kept = {"save": dict, "load": len} if world is None else {"world": world}
        options = {"check_every": None if alone else 1, "input_delay": 0, **kept}
        sessions.append(net.Session(loop, players=2, local=index, **options))
    shown, on_the_way = [{}, {}], deque([[], [], []])
    try:
        for frame in range(200):
            for sender, receiver, datagram in on_the_way.popleft():
                sessions[receiver].receive(sender, datagram)
            on_the_way.append([])
            for index, (loop, world) in enumerate(zip(loops, worlds, strict=True)):
                if frame % 3 == index:
                    loop.inputs.push(frame)  # which the other cannot guess
                for tick in loop.advance(seconds=Fraction(1, 60)).ticks():
                    if world is not None and tick.number <= END:
                        shown[index][tick.number] = repr(world.step(tick.number))
                on_the_way[-1] += [(index, *sent) for sent in sessions[index].outgoing()]
            if all(session.confirmed_tick >= END for session in sessions):
                break
        assert sessions[0].stats().rollbacks >= 2
    finally:
        for session in sessions:
            session.close()
    return [[ticks[n] for n in range(SAVED_ON + 1, END + 1)] for ticks in shown if ticks]


WAYS = {way.__name__: way for way in (save, restore, fork, seek, rollback)}


def outcome(make, way, folder, *, exact=True, **options):
    """Return "yes" or "refused". Going on in another way fails an assertion.

    A world that is not `exact` need only go on as the one that was saved.
    """
    unbroken = go(*begun(make), END - SAVED_ON)
    assert len(set(unbroken)) > 1, "the world must change, or any copy would do"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", replay.RecordingWarning)  # a keyframe was left out
            original, *copies = WAYS[way](make, folder, **options)
    except (saving.SaveError, replay.RecordingWarning) as error:
        assert "cannot be loaded" not in str(error), "what is saved must load"
        return "refused"
    for shown in [original, *copies]:
        assert shown == (unbroken if exact else original), (shown, unbroken if exact else original)
    return "yes"
