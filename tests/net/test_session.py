"""Making a session, the handshake, keeping step, and the ways in which it ends."""

import gc
import math
import random
from fractions import Fraction

import pytest

from evenframe import Loop
from evenframe.net import Session, SessionError
from evenframe.testing import FakeClock


def lockstep(loop, **options):
    return Session(loop, **{"players": 2, "local": 0, "window": 0, **options})


def steps():
    yield


# Making one

ODD = [-1, math.nan, math.inf, True, "2"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("players", value) for value in [0, 9, *ODD]),
        *(("local", value) for value in [2, *ODD]),
        *((name, value) for name in ("input_delay", "window") for value in [121, 1.5, *ODD]),
        *((name, value) for name in ("check_every", "timeout") for value in [0, *ODD]),
        *((name, {}) for name in ("save", "load", "state")),
        *(("version", value) for value in [1, "", "x" * 101, "\ud800"]),
    ],
)
def test_a_bad_argument_is_refused_and_leaves_the_loop_alone(name, value):
    loop = Loop()
    with pytest.raises((TypeError, ValueError), match=name):
        lockstep(loop, **{name: value})
    assert len(list(loop.advance(seconds=1 / 60).ticks())) == 1


def test_calls_refuse_bad_arguments():
    session = lockstep(Loop())
    for player in [0, 2, *ODD]:
        for call in (session.drop, lambda player: session.receive(player, b"")):
            with pytest.raises((TypeError, ValueError), match="player"):
                call(player)
    for call, problem in [
        (lambda: session.receive(1, "text"), "datagram must be bytes"),
        (lambda: session.on_confirm(None), "fn must be a function"),
        (lambda: session.first_time([]), "key must be hashable"),
        (lambda: lockstep(Loop(), window=8), "needs save= and load="),
        (lambda: lockstep(None), "loop must be a Loop"),
    ]:
        with pytest.raises(TypeError, match=problem):
            call()
    for call in (session.on_confirm, session.first_time):
        with pytest.raises(RuntimeError, match="is for a tick or a task"):
            call(print)


@pytest.mark.parametrize("session_first", [False, True])
@pytest.mark.parametrize(
    "add", [lambda loop: loop.jobs.spawn(steps), lambda loop: loop.jobs.group("ai").share(print)]
)
def test_work_that_depends_on_the_machines_speed_is_refused(add, session_first):
    first, second = (lockstep, add) if session_first else (add, lockstep)
    loop = Loop()
    first(loop)
    with pytest.raises(RuntimeError, match="depends on this machine's speed"):
        second(loop)


def test_the_variable_mode_measured_costs_and_a_second_session_are_refused():
    with pytest.raises(ValueError, match="needs fixed ticks"):
        lockstep(Loop(mode="variable"))
    loop = Loop()
    loop.jobs.spawn(steps, deliver_in=3)
    loop.frame_jobs.spawn(steps)
    lockstep(loop)
    loop.schedule.measuring = True
    with pytest.raises(RuntimeError, match="depends on this machine's speed"):
        loop.schedule.rebalance(measured=True)
    with pytest.raises(RuntimeError, match="in a session already"):
        lockstep(loop)


def test_a_replay_in_progress_is_refused(tmp_path):
    from evenframe import replay

    loop = Loop()
    with replay.record(loop, tmp_path / "game"):
        pass
    with replay.play(loop, tmp_path / "game"), pytest.raises(RuntimeError, match="playing"):
        lockstep(loop)


def test_an_input_that_cannot_be_sent_is_refused_also_if_it_was_pushed_before(match):
    loop = Loop()
    loop.inputs.push(print)
    with pytest.raises(TypeError, match="cannot be recorded or sent"):
        lockstep(loop)
    assert [tick.inputs for tick in loop.advance(seconds=1 / 60).ticks()] == [(print,)]
    endless = []
    endless.append(endless)
    for value in (print, endless, bytes(70_000)):
        with pytest.raises((TypeError, ValueError), match="cannot be recorded or sent"):
            match()[0].loop.inputs.push(value)


