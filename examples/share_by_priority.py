"""Sharing time by priority alone: no periods, no phases, and nobody starves.

Each system runs on every tick, and is granted time in proportion to its weight.
"""

from collections import Counter
from functools import partial

from evenframe import Budget, Grant

granted: Counter[str] = Counter()


def improve(name: str, grant: Grant) -> None:
    granted[name] += round(grant.seconds * 1e6)
    while not grant.expired():
        sum(range(100))  # refine a plan for as long as there is time


budget = Budget()
for name, priority in {"combat": 6, "economy": 3, "gossip": 1}.items():
    budget.share(partial(improve, name), weight=priority, name=name)

for _ in range(100):
    budget.spend(seconds=0.004)

for name, microseconds in granted.most_common():
    print(f"{name:8} {microseconds / 100_000:.1f} ms of each 4 ms")
