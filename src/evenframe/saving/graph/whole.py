"""The way in: `Graph` for what was taken from live objects, and `Stored` for what a file holds."""

import gc
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from evenframe.saving import _file as file
from evenframe.saving._errors import SaveError
from evenframe.saving._file import Name
from evenframe.saving.graph import build
from evenframe.saving.graph.batch import GONE, Batch, Context, Use
from evenframe.saving.graph.guards import checking_chains
from evenframe.saving.graph.paths import complaint
from evenframe.saving.graph.walk import walk
from evenframe.saving.kinds.catalog import Catalog
from evenframe.saving.kinds.instances import sharing_their_dicts

_SHARES_ITS_DICT = (
    "shares its __dict__ with something else: give it a copy, or hold the object and not its dict"
)


@contextmanager
def uncollected() -> Iterator[None]:
    """Hold the garbage collector back, which would go through a large heap again and again."""
    if not gc.isenabled():
        yield
        return
    try:
        gc.disable()
        yield
    finally:
        gc.enable()


class Graph:
    """Some objects and all that they hold, as they were at one moment."""

    def __init__(
        self,
        roots: Mapping[str, Any],
        catalog: Catalog,
        fixed: Iterable[Any] = (),
        excuse: Callable[[dict[int, str]], None] | None = None,
    ) -> None:
        """See `walk` for the arguments."""
        self.roots = roots
        self.context = catalog.context
        self.batches = walk(roots, catalog.kind_of, self.context, fixed, excuse)
        if self.context.use is not Use.SNAPSHOT and (sharing := sharing_their_dicts(self.batches)):
            refused = dict.fromkeys(map(id, sharing), _SHARES_ITS_DICT)
            raise SaveError(complaint(refused, roots, self.batches))

    @property
    def is_exact(self) -> bool:
        """Whether a copy goes on as the original does, with no need to `settle`."""
        return all(batch.kind.exact for batch in self.batches)

    def settle(self) -> bool:
        """Refill the `exact=False` objects, before the game goes on. Say whether there were any."""
        inexact = [batch for batch in reversed(self.batches) if not batch.kind.exact]
        inexact.sort(key=lambda batch: (batch.kind.turn(batch, makes=False), batch.kind.rank))
        for batch in inexact:
            batch.kind.fill(batch, Context(Use.SNAPSHOT))
        return bool(inexact)

    def refill(self) -> dict[str, Any]:
        """Put every object back as it was, and return the roots."""
        return _new_roots(self.roots, build.refill(self.batches, self.context))

    def copy(self, given: dict[int, Any]) -> dict[str, Any]:
        """Return copies of the roots. `given` replaces some fixed objects, by their ids."""
        return _new_roots(self.roots, build.copy(self.batches, self.context, given))

    def saving(self, names: Mapping[int, Name], limit: int) -> Generator[None, None, bytes]:
        """Return a whole file, in short steps. The game may go on between them."""
        yield from checking_chains(self.batches)
        body = yield from file.encoding(self.batches, self.roots, names, limit)
        return (yield from file.packing(body))


class Stored:
    """A file that anyone may have written. One that makes no sense raises any `Exception`."""

    def __init__(
        self, data: bytes, catalog: Catalog, find: Callable[[Name], Any], limit: int
    ) -> None:
        self._catalog, catalog.context.memory = catalog, limit
        self.batches, self._roots = file.decode(file.unpack(data, limit), catalog, find, limit)

    def build(self, into: Mapping[str, Any], check: Callable[[dict[str, Any]], None]) -> Any:
        """Make the objects and return the roots, of which those in `into` are refilled.

        If that fails, or `check(roots)` raises, they are left as they were.
        """
        into = {name: thing for name, thing in into.items() if name in self._roots}
        given = {id(self._roots[name]): thing for name, thing in into.items()}
        before = [self._as_it_is(self._roots[name], thing) for name, thing in into.items()]
        context = self._catalog.context
        context.refilling = set(map(id, into.values()))
        try:
            roots = _new_roots(self._roots, build.copy(self.batches, context, given))
            check(roots)
        except BaseException:
            for undo in context.undo:
                undo()
            for batch in before:
                batch.kind.fill(batch, Context(Use.SNAPSHOT))
            raise
        return roots

    def _as_it_is(self, stand_in: Any, thing: Any) -> Batch:
        kind = self._catalog.kind_of(type(thing))
        saved = next((b for b in self.batches if id(stand_in) in map(id, b.objects)), None)
        name = type(thing).__name__
        if kind is None or not kind.fills or kind.renewed:
            raise SaveError(f"a {name} cannot be refilled: make the world an object or a dict")
        if saved is None or saved.kind is not kind:
            raise SaveError(f"its world is not a {name}")
        [batch] = kind.read(type(thing), [thing], Context(Use.SNAPSHOT))
        return batch


def _new_roots(roots: Mapping[str, Any], made: dict[int, Any]) -> dict[str, Any]:
    new = {name: made.get(id(root), root) for name, root in roots.items()}
    return {name: None if root is GONE else root for name, root in new.items()}
