"""The colony game that `evenframe demo` runs. It is written on the public API, and to be read.

`_game` is the main loop, `_colony` the simulation, and `_searches` its jobs. None of it is public.
"""

__all__: list[str] = []

MOST_AGENTS = 1_000_000  # here, so that the command line reads it without importing NumPy
