"""Players and spectators who come and go at awkward moments, at 20 ticks a second."""

import random
import runpy
from contextlib import suppress
from pathlib import Path

import pytest

from evenframe import Loop, replay
from evenframe.net import SessionError
from evenframe.testing import FakeClock

MATCHES = runpy.run_path(str(Path(__file__).parents[1] / "net" / "test_matches.py"))
Game = MATCHES["Game"]
WIRE = MATCHES["WIRE"]


def party(players, **options):
    return MATCHES["Party"](players, **{"rate": 20, "most_delay": 2, "loss": 0, **options})


def run_until(match, condition, most=300):
    for frames in range(most):
        if condition():
            return frames
        match.run(1)
    raise AssertionError([machine.outcome()[:2] for machine in match.machines.values()])


def all_play(match):
    sessions = [match[number].session for number in range(match.players)]
    return all((each.state, each.departed) == ("playing", ()) for each in sessions)


def ends_alike(match):
    """Everybody plays, and then somebody wins on a tick that all can foresee."""
    run_until(match, lambda: all_play(match))
    goal = max(gun.shots for each in match.machines.values() for gun in each.game.guns) + 3
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Game, "wins", lambda game, gun: gun.shots >= goal)
        match.run(400)
    return match.outcome()[0] == "ended"


def is_let_in(match, host):
    return match[host].session._role.mesh.lineup > 0


@pytest.mark.parametrize("seed", range(4))
def test_players_with_unequal_settings_join_close_together_and_again(seed):
    rng, match = random.Random(seed), party(4, seed=seed, loss=0.1, check_every=1 + seed)
    match.run(20)
    for number in (1, 2, 3, 2):
        options = {"window": rng.choice([0, 3, 8]), "input_delay": rng.choice([1, 4])}
        match.start(number, **options).fps = rng.choice([12, 20, 45])
        match.run(rng.choice([0, 3, 15]))
    match.run(20)
    assert ends_alike(match)


@pytest.mark.parametrize("window", [0, 8])
def test_a_join_may_fall_between_two_ticks_of_one_frame(window):
    match = party(2, window=window)
    match[0].session.drop(1)
    match[0].fps = 10
    assert ends_alike(match)


def test_seven_players_join_at_once():
    match = party(8, window=0, input_delay=4, busy=0.05)
    for number in range(1, 8):
        match[0].session.drop(number)
    assert ends_alike(match)


@pytest.mark.parametrize("after", range(0, 36, 5))
def test_a_match_that_ends_during_a_join_ends_for_the_one_who_joins_too(after):
    match = party(2, busy=0)
    match.run(15)
    match.start(1)
    match.run(after)
    match[0].loop.inputs.push("end")
    update = Game.update

    def ending(game, tick):
        game.session.end() if "end" in tick.inputs else update(game, tick)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Game, "update", ending)
        match.run(60)
    assert (match.outcome()[0], match[0].running, match[1].running) == ("ended", False, False)


@pytest.mark.parametrize("how", ["crash", "leave"])
def test_nobody_waits_for_one_who_is_let_in_and_never_comes(how):
    match = party(2)
    match.run(15)
    match.start(1)
    run_until(match, lambda: is_let_in(match, 0))
    match[1].session.leave()
    match[1].running = how == "leave"
    before = match[0].loop.tick_count
    match.run(60)
    assert (match[0].loop.tick_count - before, match[0].session.departed) == (60, (1,))


@pytest.mark.parametrize("restarted", [0, 1])
@pytest.mark.parametrize("options", [{}, {"world": None, "window": 0}])
def test_a_player_may_start_again_while_all_wait_for_another(restarted, options):
    match = party(3, **options)
    match[2].running = False
    match.run(10)
    match[restarted].running = False
    match.run(8)
    match.start(2)
    match.run(10)
    assert restarted in match[1 - restarted].session.waiting_for
    match.start(restarted)
    assert ends_alike(match)


@pytest.mark.parametrize("apart", [5, 30])
def test_two_who_both_start_again_meet_though_one_had_begun_to_join_the_old_match(apart):
    match = party(2)
    match.run(15)
    match.start(1)
    match.run(apart // 5 * 3)
    match.start(0)
    assert ends_alike(match)


def test_a_dropped_player_joins_again_on_the_same_loop():
    match = party(2)
    match.run(15)
    match[0].session.drop(1)
    with pytest.raises(SessionError, match="a new one joins them again"):
        match.run(15)
    match[1].session.close()
    match.start(1, loop=match[1].loop)
    assert ends_alike(match)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"world": None, "window": 0}, "has begun the match: to join it, pass world="),
        ({"version": "2"}, "has version=''"),
        ({"state": dict}, "compares its world=, and this game what state= returns"),
    ],
)
def test_one_who_cannot_join_is_told_why(options, words):
    match = party(2)
    match.run(15)
    match.start(1, **options)
    with pytest.raises(SessionError, match=words):
        match.run(40)
    assert (match[0].session.state, match[1].session.state) == ("playing", "failed")


