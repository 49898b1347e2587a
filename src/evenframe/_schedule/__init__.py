"""Tasks: short callbacks on chosen ticks."""
