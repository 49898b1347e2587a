"""The game's files: noting them while recording, and keeping them from harm while playing.

`calls` replaces the functions that touch files, and asks a `Files` where each path leads. While
recording that is a `Keeper`, and while playing a `Shadow`.
"""
