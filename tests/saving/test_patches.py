"""A save outlives a patch where it can. Where it cannot, the error names what has changed."""

import sys
import textwrap
import types

import pytest

from evenframe import Loop, saving

GAME = """
import enum
from dataclasses import dataclass, field
from evenframe import saving, script
from evenframe.crowd import Crowd

class Mood(enum.Enum):
    CALM = 1

@dataclass(slots=True)
class Chest:
    gold: int

class World:
    def __init__(self, loop):
        self.log, self.mood, self.chest = [], Mood.CALM, Chest(5)
        self.bell = loop.schedule.once(self.ring, ticks=4)
        self.set_traps(loop)
        self.patrol = loop.schedule.start(self.walk)
        self.job = loop.jobs.spawn(self.search, deliver_in=7, on_done=self.log.append)
        self.crowd = Crowd(loop.schedule, self.move, size=1, ticks=100)

    def ring(self, dt):
        self.log.append("bell")

    def move(self, indices, dt):
        pass

    def set_traps(self, loop):
        loop.schedule.once(lambda dt: self.log.append("pit"), ticks=5)
        loop.schedule.once(lambda dt: self.log.extend(["net"]), ticks=6)

    @saving.resumable
    async def walk(self):
        await script.wait(ticks=2)
        self.log.append("walked")

    def search(self):
        yield
        return "found"
"""
ALL = ["walked", "bell", "pit", "net", "found"]


@pytest.fixture
def after_patch(tmp_path, path, monkeypatch):
    """Save the game, replace some of its text, and return a function that loads and plays it."""

    def module_of(text, name):
        module = types.ModuleType("patched_game")
        module.__file__ = str(tmp_path / name)
        (tmp_path / name).write_text(text, encoding="utf-8")
        monkeypatch.setitem(sys.modules, "patched_game", module)
        exec(compile(text, module.__file__, "exec"), vars(module))
        return module

    def patch(*changes):
        saving.allow("patched_game")
        loop = Loop(mode="unpaced")
        loop.jobs.steps_per_tick = 0
        world = module_of(GAME, "before.py").World(loop)
        loop.run(ticks=1)
        saving.save(loop, world, path)
        text = GAME
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        module_of(text, "after.py")

        def play(**options):
            loop = Loop(mode="unpaced")
            world = saving.load(loop, path, **options)
            loop.run(ticks=10)
            return world

        return play

    return patch


HARMLESS = {
    "moved lines": ("class Mood", "\n\n\ndef added():\n    pass\n\nclass Mood"),
    "a lambda before": ("traps(self, loop):\n", "traps(self, loop):\n        lambda dt: self.a\n"),
    "a method moved to a base": ("class World:", "class World:\n    pass\nclass World(World):"),
    "a line in a script": ("        await", "        self.log.append('not again')\n        await"),
}


@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_some_patches_do_no_harm(after_patch, change):
    assert after_patch(*change)().log == ALL


def test_an_edited_lambda_runs_as_edited(after_patch):
    assert after_patch('"pit"', '"deep pit"')().log[2] == "deep pit"


def test_a_dataclass_gets_the_defaults_of_its_new_fields(after_patch):
    more = "gold: int\n    keys: list = field(default_factory=list)\n    open: bool = False"
    chest = after_patch("gold: int", more)().chest
    assert (chest.gold, chest.keys, chest.open) == (5, [], False)


def test_a_new_setstate_gets_the_old_attributes(after_patch):
    added = """
        def __setstate__(self, state):
            vars(self).update(state, version=2)

        def ring"""
    assert (
        after_patch("\n    def ring", textwrap.indent(textwrap.dedent(added), "    "))().version
        == 2
    )


