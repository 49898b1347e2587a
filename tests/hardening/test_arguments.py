"""Every public argument and setter, found by introspection, is tried with six bad values.

An argument has to refuse all six unless `ALLOWED` says which of them make sense for it. A new
class or function fails here until `world` has an instance of it, and `GOOD` its required arguments.
"""

import importlib
import inspect
import math
import os
import re
from contextlib import AbstractContextManager, ExitStack
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("msgspec")

import evenframe
from evenframe import Budget, Loop, Schedule, SystemClock, crowd, lab, lod, motion, net, phases
from evenframe.profiling import Profiler
from evenframe.testing import FakeClock

BAD = {"zero": 0, "negative": -3, "nan": math.nan, "inf": math.inf, "bool": True, "text": "seven"}
ANY = " ".join(BAD)
PARTS = ["crowd", "lab", "lod", "motion", "net", "phases", "profiling", "replay", "testing"]

# Patterns of "Owner.method(argument)", "Owner(argument)" or "Owner.setting". The first one counts.
ALLOWED = {
    r"Inputs.push.*|Budget.spawn.key.|record.metadata.|Detail.add.subject.": ANY,
    r"Session.first_time.key.|Server.send.snapshot.": ANY,
    r".*[.(](paused|measuring|measured|collect_garbage|draw_on_demand|power_saving)\)?": "bool",
    r".*[.(]low_latency\)?": "bool",
    r".*\((overwrite|time_tasks|sheds|exempt|preempt|lines|saves|check)\)": "bool",
    r".*\((name|after|path|hitch_folder|version|title)\)": "text",
    r".*\((priority|deadline_ns)\)|Profiler.count.value.": "zero negative",
    r".*\.once\((ticks|seconds|frames)\)|Timer.reschedule.*": "zero",
    r".*\((phase|cost|seed|needs|steps)\)|Group.time_scale": "zero",
    r"(Needs|.*\.(advance|finish|spend))\(seconds\)": "zero",
    r".*[.(](max_catch_up|floor|ceiling|allowance|steps_per_tick|oversleep)\)?": "zero",
    r"Crowd.size.|Crowd.*\((indices|count)\)|Detail.hysteresis.|Level.cap.": "zero",
    r"Level.below.|.*\(time\)": "zero negative",
    r"Loop.run.ticks.|Client.view_delay.|Session.(input_delay|spectators.)|Playback.seek.*": "zero",
    r"Session.*\((local|input_delay|window)\)|Profiler.*\((tolerance|percentile)\)": "zero",
    r"record.flush_every.|check_determinism.(rollback|processes).": "zero",
    r"Session.*\(player\)|Profiler.save_trace.seconds.|Playback.skip_to.tick.": "zero",
    r"Machine.(update|render|hitch|timer).": "zero",
}

# Only the library makes these, and games only read them.
MADE_FOR_YOU = {
    "Cost", "Frame", "Grant", "Group", "Hitch", "Info", "Inputs", "Job", "LoopBudget",
    "Plan", "Playback", "Recording", "Report", "SessionStats", "Share", "Spent", "Stats", "Task",
    "Tick", "Script", "ServerStats", "ClientStats", "TimeSource",
}  # fmt: skip
# Arithmetic on each object in each frame, which takes what `+` and `*` take.
UNCHECKED = r"(lerp|lerp_angle|predict|Smooth.*)\((?!unit|angle).*|History.add.value."
NEEDS_A_SCREEN = {"draw_overlay"}


def job():
    yield


async def idle():
    pass


def game(loop):
    return lambda: 0


