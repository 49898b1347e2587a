"""Whoever adds a field to a table or a record must say whether a saved game holds it."""

import re
from pathlib import Path

import pytest

from evenframe import Loop, Needs, Tick, saving
from evenframe.saving.graph.batch import Context, Use
from evenframe.saving.kinds.catalog import Catalog
from evenframe.saving.kinds.records import OWN, RecordKind

FORMAT = Path(__file__).parents[2] / "docs" / "internals/save-format.md"

# Each attribute is either saved, through a `Contents` or a `State`, or is not. One that is not is
# worked out again on loading, is empty between ticks, or belongs to the machine.
TABLES = {
    "_sim": (
        "tasks jobs schedule budget inputs rate rate_for_jobs seed random tick",
        "hooks failures stage newest _now_ns on_jump",
    ),
    "_sim.hooks": ("pressure", "in_loop observers decisions source journal running _rules"),
    "_sim.inputs": ("_values", "_copy _encode _lock _refused"),
    "_sim.tasks": (
        "number time serial rate skew",
        "unit hooks is_paused blocked_grains ticking periodic paused pending pending_groups agenda "
        "loads links order following watcher dispatch scripts lined_up _stages _labels ratio step",
    ),
    "_sim.tasks.links": ("", "named followers _counts"),
    "_sim.tasks.order": ("stale", "_links _last"),
    "_sim.tasks.following": ("astray", "_table _links _order lags _checked _unsure"),
    "_sim.tasks.scripts": (
        "live",
        "_table _hooks agenda alert _listening _woken _rolled_back _due _cursor",
    ),
    "_sim.jobs": (
        "number next_serial live deal periods finished errors queue",
        "hooks failures now_ns unit is_paused empty fitting held woken driving_task threads "
        "worker_timeout deadlines floors spending _queue_type _worker_queues",
    ),
    "_sim.jobs.fitting": (
        "max_wait passes",
        "queue overdue _calm_until _first_steps _stalls _parked _by_need",
    ),
}


def attributes_of(thing):
    slots = {name for cls in type(thing).__mro__ for name in vars(cls).get("__slots__", ())}
    return (slots | set(getattr(thing, "__dict__", ()))) - {"__weakref__", "__orig_class__"}


def reach(thing, path):
    for name in path.split("."):
        thing = getattr(thing, name)
    return thing


@pytest.mark.parametrize("path", TABLES)
def test_each_field_of_a_table_is_saved_or_declared_unsaved(path):
    assert attributes_of(reach(Loop(), path)) == set(" ".join(TABLES[path]).split())


def records():
    saving.snapshot(Loop(), None)  # which makes them all known
    return [kind for kind in OWN.values() if isinstance(kind, RecordKind)]


def test_each_field_of_a_record_is_saved_or_declared_unsaved(random_game):
    game = random_game.Game(random_game.new_loop())
    examples = {type(one): one for one in (game.crowd, game.details[0], random_game.LEVELS[0])}
    examples[Tick] = Tick(1, 0.1, (), (), False)
    for kind in records():
        example = examples.get(kind.cls) or object.__new__(kind.cls)
        assert kind.cls in examples or not hasattr(example, "__dict__"), "it needs an example"
        known = {*kind.attributes.values(), *kind.unsaved}
        holders = {
            name.rsplit(".", up)[0] for name in known for up in range(1, name.count(".") + 1)
        }
        found = attributes_of(example)
        found |= {name for name in known if isinstance(getattr(kind.cls, name, None), property)}
        for path in holders:
            inner = reach(example, path)
            derived = {
                name for name, one in getattr(inner, "_fields", {}).items() if not one.saved_as
            }
            found |= {f"{path}.{name}" for name in attributes_of(inner) - derived}
        assert found - holders == known - holders, kind.name


def test_the_format_describes_each_kind_and_each_of_its_fields():
    records()
    rows = re.findall(r"^\| `([^`]+)` \|(.*)$", FORMAT.read_text(encoding="utf-8"), re.MULTILINE)
    described = {name: set(re.findall(r"`([^`]+)`", rest)) for name, rest in rows}
    for kind, _ in Catalog(Context(Use.FILE))._all():
        assert set(kind.fields) <= described.get(kind.name, {"no row"}), kind.name
        assert kind.name in described


def test_a_field_that_a_later_release_adds_gets_its_default_from_an_older_file(path, monkeypatch):
    kind = next(kind for kind in records() if kind.name == "needs")
    with monkeypatch.context() as older:
        older.setattr(kind, "attributes", {})
        saving.save(Loop(), Needs(seconds=1), path)
    with pytest.raises(saving.SaveError, match="wrong fields"):
        saving.load(Loop(), path)
    monkeypatch.setattr(kind, "added", {"nanoseconds": 7})
    assert saving.load(Loop(), path)._ns == 7
