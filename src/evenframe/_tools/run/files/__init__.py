"""The game's files: noting them while recording, and keeping them from harm while playing.

`uses` reports each path that Python code is about to use. While recording, a `Keeper` gets the
reports. While playing, a `PrivateCopy` gets them, and `moving` has moved the game into that copy.
"""
