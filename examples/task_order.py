"""The order of tasks in a tick: stages, dependencies and priorities. And waking a sleeper."""

from collections.abc import Callable

from evenframe import Loop

loop = Loop(mode="unpaced")
ran: list[str] = []


def system(name: str) -> Callable[[float], None]:
    return lambda dt: ran.append(name)


schedule = loop.schedule
schedule.every(system("camera"), stage="after")
schedule.every(system("aim"), ticks=2, after="look")  # also phased to share look's ticks
schedule.every(system("look"), ticks=2, name="look")
schedule.every(system("controls"), priority=10)
guard = schedule.every(system("GUARD"), seconds=60)

for frame in loop:
    for tick in frame.ticks():
        ran.append("(the game's own update)")
        if tick.number == 2:
            guard.wake()  # a noise: it thinks on the next tick, and not in a minute
        if tick.number == 4:
            loop.stop()
    print(f"tick {loop.tick_count}:", ", ".join(ran))
    ran.clear()