def test_another_wire_version_is_answered_and_refused_in_the_middle_of_a_match():
    match, foreign = party(2), WIRE["sealed"](b"", version=4)
    match[0].session.drop(1)
    match[1].running = False
    match.run(5)
    match[0].session.receive(1, foreign)
    match[0].loop.advance(seconds=0.05)
    assert [datagram[:4] for _, datagram in match[0].session.outgoing()] == [b"EVF\x03"]
    spectator, match[0].running = match.start(2), False
    for _ in range(10):
        spectator.session.receive(0, foreign)
    with pytest.raises(SessionError, match="version 4 of the wire format"):
        match.run(20)


def test_a_spectator_follows_a_player_who_left_and_came_back():
    match = party(2)
    match.delays.update({(2, 0): 1, (0, 2): 1, (2, 1): 3, (1, 2): 3})
    match.start(2)
    match.run(20)
    match[0].session.leave()
    run_until(match, lambda: not match[0].running)
    match.start(0)
    run_until(match, lambda: all_play(match))
    match[1].session.leave()
    match.run(60)
    assert match[2].session.state == "playing"
    assert match[0].loop.tick_count - match[2].loop.tick_count < 20


def test_a_spectators_run_ends_when_the_last_player_leaves_and_the_others_have_crashed():
    match = party(2)
    match.start(2)
    match.run(20)
    match[1].running = False
    match[0].session.drop(1)
    match.run(20)
    match[0].session.leave()
    match.run(120)
    assert (match.outcome(0, 2)[0], match[2].session.silent) == ("left", ())


@pytest.mark.parametrize("options", [{"state": dict}, {"world": None}])
def test_a_spectator_may_compare_something_else_than_the_players(options):
    match = party(2, goal=5)
    match.start(2, **options)
    match.run(300)
    assert match.outcome()[0] == "ended"


def test_a_spectator_with_no_world_is_not_told_the_match_from_its_middle():
    match = party(2)
    match.run(15)
    match.start(1)
    run_until(match, lambda: all_play(match))
    match.delays.update({(2, 0): 4, (0, 2): 4, (2, 1): 1, (1, 2): 1})
    match.start(2, world=None)
    match.run(40)
    assert ends_alike(match)


def test_a_spectator_that_keeps_starting_again_causes_few_saves(monkeypatch):
    match, saves = party(1), []
    monkeypatch.setattr(match[0].session._shared.world, "to_bytes", lambda: saves.append(1) or b"")
    for _ in range(8):
        match.start(1).loop.paused = True
        with suppress(SessionError):
            match.run(12)
    assert saves == [1]


def test_a_player_cannot_fill_a_spectators_memory(monkeypatch):
    monkeypatch.setattr("evenframe.net.peers.follower._MOST_WAITING_BYTES", 100_000)
    match = party(1, busy=0)
    match.start(1).loop.paused = True
    monkeypatch.setattr(Game, "update", lambda game, tick: None)
    for _ in range(30):
        match[0].loop.inputs.push("x" * 30_000)
        match.run(4)
    assert len(match[1].session._role._waiting) < 30


def test_three_matches_in_one_recording_play_back(tmp_path):
    def next_match(loop):
        for task in loop.schedule.tasks():
            task.cancel()

    match, outcomes = party(2, goal=2), []
    with replay.record(match[1].loop, tmp_path / "all", state=lambda: match[1].game.state()):
        for _ in range(3):
            match.run(300)
            outcomes.append(match.outcome())
            for number, machine in list(match.machines.items()):
                machine.session.close()
                next_match(machine.loop)
                match.start(number, loop=machine.loop)
    loop = Loop(clock=FakeClock(), mode="unpaced", tick_rate=20)
    game = Game(loop, 2, 2)
    with replay.play(loop, tmp_path / "all", state=lambda: game.state()):
        for outcome in outcomes:
            loop.run(game.update)
            assert ("ended", loop.tick_count, game.state()) == outcome
            next_match(loop)
            game = Game(loop, 2, 2)


@pytest.mark.parametrize("seed", range(3))
def test_fuzz_forged_datagrams_between_a_server_and_a_client_raise_only_its_errors(seed):
    pair = runpy.run_path(str(Path(__file__).parents[1] / "net" / "test_server.py"))["Pair"]()
    rng = random.Random(seed)
    for frame in range(1500):
        for flying in (pair.up[0], pair.down[0]):
            if frame > 20 and rng.random() < 0.5:
                flying += [WIRE["forged"](rng, datagram) for datagram in flying]
                rng.shuffle(flying)
        pair.guest.inputs.push(frame)
        pair.server.send(1, "x" * rng.choice([10, 3000]))
        with suppress(SessionError):
            pair.run(1)
    assert pair.host.tick_count == 1500
