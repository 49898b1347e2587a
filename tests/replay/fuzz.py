"""Play spoilt recordings under caps on memory and time: `python fuzz.py FIRST_SEED COUNT`.

The checksums are made right again, so that the damage reaches the reader. Each recording must play,
or raise `RecordingError` or `Desync`.
"""

import copy
import faulthandler
import io
import random
import resource
import sys
import warnings
from collections import Counter
from contextlib import suppress

import msgspec

from evenframe import Loop, replay, saving
from evenframe.replay._blocks import Reader, Writer
from evenframe.testing import FakeClock

MOST_MEMORY, MOST_SECONDS = 2**31, 20
ODD = [
    None, True, False, -1, 0, 1, 2, 7, 2**31, 2**63 - 1, 2**64 - 1, -(2**63), 0.5, float("nan"), "",
    "0", "1", "-5", "1/3", "9" * 99, "world", b"", b"\xc0", b"\x91\x10", [],
    [[]], [0] * 5, {}, {"x": 1},
]  # fmt: skip
START = {"tick": 50, "time": "1" + "0" * 30, "skew": "0", "serial": 3, "empty": True}
EVENTS = [
    [0], [0, None, 1, 10**6, "30"], [1, [1, 2]], [2, [5]], [3, [1], ["loop.random"]], [4],
    [5, True, False], [5, False, True], [6, 9], [7, False], [8, b"x", False], [9, True],
    [10, 1], [11], [12, {}], [13], [14, 50, START], [14, 3, None], [15, 1, b"\xc0"],
]  # fmt: skip


class Game:
    def __init__(self):
        self.loop = Loop(clock=FakeClock(), seed=1, on_error=lambda error: None)
        self.seen, self.steps = [], 0

    def set_up(self):
        self.group = self.loop.schedule.group("level")
        self.group.every(self.ask, ticks=3)

    def ask(self, dt):
        self.loop.jobs.spawn(self.search, self.loop.random.randrange(9), owner=self.group)

    @saving.resumable
    def search(self, steps):
        for _ in range(steps):
            self.loop.clock.advance(seconds=0.004)
            self.steps += 1
            yield
        return 1 / steps

    def run(self, frames, each=lambda frame: None):
        """Play a menu with no tasks, and then a level."""
        for scene in range(2):
            if scene:
                self.set_up()
            for frame, _ in zip(self.loop, range(frames), strict=False):
                self.loop.inputs.push({"to": (frame.number, 1.5)})
                each(frame)
                self.seen += [len(tick.inputs) for tick in frame.ticks()]


def recorded(**options):
    game = Game()
    with replay.record(game.loop, None, world=game, keyframe_every=5, **options) as recording:
        game.run(12)
    return list(map(msgspec.msgpack.decode, Reader(io.BytesIO(recording.clip()), "")))


def lists_in(value):
    """Yield each list and dict inside a value."""
    for inner in value.values() if type(value) is dict else value:
        if type(inner) in (list, dict) and inner:
            yield inner
            yield from lists_in(inner)


def spoil(blocks, chance):
    """Add, drop, repeat or change one block, event or value. Most often the types stay right."""
    holder = chance.choice([blocks, *blocks[1:] * 9, *lists_in(blocks)])
    if not holder:
        return
    at = chance.choice([*holder] if type(holder) is dict else range(len(holder)))
    alike = [odd for odd in ODD if type(odd) is type(holder[at])]
    if type(holder) is dict and chance.random() < 0.2:
        holder |= {"start": dict(START), "from_keyframe": chance.random() < 0.5}
    elif type(holder) is list and any(holder is one for one in [blocks, *blocks[1:]]):
        new, other = chance.choice(EVENTS), chance.choice(holder)
        new = [new] if holder is blocks else new
        choices = [[], [new], [new, holder[at]], [new, holder[at]], [other, holder[at]]]
        holder[at : at + 1] = copy.deepcopy(chance.choice(choices))
    else:
        holder[at] = copy.deepcopy(chance.choice(alike if chance.random() < 0.8 and alike else ODD))


def play(blocks, chance):
    writer = Writer(None, msgspec.msgpack.encode(blocks[0]), overwrite=False)
    for block in blocks[1:]:
        writer.write(msgspec.msgpack.encode(block))
    game = Game()
    options = {"world": game} if chance.random() < 0.8 else {}

    def seek(frame):
        if options and playback.info.keyframes and chance.random() < 0.1:
            with suppress(ValueError):  # such as a tick of another scene
                playback.seek(playback.info.start_tick + chance.randrange(25))

    data = writer.reopen().read()
    with replay.play(game.loop, data, check=chance.random() < 0.5, **options) as playback:
        repr(playback.info.metadata)
        game.run(20, seek)


def main(first, count):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    warnings.simplefilter("ignore")
    samples, outcomes = [recorded(metadata=[1]), recorded(keep_seconds=0.1)], Counter()
    for seed in range(first, first + count):
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        chance = random.Random(seed)
        blocks = copy.deepcopy(chance.choice(samples))
        for _ in range(chance.choice([1, 1, 2, 4])):
            spoil(blocks, chance)
        try:
            play(blocks, chance)
            outcomes["played"] += 1
        except (replay.RecordingError, replay.Desync) as error:
            outcomes[type(error).__name__] += 1
        except Exception as error:
            error.add_note(f"with the seed {seed}")
            raise
    print(*sorted(outcomes.items()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
