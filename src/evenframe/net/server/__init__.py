"""One machine runs the game, and its clients show it."""
