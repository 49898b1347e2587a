"""One module for each way in which the outside reaches a game. Each has an `install`."""
