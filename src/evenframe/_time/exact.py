"""Exact numbers: the integer units that time is counted in, and arithmetic on them."""

from fractions import Fraction

NS = 10**9
"""Nanoseconds in a second. Clocks count these."""

GRAINS = 10**30
"""Grains in a second. Game time counts these, since few ticks are a whole number of nanoseconds.

Time that has passed is rounded up and time to wait for is rounded down. An exact tie is then
always met, and the error stays far below anything that a float can show.
"""

GRAINS_PER_NS = GRAINS // NS


def times_up(count: int, factor: Fraction | int) -> int:
    """Return `count * factor`, rounded up."""
    return -(-count * factor.numerator // factor.denominator)


def times_down(count: int, factor: Fraction | int) -> int:
    """Return `count * factor`, rounded down."""
    return count * factor.numerator // factor.denominator


def plain(value: Fraction | int) -> float:
    """Return an exact number as users see it: an `int` if it is whole, else a `float`."""
    return value.numerator if value.denominator == 1 else float(value)


class Carry:
    """Turns durations into whole nanoseconds that add up: 144 times 1/144 s is one second."""

    def __init__(self) -> None:
        self._grains = 0

    def to_ns(self, seconds: Fraction) -> int:
        """Return the next duration. The running total is the exact one, rounded up."""
        self._grains += times_down(GRAINS, seconds)
        whole_ns = -(-self._grains // GRAINS_PER_NS)
        self._grains -= whole_ns * GRAINS_PER_NS
        return whole_ns
