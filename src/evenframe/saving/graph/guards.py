"""Checks on a stranger's graph, which may be made to take for ever or to crash Python."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from evenframe.saving._errors import SaveError
from evenframe.saving.graph.batch import ATOMS, GONE, RAGGED, Batch, exhaust
from evenframe.saving.kinds.records import RecordKind

DEEPEST = 200
"""How deep a key may nest, and a chain of the few objects that Python frees by recursion."""

_WORK = 2_000_000  # steps of hashing for any file
_WORK_A_VALUE = 50  # and for each value in it
_COPIES_A_VALUE = 4  # times that kinds may go through the items of a container, on average
_MOST_BITS = 512
_FEW = 32  # keys, whose hashes may all be equal
_HOLDERS, _COPIED = frozenset({tuple, list, dict}), (tuple, list, dict)


class Guard:
    """Raises `ValueError` for a graph that no game would have saved."""

    def __init__(self, batches: list[Batch]) -> None:
        values = sum(len(column) for batch in batches for column in batch.columns.values())
        self._work = _WORK + _WORK_A_VALUE * values
        self._copies = _WORK + _COPIES_A_VALUE * values
        exhaust(checking_chains(batches))

    def check(self, batch: Batch, names: Iterable[str]) -> None:
        """Look at the columns that a kind is about to be given."""
        kind = batch.kind
        for name in names:
            allowed = kind.fields.get(name)
            if allowed is not None:
                for cls in set(map(type, batch.columns[name])):
                    if not issubclass(cls, allowed) and not (cls is type(GONE) and kind.sees_gone):
                        raise ValueError(f"the {name} of a {kind.name} is a {cls.__name__}")
                if int in allowed and isinstance(kind, RecordKind):  # dividing long ones is slow
                    numbers = (one for one in batch.columns[name] if type(one) is int)
                    if max(map(int.bit_length, numbers), default=0) > _MOST_BITS:
                        raise ValueError(f"the {name} of a {kind.name} is too large")
            if name == kind.hashed:
                self._check_keys(batch, name)
            if name == "state" or not _HOLDERS.isdisjoint(allowed or ()):
                self._count_copies(batch.columns[name])

    def _count_copies(self, column: list[Any]) -> None:
        """Many rows can share one long tuple or dict, which a kind then copies for each."""
        pairs = [part for one in column if type(one) is tuple and len(one) == 2 for part in one]
        self._copies -= sum(len(one) for one in column + pairs if isinstance(one, _COPIED))
        if self._copies < 0:
            raise ValueError("too many of its objects are made from the same data")

    def _check_keys(self, batch: Batch, name: str) -> None:
        column = batch.columns[name]
        types = set(map(type, column))
        if types <= {str, bytes}:  # whose hashes nobody can foresee
            return
        if not types <= ATOMS:
            self._weigh(column)
        if name in RAGGED and max(batch.sizes or [0]) > _FEW:
            for row in batch.ragged(name):
                if len(keys := list(row)) > _FEW:
                    counts = Counter(map(hash, keys))
                    self._spend(sum(count * count for count in counts.values()) // 4)

    def _weigh(self, keys: list[Any]) -> None:
        """Count the parts that hashing and comparing will visit. Parts can be shared."""
        for _ in range(DEEPEST):
            parts: list[Any] = []
            for key in keys:
                held = _parts(key)
                self._spend(1 + len(held) + (key.bit_length() >> 8 if type(key) is int else 0))
                parts += held
            if not (keys := parts):
                return
        raise ValueError(f"a key nests over {DEEPEST} deep")

    def _spend(self, work: int) -> None:
        self._work -= work
        if self._work < 0:
            raise ValueError("the keys of its sets and dicts would take too long to hash")


def _parts(key: Any) -> Any:
    cls = type(key)
    if issubclass(cls, tuple | frozenset):
        return key
    # A dataclass's own __hash__ is made from text, and reads its fields.
    method = getattr(cls.__hash__, "__code__", None)
    if method is not None and method.co_filename == "<string>":
        return [getattr(key, name, None) for name in method.co_names if name != "hash"]
    return ()


def checking_chains(batches: list[Batch]) -> Iterator[None]:
    """Refuse a long chain of the objects that Python frees by recursion, in steps."""
    nesting = [batch for batch in batches if batch.kind.nests]
    ids: set[int] = set()
    for batch in nesting:
        ids.update(map(id, batch.objects))
        yield
    level: set[int] = set()
    inner = {}
    for batch in nesting:
        found = {}
        for name in batch.types:
            found[name] = ids.intersection(map(id, batch.columns[name]))
            yield
        level.update(*found.values())
        inner[batch] = [name for name in found if found[name]]
    holds: dict[int, set[int]] = {}
    for batch, names in inner.items():
        if names and not level.isdisjoint(map(id, batch.objects)):  # it is held, and holds
            starts = batch.starts()
            for row, thing in enumerate(batch.objects):
                holds[id(thing)] = ids.intersection(map(id, batch.row(row, starts, names)))
    for _ in range(DEEPEST):
        if not (level := {held for holder in level & holds.keys() for held in holds[holder]}):
            return
    raise SaveError(f"partials, iterators or the like hold each other over {DEEPEST} deep")
