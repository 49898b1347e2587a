"""What the simulation must do as it once did, for the sake of old recordings."""

format_1_playbacks: set[object] = set()
"""The recordings of format 1 that are playing. It is one set for the process, since a recorded game
may also depend on a `Budget` or a `Schedule` that works alone, whose order no recording holds."""
