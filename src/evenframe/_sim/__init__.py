"""The simulation: all that a save holds and a replay repeats. It knows nothing of real time."""
