"""The few calls that matter most, each with the cure that fits.

Samples say where the time went, but not how often a function was called. That is read from the
source: whether a line stands in a loop, and over what. Without the source the advice is plainer.
"""

import ast
import gc
import re
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import pairwise
from linecache import getline, getlines

from evenframe.profiling._functions import Functions, Spike, loads
from evenframe.profiling._records import JOBS, Line, Stack

_NOTABLE_NS = 1_000_000  # of each frame
_NOTABLE_HITCH_NS = 5_000_000  # a shorter one may be a single late sample
_MOST_ADVICE, _MOST_CALLERS = 3, 4
_WAITS = re.compile(r"\b(flip|display\.update|present|sleep|wait|delay|tick_busy_loop)\(")
_BLITS = re.compile(r"\.(f?blits?|draw)\(")
_DRAWS = re.compile(r"\b(render|fill|convert(_alpha)?|Surface|(draw|gfxdraw|transform)\.\w+)\(")
_DRAWING_NAMES = re.compile(r"(^|[._])(draw|render|paint|display)[^.]*$", re.IGNORECASE)
_NO_UNITS = re.compile(r"range\(|loop$|ticks\(|event|scene|system|handler|callback", re.IGNORECASE)
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CURES = {
    "rare": "Make it a job, which runs in the time that frames have to spare. See docs/jobs.md",
    "blocked": "It waits and does no work: run it as a job on an executor. See docs/jobs.md",
    "step": "A step of this job is too long: yield more often. See docs/jobs.md",
    "unit": "Let the units take turns, with schedule.every(..., ticks=10) for each, or with level "
    "of detail. See docs/schedule.md and docs/crowds.md",
    "steady": "Do it less often, with schedule.every(..., ticks=10), or make it a job. "
    "See docs/schedule.md and docs/jobs.md",
    "load": "It loads in every frame: load once, and keep the result. See docs/troubleshooting.md",
    "blit": "Draw less: skip what is off the screen, and draw what never moves onto one surface. "
    "See docs/troubleshooting.md",
    "draw": "It draws: make what seldom changes, such as text or a scaled image, once and keep it. "
    "Skip what is off the screen. See docs/troubleshooting.md",
    "convert": "{images}: call convert() or convert_alpha() on each image as you load it. "
    "See docs/troubleshooting.md",
}


