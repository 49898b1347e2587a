"""A game loop and AI scheduler."""
