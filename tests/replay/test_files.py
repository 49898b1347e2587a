import gzip
import json
import struct
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import pytest

msgspec = pytest.importorskip("msgspec")

from evenframe import replay  # noqa: E402
from evenframe.replay import RecordingError, RecordingWarning  # noqa: E402

pack = msgspec.msgpack.encode
OPENING = b"\x89EFR\r\n\x1a\n\x01\x00"
HEADER = {"written_by": "", "planner": 1, "mode": "", "rate": "60", "seed": 0, "metadata": b"\xc0"}


def file_of(*blocks, compress=zlib.compress):
    """Write a file as the documentation of the format says, with none of the product's code."""
    data, chain = OPENING, 0
    for packed in map(compress, blocks):
        chain = zlib.crc32(packed, chain)
        head = struct.pack("<II", len(packed), chain)
        data += head + struct.pack("<I", zlib.crc32(head)) + packed
    return data


def stored_blocks(data):
    at = len(OPENING)
    while at < len(data):
        end = at + 12 + int.from_bytes(data[at : at + 4], "little")
        yield data[at:end]
        at = end


def play(game, path, state=True):
    with replay.play(game.loop, path, state=game.state if state else None):
        game.loop.jobs.spawn(game.search)
        return game.run()


def test_a_file_written_from_the_documentation_plays(new, path):
    ticks = [[0], [0, [pack("jump"), pack([0, 1, 2])]], [1, [1, 3]], [0, None, 2, 5000, "30"], [4]]
    path.write_bytes(file_of(pack(HEADER), pack(ticks)))
    game = play(new(), path, state=False)
    assert (game.seen, game.steps, game.loop.pressure) == (["jump", (1, 2)], 3, 2)
    assert (game.loop.tick.dt, game.loop.tick_rate) == (5e-6, 30)


@pytest.mark.slow
@pytest.mark.parametrize("padding", [0, 5000])
def test_a_file_cut_anywhere_holds_its_whole_blocks(live, path, padding):
    data, held = path.read_bytes(), set()
    first = len(OPENING) + len(next(stored_blocks(data)))
    for size in [*range(0, len(data) - 4, 13), first - 1, first]:
        path.write_bytes(data[:size] + bytes(padding * (size >= first)))  # as after a power cut
        if size < first:
            with pytest.raises(RecordingError, match=r"empty|cut short"):
                replay.info(path)
        else:
            facts = replay.info(path)
            assert not facts.complete
            held.add(facts.ticks)
    assert sorted(held) == [0, 29, 59, 89]


def test_a_file_that_is_cut_short_plays_with_a_warning(new, live, path):
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.warns(RecordingWarning, match="cut short.*89 ticks"):
        assert play(new(), path).seen == live.seen[:9]


