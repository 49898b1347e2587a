"""The one rule: `register`, what is refused, and classes that a patch has changed."""

import ctypes
import dataclasses
import enum
import gc
import queue
import sys
import threading
import weakref
from typing import NamedTuple

import pytest

from evenframe import Loop, saving, script
from evenframe.saving import SaveError


def loaded(world, path):
    saving.save(Loop(), world, path)
    return saving.load(Loop(), path)


class Thing:
    def __init__(self, **attributes):
        vars(self).update(attributes)


def new_type(**options):
    """Return a class written in C, with a number and an owner, which is registered."""

    class Cell(ctypes.c_int):
        def __init__(self, data):
            self.value, self.owner = data["value"], data["owner"]

    def get(cell):
        return {"value": cell.value, "owner": cell.owner}

    saving.register(Cell, get=get, make=Cell, **options)
    Cell.__qualname__ += str(id(Cell))
    return lambda value, owner=None: Cell({"value": value, "owner": owner})


def refill(cell, data):
    cell.__init__(data)


def test_a_registered_object_is_made_after_all_that_its_data_holds(path):
    cell = new_type(put=refill)
    world = Thing()
    world.outer = cell(1, [cell(2, world)])
    for new in (loaded(world, path), saving.fork(Loop(), world)[1]):
        [inner] = new.outer.owner
        assert (new.outer.value, inner.value, inner.owner) == (1, 2, new)
        assert new.outer is not world.outer


@pytest.mark.parametrize("put", [refill, None])
def test_restore_refills_it_or_else_replaces_it(put):
    cell = new_type(put=put)(1)
    world = Thing(pair=(cell, cell))
    snapshot = saving.snapshot(Loop(), world)
    for _ in range(2):
        world.pair[0].value = 5
        snapshot.restore()
        assert world.pair[0] is world.pair[1]
        assert (world.pair[0].value, world.pair[0] is cell) == (1, put is not None)


@pytest.mark.parametrize("exact", [True, False])
def test_only_an_inexact_object_is_refilled_when_it_is_taken(path, exact):
    puts = []
    cell = new_type(put=lambda cell, data: puts.append(cell), exact=exact)(1)
    saving.save(Loop(), cell, path)
    saving.snapshot(Loop(), cell)
    saving.fork(Loop(), cell)
    assert puts == [cell] * (0 if exact else 3)


def test_what_could_never_be_made_is_refused_when_it_is_saved(path):
    cell = new_type(put=refill)(1)
    cell.owner = [cell]
    with pytest.raises(SaveError, match=r"^world\.cell is among the data that it is made from"):
        saving.save(Loop(), Thing(cell=cell), path)


def test_a_class_that_no_file_could_find_is_refused_when_it_is_saved(path):
    older, newer = (type("Monster", (), {}) for _ in range(2))
    with pytest.raises(SaveError, match=r"^world\[0\] is a Monster, but a file could not find"):
        saving.save(Loop(), [older(), newer()], path)


def test_a_subclass_of_a_registered_class_is_refused():
    cls = type(new_type()(1))
    with pytest.raises(SaveError, match="is a Bigger: register it, as Cell is"):
        saving.snapshot(Loop(), type("Bigger", (cls,), {})({"value": 1, "owner": None}))


