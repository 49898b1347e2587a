"""When frames end and ticks fall due. It knows the machine, and nothing of the game."""
