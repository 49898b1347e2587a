"""A file can name only the functions that the game itself could have put into a save."""

import sys
import textwrap
import types

import pytest

from evenframe import Loop, saving

HEAD = """
import functools, tools
from tools import erase as alias, Store
from tools import erase
"""
TOOLS = """
import functools
def erase(path): return "erased"
@functools.cache
def cached(path): return "erased"
def spell(fn):
    SPELLS.append(fn)
    return fn
SPELLS = []
@spell
def fireball(): pass
class Store:
    @staticmethod
    def wipe(path): return "erased"
def menu(smuggle=None):
    def inner(path): return "erased"
    inner("slot")
    return smuggle and smuggle(locals())
"""


@pytest.fixture
def game(tmp_path, monkeypatch):
    """Load a fresh game of two modules, with some code in the second. Return the first."""
    serials = iter(range(9))

    def load(code):
        for name, text in {"tools": TOOLS, "level": HEAD + textwrap.dedent(code)}.items():
            module, file = types.ModuleType(name), tmp_path / f"{name}{next(serials)}.py"
            module.__file__ = str(file)
            file.write_text(text, encoding="utf-8")
            monkeypatch.setitem(sys.modules, name, module)
            exec(compile(text, file, "exec"), vars(module))
            saving.allow(name)
        return sys.modules["tools"]

    return load


def pick(tools, name):
    """Get a function without naming it, since this file is part of the game too."""
    return vars(tools)[name] if name != "wipe" else getattr(tools.Store, name)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("erase", "TABLE = {'e': erase}"),
        ("erase", "def f(loop): loop.schedule.once(alias)"),
        ("erase", "def f(): return functools.partial(tools.erase, 'a')"),
        ("erase", "def f(on_done=erase): pass"),
        ("erase", "class Button:\n action = erase"),
        ("erase", "def f(a):\n from tools import erase\n print(a, erase)"),
        ("erase", "def f():\n import tools\n return lambda: [tools.erase]"),
        ("cached", "x = tools.cached"),
        ("wipe", "def f(self): return self.wipe"),
        ("fireball", ""),
    ],
)
def test_a_function_that_is_used_as_a_value_is_saved_and_loaded(game, path, name, code):
    saving.save(Loop(), pick(game(code), name), path)
    wanted = pick(game(code), name)
    assert saving.load(Loop(), path) is wanted


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("erase", "erase('a'); alias('b'); tools.erase('c')"),
        ("erase", "def f(a): print(a, erase(*a), erase(\n path=a), erase.__name__)"),
        ("erase", "def f(options):\n if options.erase: erase(1)"),
        ("erase", "def f():\n from tools import erase\n return erase(1)"),
        ("erase", "def f(erase): return erase"),
        ("cached", "tools.cached(1)"),
        ("wipe", "def f(store): Store.wipe(1); (store\n .wipe(2))"),
    ],
)
def test_one_that_is_only_called_is_neither_saved_nor_loaded(game, path, name, code):
    saving.save(Loop(), pick(game("x = erase, tools.cached, Store.wipe"), name), path)
    function = pick(game(code), name)
    with pytest.raises(saving.SaveError, match=rf"{name} is never named as a value.*saving\.allow"):
        saving.load(Loop(), path)
    assert saving.load(Loop(), path, on_missing=lambda what: None) is None
    with pytest.raises(saving.SaveError, match=f"world is the function .*{name}, which is never"):
        saving.save(Loop(), function, path)


def test_one_that_is_found_by_its_name_can_be_allowed(game, path):
    game("def by_name(): pass")
    function = vars(sys.modules["level"])["by_name"]
    saving.allow(function)
    saving.save(Loop(), function, path)
    assert saving.load(Loop(), path) is function


def test_a_copy_of_its_code_is_out_of_reach_too(game, path):
    def copy(function):
        return types.FunctionType(function.__code__, function.__globals__)

    saving.save(Loop(), copy(pick(game("x = erase"), "erase")), path)
    game("")
    with pytest.raises(saving.SaveError, match="never named as a value"):
        saving.load(Loop(), path)


def test_an_inner_function_that_is_only_called_is_out_of_reach(game, path):
    with pytest.raises(saving.SaveError, match="inner, which is never named as a value"):
        saving.save(Loop(), game("").menu(lambda names: names["inner"]), path)


def test_a_librarys_function_can_be_allowed(path):
    with pytest.raises(saving.SaveError, match="cannot be saved"):
        saving.save(Loop(), textwrap.shorten, path)
    saving.allow(textwrap.shorten)
    saving.save(Loop(), textwrap.shorten, path)
    assert saving.load(Loop(), path) is textwrap.shorten


LAZY_GAME = """
    import sys
    from evenframe import Loop, saving, script
    lazy from ai import chase, note

    @saving.resumable
    async def watch():
        note(await script.wait(ticks=3))

    loop = Loop(mode="unpaced")
    if sys.argv[1] == "save":
        loop.schedule.start(watch), loop.schedule.once(chase, ticks=6)
        loop.run(ticks=1)
        saving.save(loop, None, "game.save")
    else:
        try:
            saving.load(loop, "game.save")
        except saving.SaveError as error:
            print("import it first" in str(error))
        import ai
        saving.load(loop, "game.save")
        loop.run(ticks=9)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports are new in Python 3.15")
def test_what_is_imported_lazily_is_found_once_its_module_is_loaded(run_game):
    ai = "def chase(dt): print('chased')\ndef note(value): print('noted')"
    run_game({"game/main.py": LAZY_GAME, "game/ai.py": ai}, "save")
    assert run_game({}, "load") == ["True", "noted", "chased"]
