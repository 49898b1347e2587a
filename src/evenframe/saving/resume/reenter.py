"""Write out a flattened function, in either of its two forms.

Both note each wait's number in `_ef_at`, and skip their clean-up when abandoned. The second starts
with `_ef_go` set to a wait's number. Until it gets there it runs nothing of the game's: it skips
statements, and takes each branch that leads there. At the wait, `_ef_go` becomes 0.

Waits are numbered in the order of the source, so `_ef_go <= n` means "at or before wait n, or
running as usual".
"""

import ast
from typing import Any

from evenframe.saving.resume.tree import (
    Block,
    Finally,
    ForNode,
    Handler,
    WaitNode,
    Within,
    code,
    expression,
    last_wait,
    like,
    mangled,
)

_DROPPED = "RT.dropping and RT.dropped()"
# Raising changes an exception's traceback and context, which a thaw must leave as they were.
_RAISE_AGAIN = "_ef_was = {0}.__traceback__, {0}.__context__\nraise {0}"
_MEND = "if _ef_go: {0}.__traceback__, {0}.__context__ = _ef_was; del _ef_was"


class FormWriter:
    def __init__(self, owner: str, *, entry: bool) -> None:
        self.owner, self.entry = owner, entry

    def block(self, statements: Block) -> Block:
        numbers = [last_wait([node]) for node in statements]
        last = max(numbers, default=0)
        out: Block = []
        skipped: Block = []
        for node, number in zip(statements, numbers, strict=True):
            if not number:
                skipped.append(node)
                continue
            if skipped:
                out += self._up_to(0, skipped)
                skipped = []
            written = getattr(self, "_" + type(node).__name__.lower())(node)
            out += written if number == last else self._up_to(number, written)
        return out + skipped

    def _up_to(self, number: int, block: Block) -> Block:
        if not self.entry:
            return block
        test = f"_ef_go <= {number}" if number else "not _ef_go"
        return code(block[0], f"if {test}: BLOCK", BLOCK=block)

    def _waitnode(self, node: WaitNode) -> Block:
        value = "(_ef_go := 0) or _ef_on if _ef_go else X" if self.entry else "X"
        if node.kind == "await":
            value = f"_ef_on := {value}"
        wait = expression(node, f"({node.kind} ({value}))", X=node.value)
        ast.copy_location(wait, node)
        (statement,) = code(node, "T = X" if node.targets else "X", X=wait)
        if node.targets:
            statement = like(statement, targets=node.targets)
        return [*code(node, f"_ef_at = {node.number}"), statement]

    def _if(self, node: ast.If | ast.While) -> Block:
        test = node.test
        if self.entry:
            test = expression(test, f"_ef_go <= {last_wait(node.body)} if _ef_go else X", X=test)
        return [like(node, test=test, body=self.block(node.body), orelse=self.block(node.orelse))]

    _while = _if

    def _fornode(self, node: ForNode) -> Block:
        name = ast.unparse(node.iter)
        source, target, body = f"RT.untouched({name})", node.target, node.body
        if self.entry:
            inside = f"RT.rejoin({name}) if _ef_go <= {last_wait(body)} else ()"
            source = f"({inside}) if _ef_go else {source}"
            body = code(target, "T = _ef_got", T=target) + body
            target = like(expression(target, "_ef_got"), ctx=ast.Store())
        parts = {"body": self.block(body), "orelse": self.block(node.orelse)}
        loop = like(node, ast.For, target=target, iter=expression(node.iter, source), **parts)
        # A generator that the loop leaves early is closed at once, as Python would do.
        return code(node, f"try: LOOP\nfinally: {name} = None", LOOP=[loop])

    def _within(self, node: Within) -> Block:
        arguments = ast.unparse(node.items[0].context_expr) + ", _ef_go" * self.entry
        text = f"with RT.Inside({arguments}) as _ef_got: BODY"
        return code(node, text, BODY=self.block(node.body))

    def _try(self, node: ast.Try) -> Block:
        body = self.block(node.body)
        if self.entry and last_wait([*node.handlers, *node.orelse]):
            skip: Block = []
            for handler in reversed(node.handlers):
                if isinstance(handler, Handler):
                    again = code(handler, _RAISE_AGAIN.format(handler.error))
                    text = f"if _ef_go <= {last_wait([handler])}: AGAIN\nelse: SKIP"
                    skip = code(handler, text, AGAIN=again, SKIP=skip)
            text = f"if _ef_go <= {last_wait(node.body)}: BODY\nelse: SKIP"
            body = code(node, text, BODY=body, SKIP=skip)
        handlers = [self._handler(handler) for handler in node.handlers]
        parts = {"orelse": self.block(node.orelse), "finalbody": self._clean_up(node.finalbody)}
        return [like(node, body=body, handlers=handlers, **parts)]

    _trystar = _try

    def _handler(self, node: ast.ExceptHandler) -> Any:
        text, body = f"() if {_DROPPED} else X", self.block(node.body)
        if self.entry:
            text = f"(RT.everything if _ef_go <= {last_wait([node])} else ()) if _ef_go else {text}"
        if isinstance(node, Handler):
            start = f"{node.error} = RT.exception()"
            if self.entry:
                start += "\n" + _MEND.format(node.error)
            if self.entry and node.name:  # the handler may have changed or deleted that name
                name = mangled(node.name, self.owner)
                start += f"\nif _ef_go and {name!r} in _ef_locals: {name} = _ef_locals[{name!r}]"
                start += f"\nelif _ef_go: del {name}"
            body = code(node, start) + body
        caught = expression(node, text, X=node.type or expression(node, "RT.everything"))
        return like(node, ast.ExceptHandler, type=caught, body=body)

    def _clean_up(self, block: Block) -> Block:
        return block and code(block[0], f"if not ({_DROPPED}): BLOCK", BLOCK=self.block(block))

    def _finally(self, node: Finally) -> Block:
        why, what = node.why, node.what
        body = self.block(node.body) + code(node.finalbody[0], f"{why} = ''")
        caught = f"{what} = RT.exception(); {why} = 'raise'"
        if self.entry:
            text = f"if _ef_go <= {last_wait(node.body)}: BODY\nelif {why} == 'raise': AGAIN"
            for jump in sorted(node.jumps):
                text += f"\nelif {why} == {jump!r}: {jump} {what if jump == 'return' else ''}"
            body = code(node, text, BODY=body, AGAIN=code(node, _RAISE_AGAIN.format(what)))
            caught += "\n" + _MEND.format(what)
        text = f"try: BODY\nexcept () if {_DROPPED} else RT.everything:\n CAUGHT\n raise"
        (whole,) = code(node, text, BODY=body, CAUGHT=code(node, caught))
        return [like(whole, finalbody=self._clean_up(node.finalbody))]
