"""Totals by name over a whole run, in bounded memory."""

from dataclasses import dataclass

from evenframe._time.exact import NS
from evenframe.profiling._records import CALLS, OWN, TOTAL, WAITING, WORST, Part, Tally

MOST_NAMES = 4096
_OTHERS = "(others)"

KINDS = {
    "task": ("task", "script"),
    "job": ("job", "share", "delivery"),
    "span": ("span",),
}


@dataclass(frozen=True)
class Cost:
    """The time that all work of one name, kind and group has taken."""

    name: str
    """Of the task, job, span or group, or a part of the frame such as `"drawing"`."""
    kind: str
    """Such as `"task"`, `"script"`, `"job"`, `"delivery"`, `"span"`, `"state"` or `"drawing"`."""
    group: str
    """The path of its group, such as `"red/scouts"`, or `""`."""
    seconds: float
    """In all, with whatever ran inside it."""
    calls: int
    """Runs of a task, turns of a job, and so on."""
    worst: float
    """The seconds of its longest call."""


def _merge(tallies: dict[Part, Tally], part: Part, more: Tally) -> None:
    tally = tallies.get(part)
    if tally is None:
        tallies[part] = more.copy()
        return
    tally[OWN] += more[OWN]
    tally[TOTAL] += more[TOTAL]
    tally[CALLS] += more[CALLS]
    if more[WORST] > tally[WORST]:
        tally[WORST] = more[WORST]


class Totals:
    """Beyond `MOST_NAMES` names, the cheaper half are added up under one name."""

    def __init__(self) -> None:
        self.tallies: dict[Part, Tally] = {}

    def add(self, tallies: dict[Part, Tally]) -> None:
        """Count some more work."""
        totals = self.tallies
        for part, tally in tallies.items():
            _merge(totals, part, tally)
        if len(totals) > MOST_NAMES:
            for part in sorted(totals, key=lambda part: totals[part][TOTAL])[: -MOST_NAMES // 2]:
                _merge(totals, (part[0], _OTHERS, ""), totals.pop(part))

    def ranked(self, by: str | None) -> list[Cost]:
        """Return the costs of one view, the costliest first."""
        chosen: dict[Part, Tally] = {}
        for part, tally in self.tallies.items():
            kind, _, path = part
            if by == "group":
                while path:  # a group's cost holds that of the groups inside it
                    _merge(chosen, ("group", path, path), tally)
                    path = path.rpartition("/")[0]
            elif kind in KINDS[by] if by else (part != WAITING and kind not in ("tick", "tasks")):
                chosen[part] = tally
            elif by is None and kind == "tasks" and tally[OWN] == tally[TOTAL] > 0:
                chosen[part] = tally  # its tasks were not timed, so it stands for them
        costs = [
            Cost(name, kind, group, tally[TOTAL] / NS, tally[CALLS], tally[WORST] / NS)
            for (kind, name, group), tally in chosen.items()
        ]
        return sorted(costs, key=lambda cost: -cost.seconds)
