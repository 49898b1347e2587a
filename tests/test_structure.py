"""Rules for the shape of the source that import-linter does not hold."""

import ast
import graphlib
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import evenframe
from evenframe import Loop
from evenframe.testing import FakeClock

ROOT = Path(evenframe.__file__).parent
ADD_ONS = {
    "_tools", "demo", "hosts", "lab", "net", "profiling", "replay", "saving", "testing", "workers",
}  # fmt: skip
CORE = {"_time", "_codec", "_state", "_tasks", "_jobs", "_sim", "_loop", "_checks", "script"}


@pytest.fixture(scope="module")
def trees():
    """Each file but the package's own `__init__`, which names all parts for tools that pack."""
    paths = sorted(set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"})
    return {path: ast.parse(path.read_text(encoding="utf-8")) for path in paths}


def folder_of(path):
    return path.relative_to(ROOT).parts[0].removesuffix(".py")


def file_of(module):
    first, *rest = module.split(".")
    paths = ROOT.joinpath(*rest, "__init__.py"), ROOT.joinpath(*rest).with_suffix(".py")
    return next((path for path in paths if first == "evenframe" and rest and path.exists()), None)


def imported(node, *, for_types=True):
    """The files that some code imports, also inside its functions."""
    if isinstance(node, ast.ImportFrom):
        names = [f"{node.module}.{alias.name}" for alias in node.names]
        return {file_of(name) or file_of(node.module) for name in names} - {None}
    if isinstance(node, ast.Import):
        return {file_of(alias.name) for alias in node.names} - {None}
    parts = [part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr)]
    if not for_types and isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        parts = node.orelse
    return set().union(*(imported(part, for_types=for_types) for part in parts))


@pytest.mark.parametrize(
    ("code", "at_run_time"),
    [
        ("import evenframe.saving", True),
        ("def late():\n    from evenframe import saving", True),
        ("try:\n    pass\nexcept OSError:\n    from evenframe.saving import save", True),
        ("if TYPE_CHECKING:\n    from evenframe.saving import Snapshot", False),
    ],
)
def test_an_import_is_found_wherever_it_stands(code, at_run_time):
    assert imported(ast.parse(code)) == {ROOT / "saving" / "__init__.py"}
    assert bool(imported(ast.parse(code), for_types=False)) is at_run_time


@pytest.mark.slow
def test_the_core_imports_no_add_on(trees):
    assert {folder_of(path) for path in trees} >= CORE | ADD_ONS
    found = [
        f"{path.relative_to(ROOT)} imports {other.relative_to(ROOT)}"
        for path, tree in trees.items()
        if folder_of(path) in CORE
        for other in imported(tree)
        if folder_of(other) in ADD_ONS
    ]
    assert found == []


@pytest.mark.slow
def test_no_folders_import_each_other_in_a_circle_even_for_their_types(trees):
    graph = defaultdict(set)
    for path, tree in trees.items():
        graph[folder_of(path)] |= set(map(folder_of, imported(tree))) - {folder_of(path)}
    graphlib.TopologicalSorter(graph).prepare()  # which raises, and names the circle


@pytest.mark.slow
def test_no_files_import_each_other_in_a_circle_at_run_time(trees):
    graph = {path: imported(tree, for_types=False) - {path} for path, tree in trees.items()}
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.slow
def test_no_two_classes_share_a_name(trees):
    places = defaultdict(list)
    for path, tree in trees.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                places[node.name].append(path.relative_to(ROOT).as_posix())
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


@pytest.mark.parametrize("mode", ["interpolated", "frameskip", "locked", "variable", "unpaced"])
@pytest.mark.parametrize("presents", [False, True, "to a display"])
def test_an_idle_frame_makes_at_most_69_calls(mode, presents):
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
    assert 20 < len(calls) / 120 <= 69
