"""Random resumable functions behave as the plain ones, when cut at every wait."""

import copy
import itertools
import linecache
import random
import sys

import pytest

from evenframe.saving.resume import Frozen, FrozenIterator, abandon, freeze, resumable, thaw

MOST_WAITS = 60
SOURCES = [
    "range(3)",
    "[1, 2]",
    "()",
    "{4: 0, 5: 1}",
    "{4: 0, 5: 1}.values()",
    "{6, 7}",
    "reversed([1, 2])",
    "map(abs, (-1, -2))",
    "itertools.islice(itertools.cycle([1, 2]), 3)",
    "itertools.chain([1], numbers(2))",
    "numbers(2)",
]


class Pause:
    def __init__(self, value):
        self.value = value

    def __await__(self):
        return (yield self.value)


class Author:
    """Writes a function that notes all it does."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.coroutine = seed % 2
        self.serial = itertools.count()

    def wait(self, value, helper):
        if helper and self.random.random() < 0.2:
            return f"({'await' if self.coroutine else 'yield from'} helper({value}, 1))"
        return f"(await Pause({value}))" if self.coroutine else f"(yield {value})"

    def value(self, depth=2):
        pick = self.random.choice
        if not depth or self.random.random() < 0.25:
            return pick(["a", "b", "1", "0", f"note({next(self.serial)})", "peek()"])
        x, y, z = (self.value(depth - 1) for _ in range(3))
        forms = [
            *[self.wait(x, self.helper)] * 6,
            f"({x} + {y})",
            f"({x} and {y})",
            f"({x} or {y} or {z})",
            f"({x} if {y} else {z})",
            f"({x} < {y} <= {z})",
            f"(b := {x})",
            f"note({x}, *[{y}], k={z})",
            f"[{x}, {y}][{z} % 2]",
            f"sum({{{x}: 1, **{{2: {y}}}, 3: {z}}}.values())",
            f"sum([1, 2, 3][{x}:{y}])",
        ]
        if self.coroutine:
            forms.append("sum([a + await Pause(a) for a in range(3) if a != b])")
        return pick(forms)

    def block(self, depth, loop):
        count = self.random.randint(1, 2)
        return ["    " + line for _ in range(count) for line in self.statement(depth, loop)]

    def statement(self, depth, loop):
        chance, pick, x = self.random.random, self.random.choice, self.value()
        if not depth or chance() < 0.3:
            jumps = [f"return {x}", f"raise KeyError({x})", f"raise ValueError({x})"]
            jumps += ["break", "continue"] * 2 * loop
            if chance() < 0.25:
                return [f"if {self.value(1)} % 2: {pick(jumps)}"]
            plain = [f"a = {x}", f"b += {x}", f"note({x})", f"a, b = b, {x}", "handling()"]
            return [pick([*plain, self.wait(x, self.helper)])]

        def body(looping=loop):
            return self.block(depth - 1, looping)

        def maybe(head):
            return [head, *body()] if chance() < 0.5 else []

        kind = pick(["if", "while", "for", "try", "try", "with", "match"])
        if kind == "if":
            return [f"if {x} % 2:", *body(), *maybe(f"elif {self.value()}:"), *maybe("else:")]
        if kind == "while":
            n = f"n{next(self.serial)}"
            head = f"while ({n} := {n} + 1) < 3 and {x} != 2:"
            return [f"{n} = 0", head, *body(True), *maybe("else:")]
        if kind == "for":
            one, two = pick(SOURCES), pick(SOURCES)
            heads = [f"a in {one}", f"a, b in enumerate({one})", f"b, a in zip({one}, {two})"]
            return [f"for {pick(heads)}:", *body(True), *maybe("else:")]
        if kind == "with":
            word = "async with" if self.coroutine and chance() < 0.4 else "with"
            return [f"{word} Room({x}){pick(['', ' as a', ' as b, Room(1)'])}:", *body()]
        if kind == "match":
            lines = ["case 0, _:", *body(), f"case 1, b if {self.value(1)}:", *body()]
            lines += maybe("case _:")
            return [f"match {x} % 3, a:", *("    " + line for line in lines)]
        handlers = maybe("except KeyError as error:") + maybe("except Exception:")
        if handlers and chance() < 0.3:
            handlers.append("    raise")
        ending = maybe("else:") + maybe("finally:") if handlers else ["finally:", *body()]
        return ["try:", *body(), *handlers, *ending]

    def function(self, name, depth):
        self.helper = name == "main"
        lines = ["@mark", f"{'async ' * self.coroutine}def {name}(a, b):", "    peek = lambda: a"]
        lines += ["    " + self.wait("a", False), *self.block(depth, False), "    return a + b"]
        return "\n".join(lines) + "\n"

    def module(self):
        return COMMON + self.function("helper", 1) + self.function("main", 3)


COMMON = """
def note(*values, k=0):
    log.append((values, k))
    return sum(values) % 5
def handling():
    log.append(repr(sys.exception()))
@mark
def numbers(n):
    try:
        yield from range(n)
    finally:
        log.append("numbers ended")
class Room:
    def __init__(self, number):
        self.number = number
    def __enter__(self):
        return note(self.number)
    def __exit__(self, kind, error, trace):
        log.append(("left", self.number, repr(error)))
        return self.number % 2
    @mark
    async def __aenter__(self):
        return self.__enter__() + await Pause(7)
    @mark
    async def __aexit__(self, kind, error, trace):
        await Pause(8)
        return self.__exit__(kind, error, trace)
"""


def copied(state):
    """Copy the lists that comprehensions are filling, as a save would."""
    if type(state) is not Frozen:
        return state
    values = {name: copy.copy(v) if type(v) is list else v for name, v in state.locals.items()}
    return state._replace(locals=values, awaited=copied(state.awaited))


def play(compiled, mark, seed, cut):
    log = []
    names = {"mark": mark, "log": log, "Pause": Pause, "itertools": itertools, "sys": sys}
    exec(compiled, names)
    running, luck = names["main"](1, 2), random.Random(seed)
    try:
        for step in range(MOST_WAITS):
            if cut(step):
                state = copied(freeze(running))
                assert not isinstance(state, FrozenIterator)
                abandon(running)
                abandon(thaw(state))
                running = thaw(state)
            if step and luck.random() < 0.1:
                log.append(running.throw(KeyError(step)))
            else:
                log.append(running.send(luck.randrange(4) if step else None))
    except (StopIteration, KeyError, ValueError) as end:
        log.append((repr(end), repr(end.__context__)))
    whole = list(log)
    for _ in range(MOST_WAITS):  # a `finally` may wait again
        try:
            running.close()
        except (RuntimeError, KeyError, ValueError):
            continue
    return whole


def check(seed):
    text = Author(seed).module()
    name = f"<random function {seed}>"
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    compiled = compile(text, name, "exec")
    expected = play(compiled, lambda fn: fn, seed, lambda step: False)
    for cut in (lambda step: False, lambda step: True, lambda step: step % 4 == 3):
        assert play(compiled, resumable, seed, cut) == expected, text


pytestmark = pytest.mark.filterwarnings("ignore::SyntaxWarning")


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("seed", [*range(6), 1174])
def test_a_random_function_behaves_as_the_plain_one(seed):
    check(seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6, 100))
def test_many_random_functions_behave_as_the_plain_ones(seed):
    check(seed)
