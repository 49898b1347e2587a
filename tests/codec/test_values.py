import collections
import enum
import math
import random
import sys
from dataclasses import InitVar, dataclass, field
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import pytest

msgspec = pytest.importorskip("msgspec")

from evenframe._codec.values import MOST_BYTES, MOST_DEPTH, Decoder, encode  # noqa: E402

T = TypeVar("T")
pack = msgspec.msgpack.encode


class Key(enum.IntEnum):
    LEFT = 1


class Mods(enum.Flag):
    SHIFT = 1
    CTRL = 2


class Spot(NamedTuple):
    x: int
    y: float


@dataclass(frozen=True, slots=True)
class Order:
    to: Spot
    keys: tuple = ()


@dataclass
class Doubling(Generic[T]):
    made: ClassVar[int] = 0
    amount: int
    bonus: InitVar[int]
    log: list = field(default_factory=list)

    def __post_init__(self, bonus):
        Doubling.made += 1
        self.amount *= 2
        self.total = self.amount + bonus


VALUES = [
    None, True, 0, -(2**63), 2**64, -(10**40), 1.5, -0.0, math.nan, -math.inf, 1 + 2j, "", "한글",
    "\udc80", b"\0", bytearray(b"a"), (), [], {}, set(), (1, [2, (3,)]), {2, 1},
    frozenset({(1, 2)}),
    {(1, 2): "a", None: 1, 5: {}}, Key.LEFT, Mods.SHIFT | Mods.CTRL, Mods(0), Spot(1, 2.0),
    Order(Spot(1, 2.0), (Key.LEFT,)), {Order(Spot(0, 0.0))}, np.float32(1.5), np.float64(2),
    np.int8(-3), np.uint64(2**63), np.bool_(True), np.str_("up"), np.arange(6).reshape(2, 3).T,
    np.zeros((0, 2), np.float16), np.array(3.0),
]  # fmt: skip


@pytest.mark.parametrize("value", VALUES, ids=ascii)
def test_a_value_comes_back_as_it_went_in(value):
    back = Decoder().decode(encode(value))
    assert type(back) is type(value)
    assert repr(back) == repr(value)


def test_post_init_does_not_run_again_and_what_it_added_is_kept():
    data, made = encode(Doubling[int](3, 1)), Doubling.made
    assert vars(Decoder().decode(data)) == {"amount": 6, "log": [], "total": 7}
    assert Doubling.made == made


def test_a_set_has_one_encoding_whatever_its_order():
    assert list({0, 8}) != list({8, 0})
    assert encode({0, 8}) == encode({8, 0})


def local_class():
    @dataclass(slots=True)
    class Local:
        x: int

    return Local


def test_a_local_class_is_the_one_that_was_encoded_or_else_the_newest():
    old, new, decoder = local_class(), local_class(), Decoder()
    data = decoder.encode(old(1))
    assert type(decoder.decode(data)) is old
    assert type(Decoder().decode(data)) is new


def test_a_class_of_a_script_is_found_when_the_script_is_imported_and_the_other_way():
    assert Decoder().decode(pack([6, "__main__:Spot", 1, 2.0])) == Spot(1, 2.0)
    scripted = collections.namedtuple("Scripted", "x", module="__main__")
    assert type(Decoder().decode(pack([6, "game:Scripted", 1]))) is scripted


@dataclass
class Finalized:
    def __del__(self):
        pass


@dataclass
class Fault(Exception):
    code: int


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"at": [1, Order(object())]}, r"input\['at'\]\[1\]\.to is of type object"),
        ({print: 1}, r"input\{a key\} is of type builtin"),
        (collections.OrderedDict(), "OrderedDict"),
        (np.array([None]), "dtype object"),
        (Finalized(), "Finalized"),
        (Fault(1), "Fault"),
        (Order, "of type type"),
    ],
)
def test_what_cannot_come_back_is_refused_by_its_path(value, words):
    with pytest.raises(TypeError, match=words):
        encode(value)


def test_size_and_nesting_are_limited_in_both_directions():
    deep = 10**30
    for _ in range(MOST_DEPTH):
        deep = [deep]
    assert Decoder().decode(encode(deep)) == deep
    with pytest.raises(ValueError, match="nested over 32"):
        encode([deep])
    with pytest.raises(ValueError, match="nested over 32"):
        Decoder().decode(b"\x92\x01" * 33 + b"\0")
    unfolding = [0]
    for _ in range(30):
        unfolding = [unfolding] * 4
    for large in (unfolding, "x" * MOST_BYTES, [0.5] * 8000, np.zeros(9000), 1 << 10**6):
        with pytest.raises(ValueError, match="65,536 bytes"):
            encode(large)
    with pytest.raises(ValueError, match="65,536 bytes"):
        Decoder().decode(pack("x" * MOST_BYTES))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "malformed"),
        (b"\xdd\xff\xff\xff\xff", "malformed"),
        (b"\x91" * 60_000 + b"\0", "malformed|tag"),
        (pack([7, "this:Zen"]), "found no enum"),
        (pack([7, "subprocess:Popen", "args", "x"]), "found no enum"),
        (pack([7, "os:system"]), "found no enum"),
        (pack([7, f"{__name__}:Key"]), "another kind"),
        (pack([5, f"{__name__}:Key", "__class__"]), "no member"),
        (pack([6, f"{__name__}:Spot", 1]), "2 fields now, not 1"),
        (pack([7, f"{__name__}:Order", "keys", 1]), "field 'to' now"),
        (pack([7, f"{__name__}:Order", "gone", 1]), "no field 'gone'"),
        (pack([3, [1]]), "unhashable"),
        (pack([13, "|O", bytes(8), 1]), "dtype"),
        (pack([13, "<f8", bytes(8), 2**30]), "size"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_bad_bytes_are_a_value_error_and_import_nothing(data, words):
    modules = set(sys.modules)
    with pytest.raises(ValueError, match=words):
        Decoder().decode(data)
    assert set(sys.modules) == modules


def test_mutated_bytes_give_a_value_or_a_value_error():
    rng, decoder, refused = random.Random(1), Decoder(), 0
    samples = [encode(value) for value in VALUES]
    for _ in range(5000):
        data = bytearray(rng.choice(samples))
        data[rng.randrange(len(data))] = rng.choice((rng.randrange(16), rng.randrange(256)))
        try:
            decoder.decode(bytes(data))
        except ValueError:
            refused += 1
    assert 1000 < refused < 5000
