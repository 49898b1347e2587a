"""Guesses, their repair, and what goes back with the world."""

import dataclasses
import enum
import pickle
from dataclasses import astuple

import pytest

from evenframe import Loop
from evenframe.net import Desync


class Key(enum.Enum):
    LEFT = 1


@dataclasses.dataclass
class Order:
    key: Key
    path: list


def late_input(game, value=7):
    """Make player 1's input for tick 2 reach player 0 only after its window has filled."""
    game[1].loop.inputs.push(value)
    game.run(3)  # the greeting, its answer, and the terms
    game.blocked.add((1, 0))
    game.run(20)
    assert game[0].session.waiting_for == (1,)
    game.blocked.clear()


def test_a_deep_copy_of_a_world_that_holds_a_timer_and_the_dice_rolls_back(match):
    def light_and_defuse(peer, tick):
        world = peer.world
        if tick.number == 1:
            world["bomb"] = peer.loop.schedule.once(lambda dt: world.update(mix=-1), ticks=6)
            world["rng"], world["session"] = peer.loop.random, peer.session
        if tick.inputs:
            world["bomb"].cancel()
        world["items"].append(world["rng"].random())

    game = match(state=lambda: 0)
    for peer in game.peers:
        peer.on_tick = light_and_defuse
    late_input(game)
    assert game[0].world["mix"] == -1
    game.run(20)
    assert [peer.world["mix"] for peer in game.peers] == [57, 57]
    assert game[0].world["items"][:15] == game[1].world["items"][:15]
    assert game[0].world["rng"] is game[0].loop._sim.random


@pytest.mark.slow
def test_three_peers_on_a_bad_link_agree_at_nearly_full_speed(match, bad_link):
    game = match(3, **bad_link)
    pushed = game.run(1150, busy=0.2)
    game.run(50)
    assert game.agreed() > 0.93 * 1200
    for peer in game.peers:
        assert [peer.received(player) for player in range(3)] == pushed
        assert peer.session.stats().rollbacks > 100
        assert (peer.loop.dropped_ticks, peer.session.stats().bad_datagrams) == (0, 0)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("players", [2, 8])
@pytest.mark.parametrize(("window", "input_delay"), [(0, 0), (0, 6), (1, 0), (8, 2)])
def test_every_input_reaches_one_tick_everywhere(match, bad_link, players, window, input_delay):
    game = match(players, window=window, input_delay=input_delay, **bad_link)
    pushed = game.run(40, busy=0.2)
    game.run(50)
    assert game.agreed() >= 5
    for peer in game.peers:
        assert [peer.received(player) for player in range(players)] == pushed
        assert window or not any(again for _, again in peer.runs)


def test_lockstep_needs_no_save_and_keeps_full_speed_when_its_delay_covers_the_link(match):
    game = match(window=0, input_delay=4, delay=(3, 3), save=None, load=None)
    game.run(60)
    before = game[0].loop.tick_count
    game.run(60, busy=0.5)
    assert game[0].loop.tick_count - before == 60


def test_input_comes_after_its_own_players_delay_and_in_player_order(match):
    game, seen = match(each={0: {"input_delay": 3}, 1: {"input_delay": 1}}), []
    game[0].on_tick = lambda peer, tick: tick.inputs and seen.append((tick.number, tick.inputs))
    game.run(13)
    assert game[0].loop.tick_count == game[1].loop.tick_count == 10
    game[0].loop.inputs.push("a")
    game.run(2)
    game[1].loop.inputs.push("b")
    game[1].loop.inputs.push("c")
    game.run(5)
    assert seen == [(14, ("a", "b", "c"))]


def test_a_correction_as_the_window_fills_gives_the_state_of_a_run_with_all_inputs_known(match):
    game = match(input_delay=1, loops={0: {"seed": 3, "max_ticks_per_frame": 1}})
    late_input(game)
    assert (game[0].loop.tick_count, game[0].session.confirmed_tick) == (8, 0)
    game[0].runs.clear()
    game.run(2)
    assert game[0].runs == [*((number, True) for number in range(2, 9)), (9, False)]
    alone = Loop(seed=3)
    assert game[0].world == {"mix": 57, "dice": alone.random.randrange(1000), "items": []}
    assert astuple(game[0].session.stats())[:2] == (1, 7)


