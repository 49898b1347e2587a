"""A small world for each row of the manual's table of libraries, made with the real library.

Run as `library_games.py ROW FOLDER`, since some libraries keep state for the whole process.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import saving_ways as ways

from evenframe import saving

WORLDS = {}


def row(title, *, exact=True, alone=False):
    def add(cls):
        WORLDS[title] = cls, exact, alone
        return cls

    return add


@row("pygame: values, sprites, groups, masks, pictures, sounds")
class Sprites:
    def __init__(self):
        import pygame

        pygame.mixer.init()
        self.group, self.ground = pygame.sprite.LayeredUpdates(), pygame.Mask((70, 3), fill=True)
        self.place, self.tint = pygame.Vector2(0.1, 0), pygame.Color("red")
        self.sound = pygame.mixer.Sound(buffer=bytes(range(64)))

    def step(self, n):
        import pygame

        sprite = pygame.sprite.Sprite(self.group)
        sprite.rect, sprite.image = pygame.Rect(n, 0, 3, 3), pygame.Surface((3, 3))
        sprite.image.fill(self.tint)
        self.tint.g += 1
        self.place.rotate_ip(7)
        self.ground.set_at((n * 5 % 70, n % 3), 0)
        if n % 3 == 0:
            self.group.sprites()[0].kill()
        seen = [(one.rect, one.image.get_at((2, 2))) for one in self.group]
        return seen, tuple(self.place), self.ground.centroid(), self.sound.get_raw()


@row("pymunk: spaces, bodies, shapes, joints, collision handlers", exact=False)
class Boxes:
    def __init__(self):
        import pymunk

        self.space, self.hits, self.boxes = pymunk.Space(), [], []
        self.space.gravity = 0, -900
        self.space.add(pymunk.Segment(self.space.static_body, (-99, 0), (99, 0), 1))
        for n in range(12):
            self.drop(n % 4 * 11 + n / 7, 6 + n // 4 * 10.5)
        self.space.add(pymunk.PinJoint(self.boxes[0], self.boxes[5]))
        if hasattr(self.space, "on_collision"):
            self.space.on_collision(begin=self.begin, separate=self.separate)
        else:
            self.handler = self.space.add_default_collision_handler()
            self.handler.begin, self.handler.separate = self.begin, self.separate

    def drop(self, x, y):
        import pymunk

        body = pymunk.Body()
        body.position, body.number = (x, y), len(self.boxes)
        body.shape = pymunk.Poly(body, [(-5, -5), (5, -5), (5, 5), (-5, 4)])
        body.shape.density, body.shape.friction = 0.01, 0.6
        self.space.add(body, body.shape)
        self.boxes.append(body)

    def begin(self, arbiter, space, data):
        self.hits.append([getattr(shape.body, "number", None) for shape in arbiter.shapes])
        return True

    def separate(self, arbiter, space, data):
        self.parted = getattr(self, "parted", 0) + 1

    def step(self, n):
        if n % 4 == 0:
            self.drop(n * 3, 35)
        if n == 9:
            self.space.remove(self.boxes[2], self.boxes[2].shape)
        self.space.step(1 / 30)
        states = [(box.position, box.angle, box.velocity) for box in self.boxes]
        return states, self.hits, getattr(self, "parted", 0)


@row("pymunk: a space whose bodies may sleep")
class Sleepers(Boxes):
    def __init__(self):
        super().__init__()
        self.space.sleep_time_threshold = 0.5


@dataclass
class Place:
    x: int


class Movement:
    priority = 0

    def process(self, n):
        import esper

        for entity, place in esper.get_component(Place):
            place.x += n
            if place.x > 30:
                esper.delete_entity(entity)

    def on_spawn(self, entity):
        self.last = entity


@row("esper: entities, processors, event handlers", alone=True)
class Entities:
    def __init__(self):
        import esper

        esper.clear_database()
        esper.remove_processor(Movement)
        esper.event_registry.clear()
        self.movement, self.process = Movement(), esper.process
        esper.add_processor(self.movement)
        esper.set_handler("spawn", self.movement.on_spawn)

    def step(self, n):
        import esper

        esper.dispatch_event("spawn", esper.create_entity(Place(n)))
        self.process(n)
        return sorted(esper.get_component(Place)), self.movement.last


@row("py_trees: trees and behaviours")
class Tree:
    def __init__(self):
        from py_trees import behaviours, common, composites, decorators, trees

        done = common.Status.SUCCESS
        patrol = [behaviours.TickCounter(f"post {n}", n, done) for n in (2, 3)]
        both = [composites.Sequence("patrol", True, patrol), behaviours.Success("look")]
        root = composites.Parallel("guard", common.ParallelPolicy.SuccessOnAll(), both)
        self.tree = trees.BehaviourTree(decorators.Repeat("rounds", root, 2))

    def step(self, n):
        self.tree.tick()
        return [node.status for node in self.tree.root.iterate()], self.tree.count


@row("py_trees: the blackboard", alone=True)
class Board(Tree):
    def __init__(self):
        from py_trees import blackboard, common

        super().__init__()
        saving.allow("py_trees")  # which is needless, and does no harm
        blackboard.Blackboard.clear()
        self.board = blackboard.Client(name="guard")
        self.board.register_key("alarm", common.Access.WRITE)
        self.board.alarm = 0

    def step(self, n):
        self.board.alarm += n
        return super().step(n), self.board.alarm


@row("attrs")
class Attrs:
    def __init__(self):
        import attrs

        global Coin
        if "Coin" not in globals():
            Coin = attrs.make_class("Coin", {"value": attrs.field(default=1)}, slots=True)
        self.coin = Coin()

    def step(self, n):
        self.coin.value += n
        return self.coin


@row('networkx, after `allow("networkx")`')
class Roads:
    def __init__(self):
        import networkx

        saving.allow("networkx")
        self.roads = networkx.DiGraph(networkx.grid_2d_graph(4, 4))

    def step(self, n):
        import networkx

        self.roads.add_edge((0, 0), n, weight=n)
        self.roads.remove_edge(*list(self.roads.edges)[-1 - n % 2])
        return networkx.single_source_shortest_path(self.roads, (0, 0)), self.roads.degree[0, 0]


@row('transitions, after `allow("transitions")`')
class Door:
    def __init__(self):
        from transitions import Machine

        saving.allow("transitions")
        self.opened = 0
        self.machine = Machine(self, states=["shut", "ajar", "open"], initial="shut")
        self.machine.add_ordered_transitions(after=self.count)

    def count(self):
        self.opened += self.is_open()

    def step(self, n):
        self.next_state()
        return self.state, self.opened


@row('Mesa, after `allow("mesa")`')
class Economy:
    def __init__(self):
        from mesa.examples.basic.boltzmann_wealth_model.model import BoltzmannWealth

        saving.allow("mesa")
        self.model = BoltzmannWealth(n=6, width=3, height=3, seed=1)

    def step(self, n):
        model = self.model
        type(model.agents[0])(model, model.grid.select_random_empty_cell())
        model.step()
        model.agents[0].remove()
        agents = [(one.unique_id, one.wealth, one.cell.coordinate) for one in model.agents]
        return agents, model.grid.empty.data.tolist(), model.datacollector.model_vars


@row("pyglet: vectors and matrices")
class Pyglet:
    def __init__(self):
        from pyglet.math import Mat4, Vec2

        self.place, self.view = Vec2(1, 2), Mat4()

    def step(self, n):
        self.place, self.view = self.place.rotate(n), self.view.scale((n, 1, 1))
        return self.place, self.view


@row("arcade: vectors, rectangles, colours")
class Arcade:
    def __init__(self):
        import arcade

        self.box, self.tint = arcade.LBWH(0, 0, 2, 2), arcade.color.RED

    def step(self, n):
        self.box, self.tint = self.box.move(n), self.tint.replace(g=self.tint.g + 1)
        return self.box, self.tint


@row("Panda3D: vectors, points, colours, quaternions")
class Panda:
    def __init__(self):
        from panda3d.core import LColor, Point3, Quat, Vec3

        self.place = self.same = Point3(0.1, 2, 3)
        self.up, self.tint, self.turn = Vec3.up(), LColor(0, 0, 0, 1), Quat()

    def step(self, n):
        self.place += self.up * n
        self.tint[0] += 0.01
        self.turn.set_hpr(self.turn.get_hpr() + self.up)
        return [(type(one), *one) for one in (self.same, self.tint, self.turn)]


@row("Ursina: vectors and colours")
class Ursina:
    def __init__(self):
        from ursina import Vec2, Vec3, color

        self.place, self.size, self.tint = Vec3(0.1, 2, 3), Vec2(1, 1), color.red

    def step(self, n):
        self.place.x += n
        self.size, self.tint = self.size * 1.1, self.tint.tint(-0.02)
        return [(type(one), *one) for one in (self.place, self.size, self.tint)]


@row("raylib: vectors, colours, rectangles, cameras")
class Raylib:
    def __init__(self):
        import pyray

        self.place, self.tint = pyray.Vector2(0.1, 2), pyray.Color(1, 2, 3, 4)
        self.camera = pyray.Camera2D(pyray.Vector2(0, 0), pyray.Vector2(0, 0), 0, 1)

    def step(self, n):
        import pyray

        self.place.x += n
        self.tint.r += 1
        self.camera.target = pyray.vector2_add(self.camera.target, self.place)
        return self.place.x, self.tint.r, self.camera.target.x


class Drawn:
    def step(self, n):
        self.drawn.x += n
        return self.drawn.x


@row("pyglet: sprites and shapes")
class PygletSprite(Drawn):
    def __init__(self):
        import pyglet

        self.drawn = pyglet.sprite.Sprite(pyglet.image.create(2, 2))


@row("arcade: sprites")
class ArcadeSprite(Drawn):
    def __init__(self):
        import arcade

        self.drawn = arcade.SpriteSolidColor(2, 2)

    def step(self, n):
        self.drawn.center_x += n
        return self.drawn.center_x


@row("Panda3D: scene nodes")
class PandaNode:
    def __init__(self):
        from panda3d.core import NodePath

        self.node = NodePath("guard")

    def step(self, n):
        self.node.set_x(self.node.get_x() + n)
        return self.node.get_x()


@row("Ursina: entities")
class UrsinaEntity(Drawn):
    def __init__(self):
        from ursina import Entity

        self.drawn = Entity()


@row("raylib: images, textures, models")
class RaylibImage:
    def __init__(self):
        import pyray

        self.image = pyray.gen_image_color(20, 1, pyray.BLACK)

    def step(self, n):
        import pyray

        pyray.image_draw_pixel(self.image, n, 0, pyray.RED)
        return [pyray.get_image_color(self.image, x, 0).r for x in range(20)]


if __name__ == "__main__":
    make, exact, alone = WORLDS[sys.argv[1]]
    make()
    outcomes = []
    for way in ways.WAYS:
        options = {"alone": alone} if way == "rollback" else {}
        outcomes.append(ways.outcome(make, way, Path(sys.argv[2]), exact=exact, **options))
    print(" | ".join(outcomes))
