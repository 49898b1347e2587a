"""Netplay that takes long: an hour on the fake clock, and the examples on real sockets."""

import os
import re
import runpy
import socket
import subprocess
import sys
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def output_of(example, *flags):
    command = [sys.executable, ROOT / "examples" / example, *flags]
    env = {**os.environ, "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    return subprocess.check_output(command, env=env, text=True, timeout=90)


@pytest.mark.timeout(900)
def test_clocks_one_percent_apart_stay_within_two_ticks_for_an_hour():
    match = runpy.run_path(str(ROOT / "tests" / "net" / "conftest.py"))["Match"]
    game = match(delay=(1, 6), loss=0.1, doubles=0.05, check_every=60)
    game[1].seconds = Fraction(101, 6000)
    for peer in game.peers:
        peer.history = None
    game.run(240)  # one starts later than the other, by up to the link's delay
    widest = 0
    for _ in range(60 * 3600):
        game.run(1, busy=0.01)
        widest = max(widest, abs(game[0].loop.tick_count - game[1].loop.tick_count))
    assert widest <= 2
    assert game[0].session.confirmed_tick > 60 * 3600


def test_two_processes_end_a_game_over_udp_with_one_score_and_a_chime_for_each_coin():
    pattern = r"scores \[(\d+), (\d+)\] and (\d+) chimes on confirmed tick 180, after (\d+)"
    first, second = (
        list(map(int, row)) for row in re.findall(pattern, output_of("netplay_udp.py"))
    )
    assert first[:3] == second[:3]
    assert first[0] + first[1] == first[2] > 0
    assert first[3] + second[3] > 0


def test_a_process_that_is_killed_and_started_again_joins_and_ends_with_the_same_scores():
    with socket.socket(type=socket.SOCK_DGRAM) as one, socket.socket(type=socket.SOCK_DGRAM) as two:
        one.bind(("127.0.0.1", 0))
        two.bind(("127.0.0.1", 0))
        ports = [str(one.getsockname()[1]), str(two.getsockname()[1])]

    def start(me):
        command = [
            sys.executable,
            ROOT / "examples/netplay_udp.py",
            str(me),
            ports[me],
            ports[1 - me],
            "8",
        ]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    with ExitStack() as stack:
        first, second = start(0), start(1)
        assert "plays from" in second.stdout.readline()
        second.kill()
        second.wait()
        outputs = [process.communicate(timeout=90)[0] for process in (start(1), first)]
    assert 60 < int(re.search(r"plays from tick (\d+)", outputs[0])[1]) < 480
    endings = [re.search(r"scores (.*) and .* tick (\d+)", output).groups() for output in outputs]
    assert endings[0] == endings[1] == (endings[0][0], "480")


@pytest.mark.parametrize("seed", range(4, 24))
def test_more_matches_with_a_spectator_a_crash_and_recordings(tmp_path, seed):
    matches = runpy.run_path(str(ROOT / "tests" / "net" / "test_matches.py"))
    matches["test_peers_a_spectator_a_rejoined_player_and_recordings_end_on_one_tick"](
        tmp_path, seed
    )


def test_the_shooter_runs_as_three_processes_over_udp():
    output = output_of("servers/server_shooter.py", "--bots", "4")
    rows = re.findall(r"player \d: (\d+) of (\d+) shots hit", output)
    assert len(rows) == 2
    assert all(0 < int(hits) <= int(shots) for hits, shots in rows)


@pytest.mark.timeout(900)
def test_with_a_server_for_an_hour_inputs_are_on_time_rivals_never_reverse_and_shots_hit():
    fight = runpy.run_path(str(ROOT / "tests" / "net" / "arena.py"))["Firefight"](seed=0)
    fight.run(3600)
    on_time, hit = fight.figures()
    print(f"{on_time:.2%} on time, {hit:.2%} hit, {fight.reversals} of {fight.drawn} reversed")
    assert on_time >= 0.99
    assert hit >= 0.95
    assert fight.reversals == 0 < fight.drawn
