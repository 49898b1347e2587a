"""What people write can be frozen at a wait, and what cannot is refused with its line."""

import collections
import contextlib
import copy
import functools
import itertools
import linecache
import runpy
import subprocess
import sys
import traceback
import weakref

import pytest

from evenframe.saving.resume import (
    CannotResume,
    FrozenIterator,
    NotResumable,
    abandon,
    freeze,
    is_resumable,
    resumable,
    thaw,
)

SERIAL = itertools.count()


class Pause:
    def __await__(self):
        return (yield self)


def again(running):
    state = freeze(running)
    abandon(running)
    return thaw(state)


def cut_everywhere(running):
    """All that it yields, then what it returns."""
    seen = []
    while True:
        running = again(running)
        try:
            seen.append(running.send(len(seen) or None))
        except StopIteration as end:
            return [*seen, end.value]


def load(text):
    name, text = f"<game {next(SERIAL)}>", "@resumable\n" + text
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    names = {**vars(itertools), **vars(collections), "resumable": resumable, "Pause": Pause}
    exec(compile(text, name, "exec"), names)
    return names["f"]


@pytest.mark.parametrize(
    "source",
    [
        "'a\xe9c'",
        "reversed(range(3))",
        "reversed((1, 2, 3))",
        "reversed({1: 2, 3: 4}.items())",
        "deque([1, 2, 3])",
        "reversed(deque([1, 2, 3]))",
        "OrderedDict(a=1, b=2).items()",
        "filter(None, [0, 1, 0, 2])",
        "zip(count(5, 2), cycle('ab'), repeat(0, 5))",
        "islice(chain.from_iterable(['abc', '', 'defg']), 1, 6, 2)",
        "pairwise('abcd')",
        "product('ab', repeat=2)",
        "permutations('abc')",
        "combinations('abcd', 2)",
    ],
)
def test_a_loop_goes_on_from_its_place(source):
    f = load(f"def f():\n for x in {source}:\n  yield x")
    assert cut_everywhere(f()) == [*eval(source, f.__globals__), None]


def test_a_state_stays_as_it_was_and_the_original_goes_on():
    running = load("def f():\n for i, x in enumerate('abc'):\n  yield i, x")()
    next(running)
    state = freeze(running)
    rest = [(1, "b"), (2, "c")]
    assert [list(running), list(thaw(state)), list(thaw(copy.deepcopy(state)))] == [rest] * 3


def test_a_thawed_loop_sees_changes_to_its_dict_as_the_plain_one_does():
    hp = {"a": 1, "b": 2, "c": 3}
    running = load("def f(hp):\n for item in hp.items():\n  yield item")(hp)
    next(running)
    running = again(running)
    hp["b"] = 0
    assert next(running) == ("b", 0)
    hp["d"] = 4
    with pytest.raises(RuntimeError, match="changed size"):
        next(again(running))


def test_an_iterator_of_the_games_own_is_not_started_again():
    class Steps:
        def __iter__(self):
            self.n = 0
            return self

        def __next__(self):
            self.n += 1
            if self.n > 3:
                raise StopIteration
            return self.n

    f = load("def f(steps):\n for x in enumerate(steps):\n  yield x\n for x in steps:\n  yield x")
    assert cut_everywhere(f(Steps())) == [(0, 1), (1, 2), (2, 3), 1, 2, 3, None]


def test_methods_keep_super_private_names_closures_and_defaults():
    total = 0

    class Base:
        def think(self):
            return "base"

    class Guard(Base):
        __secret = 7

        @resumable
        def think(self, a, /, b=2, *rest, c=3, **named):
            nonlocal total
            __mine: int = self.__secret
            me = lambda: self  # noqa: E731
            total += yield a, b, rest, c, named
            yield super().think(), __mine, me() is self

    seen = cut_everywhere(Guard().think(1, d=4))
    assert (seen, total) == ([(1, 2, (), 3, {"d": 4}), ("base", 7, True), None], 1)


