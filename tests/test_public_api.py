"""The public names and signatures, which later releases may add to and may not take from.

After adding a name, write the list again with `python tests/test_public_api.py`. A line that goes
from `public_api.txt` is a broken promise, unless the new one only has more optional arguments.
After that, or after changing a public docstring, `python docs/write_api.py` writes the reference.
"""

import dataclasses
import importlib
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import evenframe

PINNED = Path(__file__).with_name("public_api.txt")
DOCS = Path(__file__).parents[1] / "docs"
MODULES = [
    "evenframe", "evenframe.motion", "evenframe.crowd", "evenframe.lod", "evenframe.phases",
    "evenframe.replay", "evenframe.net", "evenframe.profiling", "evenframe.hosts.pygame",
    "evenframe.saving", "evenframe.script", "evenframe.testing", "evenframe.lab",
    "evenframe.workers",
]  # fmt: skip
HANDED_OUT = {
    "Frame", "Grant", "Group", "Inputs", "Job", "LoopBudget", "Share", "Spent", "Stats", "Task",
    "Tick", "TimeSource", "Plan", "Info", "Playback", "Recording", "Cost", "Hitch", "Report",
    "SessionStats", "Script", "Snapshot", "ServerStats",
}  # fmt: skip
"""Classes that users get and do not make, so their constructors are no promise."""
PROTOCOLS = ["__aiter__", "__await__", "__enter__", "__iter__", "__len__"]


def signature(fn):
    found = inspect.signature(fn)
    bare = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("evenframe")]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    for name in sorted(name for name in names if name[0] != "_" or name in PROTOCOLS):
        member = inspect.getattr_static(cls, name, None)
        if inspect.isfunction(member):
            yield f"{name}{signature(member)}"
        else:
            yield name + " (settable)" * bool(getattr(member, "fset", None))


def public_lines():
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__):
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            plain = name in HANDED_OUT or not callable(thing) or not hasattr(thing, "__name__")
            error = isinstance(thing, type) and issubclass(thing, BaseException)
            yield path if plain or error else path + signature(thing)
            if isinstance(thing, type):
                yield from (f"{path}.{member}" for member in members(thing))


def test_the_public_names_and_signatures_are_those_that_were_pinned():
    pytest.importorskip("pygame")
    assert list(public_lines()) == PINNED.read_text(encoding="utf-8").splitlines()


def test_the_reference_is_what_the_source_says():
    current = runpy.run_path(str(DOCS / "write_api.py"))["page"]()
    if (DOCS / "api.md").read_text(encoding="utf-8") != current:
        pytest.fail("docs/api.md is out of date: run `python docs/write_api.py`")


def test_every_public_name_is_in_the_reference():
    text = (DOCS / "api.md").read_text(encoding="utf-8")
    sections = dict(part.split("\n", 1) for part in re.split(r"\n### (?:class )?", text)[1:])
    same = {
        "evenframe.script.Script": "evenframe.Script",
        "evenframe.net.Desync": "evenframe.replay.Desync",
    }
    for path in re.findall(r"(?m)^[\w.]+", PINNED.read_text(encoding="utf-8")):
        owner, _, name = path.rpartition(".")
        if path not in sections and name not in PROTOCOLS:
            section = sections[same.get(owner, owner)]
            for base in re.findall(r"also has all that \[`(\w+)`", section):
                section += sections[f"evenframe.{base}"]
            assert re.search(rf"(?m)^(- \W+{name}`|#### \w+\.{name}$)", section), path


def test_no_other_module_is_public():
    found = {f"evenframe.{module.name}" for module in pkgutil.iter_modules(evenframe.__path__)}
    others = {name for name in found - set(MODULES) if "._" not in name}
    assert others == {"evenframe.demo", "evenframe.hosts"}


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in public_lines()), encoding="utf-8")
