"""Tasks: short callbacks on chosen ticks.

From the bottom up: `records` is the state, `agenda` files it by when it is due, `links` orders it,
`dispatch` calls it, `table` makes every change, and `task`, `scope` and `schedule` are the API.
"""