# The handshake


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"loops": {1: {"tick_rate": 31.25}}}, "tick_rate=125/4"),
        ({"each": {1: {"version": "1.1"}}}, "version='1.1'"),
        ({"each": {1: {"check_every": 5}}}, "check_every=5"),
        ({"each": {1: {"players": 3}}}, "players=3"),
    ],
)
def test_peers_that_do_not_match_both_learn_why(match, bad_link, options, problem):
    game = match(**options, **bad_link)
    game[1].running = False
    game.run(30)
    game[1].running = True
    errors = game.until_errors()
    assert [(type(e), problem in str(e)) for e in errors.values()] == [(SessionError, True)] * 2
    assert game[0].loop.tick_count == game[1].loop.tick_count == 0


def test_peers_take_the_first_players_seed(match):
    game = match(3, loops={0: {"seed": 2**64 - 1}})
    game.run(30, busy=0.5)
    assert game.agreed() > 20
    assert [peer.loop.seed for peer in game.peers] == [2**64 - 1] * 3


def test_a_world_built_from_loop_random_needs_one_seed(match):
    games = [match(loops={0: {"seed": 1}, 1: {"seed": seed}}) for seed in (1, 2)]
    for game in games:
        for peer in game.peers:
            peer.world["dice"] = peer.loop.random.random()
    assert games[0].until_errors() == {}
    assert ["same seed=" in str(error) for error in games[1].until_errors().values()] == [True] * 2


def test_waiting_for_a_peer_is_neither_dropped_nor_repaid(match):
    game = match()
    for _ in ("the handshake", "a stall"):
        game[1].running = False
        game.run(150)
        assert game[0].session.waiting_for == (1,)
        before, game[1].running = game[0].loop.tick_count, True
        game.run(20)
        assert 15 <= game[0].loop.tick_count - before <= 21
    assert game[0].loop.dropped_ticks == 0


# Keeping step


@pytest.mark.slow
def test_a_good_link_runs_at_exactly_full_speed_with_one_datagram_a_tick(match):
    game = match(delay=(2, 2))
    game.run(120)
    before, game.sent = game[0].loop.tick_count, 0
    game.run(120)
    assert (game[0].loop.tick_count - before, game.sent) == (120, 240)
    assert game[0].session.stats().pace == 1


@pytest.mark.slow
def test_a_high_frame_rate_sends_no_flood(match):
    game = match()
    for peer in game.peers:
        peer.seconds = Fraction(1, 1000)
    game.run(1000)
    assert game.agreed() >= 57
    assert game.sent <= 2 * 125


@pytest.mark.slow
def test_clocks_one_percent_apart_stay_within_two_ticks(match, bad_link):
    game = match(**bad_link)
    game[1].seconds = Fraction(101, 6000)
    game.run(240)
    for _ in range(1500):
        game.run(1)
        assert abs(game[0].loop.tick_count - game[1].loop.tick_count) <= 2


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("mode", ["interpolated", "frameskip", "locked", "unpaced"])
def test_a_loop_that_paces_itself_plays_in_every_fixed_mode(mode):
    loops = [Loop(mode=mode, clock=FakeClock()) for _ in range(2)]
    sessions = [lockstep(loop, local=n) for n, loop in enumerate(loops)]
    runs, seen = {n: iter(loop) for n, loop in enumerate(loops)}, [[], []]
    loops[1].inputs.push("hello")
    while runs:
        for n, frame in [(n, next(run, None)) for n, run in runs.items()]:
            if frame is None:
                del runs[n]
                continue
            for tick in frame.ticks():
                seen[n] += tick.inputs
                if tick.number == 30:
                    sessions[n].leave()
            for player, datagram in sessions[n].outgoing():
                sessions[player].receive(n, datagram)
    assert seen == [["hello"]] * 2
    assert [(s.state, s.confirmed_tick) for s in sessions] == [("left", 30)] * 2


@pytest.mark.slow
def test_a_pause_holds_everybody_and_is_no_silence(match):
    game = match()
    game.run(20, busy=0.3)
    game[1].loop.paused = True
    game.run(240, busy=0.3)
    assert game[0].loop.tick_count == game[1].loop.tick_count + 2 + 8
    assert (game[0].session.waiting_for, game[0].session.silent) == ((1,), ())
    game[1].loop.paused = False
    game.run(300, busy=0.1)
    assert game.agreed() > 300
    assert abs(game[0].loop.tick_count - game[1].loop.tick_count) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(("speeds", "ticks"), [((2, 2), 200), ((2, 1), 104), ((1, 0.5), 52)])
