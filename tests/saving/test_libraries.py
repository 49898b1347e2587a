"""The manual's tables of libraries and engines are true, and the libraries' own corners hold."""

import gc
import os
import random
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from evenframe import Loop, saving
from evenframe.testing import check_determinism

MANUAL = (Path(__file__).parents[2] / "docs" / "saving.md").read_text(encoding="utf-8")
LIBRARIES = dict(re.findall(r"^\| (.+?) \| ((?:(?:yes|refused) \| ?){5})$", MANUAL, re.MULTILINE))
RECIPES = re.findall(r"^\| (\w+) \| `(lambda.*)` \| `(.*)` \| `(.*)` \|$", MANUAL, re.MULTILINE)
GAMES = Path(__file__).with_name("library_games.py")


def python(library, *arguments, window=False):
    if find_spec(library.lower()) is None or find_spec("msgspec") is None:
        pytest.skip(f"needs {library}")
    if window and shutil.which("xvfb-run") is None:
        pytest.skip("needs a screen")
    command = [*["xvfb-run", "-a"] * window, sys.executable, "-B", *map(str, arguments)]
    settings = os.environ | {"SDL_AUDIODRIVER": "dummy"}
    ended = subprocess.run(command, capture_output=True, text=True, env=settings, timeout=200)
    assert ended.returncode == 0, ended.stderr[-3000:]
    return ended.stdout


def test_the_manual_has_a_row_for_each_game_and_a_recipe_for_each_engine():
    games = re.findall(r"""^@row\((["'])(.*?)\1""", GAMES.read_text(), re.MULTILINE)
    assert sorted(LIBRARIES) == sorted(title for _, title in games)
    assert [engine for engine, *_ in RECIPES] == ["pyglet", "arcade", "Panda3D", "Ursina", "raylib"]


@pytest.mark.slow
@pytest.mark.parametrize("title", LIBRARIES)
def test_a_library_does_what_the_manual_says(title, tmp_path):
    library, window = re.match(r"\w+", title)[0], title.startswith("pyglet: sprites")
    printed = python(library, GAMES, title, tmp_path, window=window)
    assert LIBRARIES[title].removesuffix(" |") in printed.splitlines()


# How each engine begins, and then where it has its sprites.
ENGINES = {
    "pyglet": (
        "import pyglet; image, batch = pyglet.image.create(2, 2), pyglet.graphics.Batch()",
        "[sprite.x for sprite in drawn.values()]",
    ),
    "arcade": (
        "import arcade; sprites, image = arcade.SpriteList(), arcade.get_default_texture()",
        "[sprite.center_x for sprite in sprites]",
    ),
    "Panda3D": (
        "from panda3d.core import NodePath; render, model = NodePath('render'), NodePath('guard')",
        "[node.get_x() for node in render.children]",
    ),
    "Ursina": (
        "from ursina import *; app = Ursina(window_type='none')",
        "[entity.x for entity in scene.entities if entity.model and entity.model.name == 'cube']",
    ),
    "raylib": (
        "import pyray; pyray.init_window(16, 16, ''); pyray.begin_drawing()\n"
        "texture = pyray.load_texture_from_image(pyray.gen_image_color(1, 1, pyray.RED))",
        "[pyray.rl_draw_render_batch_active(), seen := pyray.load_image_from_screen()]"
        " and [x for x in range(16) if pyray.get_image_color(seen, x, 0).r > 200]",
    ),
}
RECIPE = """
{begin}
from types import SimpleNamespace as Guard
from evenframe import Loop, saving
{show}
def draw():
    {clear}
    for guard, sprite in show(guards, {make}, {remove}):
        {each}
    print("at", *sorted(map(int, {places})))
guards = dict(ann=Guard(x=1, y=0), bo=Guard(x=2, y=0))
start = saving.snapshot(Loop(), guards)
del guards["ann"]
guards["bo"].x, guards["cy"] = 5, Guard(x=7, y=0)
draw()
start.restore()
draw()
"""


