"""Planning the phases again from measured costs, as a job, so that it causes no hitch itself."""

from collections import Counter
from functools import partial

from evenframe import Loop

loop = Loop(mode="unpaced")
load: Counter[int] = Counter()


def think(effort: int, dt: float) -> None:
    sum(range(effort * 2000))
    load[loop.tick_count] += effort


# Every sixth agent is ten times as costly, and nobody has told the schedule.
for number in range(60):
    loop.schedule.every(partial(think, 1 if number % 6 else 10), ticks=6)


def report(label: str, dt: float) -> None:
    print(f"{label:7}", [load[loop.tick_count - back] for back in range(1, 7)])


def rebalance(dt: float) -> None:
    loop.jobs.spawn(loop.schedule.rebalance_job, True, on_done=lambda moved: print(moved, "moved"))


loop.schedule.measuring = True
loop.schedule.once(partial(report, "before:"), ticks=60)
loop.schedule.once(rebalance, ticks=60)
loop.schedule.once(partial(report, "after:"), ticks=120)
loop.schedule.once(lambda dt: loop.stop(), ticks=120)
loop.run()
