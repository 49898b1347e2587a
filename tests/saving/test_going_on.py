"""A random game that is saved, snapshot or forked on a random tick goes on as the unbroken one."""

import random
import subprocess
import sys

import pytest

from evenframe import saving

pytestmark = pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
AHEAD = 25
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))]


def begun(random_game, seed):
    game = random_game.Game(random_game.new_loop(seed))
    game.play(random.Random(seed).randrange(60))
    game.log.clear()
    return game


@pytest.mark.parametrize("seed", SEEDS)
def test_a_game_goes_on_alike_after_load_restore_and_fork(random_game, path, seed):
    unbroken, game = begun(random_game, seed), begun(random_game, seed)
    unbroken.play(AHEAD)
    expected = unbroken.log
    saving.save(game.loop, game, path)
    snapshot = saving.snapshot(game.loop, game)
    _, forked = saving.fork(game.loop, game)
    forked.play(AHEAD)
    assert forked.log == expected
    for _ in range(3):  # undisturbed at first, and then restored
        game.play(AHEAD)
        assert game.log == expected
        snapshot.restore()
    game.play(7)
    loaded = saving.load(game.loop, path)  # into a used loop
    loaded.play(AHEAD)
    assert loaded.log == expected


@pytest.mark.slow
def test_a_game_goes_on_alike_in_another_process(random_game, tmp_path):
    files, expected = [], []
    for seed in range(100, 112):
        game = begun(random_game, seed)
        files.append(tmp_path / f"{seed}.save")
        saving.save(game.loop, game, files[-1])
        expected.append(str(game.play(AHEAD)))
    command = [sys.executable, random_game.__file__, str(AHEAD), *files]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.stdout.split() == expected, ended.stderr


@pytest.mark.slow
@pytest.mark.parametrize("seed", [200])
def test_a_game_may_be_loaded_again_on_every_tick(random_game, path, seed):
    unbroken, game = begun(random_game, seed), begun(random_game, seed)
    for _ in range(AHEAD):
        saving.save(game.loop, game, path)
        game = saving.load(random_game.new_loop(), path)
        game.play(1)
    unbroken.play(AHEAD)
    assert game.log == unbroken.log
