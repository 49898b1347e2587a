"""Bring a function into a form where each wait is a statement, and all state is in locals.

What Python would keep on its stack (a loop's iterator, a `with` block's manager, the exception
being handled, the reason for a `finally`) gets a hidden local. Statements that do not wait stay
as they are.
"""

import ast
from typing import Any

from evenframe.saving.resume import stand_ins
from evenframe.saving.resume.expressions import Expressions
from evenframe.saving.resume.tree import (
    SCOPES,
    WAITS,
    Block,
    Finally,
    ForNode,
    Handler,
    Within,
    code,
    expression,
    like,
    waits,
)

_ASYNC_FOR = """
{it} = RT.special(SOURCE, "__aiter__", "async for")()
{more} = True
while {more}:
    try:
        _ef_got = await RT.special({it}, "__anext__", "async for")()
    except RT.exhausted:
        {more} = False
        continue
    TARGET = _ef_got
    BODY
else:
    OTHERWISE
"""
_ASYNC_WITH = """
{manager} = SOURCE
RT.special({manager}, "__aexit__", "async with")
_ef_got = await RT.special({manager}, "__aenter__", "async with")()
{calm} = True
try:
    BODY
except RT.everything:
    {calm} = False
    _ef_got = await RT.special({manager}, "__aexit__", "async with")(*RT.details(RT.exception()))
    if not _ef_got:
        raise
finally:
    if {calm}:
        await RT.special({manager}, "__aexit__", "async with")(None, None, None)
"""


class Flattener(Expressions):
    def block(self, statements: Block) -> Block:
        out: Block = []
        for node in statements:
            if not waits(node):
                out.append(node)
                continue
            before, outer = len(self.held), self.statement
            self.statement = getattr(node, "place", outer)
            getattr(self, "_" + type(node).__name__.lower(), self._simple)(node, out)
            self.statement = outer
            if used := self.held[before:]:  # let go of objects when Python would
                out += code(node, " = ".join([*used, "None"]))
            del self.held[before:]
        return out

    def _header(self, node: ast.expr, out: Block) -> Any:
        """An expression that is used up before the block under it begins."""
        before = len(self.held)
        value = self.value(node, out)
        del self.held[before:]
        return value

    def _simple(self, node: Any, out: Block) -> None:
        out.append(self.value(node, out))

    def _expr(self, node: ast.Expr, out: Block) -> None:
        if isinstance(node.value, WAITS):
            self.wait(node.value, [], out)
        else:
            self._simple(node, out)

    def _assign(self, node: ast.Assign, out: Block) -> None:
        if waits(*node.targets):
            value = self.now(node.value, out)
            for target in node.targets:
                place = self._target(target, out)
                out += code(node, "T = X", T=place, X=value)
        elif isinstance(node.value, WAITS):
            self.wait(node.value, node.targets, out)
        else:
            out.append(like(node, value=self.value(node.value, out)))

    def _target(self, node: Any, out: Block) -> Any:
        if not isinstance(node, ast.Attribute | ast.Subscript):
            self._no_wait(node, "the names that it unpacks into")
        return self.value(node, out)

    def _no_wait(self, node: Any, place: str) -> None:
        if waits(node):
            self.refuse(
                node,
                f"it waits in {place}",
                "Wait on a line before, and keep the result in a variable",
            )

    def _delete(self, node: ast.Delete, out: Block) -> None:
        for target in node.targets:
            place = self._target(target, out)
            out.append(like(node, targets=[place]))

    def _augassign(self, node: ast.AugAssign, out: Block) -> None:
        target = node.target
        if not isinstance(target, ast.Name):
            target = like(target, value=self.now(target.value, out))
        if isinstance(target, ast.Subscript):
            target.slice = self.now(target.slice, out)
        old = self.now(like(target, ctx=ast.Load()), out)
        value = self.value(node.value, out)
        out.append(like(node, target=like(old, ctx=ast.Store()), value=value))
        out += code(node, "T = X", T=target, X=old)

    def _assert(self, node: ast.Assert, out: Block) -> None:
        fail: Block = []
        check: Block = []
        test = self.value(node.test, check)
        message = self.value(node.msg, fail)
        fail.append(like(node, test=expression(node, "False"), msg=message))
        check += code(node, "if not TEST: FAIL", TEST=test, FAIL=fail)
        out += code(node, "if __debug__: CHECK", CHECK=check)

    def _if(self, node: ast.If, out: Block) -> None:
        test = self._header(node.test, out)
        out.append(
            like(node, test=test, body=self.block(node.body), orelse=self.block(node.orelse))
        )

    def _while(self, node: ast.While, out: Block) -> None:
        self.loops += 1
        test = node.test
        body: Block = []
        if waits(test):
            more = self.hold("more")
            out += code(node, f"{more} = True")
            value = self._header(test, body)
            body += code(test, f"if not X:\n {more} = False\n continue", X=value)
            test = expression(test, more)
        body += self.block(node.body)
        self.loops -= 1
        out.append(like(node, test=test, body=body, orelse=self.block(node.orelse)))

    def _for(self, node: ast.For, out: Block) -> None:
        self._no_wait(node.target, "the target of a `for`")
        if not waits(*node.body):
            source = self._header(node.iter, out)
            if not waits(*node.orelse):
                out.append(like(node, iter=source))
                return
        else:
            self.check_source(node.iter)
            source = self._header(with_stand_ins(node.iter), out)
        name = self.hold("loop")
        out += code(node.iter, f"{name} = RT.iterate(X)", X=source)
        body = self.block(node.body)
        self.held.pop()
        # Python lets go of the iterator before the `else`, which may close a generator in it.
        orelse = node.orelse and code(node, f"{name} = None") + self.block(node.orelse)
        out.append(like(node, ForNode, iter=expression(node.iter, name), body=body, orelse=orelse))

    def _asyncfor(self, node: ast.AsyncFor, out: Block) -> None:
        text = _ASYNC_FOR.format(it=self.hold("loop"), more=self.hold("more"))
        holes = {"SOURCE": node.iter, "TARGET": node.target}
        out += self.block(code(node, text, BODY=node.body, OTHERWISE=node.orelse, **holes))

    def _with(self, node: ast.With | ast.AsyncWith, out: Block) -> None:
        item, *others = node.items
        body = [like(node, items=others)] if others else node.body
        target = item.optional_vars
        self._no_wait(target, "the target of a `with`")
        if isinstance(node, ast.With) and not waits(*body):
            item = like(item, context_expr=self._header(item.context_expr, out))
            out.append(like(node, items=[item], body=body))
            return
        if target:
            body = code(target, "T = _ef_got", T=target) + body
        if isinstance(node, ast.AsyncWith):
            text = _ASYNC_WITH.format(manager=self.hold("with"), calm=self.hold("calm"))
            out += self.block(code(node, text, SOURCE=item.context_expr, BODY=body))
            return
        manager = self._header(item.context_expr, out)
        name = self.hold("with")
        out += code(node, f"{name} = X", X=manager)
        item = like(item, context_expr=expression(node, name), optional_vars=None)
        out.append(like(node, Within, items=[item], body=self.block(body)))

    _asyncwith = _with

    def _match(self, node: ast.Match, out: Block) -> None:
        """First find the number of the case, then branch on it."""
        if not waits(*node.cases):
            out.append(like(node, subject=self._header(node.subject, out)))
            return
        before = len(self.held)
        subject = self.now(node.subject, out)
        out += code(node, "_ef_case = 0")
        cases: list[ast.match_case] = []
        for number, case in enumerate(node.cases, 1):
            slow = waits(case.guard)
            chosen = code(case.pattern, f"_ef_case = {number}")
            cases.append(like(case, guard=None if slow else case.guard, body=chosen))
            if slow or number == len(node.cases):
                choose = [like(node, subject=subject, cases=cases)]
                out += code(node, "if not _ef_case: CHOOSE", CHOOSE=choose)
                cases = []
            if slow:
                text = f"if _ef_case == {number}: _ef_case = {number} if GUARD else 0"
                out += self.block(code(case.guard, text, GUARD=case.guard))
        del self.held[before:]
        for number, case in enumerate(node.cases, 1):
            (branch,) = code(node, f"if _ef_case == {number}: BODY", BODY=self.block(case.body))
            out.append(branch)
            out = branch.orelse  # type: ignore[attr-defined]

    def _try(self, node: ast.Try, out: Block) -> None:
        if waits(*node.finalbody):
            self._finally(node, out)
            return
        body, handlers, errors = self.block(node.body), [], []
        for handler in node.handlers:
            self._no_wait(handler.type, "the class after `except`")
            if waits(handler):
                if isinstance(node, ast.TryStar):
                    self.refuse(
                        handler,
                        "it waits inside `except*`",
                        "Note the error in a variable, and wait after the `try` statement",
                    )
                errors.append(self.hold("error"))
                handler = like(handler, Handler, error=errors[-1], body=self.block(handler.body))
                self.held.pop()
            handlers.append(handler)
        out.append(like(node, body=body, handlers=handlers, orelse=self.block(node.orelse)))
        self.held += errors

    _trystar = _try

    def _finally(self, node: ast.Try, out: Block) -> None:
        why, what = self.hold("why"), self.hold("what")
        out += code(node, f"{why} = ''; {what} = None")
        body = self.block([like(node, finalbody=[])] if node.handlers else node.body)
        jumps: set[str] = set()
        body = _note_jumps(body, why, what, jumps, in_loop=False)
        final = self.block(node.finalbody)
        parts: dict[str, Any] = {"body": body, "handlers": [], "orelse": [], "finalbody": final}
        out.append(like(node, Finally, why=why, what=what, jumps=jumps, **parts))


