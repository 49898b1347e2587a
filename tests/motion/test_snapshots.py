import math
import random
from enum import IntEnum
from itertools import pairwise

import numpy as np
import pytest

from evenframe.motion import History

Mood = IntEnum("Mood", "CALM SAD")


def filled(*snapshots, seconds=10, **options):
    history = History(seconds=seconds, **options)
    for time, value in snapshots:
        history.add(time, value)
    return history


def test_late_doubled_and_missing_snapshots_give_the_same_line():
    history = filled((4, 40), (0, 0), (1, 10), (1, 10), (0, 0))
    assert [history.at(time) for time in (0, 0.5, 1, 2.5, 4)] == [0, 5, 10, 25, 40]
    assert len(history) == 3


def test_a_second_snapshot_of_one_time_replaces_the_first():
    assert filled((0, 0), (1, 10), (1, 20)).at(0.5) == 10


def test_it_stands_still_beyond_both_ends():
    history = filled((1, 10), (2, 20))
    assert (history.at(-5), history.at(99)) == (10, 20)


def test_nobody_can_look_back_further_than_its_seconds():
    history = filled(*((time, 10 * time) for time in range(100)), seconds=2.5)
    history.add(3, -1)
    assert (history.at(0), len(history)) == (965, 4)


def test_the_picture_waits_when_a_late_snapshot_shows_that_it_was_ahead():
    history = filled((0, (0, 5)), (4, (40, 5)))
    assert history.at(1) == (10, 5)
    history.add(2, (0, 5))
    assert [history.at(time)[0] for time in (1.5, 2, 2.25, 3, 4)] == [10, 10, 10, 20, 40]
    assert history.at(1) == (0, 5)


@pytest.mark.parametrize("seed", range(3))
def test_a_player_who_walks_and_stops_never_reverses_on_a_bad_link(seed):
    rng, x, arrivals = random.Random(seed), 0, []
    for tick in range(200):
        x += rng.choice([0, 0, 5, 9])
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            arrivals.append((tick / 20 + rng.uniform(0, 0.25), tick / 20, x))
    arrivals.sort(reverse=True)
    history, drawn = History(seconds=1), []
    for frame in range(1500):
        while arrivals and arrivals[-1][0] <= frame / 144:
            _, time, x = arrivals.pop()
            history.add(time, {"ann": (x, -x)})
        if frame > 72:
            drawn.append(history.at(frame / 144 - 0.15)["ann"][0])
    assert drawn[-1] > 500
    assert min(after - before for before, after in pairwise(drawn)) == 0


def test_players_come_and_go_with_the_snapshot_that_says_so():
    history = filled((0, {"ann": 0, "bob": 7}), (1, {"ann": 10, "cy": 3}))
    assert history.at(0.5) == {"ann": 5, "bob": 7}
    assert history.at(1) == {"ann": 10, "cy": 3}


def test_arrays_are_copied_and_may_change_in_length():
    rows = np.zeros((2, 2))
    history = filled((0, rows), (1, np.full((3, 2), 8.0)), (2, np.zeros((1, 2))))
    rows += 100
    history.at(2)[:] = 100
    assert history.at(0.5).tolist() == [[4, 4], [4, 4]]
    assert history.at(1.5).tolist() == [[4, 4], [8, 8], [8, 8]]


def test_vectors_and_angles_keep_their_kind():
    pygame = pytest.importorskip("pygame")
    history = filled((0, pygame.Vector2(350, 0)), (4, (30, 0)), angle="degrees")
    assert history.at(2) == pygame.Vector2(10, 0)
    history.add(3, (350, 0))
    assert history.at(3) == pygame.Vector2(10, 0)
    assert type(history.at(3)) is pygame.Vector2


def test_an_empty_history_is_false_and_says_how_to_test_that():
    assert not History()
    with pytest.raises(LookupError, match="if history:"):
        History().at(0)


@pytest.mark.parametrize(
    "bad", [(math.nan, (1, 1)), ("1", (1, 1)), (1, 5), (1, (1, math.inf)), (1, {"a": (1, 1)})]
)
def test_a_bad_snapshot_is_refused_and_changes_nothing(bad):
    history = filled((0, (0, 0)), (2, (2, 2)))
    with pytest.raises((TypeError, ValueError), match="must be"):
        history.add(*bad)
    assert (history.at(1), len(history)) == ((1, 1), 2)


def test_what_cannot_be_blended_stays_as_in_the_earlier_snapshot():
    before = {"at": (0, 0, "idle"), "alive": True, "aim": None, "bag": [], "mood": Mood.CALM}
    after = {"at": (4, 8, "run"), "alive": False, "aim": (1, 1), "bag": ["key"], "mood": Mood.SAD}
    history = filled((0, before), (4, after), (8, before))
    assert history.at(3) == before | {"at": (3, 6, "idle")}
    assert history.at(4) == after
    assert history.at(7) == after | {"at": (1, 2, "run")}


def test_a_late_snapshot_holds_the_place_back_and_not_the_pose():
    history = filled((0, (0, "idle")), (4, (40, "run")))
    assert history.at(1) == (10, "idle")
    history.add(2, (0, "jump"))
    assert history.at(2.25) == (10, "jump")


def test_it_starts_anew_when_both_snapshots_and_drawing_have_gone_back():
    history = filled((30, 1000), (31, 1060), seconds=1)
    assert history.at(30.5) == 1030
    history.add(0.1, 0)  # merely very late, for all that it knows
    assert history.at(0.15) == 1000
    history.add(0.2, 6)
    history.add(0.4, 18)
    assert (history.at(0.25), len(history)) == (pytest.approx(9), 3)
