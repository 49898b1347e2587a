"""The three ways to make frames: `for frame in loop`, `async for frame in loop` and `advance`.

Each goes through the steps that `Runner.run_frame` yields. They differ only in how they wait.
"""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from fractions import Fraction

from evenframe._loop.frame import Frame
from evenframe._loop.neighbours import Neighbour
from evenframe._loop.runner import Driver, Runner
from evenframe._time.exact import Carry
from evenframe._time.turns import current_task, give_turn

_FRAME_OVER = "frame over"
_TURNS = 3  # a timer or a socket wakes its task in two turns of asyncio; a third lets it run
_LEAST_WORK_NS = 400_000  # before other tasks get their turns, and after which they get no more


def _run(runner: Runner, driver: Driver) -> Generator[Iterator[Frame | int | None], None, None]:
    """Yield the steps of each frame of one run. Closing this generator ends the run."""
    if runner.is_paced or runner.taking:
        raise RuntimeError(
            "this loop is already running, and cannot run inside itself: leave the first "
            "`for frame in loop` before starting another, or make a second Loop"
        )
    runner.check_idle(f"`{driver} frame in loop`")
    pace, pacer, slack, collector = (
        runner.pace,
        runner.pace.pacer,
        runner.slack,
        runner.slack.collector,
    )
    steps = None
    try:
        runner.begin_run(driver)
        if collecting := slack.collects:  # before time counts: it begins with a full collection
            collector.start()
        pacer.restart()
        if pace.stepper.wait_ns():  # in the frameskip mode, even the first frame waits for a tick
            pace.aim(pacer.begin()[0])
            yield pacer.waits()
        while not runner.stopped:
            if collecting is not slack.collects:
                collecting = slack.collects
                (collector.start if collecting else collector.stop)()
            runner.steps = steps = runner.run_frame(*pacer.begin())
            yield steps
        collector.stop()  # here as well, so that Ctrl-C cannot strike the only call
    finally:
        try:
            collector.stop()
            if steps is not None:
                steps.close()
        finally:
            runner.end_run()


def frames(runner: Runner) -> Iterator[Frame]:
    """Yield the frames of `for frame in loop`, and block in between."""
    run, pacer = _run(runner, "for"), runner.pace.pacer
    try:
        for steps in run:
            for step in steps:
                if isinstance(step, Frame):
                    if pacer.spin_until_ns is not None:  # last of all, for an even start
                        pacer.spin()
                    yield step
                elif step is not None:
                    runner.clock.wait_until(step)
    except KeyboardInterrupt:
        runner.interrupted = True
        raise
    finally:
        run.close()


class HostedFrames:
    """Makes a frame whenever an engine calls `advance`, and never waits."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._carry = Carry()  # the parts of a nanosecond that the seconds had
        self._elapsed_ns = 0  # given to `advance`, and in no frame yet

    def advance(self, seconds: Fraction) -> Frame:
        """Finish the last frame if the engine has not, and begin one that is some seconds later."""
        runner = self._runner
        runner.check_idle("advance()")
        if runner.is_paced or runner.taking:
            raise RuntimeError(
                "advance() was called inside `for frame in loop` or `for tick in frame.ticks()`: "
                "a loop cannot run inside itself, so call it once a frame from your engine alone"
            )
        self._elapsed_ns += self._carry.to_ns(seconds)  # first, since finishing may raise
        if runner.frame is not None:
            runner.finish(runner.frame, None)
        if runner.stopped:  # by another thread
            runner.end_run()
        if runner.driver is None:
            runner.begin_run("advance")
        dt_ns, self._elapsed_ns = self._elapsed_ns, 0
        runner.steps = steps = runner.run_frame(runner.pace.pacer.now_ns(), dt_ns, dt_ns)
        frame = next(steps)
        assert isinstance(frame, Frame)
        if runner.stopped:  # by one of the frame's first tasks
            runner.end_hosted_run()
        return frame


class AsyncFrames:
    """Yields the frames of `async for`, and lets other tasks run in between.

    It is no async generator, which a `break` would leave running until some later moment.
    """

    def __init__(self, runner: Runner) -> None:
        if not hasattr(runner.clock, "wait_until_async"):
            raise TypeError("`async for` needs a clock that has wait_until_async(deadline_ns)")
        self._runner = runner
        self._steps = _async_steps(runner)
        self._in_browser = sys.platform == "emscripten"
        self._asking = False

    def __aiter__(self) -> AsyncFrames:
        return self

    async def __anext__(self) -> Frame:
        if self._asking:
            raise RuntimeError("another task is waiting for this frame: run the loop in one task")
        self._asking = True
        try:
            return await self._next_frame()
        except BaseException:
            self._steps.close()
            raise
        finally:
            self._asking = False

    async def aclose(self) -> None:
        """End the run, as `break` does when nobody else holds the iterator."""
        self._steps.close()

    async def _next_frame(self) -> Frame:
        """Other tasks run at least once a frame, and between the pieces of a long pass."""
        runner, now_ns = self._runner, self._runner.pace.pacer.now_ns
        others_ran, resumed_ns = False, runner.pace.start_ns if runner.frame else 0
        for step in self._steps:
            if isinstance(step, Frame):
                _note_task(runner, current_task())
                return step
            last_chance = step is _FRAME_OVER and not others_ran
            if isinstance(step, int):
                await self._wait_until(step)
            elif self._in_browser:  # where each turn may last until the next animation frame
                if not last_chance:
                    continue
                await give_turn()
            elif (paused_ns := now_ns()) - resumed_ns >= _LEAST_WORK_NS or last_chance:
                for _ in range(_TURNS):
                    await give_turn()
                    if now_ns() - paused_ns >= _LEAST_WORK_NS:
                        break
            else:
                continue
            others_ran, resumed_ns = True, now_ns()
        raise StopAsyncIteration

    async def _wait_until(self, until_ns: int) -> None:
        neighbour = self._runner.slack.neighbour
        if neighbour is not None and not neighbour.alone:
            await neighbour.work_until(until_ns)
        await self._runner.clock.wait_until_async(until_ns)


def _async_steps(runner: Runner) -> Generator[Frame | int | str | None, None, None]:
    """Yield the steps of all frames of a run, during which the loop is one of its thread's."""
    run, neighbour = _run(runner, "async for"), Neighbour(runner.clock)
    try:
        for steps in run:
            runner.slack.neighbour = neighbour
            yield from steps
            neighbour.end_frame()
            yield _FRAME_OVER
    finally:
        if runner.slack.neighbour is neighbour:  # or else this run was refused, and another goes on
            runner.slack.neighbour = None
        try:
            neighbour.leave()
        finally:
            run.close()
        if runner.driver is None:
            _note_task(runner, None)


def _note_task(runner: Runner, task: object) -> None:
    """Tell the jobs which task runs the loop. If that one awaited a job, it would wait for ever."""
    runner.sim.jobs.driving_task = runner.work.jobs.driving_task = task
