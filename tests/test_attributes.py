"""No public object takes an attribute that it ignores, such as `job.paused = True`."""

import importlib
import re
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path

import pytest

from evenframe import Budget, Loop, Needs, Schedule, SystemClock, lab, net, phases, replay, saving
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level
from evenframe.motion import History, Smooth
from evenframe.profiling import Profiler
from evenframe.script import Signal
from evenframe.testing import FakeClock

PINNED = Path(__file__).with_name("public_api.txt").read_text(encoding="utf-8")
MEMBERS = {}  # of each class, by its public path: whether each may be set
for owner, name, rest in re.findall(r"(?m)^([\w.]+\.[A-Z]\w+)\.([a-z]\w*)(.*)", PINNED):
    MEMBERS.setdefault(owner, {})[name] = rest == " (settable)"
CLASSES = re.findall(r"(?m)^(evenframe[a-z.]*\.[A-Z][a-z]\w*)(?:\(|$)", PINNED)
CLASSES.remove("evenframe.TimeSource")  # a protocol, which users implement


def search():
    yield


async def patrol():
    pass


def of_a_loop():
    clock = FakeClock()
    loop = Loop(clock=clock)
    yield from (loop, clock, loop.inputs, loop.jobs, loop.frame_jobs, loop.stats())
    yield saving.snapshot(loop, {})
    for schedule in (loop.schedule, loop.frame_schedule, Schedule()):
        yield from (schedule, schedule.group("guards"), schedule.start(patrol))
        yield from (schedule.every(id), schedule.once(id), schedule.repeat(id, seconds=1))
    yield Crowd(loop.schedule, lambda indices, dt: None)
    yield Detail(loop.schedule, float, [Level(ticks=1)])
    with Profiler(loop, lines=False) as profiler:
        for frame in loop:
            yield frame
            yield from frame.ticks()
            clock.advance(seconds=0.05)
            if frame.number == 3:
                loop.stop()
    yield from (profiler, profiler.hitches[0], profiler.costs()[0])


def of_a_budget():
    budget, grants = Budget(), []
    yield from (budget, budget.group("paths"), budget.spawn(search), budget.share(grants.append))
    yield from (budget.spend(steps=5), grants[0], Needs(seconds=1))


def of_a_recording(path):
    loop = Loop(mode="unpaced")
    with replay.record(loop, path) as recording:
        loop.run(ticks=1)
    with replay.play(Loop(), path) as playback:
        yield from (recording, playback, playback.info)


def of_a_network():
    with ExitStack() as stack:
        session = stack.enter_context(net.Session(Loop(), players=2, local=0, world={}))
        server = stack.enter_context(net.Server(Loop(), clients=1))
        client = stack.enter_context(net.Client(Loop()))
        yield from (session, session.stats(), server, server.stats(1), client, client.stats())


def others(path):
    saving.save(Loop(), {}, path)
    yield from (saving.info(path), Signal())
    yield from (SystemClock(), Smooth(0), Smooth([0, 0]), History(), Level(ticks=1))
    yield from (phases.plan([(2, 1)]), lab.Machine())
    yield from lab.simulate(modes=["locked"], seconds=0.1).values()


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attributes")
    of_files = [*of_a_recording(folder / "a.replay"), *others(folder / "a.save")]
    return [*of_a_loop(), *of_a_budget(), *of_a_network(), *of_files]


@pytest.mark.parametrize("path", CLASSES)
def test_an_unknown_or_read_only_attribute_is_refused(path, things):
    module, _, name = path.rpartition(".")
    if module.endswith("pygame"):
        pytest.importorskip("pygame")
        from evenframe.hosts.pygame import Clock, Controls, PygameLoop

        things = [Clock(), Controls(Loop()), PygameLoop()]
    kind = getattr(importlib.import_module(module), name)
    if issubclass(kind, BaseException | str | Executor):  # their bases rule out slots
        return
    instances = [thing for thing in things if isinstance(thing, kind)]
    assert instances, f"make a {name} in this file"
    fixed = [name for name, settable in MEMBERS.get(path, {}).items() if not settable]
    taken = set()
    for thing in instances:
        for name in ("colour", *fixed):
            try:
                setattr(thing, name, True)
            except AttributeError:
                continue
            taken.add(name)
    assert not taken


def test_a_method_cannot_be_assigned_to_but_can_be_mocked_on_its_class(monkeypatch):
    loop, calls = Loop(), []
    with pytest.raises(AttributeError, match="stop"):
        loop.stop = True
    monkeypatch.setattr(Loop, "stop", lambda self: calls.append("stop"))
    loop.stop()
    assert calls == ["stop"]
