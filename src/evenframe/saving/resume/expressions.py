"""Take the waits out of expressions, keeping the order of evaluation.

`f(a(), await b)` becomes `t1 = f; t2 = a(); t3 = await b; f(t2, t3)`, with `t1` for `f`. So
nothing is left on Python's own stack at a wait, where it could not be saved.
"""

import ast
from typing import Any, NamedTuple, NoReturn

from evenframe.saving.resume.state import HIDDEN, NotResumable
from evenframe.saving.resume.tree import (
    COMPREHENSIONS,
    SCOPES,
    Block,
    WaitNode,
    code,
    expression,
    like,
    mangled,
    waits,
)

_KINDS = {ast.Await: "await", ast.Yield: "yield", ast.YieldFrom: "yield from"}
# These evaluate their parts once each, in the order of their fields.
_IN_ORDER = (
    *(ast.BinOp, ast.UnaryOp, ast.Attribute, ast.Subscript, ast.Slice, ast.Starred, ast.Call),
    *(ast.Tuple, ast.List, ast.Set, ast.JoinedStr, ast.FormattedValue, ast.keyword, ast.Compare),
    *(ast.Raise, ast.Return, ast.Expr),
)


class Found(NamedTuple):
    """A wait, and what surrounds it."""

    kind: str
    line: int
    label: str  # the last name in what it awaits
    hidden: tuple[str, ...]  # the added locals that matter while it waits
    loops: int  # how many `while` loops it is in
    statement: int  # its place in the outline


