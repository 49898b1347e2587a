"""The loop: the order of one frame."""
