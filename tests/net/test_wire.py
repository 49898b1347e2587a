"""The format of a datagram, and what becomes of a bad one."""

import contextlib
import random
import runpy
from dataclasses import astuple
from pathlib import Path

import msgspec
import pytest

from evenframe.net import Desync, SessionError

WIRE = runpy.run_path(str(Path(__file__).with_name("datagrams.py")))
changed, fields, forged, mangled, record, sealed = map(
    WIRE.get, ("changed", "fields", "forged", "mangled", "record", "sealed")
)


def inputs(*values):
    return record(1, msgspec.msgpack.encode(values))


def next_datagram(game, **changes):
    """Return a datagram from player 1 that goes on where player 0 has got to."""
    by_sender = {sender: datagram for sender, _, datagram in game.in_flight[game.frames + 1]}
    offset = fields(by_sender[0])["have"][1]
    return changed(by_sender[1], {"offset": offset, "data": b""} | changes)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (b"", "not from an evenframe session"),
        (b"EVF\x03" + bytes(20), "damaged"),
        (bytes(1201), "over 1200 bytes"),
        (sealed(b"", version=1), "version 1"),
        (sealed(b"\x91" * 1100), "malformed"),
        (sealed(b"\xdd\xff\xff\xff\xff"), "malformed"),
        ({"players": 0}, "from player 0"),
        ({"token": 0}, "out of range"),
        ({"heard": 1}, "another session"),
        ({"have": (0, 0, 0)}, "players=3"),
        ({"have": (10**9, 0)}, "never sent"),
        ({"gone": 4}, "does not exist"),
        ({"players": 8}, "speaks for player 0"),
        ({"players": 13}, "speaks for player 5"),
        ({"offset": 10**9, "data": b"x"}, "too far ahead"),
        ({"data": record(12)}, "kind 12"),
        ({"data": b"\x1f\xff\xff\xff\x07" + bytes(20)}, "16777215 bytes"),
        ({"data": record(8)}, "out of order"),
        ({"data": record(5, b"\x92\x07\x01")}, "does not exist"),
        ({"data": record(0)}, "out of order"),
        ({"data": record(3) + record(1)}, "out of order"),
        ({"data": inputs(b"\x01") + inputs(b"\x92\x01" * 40 + b"\x00")}, "nested over 32 deep"),
        ({"data": inputs(msgspec.msgpack.encode([7, "os:system"]))}, "found no enum"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_datagram_is_counted_and_changes_nothing(match, change, reason):
    game = match()
    game.run(10)
    if isinstance(change, dict):
        change = next_datagram(game, **change)
    game[0].session.receive(1, change)
    game.run(30, busy=0.3)
    stats = game[0].session.stats()
    assert (stats.bad_datagrams, game.agreed()) == (1, 37)
    assert reason in stats.last_bad_datagram


def test_inputs_cannot_pile_up_without_end(match):
    game = match()
    game.run(10)
    offset = fields(next_datagram(game))["offset"]
    for n in range(10):
        game[0].session.receive(
            1, next_datagram(game, offset=offset + 256 * min(n, 3), data=record(1) * 256)
        )
    assert astuple(game[0].session.stats())[3:5] == (
        7,
        "from player 1: its inputs are too far ahead",
    )


def test_a_stray_datagram_of_another_version_is_only_counted(match):
    game = match()
    game[0].session.receive(1, sealed(b"anything", version=2))
    game.run(30)
    assert (game[0].session.stats().bad_datagrams, game.agreed()) == (1, 27)


def test_a_peer_that_speaks_only_another_version_is_refused(match):
    game = match()
    game[1].running = False
    for _ in range(8):
        game[0].session.receive(1, sealed(b"anything", version=2))
    with pytest.raises(SessionError, match="version 2 of the wire format, not 3"):
        game.run(30)


def test_leftovers_of_an_earlier_session_do_no_harm(match):
    earlier, game, leftovers = match(version="old"), match(), []
    for _ in range(10):
        earlier.run(1, busy=1)
        leftovers += earlier.in_flight[earlier.frames + 1]
    for frames in (10, 20):
        for sender, receiver, datagram in leftovers:
            game[receiver].session.receive(sender, memoryview(datagram))
        game.run(frames)
    assert (game.agreed(), game[0].received(1)) == (27, [])


def test_fuzz_noise_on_the_link_is_all_counted_and_the_game_goes_on(match):
    game, rng, count = match(), random.Random(2), 0
    for _ in range(100):
        game.run(1, busy=0.3)
        sender, receiver, datagram = game.in_flight[game.frames + 1][-1]
        for noise in {mangled(rng, datagram) for _ in range(30)} - {datagram}:
            game[receiver].session.receive(sender, noise)
            count += 1
    assert (game[0].session.stats().bad_datagrams, game.agreed()) == (count, 97)


@pytest.mark.slow
def test_fuzz_nonsense_under_a_right_checksum_raises_only_the_sessions_own_errors(match):
    rng, dropped = random.Random(3), 0
    for _ in range(60):
        game = match(3)
        with contextlib.suppress(SessionError, Desync):
            for _ in range(25):
                game[1].loop.inputs.push({"keys": [1.5, ("a", {2})]})
                game.run(1)
                if not (flying := game.in_flight[game.frames + 1]):  # all were told to drop all
                    break
                sender, receiver, datagram = rng.choice(flying)
                for _ in range(3):
                    game[receiver].session.receive(sender, forged(rng, datagram))
        dropped += sum(peer.session.stats().bad_datagrams for peer in game.peers)
    assert dropped > 1000
