"""One ending, spectators, joining, and recording a match."""

import asyncio
import importlib.util
import random
import runpy
import subprocess
import sys
from contextlib import ExitStack, suppress
from itertools import groupby
from pathlib import Path

import pytest

from evenframe import Loop, replay
from evenframe.net import Desync, Session, SessionError
from evenframe.testing import FakeClock

if "party" not in sys.modules:  # once, since a save finds its classes by their names
    spec = importlib.util.spec_from_file_location("party", Path(__file__).with_name("party.py"))
    sys.modules["party"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["party"])
Game, Party = sys.modules["party"].Game, sys.modules["party"].Party
WIRE = runpy.run_path(str(Path(__file__).with_name("datagrams.py")))


def seeds(quick, most):
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.slow) for n in range(quick, most))]


def play_back(path, players, goal, seek=None):
    loop = Loop(mode="unpaced", clock=FakeClock())
    game = Game(loop, players, goal)
    with replay.play(loop, path, world=game, state=game.state) as playback:
        if seek is not None:
            loop.run(game.update, ticks=seek + 50)
            playback.seek(seek)
        loop.run(game.update)
    return "ended", loop.tick_count, game.state()


@pytest.mark.parametrize("seed", seeds(0, 4))
def test_peers_a_spectator_a_rejoined_player_and_recordings_end_on_one_tick(tmp_path, seed):
    match = Party(3, seed=seed, goal=30)
    with ExitStack() as stack:

        def record(number):
            loop, game = match[number].loop, match[number].game
            options = {"world": game, "state": game.state, "keyframe_every": 60}
            stack.enter_context(replay.record(loop, tmp_path / str(number), **options))

        record(1)
        match.run(20 * (seed % 3))
        match.start(3)
        match.run(70)
        crashed = 2 * (seed % 2)  # which may be the one that the spectator follows
        match[crashed].running = False
        match.run(seed * 3)
        match.start(crashed)
        record(crashed)
        match.run(2000)
    state, ticks, world = outcome = match.outcome()
    assert (state, max(gun["shots"] for gun in world["guns"])) == ("ended", 30)
    assert match[1].session.departed == ()
    assert play_back(tmp_path / "1", 3, 30) == outcome
    assert play_back(tmp_path / "1", 3, 30, seek=ticks // 2) == outcome
    assert play_back(tmp_path / str(crashed), 3, 30) == outcome


@pytest.mark.parametrize("seed", seeds(1, 4))
def test_a_close_match_has_one_winner(seed):
    match = Party(2, seed=seed, goal=3, busy=0.5, most_delay=8, input_delay=0)
    match.run(300)
    assert match.outcome()[0] == "ended"


def test_an_end_on_a_wrong_guess_is_undone():
    loops, ends = [Loop(), Loop()], []
    worlds = [{"saved": False}, {"saved": False}]
    sessions = [
        Session(loops[n], players=2, local=n, world=worlds[n], input_delay=0) for n in (0, 1)
    ]
    late = []
    for frame in range(90):
        for me in (0, 1):
            if (me, loops[me].tick_count) == (1, 19):
                loops[1].inputs.push("parry")
            for tick in loops[me].advance(seconds=1 / 60).ticks():
                worlds[me]["saved"] |= bool(tick.inputs)
                if tick.number == (40 if worlds[me]["saved"] else 20):
                    ends.append((me, tick.number))
                    sessions[me].end()
            late += [(frame + 4, me, datagram) for _, datagram in sessions[me].outgoing()]
        for when, sender, datagram in late:
            if when == frame:
                sessions[1 - sender].receive(sender, datagram)
    assert ends == [(0, 20), (1, 40), (0, 40)]
    assert [(s.state, s.confirmed_tick) for s in sessions] == [("ended", 40)] * 2


@pytest.mark.slow
def test_a_frozen_spectator_slows_nobody_and_then_catches_up():
    counts = []
    for frozen in (False, True):
        match = Party(2, loss=0, most_delay=1)
        match.start(2)
        match.run(50)
        match[2].running = not frozen
        match.run(400)
        counts.append([match[n].loop.tick_count for n in (0, 1)])
    assert counts[0] == counts[1]
    match[2].running = True
    match.run(60)
    assert match[0].loop.tick_count - match[2].loop.tick_count < 30
    assert match[2].session.stats().rollbacks == 0


@pytest.mark.slow
def test_late_players_get_a_large_game_in_pieces_while_the_first_plays_on():
    match = Party(3, goal=10**9)
    del match.machines[1], match.machines[2]
    match[0].game.ballast = random.Random(0).randbytes(300_000)
    for absent in (1, 2):
        match[0].session.drop(absent)
    match.run(30)
    assert match[0].session.departed == (1, 2)
    match.start(1), match.start(2)
    match.run(700)  # a transfer slows down on a link that loses one in ten
    assert match[1].game.ballast == match[2].game.ballast == match[0].game.ballast
    assert [match[n].session.departed for n in range(3)] == [()] * 3
    assert match[0].loop.tick_count > 720
    assert min(gun.shots for gun in match[0].game.guns) > 5


def test_a_game_that_cannot_be_sent_is_an_error_for_the_one_who_joins(monkeypatch):
    monkeypatch.setattr("evenframe.net.peers.world.LONGEST_SAVE", 1000)
    match = Party(1, loss=0)
    match.start(1)
    with pytest.raises(SessionError, match=r"player 0 cannot send the game: .* the limit is 1000"):
        match.run(60)
    match[1].running = False
    match.run(5)
    assert match[0].session.state == "playing"


@pytest.mark.slow
def test_a_spectator_needs_no_world_if_it_comes_in_time():
    match = Party(2, goal=5, window=0, world=None)
    match.run(40)
    match.start(2)
    match.run(900)
    assert match.outcome()[0] == "ended"


def test_a_spectator_that_differs_is_told_and_the_players_are_not():
    match = Party(2, loss=0)
    match.start(2)
    match.run(40)
    match[2].game.guns[0].shots += 1
    with pytest.raises(Desync) as caught:
        match.run(80)
    assert (caught.value.part, match[0].session.state) == ("guns", "playing")


def test_without_a_state_the_world_itself_is_compared():
    match = Party(2, loss=0, busy=0, most_delay=1)
    match.run(20)
    match[0].game.guns[1].loaded = False
    with pytest.raises(Desync, match="differs in 'guns'"):
        match.run(60)


@pytest.mark.slow
@pytest.mark.parametrize("menu", [0, 17])
def test_a_second_match_plays_on_the_same_loops(menu):
    match = Party(2, goal=2)
    match.run(400)
    first = match.outcome()[1]
    for number, machine in list(match.machines.items()):
        machine.session.close()
        machine.loop.run(ticks=menu * (number + 1))
        for task in machine.loop.schedule.tasks():
            task.cancel()
        match.start(number, loop=machine.loop)
    match.run(400)
    state, ticks, world = match.outcome()
    assert (state, world["winner"] is None, ticks > first) == ("ended", False, True)


def test_empty_loops_that_have_run_apart_meet_on_the_later_tick():
    loops = [Loop(clock=FakeClock()), Loop(clock=FakeClock())]
    for loop, ticks in zip(loops, (101, 106), strict=True):
        loop.run(lambda tick, loop=loop: loop.random.random(), ticks=ticks)
    sessions = [Session(loops[n], players=2, local=n, window=0) for n in (0, 1)]
    draws = [{}, {}]
    for _ in range(10):
        for me in (0, 1):
            for tick in loops[me].advance(seconds=1 / 60).ticks():
                draws[me][tick.number] = loops[me].time, loops[me].random.random()
            for other, datagram in sessions[me].outgoing():
                sessions[other].receive(me, datagram)
    assert (min(draws[0]), draws[0][110]) == (107, draws[1][110])


def test_one_player_needs_nobody():
    match = Party(1, goal=2)
    match.run(200)
    assert (match.outcome()[0], match[0].game.winner) == ("ended", 0)


def test_the_input_delay_can_change_and_no_input_is_lost():
    loop, seen = Loop(), []
    session = Session(loop, players=1, local=0, window=0)
    for frame in range(1, 16):
        session.input_delay = 5 if 3 <= frame < 6 else 2
        loop.inputs.push(frame)
        seen += [tick.inputs for tick in loop.advance(seconds=1 / 60).ticks()]
    assert seen[:12] == [(), (), (1,), (2,), (3,), (), (), (), (4,), (5,), (6, 7, 8, 9), (10,)]
    with pytest.raises(AttributeError, match="input_dealy"):
        session.input_dealy = 3
    with pytest.raises(ValueError, match="at most 120"):
        session.input_delay = 121


def test_the_ping_is_by_player():
    match = Party(3, loss=0)
    match.rng.randint = lambda low, high: 0
    match.delays.update({(a, b): 3 * max(a, b) for a in range(3) for b in range(3)})
    assert match[0].session.stats().ping == (0, None, None)
    match.run(40)
    assert match[0].session.stats().ping == pytest.approx((0, 0.1, 0.2))


@pytest.mark.slow
@pytest.mark.parametrize(("most_delay", "busy"), [(2, 0.1), (8, 1)])
def test_each_of_four_players_uploads_under_15_kb_a_second(most_delay, busy):
    match = Party(4, most_delay=most_delay, busy=busy)
    match.run(40)
    match.bytes_sent.clear()
    match.run(120)
    assert max(match.bytes_sent.values()) / 2 < 15_000


def test_what_a_wrong_guess_set_on_the_loop_is_undone():
    match = Party(2, loss=0, busy=0, input_delay=0)
    match.run(30)
    loop, at = match[0].loop, match[1].loop.tick_count + 1

    class Slowed(Game):
        def update(self, tick):
            Game.update(self, tick)
            if tick.number == at and not tick.inputs:
                loop.speed, loop.max_fps = 0.25, 10
                speeds.append(loop.speed)

    match[0].game.__class__, speeds = Slowed, []
    match[1].loop.inputs.push(1)
    match.run(30)
    assert (speeds, loop.speed, loop.max_fps) == ([0.25], 1, 60)


def machine_frame(match, number, frame):
    machine = match[number]
    match.frames += number == 0 or not match[0].running
    match.hear(number)
    for tick in frame.ticks():
        machine.game.update(tick)
    match.speak(number)


@pytest.mark.slow
def test_a_match_ends_each_run_under_async_for():
    match = Party(2, goal=3)
    match.start(2)

    async def play(number):
        async for frame in match[number].loop:
            machine_frame(match, number, frame)
        match[number].running = False

    async def main():
        await asyncio.gather(*map(play, range(3)))

    asyncio.run(main())
    assert match.outcome()[0] == "ended"


@pytest.mark.slow
def test_a_match_ends_each_run_under_for():
    match = Party(2, goal=3)
    match.start(2)
    runs = {number: iter(machine.loop) for number, machine in match.machines.items()}
    while runs:
        for number, run in list(runs.items()):
            if (frame := next(run, None)) is None:
                match[number].running = False
                del runs[number]
            else:
                machine_frame(match, number, frame)
    assert match.outcome()[0] == "ended"


@pytest.mark.parametrize("seed", seeds(0, 3))
def test_fuzz_changed_datagrams_of_feeds_and_joins_raise_only_the_sessions_errors(seed):
    rng, match = random.Random(seed), Party(2, seed=seed, loss=0, most_delay=1)
    match.run(10)
    match.start(2), match.start(1)
    changed = 0
    for _ in range(130):
        for (_, to), datagrams in list(match.flying.items()):
            for sender, datagram in datagrams[: rng.random() < 0.3]:
                match[to].session.receive(sender, WIRE["forged"](rng, datagram))
                changed += 0 in WIRE["fields"](datagram)  # an array, and so of a feed
        with suppress(SessionError, Desync):
            match.run(1)
    assert changed > 5


@pytest.mark.slow
def test_a_spectator_takes_the_ticks_that_it_has_missed_from_a_player_who_has_them():
    match, seen = Party(2, loss=0, rate=20, most_delay=2), []
    match.delays.update({(2, 0): 1, (0, 2): 1, (2, 1): 3, (1, 2): 3})
    spectator = match.start(2)
    match.run(30)
    spectator.running = False
    match.run(20)
    match.start(0)  # which answers first, and has only the ticks since it came back
    match.run(60)
    assert match[1].session.departed == ()
    before, spectator.running = spectator.loop.tick_count, True
    with pytest.MonkeyPatch.context() as patch:
        update = Game.update

        def noting(game, tick):
            update(game, tick)
            seen.extend([tick.number] * (game is spectator.game))

        patch.setattr(Game, "update", noting)
        match.run(60)
    assert seen == list(range(before + 1, spectator.loop.tick_count + 1))
    assert len(seen) > 100


def test_a_spectators_run_ends_when_all_the_players_have_long_been_silent():
    match = Party(1, loss=0, rate=20, most_delay=1, timeout=0.5)
    match.start(1)
    match.run(20)
    match[0].running = False
    match.run(45)
    assert (match[1].session.state, match[1].session.silent) == ("playing", (0,))
    match.run(15)
    assert (match[1].session.state, match[1].loop.stopped) == ("left", True)


@pytest.mark.slow
def test_a_recording_holds_a_menu_and_the_match_that_has_moved_its_loop():
    match, played = Party(2, goal=2, loss=0), []
    loops = [Loop(clock=FakeClock()), Loop(clock=FakeClock())]
    games = [Game(loop, 2, 2) for loop in loops]
    with replay.record(loops[1], None, world=games[1]) as recording:
        for number, menu in enumerate((30, 2)):
            loops[number].run(ticks=menu)
            machine = match[number]
            machine.loop, machine.game = loops[number], games[number]
            machine.session = Session(machine.loop, players=2, local=number, world=machine.game)
            machine.game.session = machine.session
        match.run(400)
        clip = recording.clip()
    loop = Loop(mode="unpaced", clock=FakeClock())
    game = Game(loop, 2, 2)
    with replay.play(loop, clip, world=game):
        loop.run(played.append)
        loop.run(lambda tick: played.append(tick) or game.update(tick))
    assert ("ended", loop.tick_count, game.state()) == match.outcome()
    assert [tick.number for tick in played] == [1, 2, *range(31, loop.tick_count + 1)]


@pytest.mark.slow
def test_random_matches_with_every_feature_agree_on_every_tick_and_end():
    command = [sys.executable, Path(__file__).with_name("matches.py"), "0", "4"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.stdout.startswith("0 of 5 went wrong"), done.stdout + done.stderr


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_recording_that_begins_on_a_wrong_guess_holds_the_true_game(match, in_memory, tmp_path):
    game = match(delay=(5, 5), input_delay=0)
    game.run(40)
    game[1].loop.inputs.push(7)
    game.run(3)
    live, guessed = game[0], game[0].loop.tick_count
    path = None if in_memory else tmp_path / "match.replay"
    with replay.record(live.loop, path, world=live.world) as recording:
        assert live.world["mix"] == 0
        game.run(30, busy=0.3)
    again = match()[0]
    again.session.close()
    with replay.play(again.loop, path or recording.clip(), world=again.world) as playback:
        while not playback.finished:
            again.frame()
    ticks = range(playback.info.start_tick + 1, live.session.confirmed_tick + 1)
    assert ticks[0] <= guessed
    assert {n: run[:2] for n, run in again.history.items()} == {
        n: live.history[n][:2] for n in ticks
    }


def test_a_spectator_compares_a_world_of_as_many_parts_as_can_be_named():
    match = Party(2, loss=0, most_delay=1)
    match.start(2)
    for machine in match.machines.values():
        vars(machine.game).update({f"part_{n:03}": 0 for n in range(240)})
    match.run(20)
    match[2].game.part_200 = 1
    with pytest.raises(Desync, match="differs in 'part_200'"):
        match.run(60)


def test_a_player_who_joins_has_departed_until_its_first_tick():
    match = Party(2, loss=0, most_delay=1)
    match.run(20)
    joiner, present = match.start(1), []
    joiner.loop.paused = True  # so that the game is loaded in a frame that has no tick
    for frame in range(140):
        match.run(1)
        joiner.loop.paused = frame < 20
        if joiner.session.state == "playing":
            present.append(1 not in joiner.session.departed)
    assert [key for key, _ in groupby(present)] == [False, True]


def test_a_spectator_does_not_wait_for_ever_on_a_player_who_waits_for_the_next_match():
    match = Party(2, loss=0, most_delay=1, rate=20, timeout=0.5)
    spectator = match.start(2)
    match.run(30)
    match[0].running = False
    waiting = match.start(1)
    match.run(100)
    assert (spectator.session.state, waiting.session.state) == ("left", "connecting")
