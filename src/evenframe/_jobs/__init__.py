"""Jobs and shares: long work that gets a fair part of a limited time.

A game sees `budget`, `job` and `share`, which declare their state. The `table` makes every change
of it. A *pass* spends one frame's slack in *time slices*. For "which job is next?", read `live`
for the order within a pass, and `queue` for the order among jobs. `work` runs a job's function.
"""
