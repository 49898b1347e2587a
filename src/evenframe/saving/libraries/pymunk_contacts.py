"""Which of a pymunk space's shapes touch, so that a refilled space does not find them anew.

Without this, `begin` would be called again for each resting box, `separate` never, and
`each_arbiter` would find no ground. It uses the calls that pymunk has for pickling a space.
"""

from typing import Any

import pymunk
from pymunk._chipmunk_cffi import ffi, lib

_STATE = [name for name in ("state", "processCollision") if name in dir(ffi.new("cpArbiter *"))]
_MOST_POINTS = 2  # in one contact


def get(space: Any, shapes: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return the length of the last step, and then each pair of shapes that touched in it."""
    places = {shape._shape: place for place, shape in enumerate(shapes)}
    now = lib.cpSpaceGetTimestamp(space._space)
    pairs = [
        (
            places[arbiter.a],
            places[arbiter.b],
            tuple([getattr(arbiter, name) for name in _STATE]),
            (arbiter.n.x, arbiter.n.y, arbiter.e, arbiter.u),
            *(_get_point(arbiter.contacts[place]) for place in range(arbiter.count)),
        )
        for arbiter in space._get_arbiters()
        if arbiter.stamp == now
    ]
    return space.current_time_step, *sorted(pairs)  # they came in the order of their addresses


def _get_point(point: Any) -> tuple[Any, ...]:
    return point.hash, point.jnAcc, point.jtAcc, point.r1.x, point.r1.y, point.r2.x, point.r2.y


def put(space: Any, shapes: tuple[Any, ...], data: tuple[Any, ...]) -> None:
    """Give such contacts to a new space, which has no shapes and no callbacks yet."""
    dt, *pairs = data
    ends = [(shapes[pair[0]], shapes[pair[1]]) for pair in pairs]
    if len(set(map(frozenset, ends))) < len(ends) or any(a.body is b.body for a, b in ends):
        raise ValueError("its shapes touch in an impossible way")
    arbiters = ffi.new("cpArbiter[]", len(pairs))
    points = ffi.new("struct cpContact[]", _MOST_POINTS * len(pairs))
    # The space points into this memory until it is freed.
    kept = ffi.release, arbiters, points
    space._space = ffi.gc(space._space, lambda inner: kept[0](inner))
    solid = []
    for place, ((a, b), pair) in enumerate(zip(ends, pairs, strict=True)):
        arbiter = arbiters + place
        arbiter.a, arbiter.body_a = a._shape, a.body._body
        arbiter.b, arbiter.body_b = b._shape, b.body._body
        arbiter.stamp = 1
        if pair[4:]:
            solid.append(arbiter)
        else:  # a sensor, or a collision that the game has turned down
            lib.cpSpaceAddCachedArbiter(space._space, arbiter)
    _link_to_bodies(space, solid, dt)
    for place, (_, _, state, surface, *held) in enumerate(pairs):
        arbiter = arbiters + place
        for name, value in zip(_STATE, state, strict=True):
            setattr(arbiter, name, value)
        arbiter.n.x, arbiter.n.y, arbiter.e, arbiter.u = surface
        arbiter.contacts, arbiter.count = points + _MOST_POINTS * place, len(held[:_MOST_POINTS])
        for point, numbers in zip(arbiter.contacts[0 : arbiter.count], held, strict=True):
            point.hash, point.jnAcc, point.jtAcc = numbers[:3]
            point.r1, point.r2 = numbers[3:5], numbers[5:]


def _link_to_bodies(space: Any, arbiters: list[Any], dt: float) -> None:
    """Only a step links a contact to its bodies. So add the contacts in the middle of one."""

    def add_all(body: Any, dt: float) -> None:
        for arbiter in arbiters:
            lib.cpSpaceAddCachedArbiter(space._space, arbiter)

    helper = pymunk.Body(1, 1)
    helper.position_func = add_all
    space.add(helper)
    pymunk.Space.step(space, dt)  # which pushes nothing, since the contacts have no points yet
    space.remove(helper)
