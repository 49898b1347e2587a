"""A world and its loop's simulation, taken together as one graph.

Keyframes and network sessions use these too. Unlike the public calls they do not ask whether the
moment is right: no tick may be open, and no task or job running.
"""

from collections.abc import Callable, Generator
from typing import Any

from evenframe._loop.port import Port
from evenframe.saving._assets import Names
from evenframe.saving._errors import SaveError
from evenframe.saving._file import LIMIT
from evenframe.saving._game_modules import Game
from evenframe.saving.graph.batch import Context, Use
from evenframe.saving.graph.whole import Graph, Stored, uncollected
from evenframe.saving.kinds.catalog import Catalog

NEW: Any = object()
"""As `into=`: make a new world."""

_LOADING = "a game is being loaded, with its own tasks and jobs: add others after load() returns"
_NAMED = 5  # missing things in one error


@uncollected()
def _take(port: Port, world: Any, context: Context, names: Names) -> Graph:
    if world is port.loop:
        raise TypeError("the world cannot be the loop itself: keep the game's state in an object")
    roots = {"world": world, "loop": port.saved_state()}
    return Graph(roots, Catalog(context), names.objects, names.excuse)


class Capture:
    """A game as it was at one moment, ready to be packed while the game goes on.

    Raises `SaveError` if something in it cannot be saved.
    """

    def __init__(
        self, port: Port, world: Any, assets: dict[str, Any], *, limit: int = LIMIT
    ) -> None:
        self._names, self._limit = Names(port.named_parts(), assets), limit
        context = Context(Use.FILE, Game(), hooks=port.identity)
        self._graph = _take(port, world, context, self._names)
        self.restarted: list[str] = context.notes.get("restarted", [])
        """The jobs that will start again, so that a replay would differ, each with the reason."""

    def packing(self) -> Generator[None, None, bytes]:
        """Return the bytes of the file, in steps of about a millisecond."""
        try:
            return (yield from self._graph.saving(self._names.by_id, self._limit))
        except SaveError as error:
            raise SaveError(f"the game cannot be saved: {error}") from None

    def to_bytes(self) -> bytes:
        """Return them at once."""
        steps = self.packing()
        while True:
            try:
                next(steps)
            except StopIteration as end:
                return bytes(end.value)


@uncollected()
def load_bytes(
    port: Port,
    data: bytes,
    assets: dict[str, Any],
    *,
    into: Any = NEW,
    limit: int = LIMIT,
    missing: list[str] | None = None,
    tick: int | None = None,
) -> Any:
    """Put a stranger's file into a loop and return its world, which `into` becomes if given.

    A `SaveError` leaves both as they were. Its text goes on from "the file cannot be loaded: ".
    With a `missing` list, code that the game has lost is named there, and is no error. With a
    `tick`, a file that was saved on another is refused.
    """
    if into is not NEW and port.has_clean_up():
        # The `finally` of an old job may reach the world after it is refilled. So one load ends
        # the old work, and a second fills the world again.
        _load(port, data, assets, into, limit, None if missing is None else [], tick)
    return _load(port, data, assets, into, limit, missing, tick)


def _load(
    port: Port, data: bytes, assets: dict[str, Any], into: Any, limit: int,
    missing: list[str] | None, tick: int | None,
) -> Any:  # fmt: skip
    port.know_records()
    context = Context(Use.FILE, Game(), hooks=port.identity)

    def check_missing() -> None:
        if context.missing and missing is None:
            lost = [what[:400] for what in context.missing]
            more = f" and {len(lost) - _NAMED} more" if len(lost) > _NAMED else ""
            raise SaveError(
                f"it does not fit the game's code: {'; '.join(lost[:_NAMED])}{more}. If that is "
                "only not loaded yet, import it first. To go on without it, pass on_missing="
            )

    def put_in(roots: dict[str, Any]) -> None:
        check_missing()
        if "world" not in roots:
            raise ValueError("it has no world")
        if tick is not None and roots["loop"].jobs.tick != tick:
            raise SaveError("it is of another tick")
        port.put_state(roots["loop"], loaded=True)

    try:
        with port.refusing(_LOADING):
            stored = Stored(data, Catalog(context), Names(port.named_parts(), assets).find, limit)
            check_missing()
            world = stored.build({} if into is NEW else {"world": into}, put_in)["world"]
    except SaveError:
        raise
    except Exception as error:
        check_missing()  # which may be why a __setstate__ has failed
        cause = f"{type(error).__name__}: {str(error)[:300]}"
        raise SaveError(f"it is damaged, or does not fit this game ({cause})") from error
    if missing is not None:
        missing += context.missing
    return world


def take_snapshot(port: Port, world: Any, assets: dict[str, Any]) -> Callable[[], None]:
    """Return a function that puts a world and its loop back as they are now."""
    graph = _take(
        port, world, Context(Use.SNAPSHOT, hooks=port.identity), Names(port.named_parts(), assets)
    )

    def restore() -> None:
        with uncollected(), port.refusing(_LOADING):
            port.put_state(graph.refill()["loop"])

    return restore


@uncollected()
def snapshot_world(port: Port, world: Any, assets: dict[str, Any]) -> Callable[[], object]:
    """Return a function that puts the game's own objects back, and leaves the loop's as they are.

    It covers what only tasks, scripts and jobs refer to, such as the gun in `once(gun.reload)`.
    """
    context = Context(Use.SNAPSHOT, hooks=port.identity)
    context.world_alone = True
    roots, names = {"world": world, "loop": port.held()}, Names(port.named_parts(), assets)
    return Graph(roots, Catalog(context), names.objects, names.excuse).refill


@uncollected()
def copy_game(port: Port, world: Any, assets: dict[str, Any], other: Port) -> Any:
    """Put a copy of a loop's simulation into another, and return a copy of the world."""
    parts, new_parts = port.named_parts(), other.named_parts()
    graph = _take(port, world, Context(Use.FORK, hooks=port.identity), Names(parts, assets))
    with other.refusing(_LOADING):
        roots = graph.copy({id(part): new_parts.get(name) for name, part in parts.items()})
        other.put_state(roots["loop"])
    return roots["world"]