@pytest.mark.slow
def test_a_changed_bit_is_an_error_wherever_it_is(live, path):
    data = path.read_bytes()
    for at in [*range(40), *range(40, len(data) - 1, 7)]:
        path.write_bytes(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 : -1] + b"\1")
        with pytest.raises(RecordingError) as caught:
            replay.info(path)
        assert at < len(OPENING) or 0 <= at - int(str(caught.value).split()[-5][:-1]) < 1000


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: b"frame,x,y\n1,2,3\n", "not an evenframe recording"),
        (lambda data: b"\x80\x04cos\nsystem\n.", "not an evenframe recording"),
        (gzip.compress, "unpack it first"),
        (lambda data: data.replace(b"\r\n", b"\n"), "as text"),
        (lambda data: data.decode("latin-1").encode("utf-16"), "as text"),
        (lambda data: data[:8] + b"\4\0" + data[10:], "version 4.*upgrade"),
        (lambda data: data.replace(b"\0", b" "), "damaged"),
        (lambda data: data + data, "more after"),
        (lambda data: data.replace(list(stored_blocks(data))[2], b""), "checksum"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause_before_the_loop_changes(new, live, path, spoil, words):
    path.write_bytes(spoil(path.read_bytes()))
    game = new(seed=5)
    with pytest.raises(RecordingError, match=rf"game\.replay .*{words}"):
        play(game, path)
    assert (game.loop.seed, game.loop.tick_count) == (5, 0)


def test_a_line_end_added_by_a_tool_does_no_harm(live, path):
    path.write_bytes(path.read_bytes() + b"\r\n")
    assert replay.info(path).complete


@pytest.mark.parametrize(
    "block",
    [
        b"\xdd\xff\xff\xff\xff",
        b"\x91" * 4000,
        pack([[9]]),
        pack([[0, None, 99]]),
        pack([[0, None, None, -1]]),
        pack([[0, None, None, None, "1/0"]]),
        pack([[0, None, None, None, "9" * 50]]),
        pack([[3, [], []]]),
        pack([[0], [3, [1, 2], ["a"]]]),
        pack([[4], [0]]),
        pack([[0], [1, [1, 2**64 - 1]]]),
    ],
    ids=lambda block: block[:12].hex(),
)
def test_a_block_of_nonsense_with_a_right_checksum_is_an_error(path, block):
    path.write_bytes(file_of(pack(HEADER), block))
    with pytest.raises(RecordingError, match="damaged at byte"):
        replay.info(path)


@pytest.mark.slow
def test_a_zip_bomb_or_a_false_length_is_refused_in_little_memory(path):
    head = struct.pack("<II", 2**32 - 1, 0)
    for data in (file_of(bytes(30_000_000)), OPENING + head + struct.pack("<I", zlib.crc32(head))):
        path.write_bytes(data)
        tracemalloc.start()
        try:
            with pytest.raises(RecordingError, match="limit"):
                replay.info(path)
            assert tracemalloc.get_traced_memory()[1] < 4_000_000
        finally:
            tracemalloc.stop()


def test_an_input_whose_class_is_gone_is_named_with_its_tick(new, path):
    path.write_bytes(file_of(pack(HEADER), pack([[0], [0, [pack([7, "game:Gone"])]], [4]])))
    with pytest.raises(RecordingError, match=r"tick 2.*game:Gone.*import or define"):
        play(new(), path, state=False)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it caps its memory")
def test_spoilt_recordings_with_right_checksums_play_or_give_a_clear_error(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    command = [sys.executable, "-B", Path(__file__).with_name("fuzz.py"), "0", "250"]
    said = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert said.returncode == 0, said.stderr
    assert all(outcome in said.stdout for outcome in ("played", "RecordingError", "Desync"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it caps its memory")
def test_a_game_with_spoilt_notes_ends_by_itself():
    for module in ("pygame", "typer", "xxhash"):
        pytest.importorskip(module)
    command = [sys.executable, "-B", Path(__file__).with_name("fuzz_notes.py"), "8", "2"]
    said = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert said.returncode == 0, said.stdout + said.stderr


def command(capsys, *args):
    pytest.importorskip("typer")
    from evenframe._tools.cli import main

    with pytest.raises(SystemExit) as ended:
        main(["replay", "info", *map(str, args)])
    return ended.value.code, *capsys.readouterr()


def test_the_command_prints_the_facts_and_keeps_the_files_text_as_text(capsys, path):
    header = {**HEADER, "mode": "\x1b[2J", "metadata": pack([2, "level", "[red]마을\n"])}
    path.write_bytes(file_of(pack(header), pack([[0, [b"\1"]]] * 90)))
    status, out, err = command(capsys, path)
    rows = {line[:12].strip(): line[12:] for line in out.splitlines()}
    assert (status, err) == (0, "")
    assert (rows["ticks"], rows["game time"], rows["inputs"]) == ("90", "1.50 s", "90")
    assert (rows["mode"], rows["metadata"]) == (r"\x1b[2J", r"{'level': '[red]마을\n'}")
    assert "cut short" in rows["ending"]
    facts = json.loads(command(capsys, path, "--json")[1])
    assert (facts["ticks"], facts["complete"]) == (90, False)
    assert facts["metadata"] == {"level": "[red]마을\n"}


def test_the_command_does_without_the_games_classes(capsys, path):
    path.write_bytes(file_of(pack({**HEADER, "metadata": pack([7, "game:Gone"])})))
    for flags in ([], ["--json"]):
        status, out, _ = command(capsys, path, *flags)
        assert (status, "own classes" in out) == (0, True)


def test_the_command_fails_in_one_line(capsys, path):
    for file in (path, path.parent, __file__):
        status, out, err = command(capsys, file)
        assert (status, out, err.count("\n")) == (1, "", 1)
        assert str(file) in err


@pytest.mark.parametrize("cut", [0, 3])
def test_only_the_first_of_the_zeros_at_a_files_end_are_read(live, path, cut):
    data = path.read_bytes()
    path.write_bytes(data[: len(data) - cut] + bytes(2**21) + b"never reached")
    assert replay.info(path).complete == (not cut)
