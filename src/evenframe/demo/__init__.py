"""The colony game that `evenframe demo` runs. It is written on the public API, and to be read.

`_game` is the main loop, `_colony` the simulation, and `_searches` its jobs. None of it is public.
"""

__all__: list[str] = []
