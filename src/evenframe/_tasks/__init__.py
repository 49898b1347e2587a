"""The task scheduler: short callbacks and scripts, on chosen ticks.

What a game holds, each a class with its state and its methods:

    scope, schedule    a `Group` and a `Schedule`: a time of their own, and ways to add to it
    task               `Periodic`, `Timer` and `Repeat`, made by `every`, `once` and `repeat`
    script, waits      a `Script`, and what it can await

What runs them. Start with `table`, whose `begin`, `run` and `end` are one tick:

    table              `TaskTable`: the clock, and the one way in and out for a task
    agenda, bucket     where tasks wait until they are due
    dispatch, parallel calling those that are due, in order
    groups             what a group's pause, scale or end does to all that is in it
    script_table       the steps and the life of scripts, which sleep in `script_agenda`

What decides when a task runs:

    placing, rebalance which tick of its period a task gets: its phase
    links, order       `after=`: who follows whom, and the sort keys that come of it
    following          keeping a follower on the same ticks as its leader
"""
