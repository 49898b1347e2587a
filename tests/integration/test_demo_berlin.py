"""The demo on the Moving AI benchmarks, whose shortest lengths are published."""

from pathlib import Path

import pytest

from evenframe import Loop
from evenframe.demo._colony import TICK_RATE
from evenframe.demo._movingai import TextFile
from evenframe.demo._recipe import Recipe

DATA = Path(__file__).parents[3] / "shared" / "data" / "movingai"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data/movingai is absent")


@pytest.mark.parametrize(
    ("name", "every", "rows"), [("Berlin_0_256", 1, 930), ("8room_000", 97, 20)]
)
def test_problems_are_solved_through_jobs_at_their_published_lengths(name, every, rows):
    version, *lines = (DATA / f"{name}.map.scen").read_bytes().splitlines(keepends=True)
    scenario = TextFile(name, b"".join([version, *lines[::every]]))
    published = [float(line.split()[-1]) for line in lines[::every]]
    assert len(published) == rows

    loop = Loop(TICK_RATE, mode="unpaced")
    loop.jobs.steps_per_tick = 1000
    colony = Recipe(1000, map=TextFile.read(DATA / f"{name}.map"), scenario=scenario).build(loop)
    loop.run(lambda tick: colony.scenario_answered == rows and loop.stop())
    assert colony.scenario_lengths == pytest.approx(published, abs=0.01)
    assert colony.searches.oldest_wait_ticks > 1