@pytest.mark.slow
@pytest.mark.parametrize(("engine", "make", "remove", "each"), RECIPES, ids=list(ENGINES))
def test_sprites_that_are_made_by_a_recipe_follow_a_restore(engine, make, remove, each):
    show = re.search(r"^drawn = .*?(?=^```)", MANUAL, re.MULTILINE | re.DOTALL)[0]
    begin, places = ENGINES[engine]
    clear = "pyray.clear_background(pyray.BLACK)" * (engine == "raylib")
    printed = python(engine, "-c", RECIPE.format_map(locals()), window=engine != "Panda3D")
    assert re.findall("^at .*", printed, re.MULTILINE) == ["at 5 7", "at 1 2"]


@pytest.mark.slow
def test_espers_worlds_load_in_a_new_process_and_a_refused_file_leaves_them(run_game):
    if find_spec("esper") is None:
        pytest.skip("needs esper")
    game = """
        import sys, esper
        from evenframe import Loop, saving

        class Place:
            x = 0

        class Movement(esper.Processor):
            def process(self, dt):
                for _, place in esper.get_component(Place):
                    place.x += 1

            def pause(self): ...

        loop = Loop(mode="unpaced")
        if sys.argv[1] == "save":
            for name in ("cave", "town"):
                esper.switch_world(name)
                esper.create_entity(Place())
                esper.add_processor(Movement())
            loop.schedule.every(esper.process)
            loop.run(ticks=3)
            saving.save(loop, None, "first")
            loop.run(ticks=3)
            saving.save(loop, Movement().pause, "second")
        else:
            saving.load(loop, "first")
            loop.run(ticks=1)
            del Movement.pause
            try:
                saving.load(loop, "second")
            except saving.SaveError:
                [(_, place)] = esper.get_component(Place)
                print(esper.list_worlds(), esper.current_world, place.x, esper.create_entity())
    """
    run_game({"game/main.py": game}, "save")
    assert run_game({}, "load") == ["['default', 'cave', 'town'] town 4 2"]


@pytest.fixture
def pygame():
    return pytest.importorskip("pygame")


def loaded(world, path, **options):
    saving.save(Loop(), world, path, **options)
    return saving.load(Loop(), path, **options)


@pytest.mark.slow
def test_750_sprites_with_pictures_of_their_own_need_no_assets(pygame, path):
    class Rock(pygame.sprite.Sprite):
        def __init__(self, n, group):
            super().__init__(group)
            self.image = pygame.transform.rotate(stone, n % 30 * 3)
            self.rect, self.mask = self.image.get_rect(x=n), pygame.mask.from_surface(self.image)

    def looks(group):
        return [
            (rock.rect, pygame.image.tobytes(rock.image, "RGBA"), rock.mask.outline())
            for rock in group
        ]

    stone = pygame.image.frombytes(random.Random(1).randbytes(4 * 32 * 32), (32, 32), "RGBA")
    rocks = pygame.sprite.Group()
    for n in range(750):
        Rock(n, rocks)
    again = loaded(rocks, path)
    assert looks(again) == looks(rocks)
    assert len({id(rock.image) for rock in again}) == 750
    assert path.stat().st_size < 30 * 4 * 46 * 46  # the 30 that differ, and not all 750