def test_a_tick_guessed_wrong_and_corrected_is_no_desync(match):
    game = match(input_delay=1)
    late_input(game)
    assert game[0].history[2] != game[1].history[2]
    game.run(60)
    assert game.agreed() > 60


def test_a_cancelled_task_comes_back_with_its_phase_and_a_new_timer_goes(match):
    game, calls = match(input_delay=1), []
    loop = game[0].loop
    task = loop.schedule.every(lambda dt: calls.append(loop.tick_count), ticks=5, phase=4)

    def guess(peer, tick):
        if tick.number == 2 and not tick.inputs:
            task.cancel()
        if tick.number == 3 and task.done:
            loop.schedule.once(lambda dt: calls.append("timer"), ticks=9)

    game[0].on_tick = guess
    late_input(game)
    assert task.done
    game.run(12)
    assert (task.done, task.phase, calls) == (False, 4, [1, 6, 11, 16, 21])


@pytest.mark.slow
def test_tasks_timers_jobs_and_crowds_stay_in_step_through_rollbacks(match, bad_link):
    from evenframe.crowd import Crowd

    def search(start):
        yield
        return start * 3

    def set_up(peer):
        loop, tasks = peer.loop, peer.world["items"]

        def note(*facts):
            peer.world["mix"] = hash((peer.world["mix"], loop.tick_count, *facts)) % 1_000_003

        crowd = Crowd(loop.schedule, lambda who, dt: note(*who, *dt), size=20, ticks=5)
        tasks = [loop.schedule.every(lambda dt, n=n: note(n, dt), ticks=n + 2) for n in range(4)]

        def act(peer, tick):
            for value in tick.inputs:
                task = tasks[value % 4]
                loop.random.choice([
                    lambda value=value: loop.schedule.once(note, ticks=value % 9 + 1),
                    lambda value=value: loop.jobs.spawn(
                        search, value, deliver_in=value % 7 + 1, on_done=note, key=value % 3
                    ),
                    lambda value=value, task=task: task.reschedule(ticks=value % 6 + 1),
                    lambda task=task: setattr(task, "paused", not task.paused),
                    lambda value=value: crowd.reschedule(value % 20, ticks=value % 5 + 1),
                    lambda value=value: setattr(loop, "tick_rate", 59 + value % 3),
                    task.wake,
                ])()  # fmt: skip

        peer.on_tick = act

    game = match(3, **bad_link)
    for peer in game.peers:
        set_up(peer)
    game.run(300, busy=0.15)
    assert game.agreed() > 250


def test_a_load_that_shares_lists_with_its_snapshot_can_roll_back_twice_to_one_tick(match):
    game = match(3, input_delay=0)
    for peer in game.peers:
        peer.on_tick = lambda peer, tick: peer.world["items"].append(tick.number)
    game.run(11)
    game.blocked = {(1, 0), (2, 0)}
    game[1].loop.inputs.push(1)
    game[2].loop.inputs.push(2)
    for blocked in ({(2, 0)}, set(), set()):
        game.run(3)
        game.blocked = blocked
    assert game[0].session.stats().rollbacks == 2
    assert game[0].world["items"] == list(range(1, game[0].loop.tick_count + 1))


