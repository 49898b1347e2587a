"""pymunk's bodies, shapes, joints and spaces, for its versions 6.9 and 7.

A space has state that cannot be read, such as the layout of its search tree. So `put` empties it
and adds everything again, and all of these types are `exact=False`.
"""

import math
from functools import partial
from typing import Any

import pymunk
from pymunk import Body, Space
from pymunk._chipmunk_cffi import ffi, lib

from evenframe.saving._errors import SaveError
from evenframe.saving.kinds.registry import register_base
from evenframe.saving.libraries import pymunk_contacts

Data = tuple[Any, ...]

_MOTION = ("velocity", "angular_velocity", "force", "torque")
_SURFACE = (
    "mass", "friction", "elasticity", "sensor", "collision_type", "filter", "surface_velocity"
)  # fmt: skip
_SHAPES: dict[Any, tuple[str, ...]] = {
    pymunk.Circle: ("radius", "offset"),
    pymunk.Segment: ("a", "b", "radius"),
    pymunk.Poly: ("radius",),
}
_JOINT = ("max_force", "error_bias", "max_bias", "collide_bodies", "pre_solve", "post_solve")
_SPACE = (
    "iterations", "gravity", "damping", "collision_slop", "collision_bias", "collision_persistence"
)  # fmt: skip
_CALLBACKS = ("begin", "pre_solve", "post_solve", "separate")
_OWN_CURVES = (None, pymunk.DampedSpring.spring_force, pymunk.DampedRotarySpring.spring_torque)
# Chipmunk ends the process if one of these is negative, and a file may be a stranger's.
_NEVER_NEGATIVE = {
    "mass", "moment", "friction", "elasticity", "max_force", "error_bias", "max_bias", "damping"
}  # fmt: skip


def _values(thing: Any, names: tuple[str, ...]) -> Data:
    return tuple([getattr(thing, name) for name in names])


def _set(thing: Any, names: tuple[str, ...], values: Data) -> None:
    """Set only what differs, since setting a shape's mass also changes its body."""
    for name, value in zip(names, values, strict=True):
        if (name in _NEVER_NEGATIVE and not value >= 0) or (name == "iterations" and value < 1):
            raise ValueError(f"pymunk's {name} cannot be {value}")
        if getattr(thing, name) != value:
            setattr(thing, name, value)


def _get_body(body: Any) -> Data:
    center, position = body.center_of_gravity, body.position
    if any(center):  # Chipmunk keeps where the center is, and `position` is rounded from that
        body.center_of_gravity, body.angle = (0, 0), body.angle
        position = body.position
        body.center_of_gravity, body.angle = center, body.angle
    callbacks = body._velocity_func, body._position_func
    weight = body.body_type, body.mass, body.moment
    return *weight, center, position, body.angle, *callbacks, *_values(body, _MOTION)


def _put_body(body: Any, data: Data) -> None:
    sort, mass, moment, center, position, angle, on_velocity, on_position, *motion = data
    if "_body" not in vars(body):
        Body.__init__(body, body_type=sort)
    _set(body, ("body_type",), (sort,))
    if body.body_type == Body.DYNAMIC:
        _set(body, ("mass", "moment"), (min(mass, 1e308), moment))
    Body.update_position(body, 0)  # which clears the push that parts overlapping shapes
    body.center_of_gravity, body.position = (0, 0), position
    body.center_of_gravity, body.angle = center, angle
    body.velocity, body.angular_velocity, body.force, body.torque = motion
    if (on_velocity, on_position) != (body._velocity_func, body._position_func):
        body.velocity_func = on_velocity or Body.update_velocity
        body.position_func = on_position or Body.update_position
        body._velocity_func, body._position_func = on_velocity, on_position
    body._last_put = data


def _geometry(cls: Any, shape: Any) -> Data:
    corners = (tuple(shape.get_vertices()), None) if cls is pymunk.Poly else ()
    return *corners, *_values(shape, _SHAPES[cls])


def _get_shape(cls: Any, shape: Any) -> Data:
    return shape.body, _geometry(cls, shape), *_values(shape, _SURFACE)


def _put_shape(cls: Any, shape: Any, data: Data) -> None:
    body, geometry, *surface = data
    if cls is pymunk.Poly and not geometry[0]:
        raise ValueError("a polygon has no corners")
    if "_shape" not in vars(shape) or (shape.body, _geometry(cls, shape)) != (body, geometry):
        if shape.space is not None:
            _empty(shape.space)
        cls.__init__(shape, body, *geometry)
        if cls is pymunk.Poly:  # whose __init__ may begin at another corner
            shape.unsafe_set_vertices(geometry[0])
    _set(shape, _SURFACE, tuple(surface))


def _get_joint(cls: Any, joint: Any) -> Data:
    curves = vars(joint).get("_force_func"), vars(joint).get("_torque_func")
    return _values(joint, cls._pickle_attrs_init), _values(joint, _settings_of(cls)), curves


def _settings_of(joint: Any) -> tuple[str, ...]:
    return (*_JOINT, *(name for name in ("distance", "angle") if hasattr(joint, name)))