@pytest.mark.parametrize(("flags", "depth"), [(0, 8), (0, 16), (0, 24), (0, 32), (65536, 32)])
@pytest.mark.parametrize("alpha", [None, 100, 255])
def test_a_picture_is_drawn_alike_after_loading(pygame, path, flags, depth, alpha):
    def drawn(picture):
        screen = pygame.Surface((9, 9))
        screen.fill("blue")
        screen.blit(picture, (0, 0))
        return pygame.image.tobytes(screen, "RGB"), picture.get_bitsize(), picture.get_size()

    sheet = pygame.Surface((7, 5), flags, depth)
    sheet.fill((255, 0, 0, 128))
    sheet.fill((0, 255, 0), (2, 2, 3, 2))
    sheet.set_at((3, 3), "white")
    sheet.set_colorkey("white")
    sheet.set_alpha(alpha if depth > 8 else None)  # pygame cannot draw that
    pictures = [sheet, sheet.subsurface(1, 2, 5, 3), pygame.Surface((0, 3))]
    assert list(map(drawn, loaded(pictures, path))) == list(map(drawn, pictures))


def test_a_subsurface_goes_on_sharing_the_pixels_of_its_parent(pygame, path):
    sheet, board = pygame.Surface((4, 4)), pygame.Surface((6, 6))
    world = [
        sheet.subsurface(2, 0, 2, 2),
        board.subsurface(1, 1, 4, 4).subsurface(1, 2, 1, 1),
        board,
    ]
    frame, cell, board = loaded(world, path, assets={"sheet": sheet})
    board.set_at((2, 3), "red")
    assert (frame.get_parent(), frame.get_offset()) == (sheet, (2, 0))
    assert cell.get_at((0, 0)) == pygame.Color("red")


def test_a_picture_among_the_assets_is_named_and_not_stored(pygame, path):
    assets = {"walk": {"left": [pygame.Surface((2, 2))]}}
    assert loaded([assets["walk"]["left"][0]], path, assets=assets)[0] is assets["walk"]["left"][0]


def test_equal_pictures_count_against_the_limit_one_by_one(pygame, path):
    pictures = [pygame.Surface((256, 256), 0, 32) for _ in range(40)]
    with pytest.raises(saving.SaveError, match="max_bytes"):
        saving.save(Loop(), pictures, path, max_bytes=5_000_000)
    saving.save(Loop(), pictures, path)
    with pytest.raises(saving.SaveError, match="max_bytes"):
        saving.load(Loop(), path, max_bytes=5_000_000)


