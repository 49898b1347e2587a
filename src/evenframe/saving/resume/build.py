"""Compile the two forms of a function, and make its plan."""

import __future__

import ast
import json
import warnings
import zlib
from collections import Counter
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from evenframe.saving._game_modules import stored_name
from evenframe.saving.resume import runtime
from evenframe.saving.resume.expressions import Found
from evenframe.saving.resume.flatten import Flattener, with_stand_ins
from evenframe.saving.resume.needs import needs
from evenframe.saving.resume.outline import Outline
from evenframe.saving.resume.reenter import FormWriter
from evenframe.saving.resume.source import Definition, definition
from evenframe.saving.resume.state import (
    AWAITABLE_GENERATOR,
    HIDDEN,
    NotResumable,
    ResumePlan,
    Shape,
    WaitSite,
)
from evenframe.saving.resume.tree import (
    RUNTIME,
    SCOPES,
    Block,
    bound,
    code,
    expression,
    like,
    mangled,
    own,
    waits,
)

# A function inside another is decorated on every call of the outer one. The key is the id of the
# original code, which the value keeps alive.
_done: dict[int, tuple[CodeType, CodeType]] = {}


def rewritten(function: FunctionType) -> CodeType:
    original = function.__code__
    if id(original) not in _done:
        node, owner = definition(original, function.__globals__)
        module = stored_name(function.__globals__.get("__name__"))
        try:
            _done[id(original)] = original, _Compiler(original, node, owner).build(module)
        except (SyntaxError, RecursionError) as error:  # Python allows 20 blocks, and we add some
            raise NotResumable(
                f"{original.co_filename}, line {original.co_firstlineno}: {original.co_qualname}() "
                f"is nested too deeply to be resumed ({error}). Move the inner part to a helper."
            ) from None
    return _done[id(original)][1]


