"""The colony game that `evenframe demo` runs. It is written on the public API, and to be read.

`_game` is the main loop, `_colony` the simulation, and `_searches` its jobs. None of it is public.
"""

__all__: list[str] = []

# These are here, so that the command line reads them without importing NumPy.
MOST_AGENTS = 1_000_000
SAVE_FILE = "evenframe-demo.save"