@pytest.mark.parametrize(
    ("cls", "options", "words"),
    [
        (Thing(), {}, "a class"),
        (list, {}, "saved as it is"),
        (Thing, {"exact": False}, "needs put="),
        (Thing, {"put": 3}, "put"),
    ],
)
def test_a_wrong_registration_is_refused(cls, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        saving.register(cls, get=vars, make=dict, **options)


def test_the_error_has_a_line_for_each_type_with_a_path_to_one(path):
    world = Thing(orders=[queue.SimpleQueue() for _ in range(3)], kit={"lock": threading.Lock()})
    with pytest.raises(SaveError) as caught:
        saving.save(Loop(), world, path)
    first, second = str(caught.value).splitlines()
    assert first.startswith("world.orders[0] is a _queue.SimpleQueue, which cannot be saved")
    assert first.endswith("(2 more like it)")
    assert second.startswith("world.kit['lock'] is a _thread.lock")


def test_an_autosave_does_not_keep_alive_what_the_game_lets_go_of(path):
    loop, units = Loop(mode="unpaced"), [Thing(), Thing()]
    seen = weakref.WeakSet(units)
    saving.autosave(loop, (units, seen), path)
    units.pop()
    assert len(seen) == 1
    assert list(map(len, saving.load(loop, path))) == [2, 2]


@saving.resumable
async def cutscene(music):
    try:
        await script.wait(seconds=1)
    finally:
        music.append("script")


@saving.resumable
def search(music):
    try:
        while True:
            yield
    finally:
        music.append("job")


def test_a_dropped_fork_runs_no_clean_up_and_the_live_game_still_does():
    loop, music = Loop(mode="unpaced"), []
    loop.jobs.steps_per_tick = 1
    scene, job = loop.schedule.start(cutscene, music), loop.jobs.spawn(search, music)
    loop.run(ticks=2)
    for ticks in (0, 2):
        ahead, _ = saving.fork(loop, {}, assets={"music": music})
        if ticks:
            ahead.run(ticks=ticks)
        del ahead
        gc.collect()
        assert music == []
    scene.cancel()
    job.cancel()
    assert music == ["script", "job"]


def test_the_live_game_cleans_up_after_a_collection_whose_end_was_not_told():
    loop, music = Loop(mode="unpaced"), []
    scene = loop.schedule.start(cutscene, music)
    loop.run(ticks=2)
    ahead = saving.fork(loop, {}, assets={"music": music})
    for callback in gc.callbacks:  # as when Ctrl-C strikes the callbacks of its end
        callback("start", {"generation": 0, "collected": 0, "uncollectable": 0})
    del ahead
    gc.collect()
    assert music == []
    scene.cancel()
    assert music == ["script"]


@pytest.fixture
def patched(path, monkeypatch):
    """Save an object, put another class in the place of its own, and load it."""

    def load(old, arguments, new, **options):
        for cls in (old, new):
            cls.__qualname__, cls.__module__ = "Patched", __name__
        monkeypatch.setattr(sys.modules[__name__], "Patched", old, raising=False)
        saving.save(Loop(), old(*arguments), path)
        monkeypatch.setattr(sys.modules[__name__], "Patched", new)
        return saving.load(Loop(), path, **options)

    return load


def test_flags_go_by_name(patched):
    new = enum.Flag("Status", "BURN STUN POISON")
    assert patched(enum.Flag("Status", "POISON STUN"), [3], new) == new.POISON | new.STUN
    with pytest.raises(SaveError, match=r"POISON\|STUN\|0 is gone"):
        patched(enum.Flag("Status", "POISON STUN"), [3], enum.Flag("Status", "STUN BURN"))


def test_a_named_tuples_fields_go_by_name(patched):
    class Old(NamedTuple):
        x: int
        y: int

    class New(NamedTuple):
        y: int
        z: int = 9
        x: int = 0

    assert patched(Old, [1, 2], New) == New(x=1, y=2, z=9)
    with pytest.raises(SaveError, match=r"Patched\.z is gone"):
        patched(New, [1], Old)


def with_dataclasses(fields, slots):
    made = [(name, int, *default) for name, *default in fields]
    return dataclasses.make_dataclass("Unit", made, slots=slots)


def with_attrs(fields, slots):
    attrs = pytest.importorskip("attrs")
    made = {name: attrs.field(default=(*rest, attrs.NOTHING)[0]) for name, *rest in fields}
    return attrs.make_class("Unit", made, slots=slots)


@pytest.mark.parametrize("slots", [False, True])
@pytest.mark.parametrize("make", [with_dataclasses, with_attrs])
def test_fields_go_by_name_and_a_value_with_no_place_is_refused(patched, make, slots):
    def after(*fields, **options):
        return patched(make([("gold",)], slots), [500], make(fields, slots), **options)

    unit = after(("hp", 3), ("gold", 0))
    assert (unit.hp, unit.gold) == (3, 500)
    with pytest.raises(SaveError, match=r"Patched\.gold is gone"):
        after(("coins", 0))
    with pytest.raises(SaveError, match=r"Patched\.hp is new, and has no default"):
        after(("gold",), ("hp",))
    lost = []
    assert after(("coins", 0), on_missing=lost.append).coins == 0
    assert [(one.kind, one.name) for one in lost] == [("attribute", f"{__name__}.Patched.gold")]


def test_a_new_attrs_field_may_work_its_default_out(patched):
    attrs = pytest.importorskip("attrs")
    double = attrs.Factory(lambda unit: 2 * unit.gold, takes_self=True)
    new = with_attrs([("gold",), ("worth", double)], slots=True)
    assert patched(with_attrs([("gold",)], slots=True), [4], new).worth == 8


def test_an_attribute_that_has_become_a_property_is_refused(patched):
    def unit(**members):
        return type("Unit", (), {"__init__": lambda self: vars(self).update(gold=5), **members})

    gold = property(lambda self: vars(self).get("gold"))
    with pytest.raises(SaveError, match="gold is gone, or has become a property"):
        patched(unit(), [], unit(gold=gold))
    assert patched(unit(gold=gold), [], unit(gold=gold)).gold == 5  # it was one before
