"""The lowest layer: time, pacing and the seams. It knows nothing above it."""
