"""The built wheel in Pyodide, under Node and in a page of headless Chromium.

Needs npm, chromium and playwright. Pyodide's npm package has no NumPy, so this covers the loop,
tasks and jobs, which do not import it.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PYODIDE = "pyodide@314.0.8"

GAME = """
import asyncio, json, sys, time, types
import evenframe
from evenframe import Loop
from evenframe.testing import FakeClock

def blocked(*args):
    raise AssertionError("the loop blocked")

time.sleep = evenframe.SystemClock.wait_until = blocked

def total(to):
    result = 0
    for number in range(to):
        result += number
        yield
    return result

def endless():
    while True:
        yield

@types.coroutine
def counting_turns(coroutine, turns):
    for waited_for in coroutine.__await__():
        turns[-1] += 1
        yield waited_for

async def play(busy=False, **options):
    loop, thoughts, results, turns = Loop(tick_rate=50, **options), [], [], [0]
    loop.schedule.every(thoughts.append, ticks=5, phase=0)
    job = loop.jobs.spawn(total, 1000, on_done=results.append, deliver_in=15)
    if busy:
        loop.jobs.spawn(endless)

    async def await_job():
        return await job

    async def game():
        async for frame in loop:
            turns.append(0)
            for tick in frame.ticks():
                if tick.number == 30:
                    loop.stop()

    waiter, start = asyncio.create_task(await_job()), time.perf_counter()
    await counting_turns(game(), turns)
    return {
        "ticks": loop.tick_count, "thoughts": thoughts, "results": [*results, await waiter],
        "turns": turns[1:], "seconds": time.perf_counter() - start,
    }

runs = {
    "paced": await play(),
    "exact timer": await play(clock=FakeClock()),
    "busy": await play(busy=True),
    "uncapped": await play(busy=True, max_fps=None),
    "unpaced": await play(busy=True, mode="unpaced"),
}
json.dumps({"platform": sys.platform, "file": evenframe.__file__, **runs})
"""

RUN = """
import { loadPyodide } from "./node_modules/pyodide/pyodide.mjs";

export async function run(read) {
  const pyodide = await loadPyodide();
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  pyodide.unpackArchive(new Uint8Array(await read("evenframe.whl")), "wheel", { extractDir });
  return pyodide.runPythonAsync(new TextDecoder().decode(await read("game.py")));
}
"""
NODE = """
import { readFile } from "node:fs/promises";
import { run } from "./run.mjs";
console.log(await run(readFile));
"""
PAGE = """async () => {
  const { run } = await import("./run.mjs");
  return run(async (name) => (await fetch(name)).arrayBuffer());
}"""


def tool(name):
    return shutil.which(name) or pytest.fail(f"{name} is not installed")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site, root = tmp_path_factory.mktemp("pyodide"), Path(__file__).parents[2]
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", site, root]
    subprocess.run(build, check=True)
    next(site.glob("evenframe-*.whl")).rename(site / "evenframe.whl")
    install = [tool("npm"), "install", "--ignore-scripts", "--no-audit", "--prefix", site, PYODIDE]
    subprocess.run(install, check=True)
    for name, text in {"game.py": GAME, "run.mjs": RUN, "node.mjs": NODE}.items():
        (site / name).write_text(text, encoding="utf-8")
    return site


@pytest.fixture(scope="module")
def in_node(site):
    return subprocess.check_output([tool("node"), "node.mjs"], cwd=site, timeout=120)


@pytest.fixture(scope="module")
def in_chromium(site, browse):
    with browse(site) as page:
        return page.evaluate(PAGE)


@pytest.fixture(scope="module", params=["in_node", "in_chromium"])
def runs(request):
    runs = json.loads(request.getfixturevalue(request.param))
    assert runs["platform"] == "emscripten"
    assert "site-packages" in runs["file"]
    return runs


@pytest.mark.parametrize("name", ["paced", "busy", "uncapped", "unpaced"])
def test_tasks_and_jobs_run_and_a_job_can_be_awaited(runs, name):
    run = runs[name]
    assert (run["ticks"], run["thoughts"], run["results"]) == (30, [0.1] * 6, [499_500] * 2)


@pytest.mark.parametrize("name", ["exact timer", "uncapped", "unpaced"])
def test_it_yields_exactly_once_a_frame(runs, name):
    assert set(runs[name]["turns"]) == {1}, runs[name]["turns"]


@pytest.mark.parametrize("name", ["paced", "busy"])
def test_on_real_timers_every_frame_yields_and_none_comes_early(runs, name):
    run = runs[name]
    assert min(run["turns"]) == 1  # how often an early timer adds a wait is up to the machine
    assert run["seconds"] >= 29 / 50
    assert len(run["turns"]) <= 60 * run["seconds"] + 2
