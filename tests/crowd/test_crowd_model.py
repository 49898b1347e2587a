"""Seeded random histories of a crowd, checked against a plain model and against themselves."""

import random
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from evenframe import Schedule
from evenframe.crowd import Crowd
from evenframe.testing import check_determinism

PLACES = 200
PERIODS = (1, 2, 3, 4, 7, 8, 16, 25)


class Model:
    """The promises, one member at a time. It says when a run is allowed, not when it comes."""

    def __init__(self, size, period):
        self.ticks, self.time = 0, Fraction(0)
        self.members = {}
        self.add(range(size), [period] * size)

    def add(self, indices, periods):
        for index, period in zip(indices, periods, strict=True):
            self.members[index] = {"period": period, "ran": self.ticks, "time": self.time}
            self.members[index] |= {"longest": period, "changed": self.ticks}

    def reschedule(self, indices, periods):
        for index, period in zip(indices, periods, strict=True):
            member = self.members[index]
            if period != member["period"]:
                member["longest"] = max(member["longest"], period)
                member["period"], member["changed"] = period, self.ticks

    def remove(self, indices):
        for index in indices:
            self.members.pop(index, None)

    def ran(self, indices, dts):
        for index, dt in zip(indices.tolist(), dts.tolist(), strict=True):
            member = self.members[index]
            assert member["ran"] < self.ticks
            assert abs(dt - (self.time - member["time"])) < 1e-13
            member |= {"ran": self.ticks, "time": self.time, "longest": member["period"]}

    def check(self):
        for member in self.members.values():
            assert self.ticks - member["ran"] < member["longest"]
            assert self.ticks - max(member["ran"], member["changed"]) < member["period"]


def meddle(rng, crowd, model=None):
    """Make one random change."""
    periods = crowd.periods
    members = np.flatnonzero(periods).tolist()
    action = rng.choice(["add", "remove", "reschedule", "reschedule"])
    pool = sorted(set(range(PLACES)) - set(members)) if action == "add" else members
    chosen = rng.sample(pool, min(len(pool), rng.choice([0, 1, 3, 20, 20, PLACES])))
    options = rng.sample(PERIODS, rng.choice([1, 3]))
    ticks = [rng.choice(options) for _ in chosen]
    getattr(crowd, action)(chosen, **({} if action == "remove" else {"ticks": ticks}))
    if model is not None:
        getattr(model, action)(chosen, *([] if action == "remove" else [ticks]))


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("seed", range(12))
def test_no_member_starves_and_every_dt_adds_up(seed):
    rng, schedule = random.Random(seed), Schedule(tick_rate=60)
    group, model = schedule.group("all"), Model(120, 8)
    busy = rng.choice([0.03, 0.4])

    def maybe(dt=None):
        while rng.random() < busy:
            meddle(rng, crowd, model)

    def update(indices, dt):
        model.ran(indices, dt)
        maybe()

    group.every(maybe, priority=1)
    crowd = Crowd(group, update, size=120, ticks=8)
    group.every(maybe, stage="after")
    for _ in range(150):
        if not group.paused:
            model.ticks += 1
            model.time += Fraction(group.time_scale) / schedule.tick_rate
        schedule.tick()
        model.check()
        assert len(crowd) == len(model.members)
        maybe()
        if rng.random() < 0.1:
            group.paused = rng.random() < 0.3
            group.time_scale = rng.choice([0, 0.25, 1, 1, 3])
            schedule.tick_rate = rng.choice([30, 60, 144])


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("seed", range(8))
def test_the_load_evens_out_after_any_history(seed):
    rng, schedule, loads = random.Random(seed), Schedule(), []
    crowd = Crowd(schedule, lambda indices, dt: loads.append(len(indices)), size=PLACES, ticks=16)
    for _ in range(40):
        meddle(rng, crowd)
        schedule.tick()
    crowd.add(crowd.vacancies(30), ticks=4)
    for _ in range(2 * max(PERIODS)):
        schedule.tick()
    loads.clear()
    for _ in range(100):
        schedule.tick()
    counts = np.bincount(crowd.periods)
    shares = [-(-counts[period] // period) for period in np.flatnonzero(counts) if period]
    assert max(loads) <= sum(share + share // 32 for share in shares)


class Meddler:
    def __init__(self, seed, loop):
        self.seed, self.group, self.call = seed, loop.schedule.group("all"), None
        self.crowd = Crowd(self.group, self.move, size=20, ticks=4)

    def move(self, indices, dt):
        self.call = (indices.tolist(), dt.tolist(), len(self.crowd), self.crowd.size)

    def update(self, tick):
        rng = random.Random(f"{self.seed} {tick.inputs} {tick.number}")
        for _ in range(rng.randrange(3)):
            meddle(rng, self.crowd)
        self.group.time_scale = rng.choice([1, 1, 1, 2])

    def state(self):
        return {"call": self.call}

    def save(self):
        return self.call

    def load(self, saved):
        self.call = saved


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("seed", range(6))
def test_ticks_that_are_rolled_back_leave_no_trace(seed):
    pytest.importorskip("msgspec")
    inputs = {tick: ["true"] for tick in range(1, 61)}  # which a guess lacks
    only = {"frame_rates": (), "processes": 0, "saves": False}
    game = partial(Meddler, seed)
    runs = check_determinism(game, ticks=60, inputs=inputs, tick_rate=60, rollback=6, **only)
    assert "under rollback of 6 ticks" in runs
