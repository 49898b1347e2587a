"""Tools for testing a game without waiting for it."""

from evenframe.testing._determinism import check_determinism
from evenframe.testing._fake_clock import FakeClock

__all__ = ["FakeClock", "check_determinism"]
