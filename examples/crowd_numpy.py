"""200,000 animals in NumPy arrays: a twentieth think on each tick, and some die and are born."""

import numpy as np
from numpy.typing import NDArray

from evenframe import Schedule
from evenframe.crowd import Crowd

ANIMALS = 200_000

rng = np.random.default_rng(1)
age = np.zeros(ANIMALS)
lifespan = rng.uniform(2, 30, ANIMALS)
born_at = np.zeros(ANIMALS)
loads: list[int] = []
worst_error = 0.0


def live(indices: NDArray[np.intp], dt: NDArray[np.float64]) -> None:
    """Called once a tick, with the animals that are due and the seconds that each is owed."""
    global worst_error
    age[indices] += dt
    herd.remove(indices[age[indices] > lifespan[indices]])

    loads.append(len(indices))
    true_age = schedule.time - born_at[indices]
    worst_error = max(worst_error, np.abs(age[indices] - true_age).max())


def breed(dt: float) -> None:
    """Give the places of the dead to the newborn."""
    young = herd.vacancies((ANIMALS - len(herd)) // 2)
    age[young] = 0
    born_at[young] = schedule.time
    herd.add(young)


schedule = Schedule(tick_rate=60)  # in a game, this is loop.schedule
herd = Crowd(schedule, live, size=ANIMALS, ticks=20)
schedule.every(breed, seconds=0.5)

for _ in range(600):
    schedule.tick()

print(f"after {schedule.time:g} s, {len(herd):,} are alive")
print(f"{np.count_nonzero(born_at):,} places have been used again")
print(f"each tick updated {min(loads):,} to {max(loads):,} animals")
print(f"no age was ever off by more than {worst_error:.0e} s")
