"""Several whole runs as one result: the median and range of each figure, with none left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks._harness import Result

_NUMBER = re.compile(r"([-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?)")


def _middle_and_range(texts: Sequence[str]) -> str:
    ordered = sorted(texts, key=lambda text: float(text.replace(",", "")))
    middle = ordered[len(ordered) // 2]
    return middle if ordered[0] == ordered[-1] else f"{middle} [{ordered[0]} to {ordered[-1]}]"


def across(texts: Sequence[str]) -> str:
    """Merge what an odd number of runs said: "2 times", "9 times", "3 times" is "3 [2 to 9] times".

    Runs that differ in more than their numbers are all given.
    """
    split = [_NUMBER.split(text) for text in texts]
    if any(parts[::2] != split[0][::2] for parts in split):
        return " / ".join(texts)
    columns = enumerate(zip(*split, strict=True))
    return "".join(_middle_and_range(each) if index % 2 else each[0] for index, each in columns)


def figure(value: float) -> str:
    """Write a number with the digits that mean something."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Row:
    """One result, as each of an odd number of runs gave it."""

    runs: Sequence[Result]

    @property
    def title(self) -> str:
        return across([f"{run.work} ({run.unit})" for run in self.runs])

    @property
    def values(self) -> dict[str, list[float]]:
        """Each contestant's figures, in rising order."""
        names = self.runs[0].figures
        return {name: sorted(run.figures[name] for run in self.runs) for name in names}

    @property
    def figures(self) -> list[str]:
        return [f"{name}: {across(list(map(figure, each)))}" for name, each in self.values.items()]

    @property
    def outcome(self) -> str:
        return across([run.outcome for run in self.runs])

    @property
    def method(self) -> str:
        return across([run.method for run in self.runs])

    @property
    def verdict(self) -> str:
        """The median is within a bound exactly when most runs are, so counting them decides."""
        target = across([run.target for run in self.runs])
        if all(run.met is None for run in self.runs):
            return target
        met, count = sum(bool(run.met) for run in self.runs), len(self.runs)
        word = "Met" if 2 * met > count else "**Missed**"
        return f"{word}: {target}" + (f" (met in {met} of {count} runs)" if 0 < met < count else "")


def rows(runs: Sequence[Sequence[Result]]) -> list[Row]:
    """Line up the results of a section's runs."""
    return [Row(same) for same in zip(*runs, strict=True)]