class _Compiler:
    def __init__(self, original: CodeType, node: Definition, owner: str) -> None:
        self.original, self.node, self.owner = original, node, owner
        self.inner = [inner for statement in node.body for inner in own(statement)]
        self.declared: Block = [n for n in self.inner if isinstance(n, ast.Global | ast.Nonlocal)]
        given = node.args
        self.positional = [*given.posonlyargs, *given.args]
        every = [*self.positional, *given.kwonlyargs, given.vararg, given.kwarg]
        self.parameters = [argument for argument in every if argument]
        self.bindings = self._count_bindings()
        self.names = sorted(self.bindings)
        used_inside = {
            mangled(name, owner)
            for scope in self.inner
            if isinstance(scope, SCOPES)
            for n in ast.walk(scope)
            for name in (n.names if isinstance(n, ast.Nonlocal) else [getattr(n, "id", "")])
        }
        self.shared = sorted(used_inside.intersection(self.names, original.co_cellvars))

    def _count_bindings(self) -> Counter[str]:
        loops = [n.target for n in self.inner if isinstance(n, ast.comprehension)]
        apart = {n for target in loops for n in ast.walk(target)}
        names = [name for n in self.inner if n not in apart for name in bound(n)]
        names += [argument.arg for argument in self.parameters]
        outer = {name for n in self.declared for name in getattr(n, "names", ())}
        return Counter(mangled(name, self.owner) for name in names if name not in outer)

    def build(self, module: str) -> CodeType:
        original, node = self.original, self.node
        variables = {*self.names, *original.co_freevars}
        flattener = Flattener(original.co_filename, original.co_qualname, self.owner, variables)
        for name in self.names:
            if name.startswith(HIDDEN):
                flattener.refuse(node, f"names like `{name}` are kept for evenframe", "Rename it")
        outline = Outline(node.body, self.owner)
        first = self.positional[0].arg if self.positional else None
        tidy = _Tidy(first if "__class__" in original.co_freevars else None)
        statements = [tidy.visit(statement) for statement in node.body]
        constants = self._constants(statements)
        body = flattener.block(statements)

        start = tuple(mangled(argument.arg, self.owner) for argument in self.parameters)
        stops = [WaitSite("start", node.lineno, start, {})]
        for wait in flattener.found:
            callees = {n: flattener.callees[n] for n in wait.hidden if n in flattener.callees}
            stops.append(WaitSite(wait.kind, wait.line, (*self.names, *wait.hidden), callees))
        shape = json.dumps(self._shape(module, outline, flattener), separators=(",", ":"))
        entries: list[CodeType] = []
        plan = ResumePlan(
            shape, _fingerprint(flattener.found), original, tuple(stops), tuple(self.shared),
            lambda: entries[0], partial(needs, body, self.owner), constants,
        )  # fmt: skip
        entries.append(self._entry(body, stops, plan))
        return self._plain(body, plan)

    def _shape(self, module: str, outline: Outline, flattener: Flattener) -> Shape:
        def role(name: str) -> str:
            """What a hidden local is for, and how deep its statement is. No patch shifts these."""
            role, place = flattener.holders[name]
            while (place := outline.statements[place].parent) >= 0:
                role += ">"
            return role

        waits = []
        for wait in flattener.found:
            roles = list(map(role, wait.hidden))
            numbered = [f"{one}{roles[:at].count(one)}" for at, one in enumerate(roles)]
            waits.append((wait.statement, dict(zip(numbered, wait.hidden, strict=True))))
        code, rest = self.original, self.node.args.vararg
        given = {mangled(argument.arg, self.owner) for argument in self.parameters}
        return Shape(
            "script" if isinstance(self.node, ast.AsyncFunctionDef) else "job",
            f"{module}.{code.co_qualname}",
            [*code.co_varnames[: code.co_argcount], *([f"*{rest.arg}"] if rest else [])],
            {name: -1 if name in given else outline.first_set[name] for name in self.names},
            outline.statements,
            waits,
        )

    def _constants(self, statements: Block) -> dict[str, Any]:
        """The locals that are set once, to a simple literal, before anything waits."""
        found = {}
        for node in statements:
            if waits(node):
                break
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                name = mangled(node.targets[0].id, self.owner)
                with suppress(ValueError, TypeError):
                    value = ast.literal_eval(node.value)
                    hash(value)  # a list would be filled as the function goes
                    if self.bindings[name] == 1:
                        found[name] = value
        return found

    def _plain(self, body: Block, plan: ResumePlan) -> CodeType:
        node = self.node
        start = []
        if self.shared:  # a frame shows the values of its cells, but only a closure has the cells
            start = code(node.body[0], f"def _ef_cells(): {', '.join(self.shared)}")
        for argument in self.parameters:
            argument.annotation = None
        arguments = like(node.args, defaults=[], kw_defaults=[None] * len(node.args.kwonlyargs))
        written = start + FormWriter(self.owner, entry=False).block(body)
        return self._compile(arguments, written, [], plan)

    def _entry(self, body: Block, stops: list[WaitSite], plan: ResumePlan) -> CodeType:
        at = self.node.body[0]
        kept = {name for stop in stops for name in stop.names}.difference(self.shared)
        loads = [f"if {n!r} in _ef_locals: {n} = _ef_locals[{n!r}]" for n in sorted(kept)]
        written = code(at, "\n".join(loads)) + FormWriter(self.owner, entry=True).block(body)
        form = expression(at, "lambda _ef_go, _ef_locals, _ef_on, _ef_function, _ef_cells: 0")
        return self._compile(form.args, written, self.shared, plan)

    def _compile(
        self, arguments: Any, body: Block, outside: list[str], plan: ResumePlan
    ) -> CodeType:
        """Compile inside a function and a class like those around the original."""
        original, node = self.original, self.node
        free = [*original.co_freevars, *outside]
        start = list(self.declared)
        if free:
            start += code(node, f"nonlocal {', '.join(free)}")
        function = like(node, name="_ef_inner", args=arguments, body=start + body, returns=None)
        function.decorator_list = [expression(d, "_ef_unused") for d in node.decorator_list]
        function.type_params = []
        module = code(node, f"def _ef_outer({', '.join(free)}): BODY", BODY=[function])
        if self.owner:
            module = code(node, f"class {self.owner}: BODY", BODY=module)
        flags = original.co_flags & __future__.annotations.compiler_flag
        with warnings.catch_warnings(action="ignore"):  # Python gave them for the original
            made: CodeType = compile(
                ast.Module(module, []), original.co_filename, "exec", flags, dont_inherit=True
            )
        while made.co_name != "_ef_inner":
            made = next(c for c in made.co_consts if isinstance(c, CodeType))
        return made.replace(
            co_name=original.co_name,
            co_qualname=original.co_qualname,
            co_flags=made.co_flags | original.co_flags & AWAITABLE_GENERATOR,
            co_consts=(*map(self._constant, made.co_consts), plan),
        )

    def _constant(self, value: Any) -> Any:
        """Inner functions keep their original code, so that both forms make the same lambdas."""
        if not isinstance(value, CodeType):
            return runtime if type(value) is str and value == RUNTIME else value
        twins = [
            c
            for c in self.original.co_consts
            if isinstance(c, CodeType)
            and (c.co_name, c.co_firstlineno) == (value.co_name, value.co_firstlineno)
            and c.co_freevars == value.co_freevars
        ]
        if len(twins) > 1:
            twins = [c for c in twins if set(c.co_positions()) == set(value.co_positions())]
        if len(twins) == 1 and value.co_name not in ("<listcomp>", "<setcomp>", "<dictcomp>"):
            return twins[0]
        name = self.original.co_qualname + value.co_qualname.partition("_ef_inner")[2]
        return value.replace(
            co_qualname=name, co_consts=tuple(map(self._constant, value.co_consts))
        )


class _Tidy(ast.NodeTransformer):
    """Small changes that let the same statements stand in both forms."""

    def __init__(self, first: str | None) -> None:
        self.first = first  # the name of `self`, in a method that may call `super()`

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, SCOPES):
            return node
        self.generic_visit(node)
        if isinstance(node, ast.Global | ast.Nonlocal):  # they move to the top
            return code(node, "pass")[0]
        if isinstance(node, ast.AnnAssign):  # a shared local may not have an annotation
            value = node.value or expression(node, "None")
            text = "T = X" if node.value else "if 0: T = X"
            node = like(code(node, text, T=node.target, X=value)[0], place=vars(node)["place"])
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            node.value = with_stand_ins(node.value)
        if self.first and isinstance(node, ast.Call) and ast.unparse(node) == "super()":
            node.args = [expression(node, "__class__"), expression(node, self.first)]
        return node


def _fingerprint(found: list[Found]) -> str:
    """A checksum of the waits alone. Saves of format 1 pin it, and the names of hidden locals."""
    text = ";".join(f"{w.kind},{w.label},{w.loops},{','.join(w.hidden)}" for w in found)
    return f"{len(found)}-{zlib.crc32(text.encode()):08x}"