def test_an_input_changed_after_its_push_or_by_a_tick_is_the_same_on_every_run(match):
    game, seen = match(input_delay=1), []

    def spoil(peer, tick):
        for order in tick.player_inputs[0]:
            seen.append((order.key, list(order.path)))
            order.path.clear()

    game[0].on_tick = game[1].on_tick = spoil
    order = Order(Key.LEFT, [(1, 2)])
    game[0].loop.inputs.push(order)
    order.path.append("later")
    late_input(game)
    game.run(5)
    assert seen == [(Key.LEFT, [(1, 2)])] * 3  # the guess, the repair, and the peer


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("where", ["body", "task", "save", "load"])
def test_a_resimulation_goes_on_after_an_exception(match, where):
    game, armed = match(input_delay=1), []
    peer, world = game[0], game[0].session._shared.world

    def trip(place):
        if place == where and armed and (where == "load" or peer.loop.tick_count == 4):
            armed.clear()
            raise KeyError(where)

    peer.on_tick = lambda peer, tick: trip("body")
    peer.loop.schedule.every(lambda dt: trip("task"))
    world._save = lambda: trip("save") or peer.save()
    world._load = lambda saved: trip("load") or peer.load(saved)
    late_input(game)
    armed.append(True)
    with pytest.raises(KeyError, match=where):
        game.run(2)
    game.run(40)
    assert peer.session.confirmed_tick > 40
    assert peer.world == game[1].world != {"mix": 0, "dice": 0, "items": []}


def test_a_sound_of_the_corrected_timeline_plays_once_and_one_of_the_guess_never(match):
    game, played = match(input_delay=1), []

    def sounds(peer, tick):
        if tick.number == 3:
            peer.session.on_confirm(played.append, "hit" if peer.world["mix"] else "miss")
        if tick.number == 4:
            peer.session.on_confirm(played.append, "step")

    game[0].on_tick = sounds
    late_input(game)
    assert played == []
    game.run(30)
    assert played == ["hit", "step"]


def test_a_prompt_sound_is_not_repeated_even_if_the_repair_moves_it(match):
    game, played = match(input_delay=1), []

    def sounds(peer, tick):
        hit = peer.world["mix"] != 0
        keys = {2: ["hit"] * hit, 3: ["step", "step"], 5 + hit: ["land"], 10: ["step"]}
        for key in keys.get(tick.number, ()):
            if peer.session.first_time(key):
                played.append((tick.number, key))

    game[0].on_tick = sounds
    late_input(game)
    game.run(30)
    assert played == [(3, "step"), (3, "step"), (5, "land"), (2, "hit"), (10, "step")]


def test_an_effect_that_raises_keeps_no_other_from_running(match):
    game, played = match(), []

    def sounds(peer, tick):
        if tick.number == 1:
            peer.session.on_confirm(lambda: peer.loop.schedule.once(print, ticks=1))
            peer.session.on_confirm(played.append, "next")

    game[0].on_tick = sounds
    with pytest.raises(RuntimeError, match="only a tick or a job") as caught:
        game.run(10)
    assert caught.value.__notes__ == ["raised by an on_confirm of tick 1"]
    game.run(10)
    assert played == ["next"]


@pytest.mark.parametrize("halt", ["pause", "stop", "leave", "close"])
def test_an_effect_that_halts_the_game_lets_no_further_tick_begin(match, halt):
    game, halted = match(input_delay=0, delay=(3, 3)), []
    loop, session = game[0].loop, game[0].session
    pause = lambda: setattr(loop, "paused", True)  # noqa: E731
    halts = {"pause": pause, "stop": loop.stop, "leave": session.leave, "close": session.close}

    def effects(peer, tick):
        if tick.number == 20:
            session.on_confirm(lambda: halted.append(loop.tick_count))
            session.on_confirm(halts[halt])

    game[0].on_tick = effects
    while not halted:
        game.run(1)
    assert [loop.tick_count] == halted


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("spoil", "part"),
    [
        (lambda peer: peer.world["items"].append(1), "items"),
        (lambda peer: peer.loop.random.random(), "loop.random"),
        (lambda peer: peer.world.update(extra=1), "the number of parts"),
    ],
)
def test_a_desync_is_raised_on_every_peer_with_its_tick_and_part(match, bad_link, spoil, part):
    game = match(3, **bad_link)
    game[2].on_tick = lambda peer, tick: tick.number == 37 and spoil(peer)
    errors = game.until_errors()
    assert [(type(e), e.tick, e.part) for e in errors.values()] == [(Desync, 37, part)] * 3
    assert "player 2" in str(errors[0])
    assert game[0].session.state == "failed"
    with pytest.raises(Desync):
        game[0].frame()


