"""Play `evenframe run` recordings with spoilt notes: `python fuzz_notes.py FIRST_SEED COUNT`.

Each must end by itself, under caps on memory and time. An odd answer may well make the game raise.
"""

import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections import defaultdict
from pathlib import Path

import msgspec

from evenframe._codec.values import Decoder, encode
from evenframe.replay._blocks import Reader, Writer

PINNED = Path(__file__).parents[1] / "run"
MOST_MEMORY, MOST_SECONDS = 2**31, 60
ODD = [
    None, True, -1, 0, 2**31, 2**40 - 1, 10**30, float("nan"), "", "x", "game:a/b", "both:\0", b"",
    b"x", (), (None,), (-1, 2**40), [], {}, {"raises": ("OSError", ())},
    {"raises": ("UnicodeDecodeError", ())}, zlib.compress(bytes(40_000_000)),
]  # fmt: skip


def spoilt(value, chance):
    """Return a value with one part replaced, most often by another of its type."""
    if type(value) is tuple and value and chance.random() < 0.7:
        at = chance.randrange(len(value))
        return (*value[:at], spoilt(value[at], chance), *value[at + 1 :])
    if type(value) is dict and value and chance.random() < 0.7:
        return value | {chance.choice([*value]): chance.choice(ODD)}
    alike = [odd for odd in ODD if type(odd) is type(value)]
    return chance.choice(alike if alike and chance.random() < 0.6 else ODD)


def write(path, seed):
    """Spoil one note of a question, with each question as likely as any other. Return it."""
    chance, places = random.Random(seed), defaultdict(list)
    with open(PINNED / f"version_{1 + seed % 2}/pinned.replay", "rb") as file:
        header, *blocks = map(msgspec.msgpack.decode, Reader(file, ""))
    for event in (event for block in blocks for event in block if event[0] == 0 and event[1:]):
        for at, data in enumerate(event[1] or ()):
            places[Decoder().decode(data)[0]].append((event[1], at))
    inputs, at = chance.choice(places[sorted(places)[seed // 2 % len(places)]])
    note = list(Decoder().decode(inputs[at]))
    part = 1 if chance.random() < 0.15 else 2  # the count, or the answer
    note[part] = spoilt(note[part], chance)
    inputs[at] = encode(tuple(note))
    writer = Writer(str(path), msgspec.msgpack.encode(header), overwrite=True)
    for block in blocks:
        writer.write(msgspec.msgpack.encode(block))
    writer.close()
    return note[:3]


def play(folder):
    """Return what is wrong with how the replay ends, if anything."""
    quiet = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "OPENBLAS_NUM_THREADS": "1"}
    words = ["run", "--headless", "--play", "../spoilt.replay", "pinned_game.py"]
    try:
        ended = subprocess.run(
            [sys.executable, "-B", "-m", "evenframe", *words], cwd=folder / "game", text=True,
            env=os.environ | quiet | {"TMPDIR": str(folder), "HOME": str(folder / "home")},
            capture_output=True, timeout=MOST_SECONDS,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        return "it did not end"
    crashed = ended.returncode < 0 or "MemoryError" in ended.stderr
    return ended.stderr[-600:] or "it crashed" if crashed else None


def main(first, count):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    faults = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "game").mkdir()
        (folder / "home").mkdir()
        shutil.copy(PINNED / "version_1/pinned_game.py", folder / "game")
        for seed in range(first, first + count):
            note = write(folder / "spoilt.replay", seed)
            if fault := play(folder):
                faults += 1
                print(f"seed {seed}, {note!r:.100}: {fault}", flush=True)
    sys.exit(faults > 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
