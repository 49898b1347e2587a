"""Putting batches together again: as new objects, or into the objects that they were taken from.

A row's object is made, and then filled. A step waits only for the objects in its columns to be
made, so cycles need no care, and most batches take each step whole.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import repeat
from types import FunctionType
from typing import Any

from evenframe.saving.graph.batch import GONE, Batch, Context, Turn, Use, rows_by_id
from evenframe.saving.graph.guards import Guard


class _Step:
    """Making or filling the objects of one batch."""

    __slots__ = ("batch", "makes", "names", "starts", "turn", "waits")

    def __init__(self, batch: Batch, *, makes: bool) -> None:
        kind = batch.kind
        self.batch, self.makes = batch, makes
        self.turn = kind.turn(batch, makes=makes)
        self.names = [name for name in batch.types if not makes or name in kind.made_from]
        self.starts: list[int] = []
        self.waits: dict[int, int] = {}  # by row, how many objects it still waits for

    def rows(self, rows: list[int]) -> Batch:
        if len(rows) == len(self.batch.objects):
            return self.batch
        return self.batch.select(rows, self.row_starts())

    def row_starts(self) -> list[int]:
        if not self.starts:
            self.starts = self.batch.starts()
        return self.starts


def copy(batches: list[Batch], context: Context, given: dict[int, Any]) -> dict[int, Any]:
    """Make a new object for each row. Return them by the ids of the objects that they replace.

    `given` has some of those already. One that has a row is filled.
    """
    makes = []
    for batch in batches:
        if not given.keys().isdisjoint(map(id, batch.objects)):
            rows = [row for row, old in enumerate(batch.objects) if id(old) not in given]
            batch = batch.select(rows, batch.starts())
        if batch.objects:
            makes.append(batch)
    builder = _Builder(batches, makes, context, dict(given))
    builder.run()
    return builder.made


def refill(batches: list[Batch], context: Context) -> dict[int, Any]:
    """Give the objects what they held. Return, as `copy` does, those that had to be replaced."""
    for batch in batches:
        batch.kind.clear(batch, context)
    builder = _Builder(batches, _renewed(batches), context, {})
    builder.run()
    return builder.made


def _renewed(batches: list[Batch]) -> list[Batch]:
    """Return the rows that cannot be refilled, and those that are made from such rows."""
    found = [batch for batch in batches if batch.kind.renewed]
    others = [batch for batch in batches if batch.kind.made_from and not batch.kind.renewed]
    ids: set[int] = set()
    done = 0
    while others and done < len(found):
        latest, done = found[done:], len(found)
        types = {type(batch.objects[0]) for batch in latest}
        for batch in latest:
            ids.update(map(id, batch.objects))
        for batch in others:
            names = [name for name in batch.kind.made_from if types & batch.types.get(name, set())]
            if names:
                starts = batch.starts()
                rows = [
                    row
                    for row, old in enumerate(batch.objects)
                    if id(old) not in ids
                    and not ids.isdisjoint(map(id, batch.row(row, starts, names)))
                ]
                if rows:
                    found.append(batch.select(rows, starts))
    return found


class _Builder:
    def __init__(
        self, batches: list[Batch], makes: list[Batch], context: Context, made: dict[int, Any]
    ) -> None:
        self.made = made
        self._batches = batches
        self._context = context
        self._guard = Guard(batches) if context.use is Use.FILE else None
        self._unmade: set[int] = set()
        for batch in makes:
            self._unmade.update(map(id, batch.objects))
        # In place, most columns hold nothing that is replaced, and their types tell.
        self._replaced = {type(batch.objects[0]) for batch in makes}
        self._all_new = context.use is not Use.SNAPSHOT
        self._waiting: dict[int, list[tuple[_Step, int]]] = {}
        self._ready: dict[_Step, list[int]] = {}
        self._ranks: dict[tuple[int, bool], int] = {}
        self._ranked: list[tuple[int, int, _Step]] = []
        # What was found last is held by the rest, so this order spares most of the waiting.
        self._steps = [_Step(batch, makes=True) for batch in reversed(makes)]
        self._steps.sort(key=lambda step: bool(step.names))
        filled = sorted(filter(_is_filled, batches), key=lambda batch: batch.kind.rank)
        self._steps += [_Step(batch, makes=False) for batch in filled]
        self._one_by_one = self._first_careful_turn()

    def _first_careful_turn(self) -> Turn:
        """Return the turn from which the order among single objects may matter."""
        calls = any(step.turn is Turn.CALL for step in self._steps)
        freezes = any(step.turn is Turn.HASH and step.makes and step.names for step in self._steps)
        if (calls or freezes) and any(map(_has_own_hash, self._batches)):
            return Turn.HASH
        return Turn.READ if calls else Turn.CALL

    def run(self) -> None:
        careful = [step for step in self._steps if step.turn >= self._one_by_one]
        for turn in sorted({step.turn for step in self._steps if step.turn < self._one_by_one}):
            for makes in (True, False):
                for step in self._steps:
                    if step.turn is turn and step.makes is makes:
                        self._begin(step)
                self._go_on()
        if careful:
            self._run_in_order(careful)
        if self._unmade:
            raise ValueError("some objects are each made from the other")
        context = self._context
        last = context.last + context.schedules + context.budgets
        context.last, context.schedules, context.budgets = [], [], []
        for finish in last:
            finish()
        context.thawed.clear()  # which would keep the game's generators alive

    def _run_in_order(self, steps: list[_Step]) -> None:
        """Take each object's step after those of all that it holds, as far as cycles allow."""
        self._ranks = {key: rank for rank, key in enumerate(_innermost_first(self._batches))}
        for step in steps:
            self._begin(step)
        early = []
        while self._ranked:
            _, row, step = heappop(self._ranked)
            try:
                self._take(step, step.rows([row]))
            except AttributeError:
                if step.turn is not Turn.HASH or step.makes:
                    raise
                early.append((step, row))  # a key in a cycle, whose __setstate__ is still to come
            self._go_on()
        for step, row in early:
            self._take(step, step.rows([row]))

    def _changing(self, step: _Step) -> list[str]:
        if self._all_new:
            return step.names
        types = step.batch.types
        return [name for name in step.names if not self._replaced.isdisjoint(types[name])]

    def _begin(self, step: _Step) -> None:
        """Take a step for the rows that are ready, and let the others wait."""
        batch, unmade = step.batch, self._unmade
        rows = range(len(batch.objects))
        if unmade:
            columns = batch.columns
            names = [n for n in self._changing(step) if not unmade.isdisjoint(map(id, columns[n]))]
            empty = not step.makes and not unmade.isdisjoint(map(id, batch.objects))
            starts = step.row_starts() if names else []
            for row in rows if names or empty else ():
                wanted = unmade.intersection(map(id, batch.row(row, starts, names)))
                if empty and id(batch.objects[row]) in unmade:
                    wanted.add(id(batch.objects[row]))
                if wanted:
                    step.waits[row] = len(wanted)
                    for old in wanted:
                        self._waiting.setdefault(old, []).append((step, row))
            if step.waits and not empty and self._may_be_needed(step):
                self._take(step, step.rows(list(step.waits)))
        if step.turn >= self._one_by_one:
            for row in rows:
                if row not in step.waits:
                    self._release(step, row)
        elif not step.waits:
            self._take(step, batch)
        elif len(step.waits) < len(rows):
            self._take(step, step.rows([row for row in rows if row not in step.waits]))

    @staticmethod
    def _may_be_needed(step: _Step) -> bool:
        """Whether objects should get what is ready now, and the rest later.

        Something that they wait for may be made by hashing them, or by counting their items.
        """
        batch = step.batch
        if step.turn is not Turn.PLAIN or step.makes:
            return False
        return batch.kind.name == "list" or (batch.kind.name == "object" and _has_own_hash(batch))

    def _release(self, step: _Step, row: int) -> None:
        if step.turn < self._one_by_one:
            self._ready.setdefault(step, []).append(row)
        else:
            rank = self._ranks[id(step.batch.objects[row]), step.makes]
            heappush(self._ranked, (rank, row, step))

    def _go_on(self) -> None:
        while self._ready:
            step = min(self._ready, key=lambda step: (step.turn, step.batch.kind.rank))
            self._take(step, step.rows(self._ready.pop(step)))

    def _take(self, step: _Step, old: Batch) -> None:
        kind, made, context = old.kind, self.made, self._context
        columns = dict(old.columns)
        for name in self._changing(step):
            columns[name] = list(map(made.get, map(id, columns[name]), columns[name]))
        batch = Batch(kind, old.cls, old.objects, columns, old.sizes, old.note)
        if step.makes:
            self._keep(old.objects, self._make(step, batch))
            return
        if self._all_new or type(old.objects[0]) in self._replaced:
            batch.objects = list(map(made.get, map(id, old.objects), old.objects))
        if context.missing:
            rows = [row for row, new in enumerate(batch.objects) if new is not GONE]
            batch = batch.select(rows, batch.starts())
            if not rows:
                return
            if not kind.sees_gone:
                _blank_gone(batch)
        if self._guard is not None:
            self._guard.check(batch, batch.columns)
        kind.fill(batch, context)

    def _make(self, step: _Step, batch: Batch) -> list[Any]:
        kind, context, count = batch.kind, self._context, len(batch.objects)
        if batch.cls is GONE:
            return [GONE] * count
        rows = None
        if context.missing and kind.needs_code:
            starts = batch.starts()
            rows = [
                row
                for row in range(count)
                if all(held is not GONE for held in batch.row(row, starts, step.names))
            ]
            batch = batch.select(rows, starts)
        elif context.missing and not kind.sees_gone:
            _blank_gone(batch)
        if self._guard is not None:
            self._guard.check(batch, kind.made_from)
        new = kind.make(batch, context)
        if rows is None:
            return new
        return list(map(dict(zip(rows, new, strict=True)).get, range(count), repeat(GONE)))

    def _keep(self, olds: list[Any], news: list[Any]) -> None:
        ids = list(map(id, olds))
        self.made.update(zip(ids, news, strict=True))
        self._unmade.difference_update(ids)
        if self._waiting:
            for old in ids:
                for step, row in self._waiting.pop(old, ()):
                    step.waits[row] -= 1
                    if not step.waits[row]:
                        self._release(step, row)


def _has_own_hash(batch: Batch) -> bool:
    games = batch.kind.has_class and batch.kind.fills
    return games and type(getattr(batch.cls, "__hash__", None)) is FunctionType


def _is_filled(batch: Batch) -> bool:
    return batch.kind.fills and batch.cls is not GONE


def _blank_gone(batch: Batch) -> None:
    for name, column in batch.columns.items():
        batch.columns[name] = [None if held is GONE else held for held in column]


def _innermost_first(batches: list[Batch]) -> Iterator[tuple[int, bool]]:
    """Yield each object's id twice: with `True` when it can be made, and when it can be filled."""
    unvisited = rows_by_id(batches)
    stack: list[int | tuple[int, bool]] = list(reversed(unvisited))
    while stack:
        top = stack.pop()
        if isinstance(top, tuple):
            yield top
        elif top in unvisited:
            batch, row, starts = unvisited.pop(top)
            for makes in (False, True):
                stack.append((top, makes))
                names = [name for name in batch.types if (name in batch.kind.made_from) is makes]
                stack += reversed(list(map(id, batch.row(row, starts, names))))