def test_a_lambda_made_before_the_freeze_shares_its_variable_with_the_thawed_function():
    running = load("def f():\n n = 1\n yield lambda: n\n n = 2\n yield lambda: n")()
    peek = next(running)
    state = freeze(running)
    later = next(thaw(state))
    assert peek() == 2
    assert any(later.__code__ is c for c in state.function.__code__.co_consts)
    thaw(state)
    assert peek() == 1


def test_it_may_stand_above_other_decorators():
    def twice(fn):
        @functools.wraps(fn)
        def wrapper():
            yield from fn()
            yield from fn()

        return wrapper

    @resumable
    @twice
    def f():
        """Its words."""
        yield 1

    assert cut_everywhere(f()) == [1, 1, None]
    assert (f.__doc__, is_resumable(f())) == ("Its words.", True)


def test_a_call_around_a_wait_keeps_no_builtin_in_the_state():
    items = []
    running = load("async def f(items):\n items.append(abs(await Pause()))")(items)
    running.send(None)
    assert not any(map(callable, freeze(running).locals.values()))
    with pytest.raises(StopIteration):
        again(running).send(-3)
    assert items == [3]


def test_rarer_places_of_a_wait_keep_their_order():
    f = load(
        "def f(d):\n d[(yield 'key')] = yield 'value'\n d[(yield 'at') - 1] += yield 'more'\n"
        " assert (yield 'test'), (yield 'never')\n return f'{d!r}{(yield 0):>{(yield 1)}}'"
    )
    assert cut_everywhere(f({})) == ["value", "key", "at", "more", "test", 0, 1, "{2: 5}      6"]


def test_a_thaw_runs_nothing_even_if_what_was_awaited_is_done():
    class Job:
        done = False

        def __await__(self):
            if not self.done:
                yield self
            return "path"

    job, log = Job(), []
    running = load("async def f(job, log):\n log.append(await job)")(job, log)
    running.send(None)
    job.done = True
    running = again(again(running))
    assert (log, freeze(running).awaited) == ([], job)
    with pytest.raises(StopIteration):
        running.send(None)
    assert log == ["path"]


def test_abandoning_cleans_up_nothing_and_closing_cleans_up_once():
    log = []

    @resumable
    @contextlib.contextmanager
    def door():
        log.append("open")
        try:
            yield
        finally:
            log.append("shut")

    @resumable
    def f():
        with door():
            try:
                yield
            except BaseException:
                log.append("caught")
                raise

    running = f()
    next(running)
    running = again(running)
    assert log == ["open"]
    running.close()
    assert log == ["open", "caught", "shut"]


def test_a_generator_that_two_states_share_stays_one():
    shared = load("def f():\n yield from range(4)")()
    take = load("def f(source):\n for x in source:\n  yield x")
    frozen, thawed = {}, {}
    one, two = [thaw(freeze(g, frozen), thawed) for g in (take(shared), take(shared))]
    assert [next(one), next(two), next(one)] == [0, 1, 2]


def test_freezing_keeps_no_local_alive():
    running = load("def f():\n thing = Pause()\n yield thing\n del thing\n yield")()
    gone = weakref.ref(next(running))
    freeze(running)
    next(running)
    assert gone() is None


@pytest.mark.parametrize("between", [lambda running: running, again])
def test_a_traceback_has_the_right_line(between):
    running = load("def f():\n for x in 'a':\n  y = (1 +\n   (yield) +\n   1 / 0)")()
    next(running)
    with pytest.raises(ZeroDivisionError) as caught:
        (running := between(running), lines := running.gi_frame.f_lineno, running.send(1))
    last = traceback.extract_tb(caught.tb)[-1]
    assert (lines, last.name, last.lineno, last.line) == (5, "f", 6, "1 / 0)")