def _put_joint(cls: Any, joint: Any, data: Data) -> None:
    """A joint remembers its last push, which only a new one lacks."""
    arguments, settings, curves = data
    space: Any = joint.a.space if "_a" in vars(joint) else None
    if was_added := space is not None and joint in space._constraints:
        space.remove(joint)
    for name in ("_pre_solve_func", "_post_solve_func", "_force_func", "_torque_func"):
        vars(joint).pop(name, None)
    cls.__init__(joint, *arguments)
    _set(joint, _settings_of(cls), settings)
    for name, curve in zip(("force_func", "torque_func"), curves, strict=True):
        if curve not in _OWN_CURVES:
            setattr(joint, name, curve)
    if was_added:
        space.add(joint)


def _get_space(space: Any) -> Data:
    if space.sleep_time_threshold != math.inf:
        raise SaveError(
            "how long a body has rested cannot be read, so leave sleep_time_threshold unset"
        )
    if space.threaded or getattr(getattr(space, "solver_mode", None), "name", "") == "AUTO":
        raise SaveError("its solver gives other results on other machines, so use the default one")
    if space._post_step_callbacks:
        raise SaveError("a post-step callback is waiting, so step it first")
    shapes = tuple(space.shapes)
    members = space._static_body, tuple(space.bodies), shapes, tuple(space.constraints)
    numbers = *(shape._hashid for shape in shapes), lib.cpSpaceGetShapeIDCounter(space._space)
    handlers = tuple(
        (key, handler, handler.data, _values(handler, _CALLBACKS))
        for key, handler in space._handlers.items()
    )
    return *members, numbers, handlers, pymunk_contacts.get(space, shapes), _values(space, _SPACE)


def _empty(space: Any) -> None:
    for handler in space._handlers.values():
        handler.separate = lambda *_: None  # the game's own would be told of each removal
    space.remove(*space.constraints, *space.shapes, *space.bodies)


def _put_space(space: Any, data: Data) -> None:
    static, bodies, shapes, joints, numbers, handlers, contacts, settings = data
    if "_space" in vars(space):
        _empty(space)
        ffi.release(space._space)
        for handler in space._handlers.values():
            handler._handler = None  # which pointed into that
    Space.__init__(space)
    for key, handler, _, _ in handlers:
        new = _add_handler(space, key)
        type(new).__init__(handler, new._handler, space)  # the game may hold the old one
        space._handlers[key] = handler
    pymunk_contacts.put(space, shapes, contacts)
    for _, handler, held, callbacks in handlers:
        handler._data = held
        _set(handler, _CALLBACKS, callbacks)
    _set(space, _SPACE, settings)
    if static is not None:
        if lib.cpBodyGetSpace(static._body) != ffi.NULL:
            raise ValueError("a static body is in two spaces")
        space._static_body = static
        space._setup_static_body(static)
    # Removing or adding a shape that has a mass changes its body.
    weighed = [shape.body for shape in shapes if shape.mass]
    states = [vars(body).get("_last_put") or _get_body(body) for body in weighed]
    list(map(_put_body, weighed, states))
    space.add(*bodies)
    for shape, number in zip(shapes, numbers, strict=False):
        lib.cpSpaceSetShapeIDCounter(space._space, number)  # by which contacts are told apart
        space.add(shape)
    lib.cpSpaceSetShapeIDCounter(space._space, numbers[len(shapes)])
    list(map(_put_body, weighed, states))
    space.add(*joints)


def _add_handler(space: Any, key: Any) -> Any:
    if hasattr(Space, "on_collision"):  # pymunk 7
        space.on_collision(*key)
    elif key is None:
        space.add_default_collision_handler()
    elif type(key) is tuple:
        space.add_collision_handler(*key)
    else:
        space.add_wildcard_collision_handler(key)
    return space._handlers[key]


def _register(sample: Any, get: Any, put: Any) -> None:
    """The attributes of a new object are pymunk's own. Any others are the game's, and are kept."""
    private = (name for name in dir(sample) if name.startswith("_"))
    hidden = {*vars(sample), *private, "_last_put"}
    register_base(type(sample), get=get, put=put, hidden=hidden, exact=False)


def _register_all() -> None:
    """Each class is filled after those before it."""
    _register(Body(), _get_body, _put_body)
    line = pymunk.Segment(None, (0, 0), (1, 1), 1)
    for shape in (pymunk.Circle(None, 1), line, pymunk.Poly.create_box(None)):
        _register(shape, partial(_get_shape, type(shape)), partial(_put_shape, type(shape)))
    in_a_joint = {*vars(pymunk.SimpleMotor(Body(), Body(), 1)), "_force_func"}
    for cls in pymunk.Constraint.__subclasses__():
        if cls.__module__ == pymunk.Constraint.__module__:
            get, put = partial(_get_joint, cls), partial(_put_joint, cls)
            register_base(cls, get=get, put=put, hidden={*in_a_joint, *dir(cls)}, exact=False)
    handler = _add_handler(Space(), (1, 2))
    _register(handler, lambda handler: (), lambda handler, data: None)  # its space fills it
    _register(Space(), _get_space, _put_space)


_register_all()
