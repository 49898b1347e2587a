"""The lowest layer: checks, exact numbers, the clock, and who is running."""