def test_worlds_that_differ_from_the_start_are_a_desync_on_tick_0(match):
    game = match()
    game[1].world["dice"] = 6
    assert [(e.tick, e.part) for e in game.until_errors().values()] == [(0, "dice")] * 2


def test_state_chooses_what_is_compared_and_check_every_how_often(match):
    states = [{f"part {n:02}": 0 for n in range(30)} for _ in range(2)]
    game = match(check_every=10, each={n: {"state": states[n].copy} for n in range(2)})
    game[0].world["items"].append("for this player's eyes only")
    game[1].on_tick = lambda peer, tick: tick.number == 37 and states[1].update({"part 20": 1})
    error = game.until_errors()[0]
    assert (error.tick, error.part) == (40, "part 20")


def test_a_snapshot_that_cannot_be_compared_warns_once_and_plays_on(match):
    game = match(save=object, load=lambda saved: None)
    with pytest.warns(UserWarning, match="Pass state=") as caught:
        game.run(30)
    assert (len(caught), game.agreed()) == (2, 27)


@pytest.mark.parametrize("wrap", [bytes, lambda data: (1, data), lambda data: {"all": data}])
def test_pickles_of_equal_worlds_are_no_desync(match, wrap):
    shared, apart = ["orc"] * 2, ["orc", "ORC".lower()]  # as before and after a load
    assert shared == apart
    assert pickle.dumps(shared) != pickle.dumps(apart)
    each = {0: {"save": lambda: wrap(pickle.dumps(shared))}}
    game = match(save=lambda: wrap(pickle.dumps(apart)), load=print, each=each)
    with pytest.warns(UserWarning, match="pickle.*Pass state=") as caught:
        game.run(30)
    assert (len(caught), game.agreed()) == (2, 27)


def test_without_checks_only_a_guess_is_saved(match):
    saves = []
    game = match(check_every=None, save=lambda: saves.append(1) or {})
    game.run(10)
    saves.clear()
    game.run(50, busy=0.5)
    assert (saves, game.agreed()) == ([], 57)


def test_one_except_clause_catches_a_desync_of_either_kind():
    from evenframe import replay

    assert replay.Desync is Desync


@pytest.mark.parametrize(("seconds", "spacing"), [(0, 1), (0.0008, 4), (1, 8)])
def test_a_slow_snapshot_serves_several_guesses(match, seconds, spacing):
    def save():
        game[0].loop.clock.advance(seconds=seconds)
        saved.append(game[0].loop.tick_count)
        return game[0].save()

    game, saved, heard = match(delay=(5, 5), state=lambda: 0, each={0: {"save": save}}), [], []
    game[0].on_tick = lambda peer, tick: peer.session.on_confirm(heard.append, tick.number)
    game.run(40)
    saved.clear()
    game.run(48)
    assert saved == list(range(saved[0], saved[0] + 48, spacing))
    game.run(80, busy=0.2)
    assert game.agreed() > 135
    assert heard == list(range(1, game[0].session.confirmed_tick + 1))


@pytest.mark.parametrize(("parried", "last"), [(False, 20), (True, 30)])
def test_a_stop_in_a_tick_ends_the_run_once_that_tick_is_confirmed(match, parried, last):
    def play(peer, tick):
        if peer.index == 1 and tick.number == 18 and parried and not tick.resimulating:
            peer.loop.inputs.push(1)
        if tick.number == (30 if peer.world["mix"] else 20):
            stops.append((peer.index, tick.number))
            peer.loop.stop()

    game, stops = match(input_delay=0, delay=(4, 4)), []
    game[0].on_tick = game[1].on_tick = play
    game.run(60)
    assert (0, 20) in stops
    for peer in game.peers:
        assert (peer.loop.stopped, peer.session.state) == (True, "playing")
        assert peer.loop.tick_count == peer.session.confirmed_tick == last
        peer.running, peer.on_tick = True, None
    game.run(30, busy=0.3)
    assert game.agreed() > last + 20
