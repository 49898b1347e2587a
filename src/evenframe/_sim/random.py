"""`loop.random`."""

from random import Random
from typing import Any

from evenframe._state.handles import Handle
from evenframe._state.hooks import Hooks
from evenframe._state.running import SIMULATION, preempted_job, refuse_preempted

_random, _getrandbits = Random.random, Random.getrandbits


class SimulationRandom(Random, Handle):
    """Checks each draw, since a game may keep `loop.random.choice` and call it while drawing.

    Every other method of `Random` draws through one of these.
    """

    hooks = Hooks()  # a copy belongs to no loop
    gauss_next: float | None = None  # which `Random` sets

    def __setattr__(self, name: str, value: object) -> None:
        if name not in ("hooks", "gauss_next"):  # `Random` has a `__dict__`, which takes any name
            raise AttributeError(f"cannot set {name!r}: to seed it, call loop.random.seed(...)")
        super().__setattr__(name, value)

    def random(self) -> float:
        if self.hooks.running is not SIMULATION or preempted_job():
            self._check()
        return _random(self)

    def getrandbits(self, k: int, /) -> int:
        if self.hooks.running is not SIMULATION or preempted_job():
            self._check()
        return _getrandbits(self, k)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        self._check()  # every second call uses up a number that the first has kept
        return super().gauss(mu, sigma)

    def seed(self, *args: Any, **kwargs: Any) -> None:
        self._check()
        super().seed(*args, **kwargs)

    def setstate(self, state: tuple[Any, ...]) -> None:
        self._check()
        super().setstate(state)

    def _check(self) -> None:
        refuse_preempted()
        if self.hooks.decisions is not None or self.hooks.journal is not None:
            self.hooks.check_change()