def test_the_slowest_speed_wins(match, speeds, ticks):
    game = match()
    game[0].loop.speed, game[1].loop.speed = speeds
    game.run(100, busy=0.1)
    before = game.agreed()
    game.run(100, busy=0.1)
    assert game.agreed() - before == ticks


@pytest.mark.slow
def test_a_burst_crosses_in_small_datagrams_whole_and_in_order(match, bad_link):
    game = match(3, **bad_link)
    burst = [*range(3000), bytes(65_533), random.Random(1).randbytes(60_000), "end"]
    assert all(game[1].loop.inputs.push(value) for value in burst)
    game.run(120)
    assert [peer.received(1) for peer in game.peers] == [burst] * 3
    assert 1024 < game.longest <= 1200


@pytest.mark.slow
def test_memory_is_flat(match, bad_link):
    def held(game):
        seen, found = {}, [peer.session for peer in game.peers]
        while found:
            each = found.pop()
            if id(each) not in seen and not callable(each):
                seen[id(each)] = each
                found += gc.get_referents(each)
        return sum(each.__sizeof__() for each in seen.values() if type(each) is not int)

    def effects(peer, tick):
        peer.session.first_time((tick.number, peer.world["mix"]))
        peer.session.on_confirm(int)

    game, sizes = match(**bad_link), []
    for peer in game.peers:
        peer.history, peer.on_tick = None, effects
    for frames in (300, 1500):
        game.run(frames, busy=0.3)
        game.delay, game.loss = (1, 1), 0
        game.run(30)
        sizes.append(held(game))
        game.delay, game.loss = bad_link["delay"], bad_link["loss"]
    assert sizes[1] - sizes[0] < 4000  # 3 bytes a tick would be more


# Endings


def test_a_silent_peer_is_reported_and_may_come_back(match):
    game = match(timeout=1)
    game.run(10)
    game[1].running = False
    game.run(60)
    assert game[0].session.silent == ()
    game.run(1)
    assert game[0].session.silent == (1,)
    game[1].running = True
    game.run(30)
    assert (game[0].session.silent, game.agreed() > 30) == ((), True)


def test_one_long_frame_makes_nobody_silent(match):
    game = match()
    game.run(10)
    for _ in range(2):
        list(game[0].loop.advance(seconds=1 / 60).ticks())
    list(game[0].loop.advance(seconds=100).ticks())
    assert game[0].session.silent == ()


@pytest.mark.slow
@pytest.mark.parametrize("window", [0, 8])
def test_the_others_play_on_and_agree_on_a_dropped_players_last_inputs(match, bad_link, window):
    game = match(3, window=window, input_delay=4, timeout=0.5, **bad_link)
    game.run(40, busy=0.3)
    game.blocked.add((2, 0))  # only player 1 will hold its last words
    game[2].loop.inputs.push("last words")
    game.run(20)
    game[2].running = False
    game.run(40)
    assert game[0].session.silent == (2,)
    assert "last words" not in game[0].received(2)
    stalled = game[0].loop.tick_count
    game[0].session.drop(2)
    game.run(100, busy=0.3)
    assert game.agreed(0, 1) > stalled + 40
    assert game[0].received(2)[-1] == "last words"
    assert [(peer.session.departed, peer.session.silent) for peer in game[:2]] == [((2,), ())] * 2

    game.blocked.clear()
    game[2].running = True
    assert "has been dropped" in str(game.until_errors(30)[2])


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("seed", range(12))
def test_survivors_agree_however_players_are_lost_one_during_anothers_drop(match, seed):
    game = match(4, delay=(1, 6), loss=0.3, doubles=0.1, timeout=0.4)
    game.random.seed(seed)
    game.run(game.random.randrange(40), busy=0.3)
    game.blocked |= {(3, 0), (3, 1)}
    game.run(game.random.randrange(10), busy=0.3)
    game[3].running = False
    game[game.random.randrange(3)].session.drop(3)
    game.blocked.add((2, 0))
    game.run(game.random.randrange(15), busy=0.3)
    game[2].running = False
    for _ in range(120):
        game.run(1, busy=0.1)
        for peer in game[:2]:
            for player in {2, 3}.intersection(peer.session.silent):
                peer.session.drop(player)
    assert game.agreed(0, 1) > 40
    assert game[0].session.departed == (2, 3)


