"""A program written against release 1 keeps working: each name is there, and each call binds."""

import dataclasses
import inspect
import pkgutil
import re
from inspect import Parameter
from pathlib import Path

import pytest

import evenframe

LINES = (Path(__file__).parent / "release_1" / "names.txt").read_text(encoding="utf-8").splitlines()
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)


def broken_calls(old, new):
    """Yield each way in which a call of the `old` parameters could fail or mean something else."""
    places = [p for p in new if p.kind in POSITIONAL]
    names = {p.name: p for p in new if p.kind in NAMED}
    kept = set()
    for index, was in enumerate(old):
        if was.kind is Parameter.VAR_KEYWORD and all(p.kind is not was.kind for p in new):
            yield f"**{was.name} is gone"
        if was.kind is Parameter.VAR_POSITIONAL:
            if all(p.kind is not was.kind for p in new) or len(places) != index:
                yield f"*{was.name} is gone or has moved"
        elif was.kind is not Parameter.VAR_KEYWORD:
            now = names.get(was.name)
            if was.kind in POSITIONAL:
                at_its_place = places[index] if index < len(places) else None
                now = at_its_place if was.kind not in NAMED or at_its_place is now else None
            if now is None:
                yield f"{was.name} is gone or has moved"
                continue
            kept.add(now.name)
            if was.default is not was.empty and was.default != now.default:
                yield f"{was.name} has another default"
    for p in new:
        if p.name not in kept and p.kind in POSITIONAL + NAMED and p.default is p.empty:
            yield f"{p.name} must be given"


def parameters(fn):
    return [p for p in inspect.signature(fn).parameters.values() if p.name != "self"]


def parsed(signature):
    return parameters(eval(f"lambda {signature[1:-1]}: None"))


def broken_promises(line):
    path, signature, settable = re.fullmatch(r"([\w.]+)(\(.*\))?( \(settable\))?", line).groups()
    owner_path, name = path.rsplit(".", 1)
    owner = pkgutil.resolve_name(owner_path)
    fields = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
    if name in {field.name for field in fields}:
        return
    if not hasattr(owner, name) or (inspect.ismodule(owner) and name not in owner.__all__):
        yield "is gone"
    elif signature:
        yield from broken_calls(parsed(signature), parameters(getattr(owner, name)))
    elif settable:
        member = inspect.getattr_static(owner, name)
        if not hasattr(member, "__set__") or getattr(member, "fset", True) is None:
            yield "cannot be set"


@pytest.mark.parametrize("of_pygame", [False, True])
def test_each_name_is_there_and_each_call_binds_as_it_did(of_pygame):
    if of_pygame:
        pytest.importorskip("pygame")
    lines = [line for line in LINES if ("hosts.pygame" in line) == of_pygame]
    assert lines
    assert [f"{line}: {fault}" for line in lines for fault in broken_promises(line)] == []


def test_errors_are_caught_by_the_same_clauses():
    from evenframe import net, replay

    assert net.Desync is replay.Desync
    assert issubclass(replay.Desync, Exception)
    assert issubclass(replay.RecordingError, ValueError)
    assert issubclass(replay.RecordingWarning, UserWarning)
    assert issubclass(net.SessionError, RuntimeError)
    assert issubclass(evenframe.LoopBudget, evenframe.Budget)


@pytest.mark.parametrize(
    ("new", "faults"),
    [
        ("(a, b=1, *, c=2)", 0),
        ("(a=0, b=1, c=2, d=3, *, e=4)", 0),
        ("(b=1, a=0, *, c=2)", 2),
        ("(a, /, b=1, *, c=2)", 2),
        ("(a, *, b=1, c=2)", 1),
        ("(a, b=5, *, c)", 2),
        ("(a, b=1, *, c=2, d)", 1),
        ("(a, b=1)", 1),
    ],
)
def test_the_check_tells_an_addition_from_a_break(new, faults):
    assert len(list(broken_calls(parsed("(a, b=1, *, c=2)"), parsed(new)))) == faults