@pytest.mark.parametrize(
    ("old", "new", "words", "lost"),
    [
        ("def ring", "def chime", "method patched_game.World.ring is gone", "bell"),
        (
            'lambda dt: self.log.extend(["net"])',
            "print",
            "World.set_traps.<locals>.<lambda> is gone",
            "net",
        ),
        ("def search", "def seek", "World.search is gone", "found"),
        ("def walk", "def stroll", "World.walk is gone", "walked"),
        ("def move", "def step", "World.move is gone", None),
        ("await script.wait(ticks=2)", "pass", "where it waits is gone", "walked"),
        ("CALM = 1", "QUIET = 1", "member patched_game.Mood.CALM is gone", None),
        ("class Chest", "class Box", "class patched_game.Chest is gone", None),
    ],
)
@pytest.mark.slow
def test_what_is_gone_is_named_and_the_game_can_go_on_without_it(
    after_patch, old, new, words, lost
):
    play, missing = after_patch(old, new), []
    with pytest.raises(saving.SaveError, match=f"{words}.*pass on_missing="):
        play()
    world = play(on_missing=missing.append)
    assert [words in what for what in missing] == [True] + [False] * ("stroll" in new)
    assert world.log == [event for event in ALL if event != lost]
    assert world.bell.done and world.patrol.done and world.job.done
    assert (world.mood is None, world.chest is None) == ("CALM" in old, "Chest" in old)


PIT = '        loop.schedule.once(lambda dt: self.log.append("pit"), ticks=5)\n'
NET = '        loop.schedule.once(lambda dt: self.log.extend(["net"]), ticks=6)\n'


def test_lambdas_may_change_places(after_patch):
    assert after_patch(PIT + NET, NET + PIT)().log == ALL


def test_a_lambda_edited_between_its_neighbours_may_use_other_names(after_patch):
    assert after_patch('extend(["net"])', 'append("net".upper())')().log[3] == "NET"


def test_a_removed_lambda_is_not_taken_for_a_new_one_with_the_same_names(after_patch):
    with pytest.raises(saving.SaveError, match="<lambda> is gone"):
        after_patch(PIT + NET, NET + PIT.replace("pit", "spikes"))()


@pytest.mark.slow
def test_a_class_with_lambdas_and_scripts_can_move_to_another_module(run_game):
    main = """
        import sys
        from evenframe import Loop, saving
        from units import World
        loop = Loop(mode="unpaced")
        if sys.argv[1] == "save":
            saving.save(loop, World(loop), "game.save")
        else:
            world = saving.load(loop, "game.save")
            loop.run(ticks=10)
            print(*world.log, type(world).__module__)
    """
    run_game({"game/main.py": main, "game/units.py": GAME}, "save")
    moved = {"game/units.py": "from worlds import *", "game/worlds.py": GAME}
    assert run_game(moved, "load") == [" ".join([*ALL, "worlds"])]


def test_renamed_gives_classes_and_methods_their_new_names(after_patch):
    play = after_patch("World", "Realm", "ring", "chime", "walk(", "stroll(", "self.walk", "0")
    realm = sys.modules["patched_game"].Realm
    names = {"World": realm, "World.ring": realm.chime, "World.walk": realm.stroll}
    world = play(renamed={f"patched_game.{old}": new for old, new in names.items()})
    assert (type(world), world.log) == (realm, ALL)


@pytest.mark.parametrize("change", [("await script.wait(ticks=2)", "pass"), ("walk(", "stroll(")])
def test_a_lost_script_comes_with_its_arguments(after_patch, change):
    missing = []
    world = after_patch(*change)(on_missing=missing.append)
    lost = missing[-1]
    assert (lost.kind, lost.name, lost.arguments) == ("script", "patched_game.World.walk", (world,))


def test_what_is_gone_has_a_kind_and_a_name(after_patch):
    missing = []
    after_patch("class Chest", "class Box")(on_missing=missing.append)
    assert [(one.kind, one.name) for one in missing] == [("class", "patched_game.Chest")]


def test_an_attribute_that_would_hide_a_new_method_is_refused(after_patch):
    play = after_patch("    def ring(", "    def mood(self): ...\n\n    def ring(")
    with pytest.raises(saving.SaveError, match=r"World\.mood is gone, or has become .* a method"):
        play()


def test_a_private_attribute_follows_its_class_to_a_new_name(path):
    class Guard:
        def __init__(self):
            self.__hp = 3

    class Sentry:
        __hp = 100

        def hp(self):
            return self.__hp

    saving.save(Loop(), Guard(), path)
    renamed = {f"{__name__}.{Guard.__qualname__}": Sentry}
    assert saving.load(Loop(), path, renamed=renamed).hp() == 3
    Guard.__name__ = "Sentry"  # as if the old name were only kept as another for the new class
    with pytest.raises(saving.SaveError, match="_Guard__hp is gone"):
        saving.load(Loop(), path)
