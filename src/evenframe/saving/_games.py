"""A world and its loop's simulation, taken together as one graph.

Keyframes and network sessions use these too. Unlike the public calls they do not ask whether the
moment is right: no tick may be open, and no task or job running.
"""

from collections.abc import Callable, Generator
from types import FunctionType, MethodType, ModuleType
from typing import Any

from evenframe import _checks as checks
from evenframe._loop.loop import Loop
from evenframe.saving import _begun_jobs
from evenframe.saving._assets import Names
from evenframe.saving._dropped import skip_clean_up_with
from evenframe.saving._errors import SaveError
from evenframe.saving._file import LIMIT
from evenframe.saving._globals import check_saved_code
from evenframe.saving.graph.batch import Context, Use, exhaust
from evenframe.saving.graph.whole import Graph, Stored, uncollected
from evenframe.saving.kinds import registry
from evenframe.saving.kinds.catalog import Catalog
from evenframe.saving.records import simulation

NEW: Any = object()
"""As `into=`: make a new world."""

_LOADING = "a game is being loaded, with its own tasks and jobs: add others after load() returns"
_NAMED = 5  # missing things in one error


def check_world(world: object) -> None:
    """Refuse a `world=` that a snapshot or a saved game could not be put back into."""
    is_code = isinstance(world, (type, ModuleType, FunctionType, MethodType))
    if is_code or isinstance(world, (Loop, int, float, str, bytes, tuple, frozenset)):
        wanted, hint = "an object, dict or list that holds the game's state", "such as World()"
        raise TypeError(checks.complaint("world", world, wanted, hint))


def _names(loop: Loop, assets: dict[str, Any]) -> Names:
    return Names(simulation.named_parts(loop), assets)


@uncollected()
def _take(
    loop: Loop, world: Any, context: Context, names: Names, *, finish_jobs: bool = False
) -> Graph:
    """With `finish_jobs`, those that a copy would start again are first run to their ends."""
    if world is loop:
        raise TypeError("the world cannot be the loop itself: keep the game's state in an object")
    sim = loop._sim
    context.hooks, memory = sim.hooks, context.memory
    state = simulation.held(sim) if context.world_alone else simulation.State(sim)
    roots = {"world": world, "loop": state, **registry.roots()}
    graph = Graph(roots, Catalog(context), names.objects, names.excuse)
    check_saved_code(graph.batches, context)
    if finish_jobs and "begun" in context.notes:
        _begun_jobs.finish(loop, context.notes["begun"])
        context.notes.clear()
        context.memory = memory
        return _take(loop, world, context, names)
    # A recording or a session chooses the ticks on which to settle, since others must do the same.
    if sim.hooks.journal is None and sim.hooks.decisions is None and not context.world_alone:
        graph.settle()
    return graph


class Capture:
    """A game as it was at one moment, ready to be packed while the game goes on.

    Raises `SaveError` if something in it cannot be saved.
    """

    def __init__(
        self,
        loop: Loop,
        world: Any,
        assets: dict[str, Any],
        *,
        limit: int = LIMIT,
        finish_jobs: bool = False,
    ) -> None:
        names, context = _names(loop, assets), Context(Use.FILE)
        context.memory = limit
        graph = _take(loop, world, context, names, finish_jobs=finish_jobs)
        begun = context.notes.get("begun", {})
        self.restarted = [f"job {job.name!r}: {reason}" for job, reason in begun.items()]
        """The jobs that will start again, so that a replay would differ, each with the reason."""
        self.is_exact = graph.is_exact
        """If not, the game goes on as this copy would only after `settle_world`."""
        self._steps = graph.saving(names.by_id, limit)
        self._bytes = b""
        # While it is packed, a graph keeps objects alive that the game has let go of.
        if any(batch.kind.weak for batch in graph.batches):
            self.to_bytes()

    def packing(self) -> Generator[None, None, bytes]:
        """Return the bytes of the file, in steps of about a millisecond."""
        try:
            self._bytes = self._bytes or (yield from self._steps)
        except SaveError as error:
            raise SaveError(f"the game cannot be saved: {error}") from None
        return self._bytes

    def to_bytes(self) -> bytes:
        """Return them at once."""
        exhaust(self.packing())
        return self._bytes


