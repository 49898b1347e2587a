"""Factions, characters and behaviours: each level divides its time by weight.

The empire gets three times the rebels' time, although the rebels have far more characters.
"""

from collections import Counter
from collections.abc import Iterator

from evenframe import Loop

steps: Counter[str] = Counter()


def behave(label: str) -> Iterator[None]:
    while True:
        sum(range(2000))  # stands for real thinking
        steps[label] += 1
        yield


loop = Loop(tick_rate=30)
empire = loop.jobs.group("empire", weight=3)
rebels = loop.jobs.group("rebels")

general = empire.group("general", weight=2)
general.spawn(behave, "empire: the general's strategy", weight=3)
general.spawn(behave, "empire: the general's tactics")
empire.group("guard").spawn(behave, "empire: the guard's patrol")
for number in range(20):
    rebels.group(f"rebel {number}").spawn(behave, "rebels: all twenty together")

loop.schedule.once(lambda dt: loop.stop(), seconds=1)
loop.run()

for label, count in sorted(steps.items()):
    print(f"{count / steps.total():4.0%}  {label}")
