import asyncio
import gc
import sysconfig

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock


def settings():
    return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count() > 1000


def litter():
    for _ in range(3000):
        knot = []
        knot.append(knot)


def collections(works):
    """Return the frames in whose slack a collection of 8 ms ran, and the loop."""
    clock, seen, where = FakeClock(), [], [None]
    loop = Loop(max_fps=50, clock=clock)
    loop.collect_garbage = True

    def charge(phase, info):
        if phase == "stop":
            clock.advance(seconds=0.008)
            seen.append(where[0])

    gc.callbacks.append(charge)
    try:
        for frame in loop:
            where[0] = "the game's own code"
            litter()
            clock.advance(seconds=works[frame.number - 1])
            where[0] = frame.number
            frame.finish()
            where[0] = None
            if frame.number == len(works):
                loop.stop()
    finally:
        gc.callbacks.remove(charge)
    return [place for place in seen if place is not None], loop


def test_a_collection_waits_for_a_frame_with_enough_slack():
    frames, loop = collections([0.017, 0.017, 0.010, 0.017])
    assert (frames, loop.stats().late_frames) == ([3], 0)


@pytest.mark.slow
@pytest.mark.skipif(
    bool(sysconfig.get_config_var("Py_GIL_DISABLED")), reason="it has no young collections"
)
def test_a_collection_is_not_put_off_for_ever():
    frames, _ = collections([0.017] * 18)
    assert frames == [9, 18]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["stop", "break", "off", ValueError, KeyboardInterrupt])
def test_the_interpreter_is_left_as_it_was_however_the_run_ends(ending):
    before, during, loop = settings(), [], Loop(clock=FakeClock())
    loop.collect_garbage = True
    try:
        for frame in loop:
            during.append(settings() != before)
            if ending == "break" or frame.number == 2:
                break
            if ending == "stop":
                loop.stop()
            elif ending == "off":
                loop.collect_garbage = False
            else:
                raise ending
    except (ValueError, KeyboardInterrupt):
        assert settings() == before
    assert during == ([True, False] if ending == "off" else [True])
    assert settings() == before


@pytest.mark.slow
def test_cancelling_an_async_run_leaves_the_interpreter_as_it_was():
    before, loop = settings(), Loop(clock=FakeClock())
    loop.collect_garbage = True

    async def main():
        async for _ in loop:
            assert settings() != before
            asyncio.current_task().cancel()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert settings() == before
