"""Recordings with keyframes that are cut short, damaged or made to mislead."""

import io
import random
import subprocess
import sys

import pytest

pytest.importorskip("msgspec")

from msgspec.msgpack import decode, encode

from evenframe import Loop, replay
from evenframe.replay._blocks import Reader, Writer
from evenframe.saving import _file as save_file
from evenframe.testing import FakeClock

MARK, KEYFRAME = 7, 8

GAME = """
import os, sys
from evenframe import Loop, replay
from evenframe.testing import FakeClock
loop, world = Loop(clock=FakeClock()), {"sum": 0}
options = {"keyframe_every": 30, "keep_seconds": eval(sys.argv[2])}
with replay.record(loop, sys.argv[1], world=world, state=world.copy, **options):
    for frame in loop:
        for tick in frame.ticks():
            world["sum"] += tick.number
            if tick.number == 415:
                os._exit(9)
"""


def new():
    return Loop(mode="unpaced", clock=FakeClock()), {"sum": 0}


def run(loop, world, ticks=None):
    loop.run(lambda tick: world.update(sum=world["sum"] + tick.number), ticks=ticks)


@pytest.fixture
def blocks(path):
    """Of a recording at `path`, which has 60 ticks and a keyframe every 20."""
    loop, world = new()
    with replay.record(loop, path, world=world, state=world.copy, keyframe_every=20):
        run(loop, world, 60)
    return [decode(block) for block in Reader(io.BytesIO(path.read_bytes()), "")]


def write(path, blocks):
    writer = Writer(str(path), encode(blocks[0]), overwrite=True)
    for block in blocks[1:]:
        writer.write(encode(block))
    writer.close()


def keyframes(blocks):
    return [block[0] for block in blocks[1:] if block[0][0] == KEYFRAME]


def seek_to_each(path):
    loop, world = new()
    loop.paused = True
    with replay.play(loop, path, world=world, state=world.copy) as playback:
        for goal in reversed(
            [*playback.info.keyframes, playback.info.start_tick + playback.info.ticks]
        ):
            playback.seek(goal)
            for tick in loop.advance(seconds=0).ticks():
                world["sum"] += tick.number
            assert (loop.tick_count, world["sum"]) == (goal, goal * (goal + 1) // 2)
    return playback.info


@pytest.mark.slow
@pytest.mark.parametrize(("keep", "start"), [(None, 0), (1, 300)])
def test_a_killed_recorder_leaves_keyframes_that_work(path, keep, start):
    assert subprocess.run([sys.executable, "-c", GAME, path, str(keep)]).returncode == 9
    with pytest.warns(replay.RecordingWarning, match="cut short"):
        facts = seek_to_each(path)
    assert {*facts.keyframes, 390} == {*range(start, 391, 30)}  # the last may not be packed yet
    assert facts.start_tick + facts.ticks >= 415 - 30


@pytest.mark.filterwarnings("ignore:.*cut short")
def test_a_file_that_ends_anywhere_has_the_keyframes_that_are_whole(path, blocks):
    whole, found = path.read_bytes(), set()
    for size in range(400, len(whole), len(whole) // 11):
        path.write_bytes(whole[:size])
        if replay.info(path).keyframes:
            found.add(seek_to_each(path).keyframes)
    assert found == {(0,), (0, 20), (0, 20, 40)}


def test_a_flipped_bit_in_a_keyframe_is_found_before_anything_plays(path, blocks):
    whole = bytearray(path.read_bytes())
    whole[len(whole) * 3 // 8] ^= 4
    path.write_bytes(whole)
    with pytest.raises(replay.RecordingError, match="a checksum is wrong"):
        seek_to_each(path)


@pytest.mark.parametrize("spoil", ["empty", "cut", "swapped"])
def test_a_keyframe_that_cannot_be_loaded_is_refused_and_the_replay_goes_on(path, blocks, spoil):
    *_, first, _, third, _ = keyframes(blocks)
    third[1] = {"empty": b"", "cut": third[1][:-9], "swapped": first[1]}[spoil]
    write(path, blocks)
    loop, world = new()
    with replay.play(loop, path, world=world, state=world.copy) as playback:
        run(loop, world, 5)
        with pytest.raises(
            replay.RecordingError, match="keyframe on tick 40 that cannot be loaded"
        ):
            playback.seek(45)
        assert (loop.tick_count, world, playback.skipping) == (5, {"sum": 15}, False)
        run(loop, world)
    assert world == {"sum": 1830}


def test_a_keyframe_of_another_kind_of_world_is_refused(path, blocks):
    refusal = pytest.raises(replay.RecordingError, match="its world is not a list")
    with replay.play(new()[0], path, world=[], check=False) as playback, refusal:
        playback.seek(45)


def spoil(blocks, chance):
    blocks = decode(encode(blocks))
    keyframe = chance.choice(keyframes(blocks))
    places = [at for at, block in enumerate(blocks) if at and block[0][0] in (MARK, KEYFRAME)]
    at = chance.choice(places)
    match chance.randrange(8):
        case 0:
            del blocks[at]
        case 1:
            blocks.insert(chance.randrange(1, len(blocks)), blocks[at])
        case 2:
            blocks.insert(chance.randrange(1, len(blocks) - 1), blocks.pop(at))
        case 3:
            blocks[at][0][-1] = not blocks[at][0][-1]
        case 4:
            blocks[0]["from_keyframe"] = True
            keyframes(blocks)[0][1] = keyframe[1]
        case _:  # with a checksum that is right, so that the damage reaches the reader
            body = bytearray(save_file.unpack(keyframe[1], save_file.LIMIT))
            body[chance.randrange(len(body) // chance.choice([1, 4]))] = chance.randrange(256)
            steps = save_file.packing(bytes(body))
            with pytest.raises(StopIteration) as end:
                while True:
                    next(steps)
            keyframe[1] = bytes(end.value.value)
    return blocks


@pytest.mark.filterwarnings("ignore::evenframe.replay.RecordingWarning")
@pytest.mark.slow
def test_a_spoilt_keyframe_plays_or_is_refused_or_differs(path, blocks):
    outcomes = set()
    for seed in range(100):
        write(path, spoil(blocks, random.Random(seed)))
        loop, world = new()
        try:
            with replay.play(loop, path, world=world, state=world.copy) as playback:
                for goal in reversed(playback.info.keyframes):
                    playback.seek(goal)
                    loop.run(lambda tick, w=world: w.update(sum=sum(range(tick.number + 1))))
            outcomes.add("played")
        except (replay.RecordingError, replay.Desync) as error:
            outcomes.add(type(error))
    assert outcomes >= {"played", replay.RecordingError}
