"""A recording holds the menu and the match, although the session puts the loop on another tick."""

import pytest

from evenframe import Loop, replay
from evenframe.net import Session
from evenframe.testing import FakeClock


class Game:
    def __init__(self):
        self.loop, self.world, self.seen = Loop(clock=FakeClock(), seed=1), {"sum": 0}, []

    def frame(self, seconds=1 / 60):
        for tick in self.loop.advance(seconds=seconds).ticks():
            self.world["sum"] += sum(tick.inputs) + self.loop.random.randrange(9)
            self.seen.append((tick.number, self.world["sum"]))

    def menu(self, ticks):
        for _ in range(ticks):
            self.loop.inputs.push(1)
            self.frame()


def record(ours, theirs, *, sends_game, keyframes):
    """Return the second player's recording, and its ticks as they finally were."""
    games = other, game = Game(), Game()
    options = {"world": game.world, "keyframe_every": 20} if keyframes else {}
    with replay.record(game.loop, None, **options) as recording:
        other.menu(theirs)
        game.menu(ours)
        menu, game.seen = game.seen, []
        sessions = [
            Session(
                one.loop,
                players=2,
                local=n,
                **({"world": one.world} if sends_game else {"window": 0}),
            )
            for n, one in enumerate(games)
        ]
        for frame in range(80):
            for n, one in enumerate(games):
                one.loop.inputs.push(frame % 3)
                one.frame()
                for to, data in sessions[n].outgoing():
                    sessions[to].receive(n, data)
    return recording, menu + sorted(dict(game.seen).items())


@pytest.mark.slow
@pytest.mark.parametrize("keyframes", [False, True])
@pytest.mark.parametrize(("ours", "theirs", "sends_game"), [(5, 30, 0), (5, 30, 1), (30, 5, 1)])
def test_it_holds_the_menu_and_the_match(ours, theirs, sends_game, keyframes):
    if sends_game and not keyframes:
        with pytest.warns(replay.RecordingWarning, match="that needs world="):
            record(ours, theirs, sends_game=True, keyframes=False)
        return
    recording, live = record(ours, theirs, sends_game=sends_game, keyframes=keyframes)
    game = Game()
    with replay.play(
        game.loop, recording.clip(), world=game.world if keyframes else None
    ) as playback:
        while not game.loop.stopped:
            game.frame()
    facts = playback.info
    assert facts.ticks == len(game.seen) > ours + 50
    assert (game.seen, facts.last_tick) == (live[: facts.ticks], theirs + facts.ticks - ours)
    if not keyframes:
        return
    game = Game()
    game.loop.paused = True
    with replay.play(game.loop, recording.clip(), world=game.world) as playback:
        for goal in (70, 3, 33, 45):
            playback.seek(goal)
            game.frame(0)
            assert (game.loop.tick_count, game.world["sum"]) == (goal, dict(live)[goal])
        if theirs > ours:
            with pytest.raises(ValueError, match="did not jump over"):
                playback.seek(20)