def world():
    """Return an instance of each class, by the name under which its arguments are listed."""
    loop, clock = Loop(clock=FakeClock(), seed=1), FakeClock()
    schedule, budget = Schedule(), Budget(clock)
    group = schedule.group("group")
    things = SimpleNamespace(
        Loop=loop, Frame=loop.advance(seconds=0), Inputs=loop.inputs, LoopBudget=loop.jobs,
        Schedule=schedule, Group=group, Task=group.every(abs, ticks=2), Timer=group.once(abs),
        FrameSchedule=loop.frame_schedule, FrameTask=loop.frame_schedule.every(abs),
        Budget=budget.group("group"), Job=budget.spawn(job), Share=budget.share(id),
        SystemClock=SystemClock(), FakeClock=clock,
    )  # fmt: skip
    loop.paused = True
    return things


ADD_ONS = {
    "Crowd": lambda w: crowd.Crowd(w.Schedule, max, size=2),
    "Detail": lambda w: lod.Detail(w.Schedule, abs, GOOD["levels"](w)),
    "Smooth": lambda w: motion.Smooth(np.zeros(3)),
    "Session": lambda w: net.Session(Loop(), players=2, local=1, window=0),
    "Plan": lambda w: phases.plan([(2, 1)]),
    "Profiler": lambda w: Profiler(w.Loop),
    "Playback": lambda w: w.cleanup.enter_context(evenframe.replay.play(Loop(), recorded())),
    "Server": lambda w: net.Server(Loop(), clients=1),
    "Client": lambda w: net.Client(Loop()),
    "History": lambda w: motion.History(),
    "Script": lambda w: w.Schedule.start(idle),
}
GOOD = {
    "fn": lambda w: id, "name": lambda w: "name", "seconds": lambda w: 1, "ticks": lambda w: 2,
    "loop": lambda w: Loop(), "path": lambda w: recorded(), "schedule": lambda w: w.Schedule,
    "update": lambda w: max, "indices": lambda w: [1], "target": lambda w: w.Schedule,
    "score": lambda w: abs, "levels": lambda w: [lod.Level(ticks=1, below=1), lod.Level(ticks=2)],
    "task": lambda w: w.Task, "who": lambda w: [], "value": lambda w: 1.0, "players": lambda w: 2,
    "local": lambda w: 1, "player": lambda w: 0, "datagram": lambda w: b"", "game": lambda w: game,
    "tasks": lambda w: [(2, 1)], "previous": lambda w: 0.0, "current": lambda w: 1.0,
    "clients": lambda w: 1, "client": lambda w: 1, "snapshot": lambda w: 1, "time": lambda w: 1,
    "alpha": lambda w: 0.5, "results": lambda w: lab.simulate(modes=["locked"], seconds=1),
}  # fmt: skip
# What a call needs beyond its required arguments.
ALSO = {
    "spawn": {"fn": job},
    "repeat": {"ticks": 1},
    "Session": {"save": dict, "load": id},
    "record": {"overwrite": True},
    "plot": {"path": "plot.png"},
    "check_determinism": {"ticks": 2, "processes": 0, "frame_rates": (), "rollback": 0},
    "simulate": {"modes": ["locked"], "seconds": 1},
}


def recorded():
    if not os.path.exists("game.replay"):
        loop = Loop(mode="unpaced")
        with evenframe.replay.record(loop, "game.replay"):
            list(loop.advance(seconds=0).ticks())
    return "game.replay"


