"""What can go wrong with a saved game."""


class SaveError(ValueError):
    """Something cannot be saved, or a file is damaged, foreign, too large or too new to load.

    The loop and the file are as they were before the call.
    """
