"""What import-linter cannot see: reaches by attribute, circles of files, an idle frame's cost."""

import ast
import graphlib
import sys
from pathlib import Path

import pytest

import evenframe
from evenframe import Loop
from evenframe.testing import FakeClock

ROOT = Path(evenframe.__file__).parent
ADD_ONS = [
    "replay",
    "net",
    "profiling",
    "testing",
    "hosts",
    "saving",
    "_runner",
    "cli",
    "demo",
    "lab",
]
CORE = ["_loop", "_sim", "_schedule", "_budget", "_pacing", "_preempt"]
DOORS = {"evenframe._loop.port", "evenframe._loop.loop", "evenframe._loop.frame"}
"""The port, and the files of two public classes."""
OTHER_DOORS = {("hosts", "evenframe._time.cap")}  # the pygame Clock paces frames with no loop


def trees(folder):
    for path in sorted((ROOT / folder).rglob("*.py")):
        yield path, ast.parse(path.read_text(encoding="utf-8"))


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if file_of(inner) else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def file_of(module):
    first, *rest = module.split(".")
    paths = ROOT.joinpath(*rest).with_suffix(".py"), ROOT.joinpath(*rest, "__init__.py")
    return next((path for path in paths if first == "evenframe" and path.exists()), None)


def private_names(sources):
    """The private attributes and methods that some files define."""
    names = set()
    for _, tree in sources:
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                if isinstance(node.value, ast.Name) and node.value.id == "self":
                    names.add(node.attr)
            elif isinstance(node, ast.ClassDef):
                names |= {getattr(each, "name", "") for each in node.body}
                names |= {each.target.id for each in node.body if isinstance(each, ast.AnnAssign)}
    return {name for name in names if name.startswith("_") and not name.endswith("__")}


def reaches(sources, inner):
    """Each use of a core's private name on another object, unless the add-on has that name too."""
    foreign = inner - private_names(sources) | {"_sim", "_runner", "_stepper", "_table", "_hooks"}
    for path, tree in sources:
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and node.attr in foreign:
                yield f"{path.name}:{node.lineno} .{node.attr}"
            elif isinstance(node, ast.Call) and getattr(node.func, "id", "").endswith("attr"):
                name = getattr(node.args[1], "value", None) if node.args[1:] else None
                if name in foreign:
                    yield f"{path.name}:{node.lineno} {name!r}"


@pytest.fixture(scope="module")
def inner():
    return private_names(source for folder in CORE for source in trees(folder))


@pytest.mark.slow
@pytest.mark.parametrize("add_on", ADD_ONS)
def test_an_add_on_reaches_the_core_only_through_the_port(add_on, inner):
    sources = list(trees(add_on))
    assert sources
    assert list(reaches(sources, inner)) == []
    used = {module for _, tree in sources for module in imports(tree)}
    in_core = {name for name in used if name.startswith(tuple(f"evenframe.{c}" for c in CORE))}
    assert {name for name in in_core - DOORS if (add_on, name) not in OTHER_DOORS} == set()


@pytest.mark.slow
@pytest.mark.parametrize("code", ["loop._sim.seed = 1", "job._state", "getattr(loop, '_runner')"])
def test_a_reach_would_be_found(code, inner):
    assert len(list(reaches([(Path("add_on.py"), ast.parse(code))], inner))) == 1


@pytest.mark.slow
def test_no_files_import_each_other_in_a_circle_even_for_their_types():
    graph = {
        path: {file for module in imports(tree) if (file := file_of(module))} - {path}
        for path, tree in trees("")
        if path != ROOT / "__init__.py"  # it names its parts, for tools that pack a game
    }
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("mode", ["interpolated", "frameskip", "locked", "variable", "unpaced"])
@pytest.mark.parametrize("presents", [False, True, "to a display"])
def test_an_idle_frame_makes_at_most_60_calls(mode, presents):
    clock = FakeClock(refresh_rate=60 if presents == "to a display" else None)
    loop, calls = Loop(mode=mode, clock=clock, present=clock.present if presents else None), []
    before = sys.getprofile()
    try:
        for number, frame in enumerate(loop):
            for _ in frame.ticks():
                pass
            if number == 60:
                sys.setprofile(lambda at, event, _: event == "call" and calls.append(at.f_code))
            elif number == 180:
                break
    finally:
        sys.setprofile(before)
    assert 20 < len(calls) / 120 <= 60
