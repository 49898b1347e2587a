"""NumPy's arrays, scalars and generators of random numbers."""

import json
import math
from collections.abc import Iterable
from functools import lru_cache
from types import NoneType
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from evenframe.saving.graph.batch import Batch, ByRow, Context, Kind, Refused, Use, grouped, joined
from evenframe.saving.kinds import registry

_LONGEST_TEXT = 100_000  # of a type, or of the state of a generator
_BITS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


@lru_cache(maxsize=256)
def _write_type(dtype: np.dtype[Any]) -> str:
    if dtype.hasobject or dtype.kind not in "biufcmMSUV":
        raise Refused(f"is an array of the type {dtype}: use numbers, or dtype=object")
    return json.dumps(dtype_to_descr(dtype))


@lru_cache(maxsize=256)
def _read_type(text: str) -> np.dtype[Any]:
    dtype = descr_to_dtype(_with_tuples(_parse(text)))
    if dtype.hasobject or dtype.kind not in "biufcmMSUV" or dtype.subdtype:
        raise ValueError("an array of numbers has a type that holds objects")  # as raw pointers
    return dtype


def _with_tuples(description: Any) -> Any:
    if isinstance(description, str):
        return description
    return [
        (name if isinstance(name, str) else tuple(name), _with_tuples(inner), *map(tuple, shape))
        for name, inner, *shape in description
    ]


def _parse(text: str) -> Any:
    if len(text) > _LONGEST_TEXT:
        raise ValueError("a description of an array or a generator is too long")
    return json.loads(text)


def _words(numbers: Iterable[int]) -> str:
    return " ".join(map(str, numbers))


def _numbers(words: str) -> tuple[int, ...]:
    return tuple(map(int, words.split(" ", 64))) if words else ()


def _order(array: Any) -> str:
    return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"


class _Array(Kind):
    """An array that owns its numbers."""

    name = "ndarray"
    fields = {  # noqa: RUF012
        "type": (str,), "shape": (str,), "order": (str,), "writeable": (bool,), "data": (bytes,)
    }  # fmt: skip
    made_from = ("type", "shape", "order", "data")

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        for kind, arrays in grouped(objects, map(self._kind_of, objects)).items():
            if kind is not self:
                yield from kind.read(cls, arrays, context)
                continue
            in_file = context.use is Use.FILE
            columns = {
                "type": [_write_type(array.dtype) if in_file else array.dtype for array in arrays],
                "shape": [_words(array.shape) for array in arrays],
                "order": list(map(_order, arrays)),
                "writeable": [array.flags.writeable for array in arrays],
                "data": [array.tobytes(_order(array)) for array in arrays],
            }
            yield Batch(self, cls, arrays, columns)

    def _kind_of(self, array: Any) -> Kind:
        base = _base_of(array)
        if array.dtype.kind == "O":
            return OBJECTS
        if array.dtype.hasobject:
            raise Refused(f"is an array of the type {array.dtype}: use numbers, or dtype=object")
        if array.size and (type(base) is bytearray or _may_be_viewed(base)):
            return VIEW
        if array.size and (hasattr(base, "__array_interface__") or hasattr(base, "typecode")):
            raise Refused("is a window on other memory: keep a copy, or make it when it is needed")
        return self

    def make(self, batch: Batch, context: Context) -> list[Any]:
        rows = zip(*(batch.columns[name] for name in self.made_from), strict=True)
        return [np.empty_like(_contents(*row)) for row in rows]

    def fill(self, batch: Batch, context: Context) -> None:
        rows = zip(*(batch.columns[name] for name in self.made_from), strict=True)
        flags = batch.columns["writeable"]
        for array, row, writeable in zip(batch.objects, rows, flags, strict=True):
            contents = _contents(*row)
            if array.shape != contents.shape:  # changed in place since the snapshot
                array.resize(contents.shape, refcheck=array.size != contents.size)
            if array.flags.writeable or array.flags.owndata:
                array.flags.writeable = True
                array[...] = contents
                array.flags.writeable = writeable


def _contents(dtype: Any, shape: str, order: Any, data: bytes) -> Any:
    dtype, lengths = _read_type(dtype) if type(dtype) is str else dtype, _numbers(shape)
    if math.prod(lengths) * dtype.itemsize != len(data) or (not dtype.itemsize and lengths):
        raise ValueError("an array does not have as many numbers as its shape says")
    return np.ndarray(lengths, dtype, data, order=order)


def _may_be_viewed(base: Any) -> bool:
    return type(base) is np.ndarray and base.flags.forc and not base.dtype.hasobject


def _base_of(array: Any) -> Any:
    """Return what owns an array's memory, if the array itself does not."""
    return array.base.obj if type(array.base) is memoryview else array.base


def _address(array: Any) -> int:
    return int(array.__array_interface__["data"][0])


def _read_view(view: Any) -> tuple[Any, ...]:
    base, shape, strides = _base_of(view), _words(view.shape), _words(view.strides)
    offset = _address(view) - _address(np.asarray(base))
    return base, _write_type(view.dtype), shape, strides, offset, view.flags.writeable


def _make_view(
    cls: type, base: Any, dtype: str, shape: str, strides: str, offset: int, writeable: bool
) -> Any:
    lengths, steps, element = _numbers(shape), _numbers(strides), _read_type(dtype)
    reaches = [(length - 1) * step for length, step in zip(lengths, steps, strict=True)]
    low = offset + sum(reach for reach in reaches if reach < 0)
    high = offset + sum(reach for reach in reaches if reach > 0) + element.itemsize
    if type(base) is bytearray:
        base = np.frombuffer(base, np.uint8)  # which keeps it from being resized
    # NumPy's own check can overflow.
    if not _may_be_viewed(base) or low < 0 or high > base.nbytes or min(lengths, default=1) < 1:
        raise ValueError("a view reaches outside its array")
    view: Any = np.ndarray(lengths, element, base, offset, steps)
    if not writeable:
        view.flags.writeable = False
    return view