class Adviser:
    """Is made for one summary."""

    def __init__(self, functions: Functions) -> None:
        self._functions = functions
        self._trees: dict[str, list[ast.AST]] = {}
        self._callers: dict[tuple[str, str], set[str]] = defaultdict(set)  # in steady frames
        for _, stack in functions.steady:
            for depth, line in enumerate(stack):
                self._callers[line.file, line.function].add(_callers(stack[:depth]))

    def advice(self, images: str) -> list[tuple[str, str]]:
        """Return each finding and its cure. `images` describes those that are not converted."""
        found = [*self._rare()[:_MOST_ADVICE], *self._steady(images)[:_MOST_ADVICE]]
        return [(text, _CURES[cure].format(images=images)) for text, cure in found]

    def _rare(self) -> list[tuple[str, str]]:
        by_call: dict[tuple[str, str, str], list[tuple[int, Stack, Line]]] = defaultdict(list)
        for spike in self._functions.spikes(loading=False):
            kind, stack, length_ns = self._heaviest(spike)
            to_blame = length_ns >= max(_NOTABLE_HITCH_NS, spike.late_ns // 2)
            if to_blame and not _matches(_WAITS, stack[-1]):
                call = self._rare_call(stack)
                cure = "blocked" if spike.blocked else "draw" if _draws(call) else "rare"
                cure = "step" if kind in JOBS else cure
                by_call[call.file, call.function, cure].append((length_ns, stack, call))
        found = []
        for (_, _, cure), runs in sorted(by_call.items(), key=lambda p: -sum(r[0] for r in p[1])):
            length_ns, stack, call = max(runs)
            count = f"{len(runs)} hitch{'es' * (len(runs) > 1)}"
            found.append(
                (_finding(call, stack, f"up to {length_ns / 1e6:.0f} ms, in {count}"), cure)
            )
        return found

    def _heaviest(self, spike: Spike) -> tuple[str, Stack, int]:
        """Return the costliest stack of a spike, cut where its time spreads out, and that time."""
        usual, frames = self._functions.steady, max(1, self._functions.steady_frames)
        excess = {key: ns - usual[key] // frames for key, ns in spike.times.items()}
        kind, stack = max(excess, key=excess.__getitem__, default=("", ()))
        under = [0] * len(stack)
        for (_, other), length_ns in excess.items():
            for depth, (line, its) in enumerate(zip(stack, other, strict=False)):
                if line.function != its.function:
                    break
                under[depth] += length_ns
        depth = sum(2 * length_ns >= under[0] for length_ns in under)
        return kind, stack[:depth], under[depth - 1] if depth else 0

    def _rare_call(self, stack: Stack) -> Line:
        """Return the search itself: neither what runs in every frame, nor a helper that it uses."""
        own = [line for line in stack if line.is_game] or list(stack)
        own = [line for line in own if not self._is_outer(line)] or own[-1:]
        rare = [line for line in own if (line.file, line.function) not in self._callers]
        if looping := [n for n in self._looping(rare) if not self._uses_item(n, r"\.\w+\(")]:
            return looping[0]
        for depth in reversed(range(len(stack))):
            line = stack[depth]
            others = self._callers.get((line.file, line.function), set()) - {
                _callers(stack[:depth])
            }
            if line in own and not others:
                return line
        return own[-1]

    def _steady(self, images: str) -> list[tuple[str, str]]:
        by_call: dict[tuple[str, str, str], Counter[tuple[Stack, Line]]] = defaultdict(Counter)
        for (kind, stack), length_ns in self._functions.steady.items():
            call, cure = stack[-1], "steady"
            if kind in JOBS or not call.is_game or _matches(_WAITS, call):
                continue
            if loads(call):
                cure = "load"
            elif _matches(_BLITS, call):
                cure = "convert" if images else "blit"
            elif _draws(call):
                cure = "draw"
            elif unit := self._unit_call(stack):
                call, cure = unit, "unit"
            else:
                call = next(iter(self._looping([line for line in stack if line.is_game])), call)
            by_call[call.file, call.function, cure][stack, call] += length_ns
        found = []
        for (_, _, cure), times in sorted(by_call.items(), key=lambda pair: -pair[1].total()):
            if (length_ns := times.total() // self._functions.steady_frames) >= _NOTABLE_NS:
                stack, call = times.most_common(1)[0][0]
                cost = f"{length_ns / 1e6:.1f} ms of each frame"
                how = ", and runs once for each unit" if cure == "unit" else ""
                found.append((_finding(call, stack, cost + how), cure))
        return found

    def _unit_call(self, stack: Stack) -> Line | None:
        """Return the first function that is called on, or with, each item of a collection."""
        for line, called in pairwise(stack):
            if called.is_game and self._uses_item(line, r"\b"):
                return called
            if line.is_game and self._looping([line]):  # a search, whose steps are no units
                break
        return None

    def _uses_item(self, line: Line, then: str) -> bool:
        """Whether a line has the variable of a loop over a collection, and after it a pattern."""
        loops = (each for loop in self._loops(line) for each in getattr(loop, "generators", [loop]))
        over_units = (
            loop
            for loop in loops
            if not isinstance(loop, ast.While) and not _NO_UNITS.search(ast.unparse(loop.iter))
        )
        items = (n.id for loop in over_units for n in ast.walk(loop.target) if type(n) is ast.Name)
        return any(_matches(re.compile(rf"\b{item}{then}"), line) for item in items)

    def _looping(self, lines: list[Line]) -> list[Line]:
        """Return the lines that stand in a `while` or a count, which is not the loop of frames."""
        inner = (line for line in lines if not self._is_outer(line))
        return [line for line in inner if any(map(_is_work, self._loops(line)))]

    def _is_outer(self, line: Line) -> bool:
        return self._functions.is_outer(line.file, line.function)

    def _loops(self, line: Line) -> list[ast.AST]:
        if line.file not in self._trees:
            self._trees[line.file] = []
            with suppress(SyntaxError, ValueError, RecursionError):
                nodes = ast.walk(ast.parse("".join(getlines(line.file))))
                self._trees[line.file] = [node for node in nodes if isinstance(node, _LOOPS)]
        loops = self._trees[line.file]
        return [n for n in loops if n.lineno <= line.number <= n.end_lineno]  # type: ignore[attr-defined]


def _is_work(loop: ast.AST) -> bool:
    source = ast.unparse(loop.iter) if isinstance(loop, ast.For) else "range("
    return "range(" in source or not _NO_UNITS.search(source)


def _draws(line: Line) -> bool:
    """Whether a line makes the picture, which can neither skip frames nor wait in a job."""
    return _matches(_DRAWS, line) or _DRAWING_NAMES.search(line.function) is not None


def _matches(pattern: re.Pattern[str], line: Line) -> bool:
    return pattern.search(getline(line.file, line.number)) is not None


def _callers(stack: Stack) -> str:
    return " < ".join([line.function for line in reversed(stack) if line.is_game][:_MOST_CALLERS])


def _finding(call: Line, stack: Stack, cost: str) -> str:
    text = f"{call.function} ({call.place}) takes {cost}"
    if callers := _callers(stack[: stack.index(call)]):
        text += f"\ncalled from {callers}"
    if stack[-1] != call:
        text += f"\nmostly in {stack[-1].function} ({stack[-1].place})"
    return text


def blits_much(functions: Functions) -> bool:
    """Whether drawing images takes a notable part of each frame."""
    spent = (ns for (_, stack), ns in functions.steady.items() if _matches(_BLITS, stack[-1]))
    return sum(spent) >= _NOTABLE_NS * max(1, functions.steady_frames)


def unconverted_images() -> str:
    """Describe the surfaces in memory that lack a display's format. This looks at every object."""
    surface = getattr(sys.modules.get("pygame"), "Surface", None)
    found = gc.get_referents(*gc.get_objects()) if surface else []
    found += gc.get_referents(*(each for each in found if not gc.is_tracked(each)))
    sizes = {}
    for each in found:
        if surface and issubclass(type(each), surface):
            with suppress(RuntimeError):  # pygame.error: a display that has been closed
                if (each.get_bitsize(), each.get_masks()[0]) != (32, 0xFF0000):
                    sizes[id(each)] = each.get_size()
    if not sizes:
        return ""
    width, height = max(sizes.values(), key=lambda size: size[0] * size[1])
    return f"Images are not converted ({len(sizes)}, the largest {width} by {height})"