def _note_jumps(block: Block, why: str, what: str, jumps: set[str], in_loop: bool) -> Block:
    """Have each jump out of the block say what it is, so that a thaw can make it again."""
    out: Block = []
    for node in block:
        if isinstance(node, ast.Return):
            jumps.add("return")
            value = node.value or expression(node, "None")
            out += code(node, f"{what} = X; {why} = 'return'; return {what}", X=value)
            continue
        if isinstance(node, ast.Break | ast.Continue) and not in_loop:
            jump = type(node).__name__.lower()
            jumps.add(jump)
            out += code(node, f"{why} = {jump!r}")
        elif not isinstance(node, SCOPES):
            for part in [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]:
                for field in ("body", "orelse", "finalbody"):
                    if inner := getattr(part, field, None):
                        loops = field == "body" and isinstance(part, ast.For | ast.While)
                        setattr(part, field, _note_jumps(inner, why, what, jumps, in_loop or loops))
        out.append(node)
    return out


def with_stand_ins(node: Any) -> Any:
    """In `enumerate(cycle(posts))`, have `cycle` give an iterator that can be saved."""
    if not isinstance(node, ast.Call):
        return node
    callee = node.func
    name = getattr(callee, "attr", getattr(callee, "id", None))
    if name in stand_ins.NAMES:
        callee = expression(callee, "RT.stand_in(X)", X=callee)
    elif name not in ("enumerate", "zip", "map", "filter", "iter"):
        return node
    return like(node, func=callee, args=[with_stand_ins(argument) for argument in node.args])
