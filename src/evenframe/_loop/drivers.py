"""The three ways to run frames: `for frame in loop`, `async for frame in loop` and `advance`."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from fractions import Fraction

from evenframe._loop.frame import Frame
from evenframe._loop.neighbours import Neighbour
from evenframe._loop.runner import Runner
from evenframe._time.turns import current_task, give_turn

_FRAME_OVER = "frame over"
# A timer or a socket wakes its task in two turns of asyncio, and a third gets the loop behind it.
_TURNS = 3
_LEAST_WORK_NS = 400_000  # before other tasks get their turns, and after which they get no more


def _run(runner: Runner, driver: str) -> Generator[Iterator[Frame | int | None], None, None]:
    """Yield the steps of each frame of one run."""
    if runner.driver in ("for", "async for") or runner.taking:
        raise RuntimeError(
            "this loop is already running, and cannot run inside itself: leave the first "
            "`for frame in loop` before starting another, or make a second Loop"
        )
    runner.check_idle(f"`{driver} frame in loop`")
    pacer, collector, collecting, steps = runner.pacer, runner.collector, False, None
    try:
        runner.begin_run(driver)
        if collecting := runner.collects:  # before time counts: it begins with a full collection
            collector.start()
        pacer.restart()
        if runner.stepper.wait_ns():  # even the first frame has to wait for a tick
            runner.aim(pacer.begin()[0])
            yield pacer.waits()
        while not runner.stopped:
            if collecting is not runner.collects:
                collecting = runner.collects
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
    """Yield paced frames, and block in between."""
    run = _run(runner, "for")
    try:
        for steps in run:
            for step in steps:
                if isinstance(step, Frame):
                    if runner.pacer.spin_until_ns is not None:
                        runner.pacer.spin()
                    yield step
                elif step is not None:
                    runner.clock.wait_until(step)
    except KeyboardInterrupt:
        runner.interrupted = True
        raise
    finally:
        run.close()


def advance(runner: Runner, seconds: Fraction) -> Frame:
    """Finish the last frame if the host has not, and begin one that is some seconds later."""
    runner.check_idle("advance()")
    if runner.driver in ("for", "async for") or runner.taking:
        raise RuntimeError(
            "advance() was called inside `for frame in loop` or `for tick in frame.ticks()`: "
            "a loop cannot run inside itself, so call it once a frame from your engine alone"
        )
    runner.hosted_ns += runner.carry.to_ns(seconds)
    if runner.frame is not None:
        runner.finish(runner.frame, None)
    if runner.stopped:  # by another thread
        runner.end_run()
    if runner.driver is None:
        runner.begin_run("advance")
    elapsed_ns, runner.hosted_ns = runner.hosted_ns, 0
    runner.steps = steps = runner.run_frame(runner.pacer.now_ns(), elapsed_ns, elapsed_ns)
    frame = next(steps)
    assert isinstance(frame, Frame)
    if runner.stopped:
        runner.end_hosted_run()
    return frame


class AsyncFrames:
    """Not an async generator, which a `break` would leave running until some later moment."""

    def __init__(self, runner: Runner) -> None:
        if not hasattr(runner.clock, "wait_until_async"):
            raise TypeError("`async for` needs a clock that has wait_until_async(deadline_ns)")
        self._runner = runner
        self._steps = _async_steps(runner)
        # In a browser, each turn that is given away may last until the next animation frame.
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
        runner, now_ns = self._runner, self._runner.pacer.now_ns
        yielded, resumed_ns = False, runner.start_ns if runner.frame else 0
        for step in self._steps:
            if isinstance(step, Frame):
                _note_task(runner, current_task())
                return step
            if isinstance(step, int):
                if runner.neighbour is not None and not runner.neighbour.alone:
                    await runner.neighbour.fill_gap(step)
                await runner.clock.wait_until_async(step)
            elif self._in_browser:
                if yielded or step is not _FRAME_OVER:
                    continue
                await give_turn()
            elif (paused_ns := now_ns()) - resumed_ns >= _LEAST_WORK_NS or (
                step is _FRAME_OVER and not yielded
            ):
                for _ in range(_TURNS):
                    await give_turn()
                    if now_ns() - paused_ns >= _LEAST_WORK_NS:
                        break
            else:
                continue
            yielded, resumed_ns = True, now_ns()
        raise StopAsyncIteration


def _async_steps(runner: Runner) -> Generator[Frame | int | str | None, None, None]:
    run, neighbour = _run(runner, "async for"), Neighbour(runner.clock)
    try:
        for steps in run:
            runner.neighbour = neighbour
            yield from steps
            neighbour.end_frame()
            yield _FRAME_OVER
    finally:
        if runner.neighbour is neighbour:
            runner.neighbour = None
        try:
            neighbour.leave()
        finally:
            run.close()
        if runner.driver is None:
            _note_task(runner, None)


def _note_task(runner: Runner, task: object) -> None:
    """Let a job refuse the one waiter that would keep it from ever running."""
    runner.sim.jobs.driving_task = runner.jobs.driving_task = task
