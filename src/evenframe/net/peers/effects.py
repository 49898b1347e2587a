"""Things that cannot be rolled back, such as sounds, done exactly once."""

from collections import deque
from collections.abc import Callable, Hashable

from evenframe._state.failures import Failures


class Effects:
    """Holds what the unconfirmed ticks have asked for, in the order of their numbers."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._held: deque[tuple[int, Callable[[], object]]] = deque()
        self._shown: deque[tuple[int, Hashable]] = deque()
        self._undone: dict[Hashable, list[int]] = {}  # shown by ticks that were then rolled back

    def hold(self, tick: int, effect: Callable[[], object]) -> None:
        """Keep a call until its tick is confirmed."""
        self._held.append((tick, effect))

    def first_time(self, tick: int, key: Hashable) -> bool:
        """Whether no undone tick near this one has shown the same thing already."""
        near = [then for then in self._undone.get(key, ()) if abs(then - tick) <= self._window]
        if near:
            self._undone[key].remove(min(near, key=lambda then: abs(then - tick)))
        self._shown.append((tick, key))
        return not near

    def rewind(self, to: int) -> None:
        """The ticks after `to` did not happen."""
        while self._held and self._held[-1][0] > to:
            self._held.pop()
        while self._shown and self._shown[-1][0] > to:
            tick, key = self._shown.pop()
            self._undone.setdefault(key, []).append(tick)

    def confirm(self, through: int, failures: Failures) -> None:
        """Make the calls of the ticks that are final. One that raises does not stop the rest."""
        while self._shown and self._shown[0][0] <= through:
            self._shown.popleft()
        if self._undone:
            self._undone = {
                key: recent
                for key, ticks in self._undone.items()
                if (recent := [tick for tick in ticks if tick + self._window > through])
            }
        while self._held and self._held[0][0] <= through:
            tick, effect = self._held.popleft()
            try:
                effect()
            except Exception as error:
                failures.add(error, f"an on_confirm of tick {tick}")
        failures.raise_first()