def test_a_file_refuses_the_window_and_a_font_but_a_fork_shares_them(pygame, path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.font.init()
    world = [pygame.display.set_mode((4, 4)), pygame.font.Font(None, 9)]
    try:
        with pytest.raises(saving.SaveError, match=r"\[0\] .* the window.*\nworld\[1\] .*Font"):
            saving.save(Loop(), world, path)
        assert saving.fork(Loop(), world)[1] == world
    finally:
        pygame.display.quit()


@pytest.fixture
def pymunk():
    yield pytest.importorskip("pymunk")
    gc.collect()  # so that a fault in freeing a space shows here


class Touches:
    """A ball that falls through a sensor, and comes to rest on the ground."""

    def __init__(self, pymunk):
        self.space, self.ball, self.told = pymunk.Space(), pymunk.Body(1, 1), []
        self.space.gravity, self.ball.position = (0, -100), (0, 30)
        ground = pymunk.Segment(self.space.static_body, (-9, 0), (9, 0), 1)
        gate = pymunk.Circle(self.space.static_body, 4, (0, 20))
        gate.sensor, gate.collision_type = True, 1
        self.space.add(self.ball, pymunk.Circle(self.ball, 2), ground, gate)
        if hasattr(self.space, "on_collision"):
            self.space.on_collision(begin=self.begin, separate=self.separate)
        else:
            handler = self.space.add_default_collision_handler()
            handler.begin, handler.separate = self.begin, self.separate

    def begin(self, arbiter, space, data):
        self.told.append(("begin", any(shape.sensor for shape in arbiter.shapes)))
        return True

    def separate(self, arbiter, space, data):
        self.told.append(("separate", any(shape.sensor for shape in arbiter.shapes)))


def test_a_space_that_is_refilled_on_each_tick_keeps_its_contacts(pymunk, path):
    loop, world = Loop(mode="unpaced", tick_rate=30), Touches(pymunk)
    loop.schedule.every(world.space.step)
    for _ in range(30):
        loop.run(ticks=1)
        saving.snapshot(loop, world).restore()
    saving.save(loop, world, path)
    for one in (world, saving.load(loop, path)):
        pushes = []
        one.ball.each_arbiter(lambda arbiter, pushes=pushes: pushes.append(arbiter.total_impulse))
        assert [round(abs(push.y), 1) for push in pushes] == [3.3]
        loop.run(ticks=5)
        assert one.told == [("begin", True), ("separate", True), ("begin", False)]


class Pile:
    def __init__(self, loop):
        import pymunk

        self.space = every_joint(pymunk)

    def update(self, tick):
        self.space.step(tick.dt)

    def state(self):
        return [(*body.position, body.angle) for body in self.space.bodies]


@pytest.mark.slow
def test_the_determinism_checker_passes_a_game_with_a_space(pymunk):
    pytest.importorskip("msgspec")
    runs = check_determinism(Pile, ticks=24, frame_rates=(), rollback=3, processes=0, saves=True)
    assert runs[-2:] == ["under rollback of 3 ticks", "saved and loaded"]


def every_joint(pymunk):
    space, ends = pymunk.Space(), ((1, 0), (0, 2))
    space.gravity = 3, -9
    joints = {
        "PinJoint": ends, "SlideJoint": (*ends, 1, 2), "PivotJoint": ends,
        "GrooveJoint": (*ends, (1, 1)), "DampedSpring": (*ends, 1, 9, 0.5),
        "DampedRotarySpring": (1, 9, 0.5), "RotaryLimitJoint": (0, 0.1), "RatchetJoint": (0, 0.2),
        "GearJoint": (0, 2), "SimpleMotor": (3,),
    }  # fmt: skip
    for n, (name, arguments) in enumerate(joints.items()):
        body = pymunk.Body(1, 2)
        body.center_of_gravity, body.position, body.angular_velocity = (0.1, 0.3), (n, 3), 1.3
        body.velocity_func = drag
        space.add(body, getattr(pymunk, name)(space.static_body, body, *arguments))
    return space


def drag(body, gravity, damping, dt):
    body.update_velocity(body, gravity, 0.99, dt)


def test_joints_of_every_sort_go_on_alike_and_much_as_if_never_saved(pymunk, path):
    def go(space, steps=20):
        for _ in range(steps):
            space.step(1 / 60)
        return [number for body in space.bodies for number in (*body.position, body.angle)]

    space, never = every_joint(pymunk), every_joint(pymunk)
    go(space, 200), go(never, 200)
    snapshot = saving.snapshot(Loop(), space)
    copies = [loaded(space, path), saving.fork(Loop(), space)[1]]
    expected = go(space)
    space.remove(*space.constraints)
    snapshot.restore()
    assert [go(one) for one in (space, *copies)] == [expected] * 3
    assert expected == pytest.approx(go(never), abs=0.05)


def test_a_subclass_of_a_body_keeps_its_attributes_and_its_own_callback(pymunk, path):
    class Ship(pymunk.Body):
        def __init__(self, space):
            super().__init__(1, 1)
            self._fuel, self.velocity_func = 3, self.burn
            space.add(self)

        def burn(self, body, gravity, damping, dt):
            self._fuel -= 1

    space = pymunk.Space()
    ship, space = loaded((Ship(space), space), path)
    space.step(1)
    assert (type(ship), ship._fuel, ship.space) == (Ship, 2, space)


@pytest.mark.slow
def test_pymunk_is_saved_also_if_the_game_has_allowed_it():
    game = """
import pymunk
from evenframe import Loop, saving
saving.allow("pymunk")
print(saving.fork(Loop(), pymunk.Circle(pymunk.Body(1, 1), 3))[1].radius)
"""
    assert python("pymunk", "-c", game).splitlines()[-1] == "3.0"
