"""What pymunk moves, and what blocks the view."""

import pymunk
import pytmx
from pymunk import Vec2d

from evenframe.motion import Smooth

OPAQUE, CLEAR, WATER = (pymunk.ShapeFilter(categories=bit) for bit in (1, 2, 4))
SIGHT = pymunk.ShapeFilter(mask=OPAQUE.categories)


class Thing:
    """A body in the space. It remembers its last two places, to be drawn between them."""

    def __init__(self, space: pymunk.Space, place: Vec2d, radius: int, mass: float) -> None:
        self.body = pymunk.Body(mass, mass * radius**2)
        self.body.position = place
        self.shape = self.make_shape(radius)
        space.add(self.body, self.shape)
        self.drawn, self.drawn_angle = Smooth(place), Smooth(0.0, angle="radians")

    def make_shape(self, radius: int) -> pymunk.Shape:
        shape = pymunk.Circle(self.body, radius)
        shape.filter = CLEAR
        return shape

    @property
    def place(self) -> Vec2d:
        return self.body.position

    def walk(self, velocity: Vec2d) -> None:
        """Speed up towards a velocity, and turn that way."""
        self.body.velocity = self.body.velocity.interpolate_to(velocity, 0.5)
        if velocity.length > 0:
            self.body.angle += self.body.rotation_vector.get_angle_between(velocity) * 0.25

    def after_step(self) -> None:
        self.drawn.move_to(self.place)
        self.drawn_angle.move_to(self.body.angle)


class Crate(Thing):
    """A thief can push it, and hide behind it."""

    def make_shape(self, radius: int) -> pymunk.Shape:
        shape = pymunk.Poly.create_box(self.body, (2 * radius, 2 * radius))
        shape.filter, shape.friction = OPAQUE, 0.5
        return shape


def add_block(space: pymunk.Space, block: pytmx.TiledObject) -> pymunk.Shape:
    box = pymunk.BB(block.x, block.y, block.x + block.width, block.y + block.height)
    shape = pymunk.Poly.create_box_bb(space.static_body, box)
    shape.filter, shape.elasticity = WATER if block.type == "water" else OPAQUE, 1
    space.add(shape)
    return shape


def sight_ends(space: pymunk.Space, start: Vec2d, end: Vec2d) -> Vec2d:
    """Return how far one can see from `start` towards `end`."""
    hit = space.segment_query_first(start, end, 0, SIGHT)
    return hit.point if hit else end


def crosses_water(space: pymunk.Space, start: Vec2d, end: Vec2d) -> bool:
    only_water = pymunk.ShapeFilter(mask=WATER.categories)
    return space.segment_query_first(start, end, 0, only_water) is not None
