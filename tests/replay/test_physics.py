"""A pymunk `Space` has hidden state, and a recording of it can still be sought in."""

import pytest

from evenframe import Loop, replay, saving
from evenframe.testing import FakeClock

pymunk = pytest.importorskip("pymunk")


class Pile:
    def __init__(self):
        saving.allow(__name__)
        self.loop, self.space = Loop(mode="unpaced", clock=FakeClock()), pymunk.Space()
        self.space.gravity = 0, 500
        self.space.add(pymunk.Segment(self.space.static_body, (-500, 300), (900, 300), 5))
        self.boxes = [pymunk.Body(1, 100) for _ in range(8)]
        for n, box in enumerate(self.boxes):
            box.position = 100 + n * 7 % 30, 280 - n * 22
            self.space.add(box, pymunk.Poly.create_box(box, (20, 20)))

    def places(self):
        return [tuple(box.position) for box in self.boxes]

    def run(self, ticks=None):
        seen = {}

        def update(tick):
            self.space.step(tick.dt)
            seen[tick.number] = self.places()

        self.loop.run(update, ticks=ticks)
        return seen


def recorded(**options):
    pile = Pile()
    with replay.record(pile.loop, None, world=pile, keyframe_every=25, **options) as recording:
        live = pile.run(110)
    return recording.clip(), live


@pytest.mark.slow
@pytest.mark.parametrize("goal", [None, 0, 40, 75])
def test_it_plays_exactly_from_the_start_and_from_any_keyframe(goal):
    clip, live = recorded()
    pile = Pile()
    with replay.play(pile.loop, clip, world=pile) as playback:
        if goal is not None:
            playback.seek(goal)
        seen = pile.run()
    assert seen == {tick: live[tick] for tick in range((goal or 0) // 25 * 25 + 1, 111)}
    assert live != Pile().run(110), "keyframes were expected to change this game a little"


@pytest.mark.slow
def test_a_clip_of_its_last_second_plays_exactly():
    clip, live = recorded(keep_seconds=0.5)
    pile = Pile()
    with replay.play(pile.loop, clip, world=pile):
        assert pile.run() == {tick: live[tick] for tick in range(76, 111)}


@pytest.mark.slow
def test_it_is_refused_without_the_world():
    clip, loop = recorded()[0], Loop()
    with pytest.raises(replay.RecordingError, match="without world="), replay.play(loop, clip):
        pass
