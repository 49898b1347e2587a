"""The format of a datagram, and what becomes of a bad one."""

import contextlib
import random
import zlib
from dataclasses import astuple

import msgspec
import pytest

from evenframe.net import Desync, SessionError, _wire
from evenframe.net._stream import Stream

replace = _wire.Datagram._replace


def sealed(body, version=2):
    body = b"EVF" + bytes([version]) + body
    return body + zlib.crc32(body).to_bytes(4)


def record(kind, payload=b""):
    length = _wire.pack_numbers([len(payload)]) if len(payload) >= 15 else b""
    return bytes([kind << 4 | min(len(payload), 15)]) + length + payload


def inputs(*values):
    return record(1, msgspec.msgpack.encode(values))


def next_datagram(game):
    """Return an empty datagram from player 1 that goes on where player 0 has got to."""
    datagram = _wire.unpack(game.in_flight[game.frames + 1][-1][2])
    return replace(datagram, offset=game[0].session._source.line.mesh.streams[1].end, data=b"")


def test_version_2_is_what_the_manual_says():
    datagram = _wire.Datagram(1, 1, 0, 5, 6, 7, 3, 300, -3, 0, 2, (9, 4), record(1))
    body = bytes.fromhex("09 00 05 06 07 03 ac02 06 00 02 02 09 04 10")
    assert (_wire.pack(datagram), _wire.unpack(sealed(body))) == (sealed(body), datagram)


def test_the_largest_datagram_fits():
    most = 2**48
    datagram = _wire.Datagram(7, 7, *[most] * 7, 255, most, (most,) * 8, bytes(1024))
    assert len(_wire.pack(datagram)) <= 1200


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (b"", "not from an evenframe session"),
        (b"EVF\x01" + bytes(20), "damaged"),
        (bytes(1201), "over 1200 bytes"),
        (sealed(b"", version=1), "version 1"),
        (sealed(b"\x91" * 1100), "malformed"),
        (sealed(b"\xdd\xff\xff\xff\xff"), "malformed"),
        ({"sender": 0}, "from player 0"),
        ({"token": 1}, "another session"),
        ({"echo": 1}, "another session"),
        ({"have": (0, 0, 0)}, "players=3"),
        ({"have": (10**9, 0)}, "never sent"),
        ({"gone": 4}, "does not exist"),
        ({"origin": 0}, "speaks for player 0"),
        ({"origin": 5}, "speaks for player 5"),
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
        change = _wire.pack(replace(next_datagram(game), **change))
    game[0].session.receive(1, change)
    game.run(30, busy=0.3)
    stats = game[0].session.stats()
    assert (stats.bad_datagrams, game.agreed()) == (1, 38)
    assert reason in stats.last_bad_datagram


def test_inputs_cannot_pile_up_without_end(match):
    game = match()
    game.run(10)
    for _ in range(10):
        game[0].session.receive(1, _wire.pack(replace(next_datagram(game), data=record(1) * 256)))
    assert astuple(game[0].session.stats())[3:5] == (
        7,
        "from player 1: its inputs are too far ahead",
    )


def test_another_version_of_the_format_is_refused_in_the_handshake(match):
    game = match()
    game[0].session.receive(1, sealed(b"anything", version=1))
    with pytest.raises(SessionError, match="version 1 of the wire format, not 2"):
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
    assert (game.agreed(), game[0].received(1)) == (28, [])


def test_a_stream_is_put_together_from_pieces_in_any_order():
    rng = random.Random(1)
    payloads = [rng.randbytes(rng.randrange(300)) for _ in range(50)]
    whole = b"".join(record(1, payload) for payload in payloads)
    starts = [*range(0, len(whole), 100), *rng.choices(range(len(whole)), k=50)]
    rng.shuffle(starts)
    stream, records = Stream(), []
    for start in starts:
        stream.add(start, whole[start : start + rng.randint(100, 200)], records.extend)
    assert [payload for _, payload in records] == payloads


def mangled(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 1, 5])] = rng.randbytes(rng.choice([0, 1, 1, 1, 5]))
    return bytes(data)


def test_fuzz_noise_on_the_link_is_all_counted_and_the_game_goes_on(match):
    game, rng, count = match(), random.Random(2), 0
    for _ in range(100):
        game.run(1, busy=0.3)
        sender, receiver, datagram = game.in_flight[game.frames + 1][-1]
        for noise in {mangled(rng, datagram) for _ in range(30)} - {datagram}:
            game[receiver].session.receive(sender, noise)
            count += 1
    assert (game[0].session.stats().bad_datagrams, game.agreed()) == (count, 98)


@pytest.mark.slow
def test_fuzz_nonsense_under_a_right_checksum_raises_only_the_sessions_own_errors(match):
    rng, dropped = random.Random(3), 0
    for _ in range(60):
        game = match(3)
        with contextlib.suppress(SessionError, Desync):
            for _ in range(25):
                game[1].loop.inputs.push({"keys": [1.5, ("a", {2})]})
                game.run(1)
                sender, receiver, datagram = rng.choice(game.in_flight[game.frames + 1])
                for _ in range(3):
                    game[receiver].session.receive(sender, sealed(mangled(rng, datagram[4:-4])))
        dropped += sum(peer.session.stats().bad_datagrams for peer in game.peers)
    assert dropped > 1000