def test_a_player_who_never_comes_can_be_dropped(match):
    game = match(3)
    game[0].running = False
    game.run(10)
    game[2].session.drop(0)
    game.run(30, busy=0.3)
    assert game.agreed(1, 2) > 20
    assert game[1].history[1][2] == (0,)


def test_all_who_leave_on_one_tick_end_with_it_confirmed(match, bad_link):
    game = match(3, **bad_link)
    for peer in game.peers:
        peer.on_tick = lambda peer, tick: tick.number == 50 and peer.session.leave()
    game.run(110, busy=0.4)
    assert game.agreed() == 50
    ends = [(peer.loop.tick_count, peer.loop.stopped, peer.session.state) for peer in game.peers]
    assert ends == [(50, True, "left")] * 3


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 3])
def test_the_others_get_all_of_a_leavers_input_and_play_on_without_a_stall(match, players):
    game = match(players, delay=(3, 3))
    game.run(30, busy=0.3)
    game[1].loop.inputs.push("goodbye")
    game[1].session.leave()
    before = game[0].loop.tick_count
    game.run(240)
    assert (game[1].session.state, game.agreed()) == ("left", game[1].loop.tick_count)
    assert game[0].loop.tick_count == before + 240
    assert game[0].received(1)[-1] == "goodbye"
    assert (game[0].session.departed, game[0].session.silent) == ((1,), ())


def test_a_leaver_whose_goodbye_is_lost_is_not_reported_silent(match):
    game = match(timeout=0.5)
    game.run(20)
    game[1].session.leave()
    game.run(1)
    game[1].running = False
    for _ in range(60):
        game.run(1)
        assert game[0].session.silent == ()
    game.sent = 0
    game.run(5)
    assert (game.sent, game[0].session.confirmed_tick) == (0, 83)


@pytest.mark.parametrize("frames", [0, 20])
def test_leaving_ends_even_if_nobody_answers(match, frames):
    game = match(timeout=0.5)
    game.run(frames)
    game[1].running = False
    game.run(20)
    game[0].session.leave()
    game.run(50)
    assert (game[0].session.state, game[0].loop.stopped) == ("left", True)


def test_closing_gives_back_the_loop_and_the_inputs_that_reached_no_tick(match):
    game = match()
    loop, played = game[0].loop, []
    game.run(10)
    loop.inputs.push(["sent"])
    game.run(1)
    loop.inputs.push(b"queued")
    with game[0].session as session:
        pass
    loop.inputs.push(print)
    loop.jobs.spawn(steps)
    (tick,) = loop.advance(seconds=1 / 60).ticks()
    assert (tick.number, tick.inputs) == (9, (["sent"], b"queued", print))
    session.on_confirm(played.append, session.first_time("bang"))
    assert (session.state, session.outgoing(), played) == ("closed", [], [True])


def test_closing_in_a_resimulation_goes_on_from_there(match):
    game = match(input_delay=0, delay=(5, 5))
    game.run(30)
    game[1].loop.inputs.push(1)
    game[0].on_tick = lambda peer, tick: tick.resimulating and peer.session.close()
    game.run(10)
    runs = game[0].runs
    at = [again for _, again in runs].index(True)
    assert runs[at + 1 :] == [(runs[at][0] + n, False) for n in range(1, 6)]


def test_loops_that_ended_together_can_play_a_second_session(match):
    game = match(delay=(1, 4))
    for peer in game.peers:
        peer.on_tick = lambda peer, tick: tick.number == 20 and peer.session.leave()
    game.run(46, busy=0.3)
    for peer in game.peers:
        assert peer.session.confirmed_tick == 20
        peer.session.close()
        peer.session = Session(
            peer.loop, players=2, local=peer.index, save=peer.save, load=peer.load
        )
        peer.running = True
    game.run(60, busy=0.3)
    assert game.agreed() > 60