def test_a_helper_that_is_not_resumable_is_named():
    async def walk():
        await Pause()

    running = load("async def f(walk):\n await walk()")(walk)
    running.send(None)
    with pytest.raises(NotResumable, match=r"walk\(\) .* Put @resumable .* f\(\) .* line 3"):
        freeze(running)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def f():\n return 1", "line 1: f.. has no wait"),
        ("async def f():\n yield", "line 1: f.. is an async generator"),
        ("def f():\n for x in (y for y in 'a'):\n  yield", "line 3: .*Make that a list"),
        ("def f():\n try: pass\n except* OSError:\n  yield", "line 4: .*wait after the `try`"),
        ("def f():\n g = lambda x=(yield): x", "line 3: .*on the line before"),
        ("async def f(a):\n return (await x for x in a)", "line 3: .*Make it a list"),
    ],
)
def test_a_form_that_cannot_be_resumed_is_refused_when_decorated(text, words):
    with pytest.raises(NotResumable, match=rf"<game \d+>, {words}"):
        load(text)


def test_code_with_no_source_is_told_what_to_do():
    with pytest.raises(NotResumable, match=r"without its source\. Put the function in a \.py file"):
        exec("@resumable\ndef f():\n yield", {"resumable": resumable})


def test_a_file_that_is_edited_while_the_game_runs_never_swaps_the_code(tmp_path):
    path = tmp_path / "game.py"
    loaded = []
    for speed in (1, 22):
        path.write_text(f"def f():\n yield {speed}\ndef g():\n yield -{speed}\n")
        loaded.append(runpy.run_path(str(path)))
        assert list(resumable(loaded[-1]["f"])()) == [speed]
    with pytest.raises(NotResumable, match="The file has changed since it was loaded"):
        resumable(loaded[0]["g"])


def patched(text):
    running = load("def f():\n for x in 'abc':\n  yield x * 1")()
    next(running)
    return thaw(freeze(running)._replace(function=load(text)))


@pytest.mark.parametrize(
    "text",
    [
        "def f():\n\n # a comment\n for x in 'abc':\n  yield x * 2",
        "def f(n=2):\n for x in 'abc':\n  yield x * n",
        "def f():\n n = 2\n for x in 'abc':\n  yield x * n",
        "def f():\n yield\n for x in 'xyz':\n  x += x\n  yield x * 1",
    ],
)
def test_a_state_outlives_a_patch_that_leaves_or_edits_its_statement(text):
    assert list(patched(text)) == ["bb", "cc"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def f():\n for y in 'abc':\n  yield x * 1", "is gone"),
        ("def f():\n for x in 'abc':\n  x = yield x", "more than its arguments"),
        ("def f():\n for x in 'abc': 0\n for x in 'b':\n  yield x * 1", "other blocks"),
        ("def f():\n x = 0\n while True:\n  yield x", "is gone"),
        ("def f():\n n = 0\n for x in 'abc':\n  n += 1\n  yield x * 1", "it needs `n`"),
    ],
)
def test_a_patch_that_a_state_does_not_fit_is_named(text, words):
    with pytest.raises(CannotResume, match=rf"f\(\) .*{words}"):
        patched(text)


@pytest.mark.parametrize(
    "change",
    [
        {"wait": 9},
        {"wait": -1},
        {"function": print},
        {"locals": {"x": FrozenIterator("eval", ("1",))}},
    ],
)
def test_a_damaged_state_is_refused(change):
    running = load("def f(x):\n yield")(1)
    next(running)
    with pytest.raises(CannotResume):
        thaw(freeze(running)._replace(**change))


@pytest.mark.slow
def test_it_works_in_a_command_and_importing_it_loads_no_compiler():
    text = (
        "import sys\nfrom evenframe.saving.resume import *\n"
        "assert 'evenframe.saving.resume.build' not in sys.modules\n"
        "@resumable\ndef f():\n yield 1\n yield 2\ng = f()\nnext(g)\nprint(*thaw(freeze(g)))"
    )
    assert subprocess.check_output([sys.executable, "-c", text, "x"], text=True) == "2\n"


@pytest.mark.skipif(sys.version_info < (3, 15), reason="the syntax is new in Python 3.15")
@pytest.mark.parametrize("form", ["[*(await x) for x in a]", "{**(await x) for x in a}"])
def test_a_comprehension_that_waits_and_unpacks_is_refused(form):
    with pytest.raises(NotResumable, match=r"line 3: .*Write a `for` loop"):
        load(f"async def f(a):\n return {form}")
