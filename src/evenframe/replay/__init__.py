"""Record a game, and play it again tick for tick, even if its AI ran on a real-time budget.

The game's code is the same in both. A recording holds the inputs, and whatever else the wall
clock decided, such as how many steps each job took.

>>> import os, tempfile
>>> from evenframe import Loop
>>> def game(loop):
...     for frame in loop:
...         for tick in frame.ticks():
...             print(tick.inputs)
...             loop.stop()
>>> with tempfile.TemporaryDirectory() as folder:
...     path = os.path.join(folder, "bug.replay")
...     live, again = Loop(mode="unpaced"), Loop(mode="unpaced")
...     with record(live, path, metadata={"level": 3}):
...         pushed = live.inputs.push("jump")
...         game(live)
...     with play(again, path):
...         game(again)
...     info(path).metadata
('jump',)
('jump',)
{'level': 3}
"""

from evenframe.replay._errors import Desync, RecordingError, RecordingWarning
from evenframe.replay._info import Info, info
from evenframe.replay._player import Playback, play
from evenframe.replay._recorder import Recording, record

__all__ = [
    "Desync",
    "Info",
    "Playback",
    "Recording",
    "RecordingError",
    "RecordingWarning",
    "info",
    "play",
    "record",
]
