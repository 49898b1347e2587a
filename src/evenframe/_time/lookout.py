"""Where a frame waits for the display, if it does: in `present`, or in the game's own code."""

from collections import deque

from evenframe._time.display import Display
from evenframe._time.vsync import CHEAP_NS, LONGEST_USUAL_REFRESH_NS, Detector, is_usual_refresh

_ALIKE_NS = 10_000  # costs of presenting that differ by less are taken to be the same


class Lookout:
    """Watches both stretches of each frame, until one of them is found to wait for a display."""

    def __init__(self, *, may_nudge_game: bool) -> None:
        self.in_present, self.in_game = Detector(), Detector()
        self.present_ns = 0
        """What `present` usually costs: the median of its last three calls."""
        self.game_nudge_ns = 0
        """How long to put off the game's next frame, as a test: see vsync.py."""
        self._may_nudge_game = may_nudge_game
        self._costs: deque[int] = deque(maxlen=3)

    def see_present(self, start_ns: int, end_ns: int) -> Display | None:
        """Take a call of `present`. Return the display, if it is now plain that there is one."""
        self._costs.append(cost_ns := end_ns - start_ns)
        as_before = -_ALIKE_NS < cost_ns - self.present_ns < _ALIKE_NS
        if as_before and cost_ns < CHEAP_NS and self.in_present.idle:
            return None
        self.present_ns = sorted(self._costs)[(len(self._costs) - 1) // 2]
        sighting = self.in_present.see(start_ns, end_ns, suspect=True)
        return None if sighting is None else Display(sighting, in_body=False)

    def see_game(self, start_ns: int, end_ns: int, busy_ns: int) -> Display | None:
        """The same for the game's code, which may flip by itself or block in a drawing call.

        `busy_ns` is the time since its end in the last frame, or 0 if that frame had slack.
        """
        self.game_nudge_ns = 0
        if self.present_ns >= CHEAP_NS:  # then it is `present` that waits, if anything does
            return None
        # Every game's own code takes time, so it is suspect only if it lasts just a refresh.
        suspect = is_usual_refresh(end_ns - start_ns) or is_usual_refresh(busy_ns)
        sighting = self.in_game.see(start_ns, end_ns, suspect=suspect)
        if sighting is not None and sighting.period_ns < LONGEST_USUAL_REFRESH_NS:
            return Display(sighting, in_body=True)
        if self._may_nudge_game:
            self.game_nudge_ns = self.in_game.nudge_ns
        return None