@uncollected()
def load_bytes(
    loop: Loop,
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
    if (into is not NEW or registry.roots()) and simulation.has_clean_up(loop._sim):
        # The `finally` of an old job may reach the world after it is refilled. So one load ends
        # the old work, and a second fills the world again.
        _load(loop, data, assets, into, limit, None if missing is None else [], tick)
    return _load(loop, data, assets, into, limit, missing, tick)


def _load(
    loop: Loop, data: bytes, assets: dict[str, Any], into: Any, limit: int,
    missing: list[str] | None, tick: int | None,
) -> Any:  # fmt: skip
    context = Context(Use.FILE, hooks=loop._sim.hooks)

    def check_missing() -> None:
        if context.missing and missing is None:
            lost = [what[:400] for what in context.missing]
            more = f" and {len(lost) - _NAMED} more" if len(lost) > _NAMED else ""
            raise SaveError(
                f"it does not fit the game's code: {'; '.join(lost[:_NAMED])}{more}. If that is "
                "only not loaded yet, import it first. If it has a new name, pass renamed=. To go "
                "on without it, pass on_missing="
            )

    def put_in(roots: dict[str, Any]) -> None:
        check_missing()
        if "world" not in roots:
            raise ValueError("it has no world")
        if tick is not None and roots["loop"].jobs.tick != tick:
            raise SaveError("it is of another tick")
        simulation.put_state(loop, roots["loop"], context)

    try:
        with loop._sim.hooks.refusing(_LOADING):
            stored = Stored(data, Catalog(context), _names(loop, assets).find, limit)
            check_missing()
            refilled = registry.roots() | ({} if into is NEW else {"world": into})
            world = stored.build(refilled, put_in)["world"]
    except SaveError:
        raise
    except Exception as error:
        check_missing()  # which may be why a __setstate__ has failed
        cause = f"{type(error).__name__}: {str(error)[:300]}"
        raise SaveError(f"it is damaged, or does not fit this game ({cause})") from error
    if missing is not None:
        missing += context.missing
    return world


def take_snapshot(loop: Loop, world: Any, assets: dict[str, Any]) -> Callable[[], None]:
    """Return a function that puts a world and its loop back as they are now."""
    graph = _take(loop, world, Context(Use.SNAPSHOT), _names(loop, assets), finish_jobs=True)

    def restore() -> None:
        with uncollected(), loop._sim.hooks.refusing(_LOADING):
            simulation.put_state(loop, graph.refill()["loop"], graph.context)

    return restore


def world_graph(loop: Loop, world: Any, assets: dict[str, Any]) -> Graph:
    """Take the game's own objects, to `refill` or to `settle`. The loop's stay as they are.

    It covers what only tasks, scripts and jobs refer to, such as the gun in `once(gun.reload)`.
    """
    context = Context(Use.SNAPSHOT)
    context.world_alone = True
    return _take(loop, world, context, _names(loop, assets))


def settle_world(loop: Loop, world: Any, assets: dict[str, Any]) -> bool:
    """Refill the game's `exact=False` objects, and say whether there were any."""
    return registry.has_inexact_types() and world_graph(loop, world, assets).settle()


@uncollected()
def copy_game(loop: Loop, world: Any, assets: dict[str, Any], other: Loop) -> Any:
    """Put a copy of a loop's simulation into another, and return a copy of the world."""
    for name, in_use in registry.roots().items():
        if in_use:
            raise SaveError(
                f"{name} keeps the game's state in its module, which a fork would share: to look "
                "ahead, take a snapshot, run on, and restore it"
            )
    parts, new_parts = simulation.named_parts(loop), simulation.named_parts(other)
    graph = _take(loop, world, Context(Use.FORK), Names(parts, assets), finish_jobs=True)
    skip_clean_up_with(other.schedule, other.jobs)
    with other._sim.hooks.refusing(_LOADING):
        roots = graph.copy({id(part): new_parts.get(name) for name, part in parts.items()})
        simulation.put_state(other, roots["loop"], graph.context)
    return roots["world"]
