import collections
import enum
import math
import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

pytest.importorskip("msgspec")

from evenframe._codec.digest import digest


class Side(enum.Enum):
    RED = 1
    BLUE = 2


@dataclass
class Unit:
    hp: int
    side: Side


def test_keys_and_fields_are_the_parts():
    assert list(digest({"a": 1, 7: 2, Side.RED: 3})) == ["a", "7", "RED"]
    assert list(digest(Unit(1, Side.RED))) == ["hp", "side"]
    assert list(digest(collections.namedtuple("Pair", "x y")(1, 2))) == ["x", "y"]
    for whole in ([1], {}, {(1, 2): 3}, {1: 0, "1": 0}, dict.fromkeys(range(257))):
        assert list(digest(whole)) == ["state"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({0, 8}, frozenset([8, 0])),
        ({1: 2, 3: 4}, {3: 4, 1: 2}),
        ([1, 2.5], (np.int32(1), np.float32(2.5))),
        (collections.deque([1]), [1]),
        ([math.nan, 0.0], [-math.nan, -0.0]),
        (np.array([math.nan, 0.0]), np.array([-math.nan, -0.0])),
        (np.arange(3, dtype="<i4"), np.arange(3, dtype=">i8")),
        (np.eye(3)[::2], np.asfortranarray(np.eye(3)[::2])),
    ],
)
def test_what_differs_only_by_platform_or_order_has_one_checksum(one, other):
    assert digest([one]) == digest([other])


def test_different_states_have_different_checksums():
    states = [
        None, 0, 1, 1.0, math.nextafter(1.0, 2), "1", b"1", "\udc80", 2**70, 2**70 + 1,
        [], {}, set(),
        [1, 2], [2, 1], [[1], 2], {1, 2}, {1: 2}, {2: 1}, Side.RED, Side.BLUE, "RED",
        Unit(1, Side.RED), np.zeros(4), np.zeros((2, 2)), np.zeros(4, int), np.ones(4), np.zeros(0),
        np.array(["a"]), np.zeros(1, [("x", "f4"), ("y", "i1")]), np.zeros(2, bool), 1j,
    ]  # fmt: skip
    assert len({digest([state])["state"] for state in states}) == len(states)


@pytest.mark.slow
def test_checksums_are_the_same_under_another_hash_seed():
    state = "{'names': {'ann', 'bo', 'cy', frozenset('xyz')}, 'by': {k: 1 for k in set('abcdef')}}"
    code = f"from evenframe._codec.digest import digest; print(digest({state}))"
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": seed}, text=True
        )
        for seed in "12"
    }
    assert printed == {f"{digest(eval(state))}\n"}


def test_what_has_no_checksum_is_refused_by_its_part():
    with pytest.raises(TypeError, match=r"part 'units'.*type object"):
        digest({"hp": 1, "units": [object()]})
    ring = []
    ring.append(ring)
    with pytest.raises(ValueError, match="contains itself"):
        digest(ring)


@pytest.mark.parametrize(
    "item",
    [1.5, -0.0, -math.nan, math.inf, 2**70, "\udc80", "한", None, {8, 0}, Side.RED, [[1]]],
    ids=ascii,
)
def test_a_long_list_is_summed_quickly_but_no_differently(item):
    for items in ([item, *range(20)], [(item, 2.5)] * 20):
        slowly = [collections.deque(row) if type(row) is tuple else row for row in items]
        slowly[-1] = np.int64(19) if items[-1] == 19 else slowly[-1]
        assert digest(items) == digest(slowly)


def test_checksums_never_change_since_recordings_hold_them():
    state = {
        "plain": [None, True, -1, 2**70, 1.5, math.nan, "한\udc80", b"x", {1: {2, 3}}, 1j],
        "unit": Unit(1, Side.RED),
        "array": np.array([[1.5, math.nan]], np.float32),
    }
    assert digest(state) == {"plain": 2860041277, "unit": 3811121140, "array": 2065974439}


@pytest.mark.parametrize(
    "value", [np.longdouble(1), np.ones(2, np.clongdouble)], ids=["one", "many"]
)
def test_a_long_double_is_refused_since_equal_ones_differ_in_their_unused_bytes(value):
    with pytest.raises(TypeError, match=r"'x'.*long double"):
        digest({"x": value})
