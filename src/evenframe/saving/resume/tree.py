"""Tools for syntax trees, and the nodes that `flatten` hands to `reenter`."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any

RUNTIME = "\0the runtime of evenframe"  # a constant that `build` swaps for that module
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)
WAITS = (ast.Await, ast.Yield, ast.YieldFrom)
SCOPES = (*FUNCTIONS, ast.ClassDef, ast.GeneratorExp)  # those that may run later, or elsewhere

Block = list[ast.stmt]


class WaitNode(ast.stmt):
    """`targets = await value`, or the same with `yield` or `yield from`. No part of it waits."""

    _fields = ("value", "targets")
    value: ast.expr
    targets: list[ast.expr]
    kind: str
    number: int


class ForNode(ast.For):
    """A `for` that waits. Its `iter` is the local that holds its iterator."""


class Within(ast.With):
    """A `with` that waits. Its one item is the local that holds its manager."""


class Handler(ast.ExceptHandler):
    """An `except` that waits."""

    error: str  # the local that holds the exception


class Finally(ast.Try):
    """A `try` with only a `finally`, which waits."""

    why: str  # the local that says how the body ended: "", "raise", "return", "break", "continue"
    what: str  # the local with the exception, or the value to return
    jumps: set[str]  # which of the last three the body has


def own(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all below it, but for the bodies of inner functions and classes."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            body = node.body if isinstance(node.body, list) else [node.body]
            children = [child for child in children if child not in body]
        stack += children


def waits(*nodes: ast.AST | None) -> bool:
    return any(
        isinstance(inner, (*WAITS, ast.AsyncFor, ast.AsyncWith))
        or (isinstance(inner, ast.comprehension) and inner.is_async)
        for node in nodes
        if node is not None
        for inner in own(node)
    )


def last_wait(nodes: Iterable[ast.AST]) -> int:
    """The highest number of a wait in flattened code, or 0."""
    numbers = (n.number for node in nodes for n in own(node) if isinstance(n, WaitNode))
    return max(numbers, default=0)


def bound(node: ast.AST) -> list[str]:
    """The names that this very node sets or deletes."""
    if isinstance(node, ast.Name):
        return [] if isinstance(node.ctx, ast.Load) else [node.id]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    if isinstance(node, ast.MatchMapping):
        return [node.rest] if node.rest else []
    named = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)
    if isinstance(node, (*named, ast.MatchAs, ast.MatchStar)):
        return [node.name] if node.name else []
    return []


def mangled(name: str, owner: str) -> str:
    """A name as the compiler spells it inside the class `owner`."""
    owner = owner.lstrip("_")
    private = owner and name.startswith("__") and not name.endswith("__")
    return f"_{owner}{name}" if private else name


def like(node: Any, kind: Any = None, /, **changes: Any) -> Any:
    """A copy of a node, at the same place in the source."""
    made = ast.AST.__new__(kind or type(node))
    vars(made).update(vars(node), **changes)
    return made


def code(at: Any, text: str, **holes: Any) -> Block:
    """Statements from a template, on the first line of `at`.

    A name in `holes` stands for that expression or block. `RT` is the runtime module.
    """
    end = at.end_col_offset if at.end_lineno == at.lineno else at.col_offset
    place = {"lineno": at.lineno, "end_lineno": at.lineno}
    place.update(col_offset=at.col_offset, end_col_offset=end)

    def fill(node: Any) -> Any:
        if isinstance(node, list):
            filled = [fill(item) for item in node]
            return [x for item in filled for x in (item if isinstance(item, list) else [item])]
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Name):
            block = holes.get(node.value.id)
            if isinstance(block, list):
                return block or fill(ast.Pass())
        if isinstance(node, ast.Name) and node.id in holes:
            return holes[node.id]
        if isinstance(node, ast.Name) and node.id == "RT":
            node = ast.Constant(RUNTIME)
        for name, value in ast.iter_fields(node):
            setattr(node, name, fill(value))
        if node._attributes:
            vars(node).update(place)
        return node

    return fill(ast.parse(text).body)  # type: ignore[no-any-return]


def expression(at: Any, text: str, **holes: Any) -> Any:
    return code(at, f"({text},)", **holes)[0].value.elts[0]  # type: ignore[attr-defined]
