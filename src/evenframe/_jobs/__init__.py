"""Jobs and shares: long work that gets a fair part of a limited time.

From the bottom up: `fair` chooses whose turn it is, and `work` runs a job's function. `records`
holds the state, and `table` makes every change of it. `job`, `share` and `budget` are what a game
sees. A pass spends the time: `live` by choosing, and `replayed` by following a recording.
"""
