"""What a session, a server and a client have in common: each gives one loop its ticks."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Self

from evenframe import _checks as checks
from evenframe._codec.values import Decoder
from evenframe._loop.loop import Loop, checked_loop
from evenframe._state.handles import Handle
from evenframe._state.hooks import Go, Hold, Rewind
from evenframe.net._link import LinkTable

_LONGEST_VERSION = 100


class Endpoint(Handle):
    """Checks the shared arguments, and holds a link for each of some numbered addresses."""

    __slots__ = ("__weakref__", "_decoder", "_links", "_loop", "_open", "_version")

    def __init__(self, loop: Loop, others: Iterable[int], version: object, timeout: float) -> None:
        self._loop, self._decoder, self._open = checked_loop(loop), Decoder(), True
        self._version = text = "" if version is None else checks.text("version", version)
        if len(text) > _LONGEST_VERSION or not text.isprintable():
            raise ValueError(checks.complaint("version", text, "up to 100 printable characters"))
        self._links = LinkTable(others, timeout, loop._runner.frame_time)
        what, hooks = f"a {type(self).__name__.lower()}", loop._sim.hooks
        if loop.mode == "variable":
            raise ValueError(f"{what} needs fixed ticks: choose another mode than 'variable'")
        if hooks.replaying:
            raise RuntimeError(f"this loop is playing a recording: end that before making {what}")
        if hooks.source is not None:
            raise RuntimeError(
                "this loop is in a session already, or has a server or client: close that one first"
            )

    def close(self) -> None:
        """Give the loop back, to run alone. The other side notices by its `timeout`."""
        if self._open:
            self._open = False
            self._loop._sim.set_source(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _ask(self, due: bool) -> Go | Hold | Rewind:
        """Answer for the next tick."""
        raise NotImplementedError

    def _pace(self) -> Fraction:
        return Fraction(1)

    def _stop_when_final(self) -> bool:
        return False


class EndpointTicks:
    """The loop's tick source, whose names are kept off the endpoint's public face."""

    def __init__(self, owner: Endpoint, unrecordable: str | None = None) -> None:
        self.owner = owner  # which a saved world may refer to
        self.unrecordable, self.stop_when_final = unrecordable, owner._stop_when_final

    @property
    def pace(self) -> Fraction:
        """The factor on the game's speed that keeps it in step."""
        return self.owner._pace()

    def ask(self, number: int, due: bool) -> Go | Hold | Rewind:
        """Answer for the next tick."""
        self.owner._links.pass_time()
        return self.owner._ask(due)