class _Objects(Kind):
    name = "ndarray of objects"
    fields = {"shape": (str,), "items": None}  # noqa: RUF012
    made_from = ("shape",)
    nests = True

    def read(self, cls: Any, objects: list[Any], context: Context) -> Iterable[Batch]:
        first_of = context.notes.setdefault("arrays of objects", {})  # by the owner of its memory
        for array in objects:
            owner = array if array.base is None else array.base
            if first_of.setdefault(id(owner), array) is not array:
                raise Refused("shares its objects with another array: keep one, and an index")
        shapes = [_words(array.shape) for array in objects]
        columns = {"shape": shapes, "items": joined(array.flat for array in objects)}
        return [Batch(self, cls, objects, columns, [array.size for array in objects])]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        rows = zip(batch.columns["shape"], batch.sizes or (), strict=True)
        return [np.empty(size, object).reshape(_numbers(shape)) for shape, size in rows]

    def fill(self, batch: Batch, context: Context) -> None:
        for array, row in zip(batch.objects, batch.ragged(), strict=True):
            array[...] = np.fromiter(row, object).reshape(array.shape)


def _make_scalar(cls: type, dtype: str, data: bytes) -> Any:
    element = _read_type(dtype)
    return np.frombuffer(data, element).copy()[0] if element.itemsize else element.type()


def _read_scalar(value: Any) -> tuple[str, bytes]:
    return _write_type(value.dtype), value.tobytes()


def _write_state(state: Any) -> str:
    return json.dumps(state, default=lambda numbers: numbers.tolist())


def _read_state(text: str) -> Any:
    state = _parse(text)
    # NumPy would read outside its buffers.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a generator of random numbers stands outside its state")
    return state


def _read_bits(bits: Any) -> tuple[str, str | None, str]:
    seeds = bits.seed_seq
    recipe = _write_state(seeds.state) if type(seeds) is np.random.SeedSequence else None
    return type(bits).__name__, recipe, _write_state(bits.state)


def _make_bits(cls: type, name: str, seeds: str | None) -> Any:
    if name not in _BITS:
        raise ValueError(f"NumPy has no generator {name!r:.40}")
    recipe = {"entropy": 0} if seeds is None else _parse(seeds)
    if recipe.get("pool_size", 4) > 1024:
        raise ValueError("the seed of a generator is too large")
    return getattr(np.random, name)(np.random.SeedSequence(**recipe))


def _fill_bits(bits: Any, name: str, seeds: str | None, state: str) -> None:
    bits.state = _read_state(state)
    if seeds is not None:  # which counts the generators that `spawn` has made
        bits.seed_seq.__init__(**_parse(seeds))


def _read_legacy(source: Any) -> tuple[str, str]:
    state = source.get_state(legacy=False)
    return state["bit_generator"], _write_state(state)


ARRAY, OBJECTS = _Array(), _Objects()
VIEW = ByRow(
    "view",
    {
        "base": (np.ndarray, bytearray), "type": (str,), "shape": (str,), "strides": (str,),
        "offset": (int,), "writeable": (bool,),
    },
    _read_view,
    _make_view,
)  # fmt: skip
SCALAR = ByRow("numpy scalar", {"type": (str,), "data": (bytes,)}, _read_scalar, _make_scalar)
DTYPE = ByRow(
    "dtype", {"type": (str,)}, lambda dtype: [_write_type(dtype)], lambda _, text: _read_type(text)
)
BITS = ByRow(
    "bit generator",
    {"algorithm": (str,), "seeds": (str, NoneType), "state": (str,)},
    _read_bits,
    _make_bits,
    _fill_bits,
    made_from=("algorithm", "seeds"),
)
GENERATOR = ByRow(
    "numpy generator",
    {"bits": None},
    lambda source: [source.bit_generator],
    lambda _, bits: np.random.Generator(_checked_bits(bits)),
)
LEGACY = ByRow(
    "numpy random state",
    {"algorithm": (str,), "state": (str,)},
    _read_legacy,
    lambda cls, name: np.random.RandomState(_make_bits(cls, name, None)),
    lambda source, name, state: source.set_state(_read_state(state)),
    made_from=("algorithm",),
)

KINDS = (ARRAY, OBJECTS, VIEW, SCALAR, DTYPE, BITS, GENERATOR, LEGACY)


def _checked_bits(bits: Any) -> Any:
    if type(bits).__name__ not in _BITS or not isinstance(bits, np.random.BitGenerator):
        raise ValueError("a generator of random numbers has no source")
    return bits


SCALAR.shared = DTYPE.shared = True
registry.FAMILIES.update({np.generic: SCALAR, np.dtype: DTYPE})
registry.EXACTLY[np.ndarray] = ARRAY
registry.refuse(np.void, advice="a record belongs to its array, so keep the array and an index")
# By name, since numpy.random is slow to import.
registry.FAMILIES.update(
    {f"numpy.random._{bits.lower().removesuffix('dxsm')}.{bits}": BITS for bits in _BITS}
)
registry.FAMILIES["numpy.random._generator.Generator"] = GENERATOR
registry.FAMILIES["numpy.random.mtrand.RandomState"] = LEGACY
registry.share(np.ufunc, "numpy._ArrayFunctionDispatcher")
