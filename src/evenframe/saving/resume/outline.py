"""List a function's statements with a checksum of each, which is the same on every Python."""

import ast
import zlib
from typing import Any

from evenframe.saving.resume.state import Statement
from evenframe.saving.resume.tree import WAITS, bound, like, mangled, own

_NO_BLOCKS = dict.fromkeys(("body", "orelse", "handlers", "finalbody", "cases"))


class Outline:
    """It marks each statement's node with its `place` in the list. An `else` has a place too."""

    def __init__(self, body: list[ast.stmt], owner: str) -> None:
        self.statements: list[Statement] = []
        self.first_set: dict[str, int] = {}  # the first statement that sets each name
        self._owner = owner
        self._block(body, -1)

    def _block(self, nodes: list[Any], parent: int) -> None:
        for node in nodes:
            kind = _block_kind(node)
            node.place = place = self._add(like(node, **_NO_BLOCKS) if kind else node, kind, parent)
            if not kind:
                continue
            self._block(node.cases if isinstance(node, ast.Match) else node.body, place)
            self._block(getattr(node, "handlers", []), place)
            otherwise = getattr(node, "orelse", [])
            if isinstance(node, ast.If) and [type(one) for one in otherwise] == [ast.If]:
                self._block(otherwise, parent)  # so that adding an `elif` moves no other branch
            elif otherwise and isinstance(node, ast.If):
                self._block(otherwise, self._add(ast.Constant("else"), kind, parent))
            elif otherwise:
                self._block(otherwise, self._add(ast.Constant("else"), "else", place))
            if final := getattr(node, "finalbody", []):
                self._block(final, self._add(ast.Constant("finally"), "finally", place))

    def _add(self, node: Any, kind: str, parent: int) -> int:
        place = len(self.statements)
        for inner in own(node):
            for name in bound(inner):
                self.first_set.setdefault(mangled(name, self._owner), place)
        bare = isinstance(node, ast.Expr) and isinstance(node.value, WAITS)
        form = type(node.value).__name__ if bare else _checksum(node, arguments=False)
        self.statements.append(Statement(_checksum(node), form, kind, parent))
        return place


def _block_kind(node: Any) -> str:
    """Say what block a statement begins, with all that a saved state in it relies on."""
    kind = type(node).__name__.lower()
    if isinstance(node, ast.For | ast.AsyncFor):
        return f"{kind} {_checksum(node.target)}"
    if isinstance(node, ast.With | ast.AsyncWith):
        return f"{kind} {len(node.items)}"
    if isinstance(node, ast.Try | ast.TryStar):
        return "try finally" if node.finalbody else "try"
    others = (ast.If, ast.While, ast.Match, ast.match_case, ast.ExceptHandler)
    return kind if isinstance(node, others) else ""


def _checksum(node: Any, *, arguments: bool = True) -> str:
    """Without `arguments`, what each wait is given does not count, but only what it calls."""

    def spell(part: Any) -> str:
        if isinstance(part, list):
            return ",".join(filter(None, map(spell, part)))
        if isinstance(part, ast.Constant):  # some Pythons leave empty text in an f-string
            return "" if part.value == "" else ascii(part.value)
        if not isinstance(part, ast.AST):
            return "" if part is None else ascii(part)
        if not arguments and isinstance(part, ast.Yield):
            return "yield"
        if not arguments and isinstance(part, WAITS) and isinstance(part.value, ast.Call):
            return f"{type(part).__name__}({spell(part.value.func)})"
        fields = ((name, spell(value)) for name, value in ast.iter_fields(part) if name != "ctx")
        return (
            f"{type(part).__name__}({' '.join(f'{name}={text}' for name, text in fields if text)})"
        )

    return f"{zlib.crc32(spell(node).encode()):08x}"