def parameters(call):
    named = inspect.signature(call).parameters.values()
    return [each for each in named if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def public():
    modules = [evenframe, *(importlib.import_module(f"evenframe.{part}") for part in PARTS)]
    return {name: getattr(module, name) for module in modules for name in module.__all__}


def members(kind):
    """Yield each setter as (name, None), and each method's argument as (name, argument)."""
    for name, member in inspect.getmembers(kind):
        if name.startswith("_") or inspect.iscoroutinefunction(member):
            continue
        if isinstance(member, property) and member.fset:
            yield name, None
        elif inspect.isfunction(member):
            yield from ((name, parameter.name) for parameter in parameters(member)[1:])


def cases():
    kinds = {name: type(thing) for name, thing in vars(world()).items()}
    for name, thing in public().items():
        is_class = inspect.isclass(thing)
        if is_class and (issubclass(thing, BaseException) or name == "TimeSource"):
            continue
        if is_class:
            kinds.setdefault(name, thing)
        if callable(thing) and name not in MADE_FOR_YOU | NEEDS_A_SCREEN:
            yield from ((f"{name}({p.name})", name, None, p.name) for p in parameters(thing))
    for owner, kind in kinds.items():
        for name, argument in members(kind):
            if (owner, name) != ("LoopBudget", "spend"):  # refused whatever it is given
                label = f"{owner}.{name}({argument})" if argument else f"{owner}.{name}"
                yield label, owner, name, argument


def readings(things):
    """All that can be read from everything, and what then happens."""
    found = {}
    for owner, thing in vars(things).items():
        for name, member in inspect.getmembers(type(thing), lambda m: isinstance(m, property)):
            if not name.startswith("_"):
                value = member.fget(thing)
                found[owner, name] = value if type(value) in (int, float, bool, str) else None
    engines = things.Schedule._table, things.Loop._sim.tasks, things.Loop._runner.work.tasks
    found["tasks"] = [
        (len(e.periodic), e.agenda.tick_alarms.size, e.agenda.time_alarms.size) for e in engines
    ]
    found["groups"] = [len(thing._groups) for thing in (things.Schedule, things.Budget)]
    found["claims"] = len(things.Budget._table.live), len(things.Loop._sim.jobs.live)
    found["why"] = things.Task.why(), things.Timer.why(), things.Loop._stepper.steps
    return found


def attempt(things, owner, name, argument, value):
    if name is None:
        call = public()[owner]
    elif argument is None:
        return setattr(getattr(things, owner), name, value)
    else:
        call = getattr(getattr(things, owner), name)
    given = {
        p.name: GOOD[p.name](things)
        for p in parameters(call)
        if p.default is p.empty and p.name != argument
    }
    also = (
        {"frames": 1} if (owner, name) == ("FrameSchedule", "repeat") else ALSO.get(name or owner)
    )
    result = call(**{**given, **(also or {}), argument: value})
    if isinstance(result, AbstractContextManager) and name is None:
        with result:
            pass
    return result


def in_other_unit(owner, argument):
    return argument == ("ticks" if owner.startswith("Frame") else "frames")


CASES = [case for case in cases() if not re.fullmatch(UNCHECKED, case[0])]


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(("label", "owner", "name", "argument"), CASES, ids=[c[0] for c in CASES])
def test_a_bad_value_is_refused_by_name_before_anything_changes(
    label, owner, name, argument, tmp_path, monkeypatch, request
):
    monkeypatch.chdir(tmp_path)
    if owner in ("plot", "table"):
        pytest.importorskip("matplotlib" if owner == "plot" else "rich")
    listed = label.replace("LoopBudget", "Budget")
    allowed = next((ok for rule, ok in ALLOWED.items() if re.fullmatch(rule, listed)), "").split()
    things = world()
    things.cleanup = ExitStack()
    request.addfinalizer(things.cleanup.close)
    if name == "spend":
        things.Budget = Budget(things.FakeClock)  # a group cannot spend
    if name is not None and owner in ADD_ONS:
        setattr(things, owner, ADD_ONS[owner](things))
    before = readings(things)
    for kind, value in BAD.items():
        if kind in allowed and not in_other_unit(owner, argument):
            continue
        with pytest.raises((TypeError, ValueError)) as caught:
            attempt(things, owner, name, argument, value)
            pytest.fail(f"{value!r} was accepted")
        assert (argument or name) in str(caught.value)
        assert repr(value) in str(caught.value)
        assert readings(things) == before


def test_every_rule_is_for_an_argument_that_exists():
    labels = [case[0].replace("LoopBudget", "Budget") for case in CASES]
    assert [rule for rule in ALLOWED if not any(re.fullmatch(rule, x) for x in labels)] == []
    assert {"Loop(tick_rate)", "Task.reschedule(ticks)", "Share.weight"} <= set(labels)