class Expressions:
    """Each method appends to `out` what must run first, and returns what is left to evaluate."""

    def __init__(self, filename: str, function: str, owner: str, variables: set[str]) -> None:
        self.filename, self.function, self.owner = filename, function, owner
        self.variables = variables  # locals, and those of enclosing functions
        self.found: list[Found] = []
        self.callees: dict[str, tuple[str, ...]] = {}
        self.held: list[str] = []  # the added locals that are in use
        self.loops = 0
        self.statement = 0  # the one that is being flattened
        self.holders: dict[str, tuple[str, int]] = {}  # each added local's role and statement

    def refuse(self, node: Any, what: str, fix: str) -> NoReturn:
        raise NotResumable(
            f"{self.filename}, line {node.lineno}: {self.function}() cannot be resumed, because "
            f"{what}. {fix}."
        )

    def hold(self, role: str = "value") -> str:
        self.held.append(f"{HIDDEN}{role}{len(self.holders) + 1}")
        self.holders[self.held[-1]] = role, self.statement
        return self.held[-1]

    def wait(self, node: Any, targets: list[ast.expr], out: Block) -> None:
        kind, operand = _KINDS[type(node)], node.value or expression(node, "None")
        if kind == "yield from":
            self.check_source(operand)
        named = operand.func if isinstance(operand, ast.Call) else operand
        label = "" if kind == "yield" else getattr(named, "attr", getattr(named, "id", ""))
        value = self.value(operand, out)
        held = tuple(name for name in self.held if name not in map(_id, targets))
        self.found.append(Found(kind, node.lineno, label, held, self.loops, self.statement))
        out.append(
            like(node, WaitNode, value=value, targets=targets, kind=kind, number=len(self.found))
        )

    def check_source(self, source: ast.expr) -> None:
        if isinstance(source, ast.GeneratorExp):
            self.refuse(
                source,
                "it waits in the middle of a generator expression",
                "Make that a list, with [ ] in place of ( )",
            )

    def value(self, node: Any, out: Block) -> Any:
        if not waits(node):
            return node
        if type(node) in _KINDS:
            name = self.hold()
            self.wait(node, [_store(node, name)], out)
            return expression(node, name)
        if isinstance(node, ast.BoolOp):
            return self._either(node, out)
        if isinstance(node, ast.IfExp):
            test, name = self.value(node.test, out), self.hold()
            yes, no = self._set(name, node.body), self._set(name, node.orelse)
            out += code(node, "if TEST: YES\nelse: NO", TEST=test, YES=yes, NO=no)
            return expression(node, name)
        if isinstance(node, ast.Compare) and waits(*node.comparators[1:]):
            return self._comparisons(node, out)
        if isinstance(node, ast.NamedExpr):
            return like(node, value=self.value(node.value, out))
        if isinstance(node, COMPREHENSIONS):
            return self._comprehension(node, out)
        if isinstance(node, ast.GeneratorExp):
            first = node.generators[0]
            first.iter = self.value(first.iter, out)
            if not waits(node):
                return node
            self.refuse(node, "a generator expression waits", "Make it a list, with [ ]")
        if isinstance(node, ast.Dict):
            return self._dict(node, out)
        if not isinstance(node, _IN_ORDER):
            self.refuse(
                node,
                "it waits in a place that cannot be entered again",
                "Wait on the line before, and keep the result in a variable",
            )
        return self._in_order(node, out)

    def now(self, node: Any, out: Block) -> Any:
        """Evaluate it here, since a wait follows."""
        node = self.value(node, out)
        if node is None or isinstance(node, ast.Constant) or _id(node).startswith(HIDDEN + "value"):
            return node
        if isinstance(node, ast.Starred):
            return like(node, value=self.now(expression(node, "(X,)", X=node), out))
        if isinstance(node, ast.keyword):
            whole = node.value if node.arg else expression(node, "{**X}", X=node.value)
            return like(node, value=self.now(whole, out))
        if isinstance(node, ast.FormattedValue):
            text = like(node, ast.JoinedStr, values=[node])
            return like(node, value=self.now(text, out), conversion=-1, format_spec=None)
        if isinstance(node, ast.Slice):
            parts = {part: self.now(getattr(node, part), out) for part in node._fields}
            return like(node, **parts)
        if isinstance(node, ast.Tuple) and any(isinstance(e, ast.Slice) for e in node.elts):
            return like(node, elts=[self.now(element, out) for element in node.elts])
        name = self.hold()
        out += code(node, f"{name} = X", X=node)
        return expression(node, name)

    def _set(self, name: str, node: ast.expr) -> Block:
        block: Block = []
        value = self.value(node, block)
        return block + code(node, f"{name} = X", X=value)

    def _row(self, parts: list[Any], out: Block) -> list[Any]:
        last = max((i for i, part in enumerate(parts) if waits(part)), default=-1)
        return [(self.now if i < last else self.value)(part, out) for i, part in enumerate(parts)]

    def _in_order(self, node: Any, out: Block) -> Any:
        fields = {
            name: value
            for name, value in ast.iter_fields(node)
            if isinstance(value, ast.expr) or (isinstance(value, list) and name != "ops")
        }
        parts = [p for v in fields.values() for p in (v if isinstance(v, list) else [v])]
        done = iter(self._row(parts, out))
        changed = {
            name: [next(done) for _ in value] if isinstance(value, list) else next(done)
            for name, value in fields.items()
        }
        if isinstance(node, ast.Call) and waits(*node.args, *node.keywords):
            self.callees[_id(changed["func"])] = self._dotted(node.func)
        return like(node, **changed)

    def _dotted(self, node: ast.expr) -> tuple[str, ...]:
        """As `("math", "hypot")`. It starts with "" if it does not start with a global."""
        if isinstance(node, ast.Attribute):
            return (*self._dotted(node.value), mangled(node.attr, self.owner))
        name = mangled(_id(node), self.owner)
        return ("" if name in self.variables else name,)

    def _dict(self, node: ast.Dict, out: Block) -> Any:
        parts: list[Any] = []
        for key, value in zip(node.keys, node.values, strict=True):
            parts += [key, value if key else like(value, ast.keyword, arg=None, value=value)]
        done = self._row(parts, out)
        values = [part.value if isinstance(part, ast.keyword) else part for part in done[1::2]]
        return like(node, keys=done[::2], values=values)

    def _either(self, node: ast.BoolOp, out: Block) -> Any:
        name = self.hold()
        out += self._set(name, node.values[0])
        test = name if isinstance(node.op, ast.And) else f"not {name}"
        for operand in node.values[1:]:
            (branch,) = code(node, f"if {test}: NEXT", NEXT=self._set(name, operand))
            out.append(branch)
            out = branch.body  # type: ignore[attr-defined]
        return expression(node, name)

    def _comparisons(self, node: ast.Compare, out: Block) -> Any:
        name, left = self.hold(), self.now(node.left, out)
        for index, (op, operand) in enumerate(zip(node.ops, node.comparators, strict=True)):
            if index:
                (branch,) = code(node, f"if {name}: pass")
                out.append(branch)
                out = branch.body  # type: ignore[attr-defined]
            right = self.now(operand, out)
            out += code(node, f"{name} = X", X=like(node, left=left, ops=[op], comparators=[right]))
            left = right
        return expression(node, name)

    def _comprehension(self, node: Any, out: Block) -> Any:
        """Write it out as loops, whose variables get names that the function does not use."""
        first = node.generators[0]
        source, first.iter = self.value(first.iter, out), expression(node, "None")
        if not waits(node):
            first.iter = source
            return node
        self.check_source(source)
        element = node.value if isinstance(node, ast.DictComp) else node.elt
        if element is None or isinstance(element, ast.Starred):  # from Python 3.15
            self.refuse(node, "a comprehension that waits unpacks with *", "Write a `for` loop")
        for inner in ast.walk(node):
            if isinstance(inner, SCOPES):
                self.refuse(
                    inner,
                    "a comprehension that waits has a lambda or a generator expression in it",
                    "Write the comprehension as a `for` loop",
                )
        targets = [n for g in node.generators for n in ast.walk(g.target)]
        names = [n.id for n in targets if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]
        renamed = {name: self.hold("item") for name in dict.fromkeys(names)}
        for inner in ast.walk(node):
            if isinstance(inner, ast.Name):
                inner.id = renamed.get(inner.id, inner.id)
        first.iter = source
        name = self.hold()
        if isinstance(node, ast.DictComp):
            key = self.hold()
            empty, text = "{}", f"{key} = K\n{name}[{key}] = V"
            body = code(node, text, K=node.key, V=node.value)
        else:
            listed = isinstance(node, ast.ListComp)
            empty, add = ("[]", "append") if listed else ("{*()}", "add")
            body = code(node, f"_ef_got = X\n{name}.{add}(_ef_got)", X=node.elt)
        for part in reversed(node.generators):
            for test in reversed(part.ifs):
                body = code(test, "if TEST: BODY", TEST=test, BODY=body)
            text = "async " * part.is_async + "for T in X: BODY"
            body = code(node, text, T=part.target, X=part.iter, BODY=body)
        out += code(node, f"{name} = {empty}") + self.block(body)
        return expression(node, name)

    def block(self, statements: Block) -> Block:
        raise NotImplementedError


def _id(node: Any) -> str:
    return node.id if isinstance(node, ast.Name) else ""


def _store(at: Any, name: str) -> Any:
    return like(expression(at, name), ctx=ast.Store())
