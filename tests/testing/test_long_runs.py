"""`check_determinism` shows its progress, and does not run for ever."""

import os
import threading

import pytest

from evenframe.testing import check_determinism


def search():
    while True:
        pass


def stuck():
    yield search()


class Game:
    def __init__(self, loop):
        pass

    def update(self, tick):
        if os.environ.get("STUCK_WITH_SEED") == os.environ.get("PYTHONHASHSEED", ""):
            search()

    def state(self):
        return 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("job", "options"),
    [(search, {"preempt": True}), (search, {"preempt": True, "deliver_in": 2}), (stuck, {})],
)
def test_a_job_that_runs_on_is_shown_and_then_named(job, options, monkeypatch, capsys):
    def game(loop):
        loop.jobs.spawn(job, name="hunt", **options)
        return Game(loop)

    monkeypatch.setattr("evenframe.testing._watch._PROGRESS_SECONDS", 0.2)
    with pytest.raises(
        TimeoutError, match=r"over 0.7 s \(the first run, tick \d+, with job 'hunt'"
    ):
        check_determinism(game, ticks=10_000, processes=0, timeout=0.7)
    assert "job 'hunt' not ended" in capsys.readouterr().err.splitlines()[-1]
    assert "check_determinism" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.slow
def test_the_limit_holds_in_another_process(monkeypatch):
    monkeypatch.setenv("STUCK_WITH_SEED", "1")
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    with pytest.raises(TimeoutError, match=r"in another process, tick 1\)"):
        check_determinism(Game, ticks=2, processes=1, timeout=2)


def test_a_quick_check_prints_nothing(capsys):
    check_determinism(Game, ticks=2, processes=0)
    assert capsys.readouterr() == ("", "")
