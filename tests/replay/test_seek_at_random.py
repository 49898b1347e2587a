"""A random game with every feature, sought to random ticks, goes on as the unbroken one."""

import json
import subprocess
import sys
from itertools import pairwise

import pytest

pytest.importorskip("msgspec")

from evenframe import replay

pytestmark = pytest.mark.filterwarnings(
    "ignore:coroutine .* was never awaited", "error::evenframe.replay.RecordingWarning"
)


def check(seen, sums):
    assert [(tick, sums[tick]) for tick, _ in seen] == [tuple(pair) for pair in seen]
    assert seen[-1][0] == max(sums)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_every_tick_after_a_seek_is_as_it_was_under_each_driver(seeking_game, path, seed):
    sums, steps = seeking_game.record(path, seed), set()
    for index, drive in enumerate(seeking_game.DRIVERS):
        seen = seeking_game.wander(path, 3 * seed + index, drive)
        check(seen, sums)
        steps |= {after[0] - before[0] for before, after in pairwise(seen)}
    assert min(steps) < 0  # it has jumped back
    assert max(steps) > 1  # and forward


@pytest.mark.slow
def test_it_is_so_in_another_process_and_in_a_recording_of_the_last_seconds(seeking_game, tmp_path):
    files = [tmp_path / f"{seed}.replay" for seed in range(100, 103)]
    sums = [seeking_game.record(file, seed) for seed, file in enumerate(files[:2], 100)]
    sums.append(seeking_game.record(files[2], 102, ticks=140, keep_seconds=3))
    assert replay.info(files[2]).start_tick > 0
    command = [sys.executable, seeking_game.__file__, *files]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 0, ended.stderr
    for line, expected in zip(ended.stdout.splitlines(), sums, strict=True):
        check(json.loads(line), expected)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_keyframes_do_not_change_the_game(seeking_game, path, seed):
    random_game = seeking_game.random_game
    games = [random_game.Game(random_game.new_loop(seed)) for _ in range(2)]
    for game, options in zip(games, [{}, {"world": games[1], "keyframe_every": 1}], strict=True):
        with replay.record(game.loop, path, overwrite=True, **options):
            game.loop.run(game.update, ticks=25)
    assert games[0].log == games[1].log
    assert replay.info(path).keyframes == tuple(range(26))
