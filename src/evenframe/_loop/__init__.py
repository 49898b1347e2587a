"""The loop: all that depends on real time, and so is never saved or replayed.

Begin with `Runner.run_frame` in `runner.py`. It is one frame from top to bottom, and calls the
other files for its steps. `drivers.py` calls it over and over, and `loop.py` is the public face.
"""
