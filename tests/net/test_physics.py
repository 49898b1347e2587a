"""Rollback for a world with hidden state, which is a space of real pymunk."""

import random
from collections import defaultdict

import pytest

from evenframe import Loop, replay
from evenframe.net import Session
from evenframe.testing import FakeClock

pymunk = pytest.importorskip("pymunk")


class Pile:
    """Boxes that lie on each other, so that the space keeps contacts from step to step."""

    def __init__(self):
        self.space = pymunk.Space()
        self.space.gravity = 0, -500
        self.space.add(pymunk.Segment(self.space.static_body, (-500, 0), (500, 0), 2))
        self.boxes = [pymunk.Body(1, 60) for _ in range(8)]
        for number, body in enumerate(self.boxes):
            body.position = 30 * (number % 2) + number, 12 + 21 * (number // 2)
            self.space.add(body, pymunk.Poly.create_box(body, (20, 20)))
        self.space.add(pymunk.PinJoint(*self.boxes[:2]))
        for shape in self.space.shapes:
            shape.friction = 0.7

    def update(self, tick):
        for box in tick.inputs:
            self.boxes[box].apply_impulse_at_local_point((40, 90), (3, 0))
        self.space.step(tick.dt)
        return [(*body.position, body.angle) for body in self.boxes]


@pytest.mark.slow
@pytest.mark.parametrize("other_window", [8, 0])
def test_peers_a_late_spectator_and_a_replay_agree_on_every_bit(other_window):
    loops = [Loop(clock=FakeClock(), seed=1) for _ in range(3)]
    piles, places = [Pile() for _ in loops], [{}, {}, {}]
    options = {"players": 2, "spectators": 1, "input_delay": 0}
    sessions = [
        Session(loops[n], local=local, world=piles[n], window=window, **options)
        for n, (local, window) in enumerate([(0, 8), (1, other_window), (None, 0)])
    ]
    rng, flying = random.Random(1), defaultdict(list)
    with replay.record(loops[0], None, world=piles[0], keyframe_every=20) as recording:
        for frame in range(600):
            for sender, to, datagram in flying.pop(frame, ()):
                sessions[to].receive(sender, datagram)
            for me, session in enumerate(sessions[: 2 + (loops[0].tick_count > 20)]):
                if rng.random() < 0.1:
                    loops[me].inputs.push(rng.randrange(8))
                for tick in loops[me].advance(seconds=1 / 60).ticks():
                    places[me][tick.number] = piles[me].update(tick)
                    if tick.number == 70:
                        session.end()
                flying[frame + 3] += [(me, *sent) for sent in session.outgoing()]
            if all(session.state == "ended" for session in sessions):
                break
        clip = recording.clip()
    assert sessions[0].stats().rollbacks > 3
    assert places[0] == places[1]
    assert 20 < min(places[2]) < 60
    assert places[2] == {tick: places[0][tick] for tick in range(min(places[2]), 71)}

    loop, pile, played = Loop(mode="unpaced", clock=FakeClock()), Pile(), {}
    with replay.play(loop, clip, world=pile) as playback:
        loop.run(lambda tick: played.update({tick.number: pile.update(tick)}), ticks=65)
        assert played == {tick: places[0][tick] for tick in range(1, 66)}
        playback.seek(45)
        loop.run(lambda tick: played.update({tick.number: pile.update(tick)}))
    assert played == places[0]
