"""Netplay that takes long: an hour on the fake clock, and the examples on real sockets."""

import re
import runpy
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def output_of(example):
    command = [sys.executable, ROOT / "examples" / example]
    return subprocess.run(command, capture_output=True, text=True, timeout=90, check=True).stdout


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


def test_the_server_moves_each_client_its_own_way_and_no_faster_than_it_may():
    places = dict(
        re.findall(r"going (\w+): .* at (\S+) on tick 40", output_of("authoritative_server.py"))
    )
    assert -10 <= float(places["left"]) < 0 < float(places["right"]) <= 10
