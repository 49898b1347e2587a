import copy
from itertools import pairwise

from evenframe import Loop
from evenframe.motion import Smooth
from evenframe.net import Session


class Peer:
    """Player 1's walker goes 5 pixels a tick until told to stop."""

    def __init__(self, me):
        self.loop, self.drawn, self.eased = Loop(seed=1), [], Smooth(0.0)
        task = self.loop.schedule.every(self.patrol, ticks=6)
        self.world = {"x": 0, "speed": 5, "guard": 0.0, "smooth": Smooth(0.0, moved_by=task)}
        self.session = Session(
            self.loop, players=2, local=me, input_delay=0,
            save=lambda: copy.deepcopy(self.world),
            load=lambda saved: self.world.update(copy.deepcopy(saved)),
            state=lambda: self.world["x"],
        )  # fmt: skip

    def patrol(self, dt):
        self.world["guard"] += 60 * dt
        self.world["smooth"].move_to(self.world["guard"])

    def frame(self):
        world = self.world
        for tick in self.loop.advance(seconds=1 / 60).ticks():
            world["speed"] = (world["speed"], *tick.inputs)[-1]
            world["x"] += world["speed"]
            (self.eased.correct if tick.resimulating else self.eased.move_to)(world["x"])
        lag = self.loop.tick_count - world["smooth"].at(1)
        self.drawn.append((world["x"], self.eased.at(1), round(lag, 6)))


def test_a_wrong_guess_is_eased_and_a_smooth_in_the_world_goes_back_with_it():
    peers, on_the_way = [Peer(0), Peer(1)], []
    for frame in range(120):
        if frame == 80:
            peers[1].loop.inputs.push(0)
        for me, peer in enumerate(peers):
            peer.frame()
            on_the_way += [(frame + 6, me, *sent) for sent in peer.session.outgoing()]
        for due, sender, player, datagram in on_the_way:
            if due == frame:
                peers[player].session.receive(sender, datagram)
    plain, eased, lags = zip(*peers[0].drawn[60:], strict=True)
    jump = min(after - before for before, after in pairwise(plain))
    assert jump <= -25
    assert min(after - before for before, after in pairwise(eased)) == jump / 8
    assert eased[-1] == plain[-1]
    assert set(lags) == {5}
